import { DatabaseBackup, KeyRound, Plus } from "lucide-preact";
import { call } from "../data/api";
import { useQuery } from "../data/queries";
import { bytes, capital, count, moment, number } from "../format";
import { usePlace } from "../place";
import { ownsStore } from "../access";
import { Badge, Button, Select, Snippet, Tabs, useTab } from "../ui/controls";
import { attempt, Dialog, FormDialog, show, toast } from "../ui/dialogs";
import { Field } from "../ui/forms";
import { Card, Facts, Page, Table, Time } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";
import { Agents } from "./Agents";
import { LlmSettings } from "./Llm";
import { SettingsForm } from "./SettingsForm";
import { Workspaces } from "./Workspaces";

const SHARED = { workspaces: "Workspaces", agents: "Agents" };
const ALL = {
  ...SHARED,
  model: "Model",
  llm: "LLM provider",
  backups: "Backups",
  tokens: "Team tokens",
};

export function Settings() {
  const tabs = (ownsStore() ? ALL : SHARED) as typeof ALL;
  const tab = useTab(tabs);
  const View = {
    workspaces: Workspaces,
    agents: Agents,
    model: Model,
    llm: LlmSettings,
    backups: Backups,
    tokens: Tokens,
  }[tab];
  return (
    <Page title="Settings" about="Where memories go, who reaches them, and how they are kept.">
      <Tabs tabs={tabs} current={tab} />
      <View />
    </Page>
  );
}

function Model() {
  const stats = useQuery("stats", { embedding: true });
  const reindex = async () =>
    toast(`Embedded ${count((await call("reindex", {})).embedded, "passage")}`);
  return (
    <div class="columns loose">
      <Card
        title="Search by meaning"
        about="A small model on this machine finds memories that use other words."
      >
        <Loaded query={stats}>
          {({ embedding, engine, encrypted }) =>
            embedding && (
              <>
                <Facts
                  facts={{
                    Status: embedding.degraded_mode ? (
                      <Badge tone="warn">Words only</Badge>
                    ) : (
                      <Badge tone="good">Working</Badge>
                    ),
                    Because: capital(embedding.degraded_reason),
                    Model: embedding.model,
                    Passages: number(embedding.passages),
                    "Awaiting vectors": embedding.model && number(embedding.awaiting_vectors),
                    Store: `${engine === "sqlite" ? "SQLite" : "PostgreSQL"}${encrypted ? ", encrypted" : ""}`,
                  }}
                />
                {embedding.model && embedding.awaiting_vectors > 0 && (
                  <div class="row">
                    <Button onClick={() => attempt(reindex)}>Embed them now</Button>
                  </div>
                )}
              </>
            )
          }
        </Loaded>
      </Card>
      <Card
        title="Choose the model"
        about="A change applies when Forelore is next started. Memories are then embedded again."
      >
        <SettingsForm
          fields={[
            {
              name: "EMBED_MODEL",
              label: "Embedding model",
              hint: "A Hugging Face name or a folder. Empty for the built-in choice.",
              off: "Use no model, and search by words alone",
            },
            {
              name: "EMBED_URL",
              label: "Embeddings API (optional)",
              hint: "An OpenAI-compatible address. Your memories’ text is then sent there.",
            },
            { name: "EMBED_API_KEY", label: "API key" },
            { name: "RERANK_MODEL", label: "Reranking model (optional)" },
          ]}
        />
      </Card>
    </div>
  );
}

function Backups() {
  const restore = (path: string, made: number) =>
    show(
      <FormDialog
        title="Restore this backup?"
        submit="Restore"
        danger
        onSubmit={async () => {
          await call("restore", { path, confirmed: true });
          toast("Restored");
        }}
      >
        <p>
          The store goes back to {moment(made)}. What it holds now is backed up first, and what was
          erased stays erased.
        </p>
      </FormDialog>,
    );
  return (
    <Card
      title="Backups"
      about="Each is a checked copy of the whole store, under the same key."
      actions={
        <Button
          primary
          icon={DatabaseBackup}
          onClick={() => attempt(() => call("backup", {}), "Backed up")}
        >
          Back up now
        </Button>
      }
    >
      <Loaded query={useQuery("list_backups", {})}>
        {({ backups }) =>
          backups.length ? (
            <Table
              label="Backups"
              columns={["Made", "File", "#Size", ""]}
              rows={backups.map(({ path, created_at, bytes: size }) => [
                <span class="nowrap">{moment(created_at)}</span>,
                <span class="path">{path}</span>,
                bytes(size),
                <Button onClick={() => restore(path, created_at)}>Restore</Button>,
              ])}
            />
          ) : (
            <Empty icon={DatabaseBackup} title="No backups yet" />
          )
        }
      </Loaded>
    </Card>
  );
}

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

function Tokens() {
  const revoke = (name: string) =>
    show(
      <FormDialog
        title={`Revoke the token of ${name}?`}
        submit="Revoke"
        danger
        onSubmit={() => call("revoke_token", { name })}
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
