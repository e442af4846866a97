import { FolderGit2, Layers, Merge as Join, Pencil, Plus, Trash2 } from "lucide-preact";
import { call, type Args, type Repo, type Result } from "../data/api";
import { count, memories, number } from "../format";
import { usePlace } from "../place";
import { change, route, to } from "../route";
import { access, canWrite, isOwner, ownsStore } from "../access";
import { Button, Select } from "../ui/controls";
import { attempt, FormDialog, show, toast } from "../ui/dialogs";
import { Field } from "../ui/forms";
import { Card, Table } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";

type Workspace = Result<"list_workspaces">["workspaces"][number];

const mayManage = () => isOwner() || (canWrite() && !!access.get()?.whole_store);

const contents = ({ holds }: Workspace) =>
  `${memories(holds.memories)} (counting history and those that await review), ` +
  `${count(holds.sessions, "session")} and ${count(holds.events, "event")}`;

/** The page must not stay on a workspace whose name is gone. */
function leave(name: string, next: string | null) {
  if (route.get().params.w === name) change({ w: next }, true);
}

export function Workspaces() {
  const { workspaces, repoList } = usePlace();
  const names = workspaces.data?.workspaces.map(({ name }) => name) ?? [];
  const actions = (one: Workspace) => (
    <span class="row end">
      {mayManage() && (
        <Button
          quiet
          icon={Pencil}
          label={`Edit ${one.name}`}
          onClick={() => show(<Edit workspace={one} />)}
        />
      )}
      {isOwner() && names.length > 1 && (
        <Button
          quiet
          icon={Join}
          label={`Merge ${one.name}`}
          onClick={() => show(<Merge name={one.name} />)}
        />
      )}
      {isOwner() && (
        <Button
          quiet
          icon={Trash2}
          label={`Delete ${one.name}`}
          onClick={() => show(<Delete name={one.name} />)}
        />
      )}
    </span>
  );
  const map = ({ name: repo, workspace: old }: Repo, workspace: string) =>
    attempt(
      async () => {
        const routing = { repo, workspace: workspace || old, enabled: !!workspace };
        const { elsewhere } = await call("set_workspace_routing", routing);
        const left = elsewhere[old];
        if (left) show(<Gather routing={{ ...routing, move_from: old }} left={left} />);
      },
      workspace ? `${repo} now uses ${workspace}` : "Mapping removed",
    );
  return (
    <>
      <Card
        title="Workspaces"
        about="Each keeps its memories apart from the others."
        actions={
          canWrite() &&
          access.get()?.whole_store && (
            <Button primary icon={Plus} onClick={() => show(<Edit />)}>
              New workspace
            </Button>
          )
        }
      >
        <Loaded query={workspaces}>
          {({ workspaces }) =>
            workspaces.length ? (
              <Table
                label="Workspaces"
                stacks
                columns={["Name", "Repositories", "#Memories", ""]}
                rows={workspaces.map((one) => [
                  <>
                    <a href={to("memories", { w: one.name })}>
                      <strong>{one.name}</strong>
                    </a>
                    <small class="block">{one.description}</small>
                  </>,
                  one.repos.join(", ") || "–",
                  <>
                    {number(one.memories)}
                    {one.holds.memories > one.memories && (
                      <small class="block">
                        {number(one.holds.memories - one.memories)} past or held back
                      </small>
                    )}
                  </>,
                  actions(one),
                ])}
              />
            ) : (
              <Empty icon={Layers} title="No workspaces yet">
                The first memory makes one.
              </Empty>
            )
          }
        </Loaded>
      </Card>
      <Card title="Repositories" about="The workspace that each reads from and writes to.">
        <Loaded query={repoList}>
          {({ repos }) =>
            repos.length ? (
              <Table
                label="Repositories"
                stacks
                columns={["Name", "Checkouts", "#Workspace"]}
                rows={repos.map((repo) => [
                  <>
                    <strong>{repo.name}</strong>
                    <small class="block">{repo.remotes.join(", ")}</small>
                  </>,
                  <span class="pile">
                    {repo.roots.map((root) => (
                      <span class="path">{root}</span>
                    ))}
                    {!repo.roots.length && "–"}
                  </span>,
                  canWrite() && access.get()?.whole_store ? (
                    <Select
                      label={`Workspace of ${repo.name}`}
                      value={repo.configured ? repo.workspace : ""}
                      blank="The default"
                      options={names}
                      onPick={(workspace) => map(repo, workspace)}
                    />
                  ) : (
                    repo.workspace
                  ),
                ])}
              />
            ) : (
              <Empty icon={FolderGit2} title="No repositories yet">
                One is added when an agent first works in it.
              </Empty>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}

function Gather({ routing, left }: { routing: Args<"set_workspace_routing">; left: number }) {
  async function move() {
    await call("set_workspace_routing", routing);
    toast("Moved");
  }
  return (
    <FormDialog title="Bring its memories along?" submit="Move them" onSubmit={move}>
      <p>
        Agents in {routing.repo} no longer see its {memories(left)} in {routing.move_from}.
      </p>
    </FormDialog>
  );
}

function Edit({ workspace }: { workspace?: Workspace }) {
  async function save({ name, description }: Record<string, string>) {
    if (workspace && name.trim() !== workspace.name) {
      const renaming = { workspace: workspace.name, new_name: name, description };
      leave(workspace.name, (await call("rename_workspace", renaming)).name);
    } else await call("create_workspace", { name, description, exist_ok: !!workspace });
    toast("Saved");
  }
  return (
    <FormDialog
      title={workspace ? "Edit workspace" : "New workspace"}
      submit="Save"
      onSubmit={save}
    >
      <Field label="Name">
        <input
          name="name"
          required
          defaultValue={workspace?.name}
          readOnly={workspace && !ownsStore()}
        />
      </Field>
      <Field label="Description (optional)">
        <input name="description" defaultValue={workspace?.description} />
      </Field>
    </FormDialog>
  );
}

/** What a dialog counts must be what goes, even if an agent writes while it is open. */
function useWorkspace(name: string) {
  const every = usePlace().workspaces.data?.workspaces ?? [];
  const others = every.map((one) => one.name).filter((other) => other !== name);
  return { workspace: every.find((one) => one.name === name), others };
}

function Merge({ name }: { name: string }) {
  const { workspace, others } = useWorkspace(name);
  if (!workspace) return null;
  const { tokens } = workspace;
  async function merge({ target }: Record<string, string>) {
    await call("merge_workspaces", { source: name, target });
    leave(name, target);
    toast(`Merged into ${target}`);
  }
  return (
    <FormDialog title={`Merge ${name}`} submit="Merge" danger onSubmit={merge}>
      <Field
        label="Into"
        hint={`Its ${contents(workspace)} will move there, and ${name} will be removed. A backup is made first.`}
      >
        <Select name="target" options={others} />
      </Field>
      {tokens.length > 0 && (
        <Notice tone="warn">These tokens will reach all of it: {tokens.join(", ")}.</Notice>
      )}
    </FormDialog>
  );
}

function Delete({ name }: { name: string }) {
  const { workspace } = useWorkspace(name);
  if (!workspace) return null;
  async function remove({ typed }: Record<string, string>) {
    if (typed.trim() !== name) throw new Error("That is not its name, so nothing was deleted.");
    await call("delete_workspace", { workspace: name, confirmed: true });
    leave(name, null);
    toast(`Deleted ${name}`);
  }
  return (
    <FormDialog title={`Delete ${name}?`} submit="Delete" danger onSubmit={remove}>
      <p>
        Its {contents(workspace)} will be deleted. A backup is made first, and other devices keep
        their copies.
      </p>
      {workspace.tokens.length > 0 && (
        <Notice tone="warn">These tokens will lose it: {workspace.tokens.join(", ")}.</Notice>
      )}
      <Field label="Type its name to confirm">
        <input name="typed" required autocomplete="off" />
      </Field>
    </FormDialog>
  );
}
