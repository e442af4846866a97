import { KeyRound, Plus } from "lucide-preact";
import { call } from "../data/api";
import { useQuery } from "../data/queries";
import { capital } from "../format";
import { usePlace } from "../place";
import { Badge, Button, Select, Snippet } from "../ui/controls";
import { Dialog, FormDialog, show, toast } from "../ui/dialogs";
import { Field } from "../ui/forms";
import { Card, Table, Time } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";

const ROLES = {
  writer: "Writer: reads and writes",
  reader: "Reader: only reads",
  owner: "Owner: also approves and manages",
};

function NewToken() {
  const names = usePlace().workspaces.data?.workspaces.map(({ name }) => name) ?? [];
  async function create({ name, role, workspace }: Record<string, string>) {
    const made = await call("create_token", {
      name,
      role: role as keyof typeof ROLES,
      workspaces: workspace ? [workspace] : null,
    });
    show(
      <Dialog title={`The token for ${made.name}`}>
        <Notice tone="warn">Copy it now. It is not shown again.</Notice>
        <Snippet text={made.token} />
        <p class="muted">
          They sign in to this dashboard with it. Settings, under Agents, then has the command that
          connects their agent.
        </p>
      </Dialog>,
    );
  }
  return (
    <FormDialog title="New token" submit="Create" onSubmit={create}>
      <Field label="Who it is for">
        <input name="name" required />
      </Field>
      <Field label="Role">
        <Select name="role" options={ROLES} />
      </Field>
      <Field label="Workspace">
        <Select name="workspace" value={names[0]} blank="Every workspace" options={names} />
      </Field>
    </FormDialog>
  );
}

export function Tokens() {
  const revoke = (name: string) =>
    show(
      <FormDialog
        title={`Revoke the token of ${name}?`}
        submit="Revoke"
        danger
        onSubmit={() => call("revoke_token", { name }).then(() => toast("Revoked"))}
      >
        <p>It stops working at once. This cannot be undone.</p>
      </FormDialog>,
    );
  return (
    <Card
      title="Team tokens"
      about="Give each person or agent its own, limited to a role and a workspace."
      actions={
        <Button primary icon={Plus} onClick={() => show(<NewToken />)}>
          New token
        </Button>
      }
    >
      <Loaded query={useQuery("list_tokens", {})}>
        {({ tokens }) =>
          tokens.length ? (
            <Table
              label="Tokens"
              stacks
              columns={["Name", "Role", "Workspaces", "Issued", ""]}
              rows={tokens.map(({ name, role, workspaces, created_at, revoked_at }) => [
                <strong>{name}</strong>,
                capital(role),
                workspaces?.join(", ") ?? "All",
                <Time at={created_at} />,
                revoked_at ? (
                  <Badge>Revoked</Badge>
                ) : (
                  <Button danger onClick={() => revoke(name)}>
                    Revoke
                  </Button>
                ),
              ])}
            />
          ) : (
            <Empty icon={KeyRound} title="No team tokens">
              You need none while only you use this store.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
