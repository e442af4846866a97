import { CornerLeftUp, FileText, Folder, FolderOpen } from "lucide-preact";
import { useState } from "preact/hooks";
import { call, type Args } from "../data/api";
import { useQuery } from "../data/queries";
import { count } from "../format";
import { usePlace } from "../place";
import { change, go, to, useParams } from "../route";
import { isOwner } from "../access";
import { Button, Select } from "../ui/controls";
import { attempt, Dialog, show } from "../ui/dialogs";
import { Field, Form } from "../ui/forms";
import { Card, Page } from "../ui/layout";
import { Loaded, Notice } from "../ui/states";
import { ImportReport, Jobs, Sources } from "./Progress";

type Choice = Args<"preview_document_tree">;

const KINDS = { documents: "Documents", obsidian: "An Obsidian vault" };
const CONFLICTS = {
  error: "Leave it, and report it",
  replace: "Replace my version",
  new: "Keep both",
};

export function Import() {
  const { path, kind, into, repo, conflict } = useParams();
  const { workspace } = usePlace();
  // The files may have changed, so the same choice is previewed anew each time.
  const [previews, setPreviews] = useState(0);
  const chosen = {
    path,
    kind,
    workspace: into ?? workspace,
    repo,
    on_conflict: conflict,
  } as Choice;
  return (
    <Page
      title="Import"
      about="Turn documents into cited memories. Nothing is stored until you confirm."
    >
      <div class="split wide">
        <Choose
          key={JSON.stringify(chosen)}
          chosen={chosen}
          onPreview={() => setPreviews(previews + 1)}
        />
        <div class="stack">
          {path && <Preview key={previews} chosen={chosen} />}
          <Jobs />
          <Sources />
        </div>
      </div>
    </Page>
  );
}

function Choose({ chosen, onPreview }: { chosen: Choice; onPreview: () => void }) {
  const { workspaces, repos } = usePlace();
  const [path, setPath] = useState(chosen.path ?? "");
  function preview(values: Record<string, string>) {
    // Windows copies a path with quotes around it.
    change({ ...values, path: path.trim().replace(/^"(.*)"$/, "$1") });
    onPreview();
  }
  const browse = isOwner() && (
    <Button icon={FolderOpen} onClick={() => show(<Browse onPick={setPath} />)}>
      Browse
    </Button>
  );
  return (
    <Card title="What to import">
      <Form submit="Preview" extra={browse} onSubmit={preview}>
        <Field label="Folder or file" hint="On the machine that runs Forelore.">
          <input
            required
            spellcheck={false}
            value={path}
            onInput={(event) => setPath(event.currentTarget.value)}
          />
        </Field>
        <Field label="It holds">
          <Select name="kind" value={chosen.kind} options={KINDS} />
        </Field>
        <Field label="Into workspace">
          <Select
            name="into"
            value={chosen.workspace}
            blank="Choose for me"
            options={workspaces.data?.workspaces.map(({ name }) => name) ?? []}
          />
        </Field>
        <Field label="For repository">
          <Select
            name="repo"
            value={chosen.repo}
            blank="Every repository"
            options={repos.map(({ name }) => name)}
          />
        </Field>
        <Field label="If a passage was corrected here">
          <Select name="conflict" value={chosen.on_conflict} options={CONFLICTS} />
        </Field>
      </Form>
    </Card>
  );
}

function Browse({ onPick }: { onPick: (path: string) => void }) {
  const [path, setPath] = useState("");
  const folder = useQuery("list_folder", { path }, { follows: [] });
  function pick(picked: string) {
    onPick(picked);
    show(null);
  }
  return (
    <Dialog title="Choose a folder or a file">
      <small class={path ? "path" : ""}>
        {path || "These may be read. Add another with: forelore dashboard --root FOLDER"}
      </small>
      <Loaded query={folder}>
        {({ entries, truncated }) => (
          <ul class="folder">
            {entries.map((entry) => (
              <li key={entry.path}>
                <button class="node" onClick={() => (entry.is_folder ? setPath : pick)(entry.path)}>
                  {entry.is_folder ? <Folder size={16} /> : <FileText size={16} />}
                  <span class="grow clip">{entry.name}</span>
                </button>
              </li>
            ))}
            {truncated && (
              <li>
                <small>There are more. Type the path to reach one.</small>
              </li>
            )}
          </ul>
        )}
      </Loaded>
      {path && (
        <div class="row end">
          <Button icon={CornerLeftUp} onClick={() => setPath(folder.data?.parent ?? "")}>
            Up
          </Button>
          <Button primary onClick={() => pick(path)}>
            Choose this folder
          </Button>
        </div>
      )}
    </Dialog>
  );
}

function Preview({ chosen }: { chosen: Choice }) {
  const preview = useQuery("preview_document_tree", chosen, { follows: [] });
  async function start() {
    await call("start_import", { ...chosen, confirmed: isOwner() });
    go(to("import"));
  }
  const counts = preview.data?.counts;
  const files = counts ? counts.imported + counts.updated + counts.moved : 0;
  return (
    <Card
      title="Preview"
      about={preview.data && `Into the workspace ${preview.data.workspace}`}
      actions={
        files > 0 && (
          <Button primary onClick={() => attempt(start)}>
            Import {count(files, "file")}
          </Button>
        )
      }
    >
      <Loaded query={preview}>
        {(report) => (
          <>
            {!files && <Notice>There is nothing new to import.</Notice>}
            {files > 0 && !isOwner() && (
              <Notice>What you import waits for the owner’s approval.</Notice>
            )}
            <ImportReport report={report} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
