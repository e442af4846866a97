/** The dialogs that write and change one memory. */
import type { VNode } from "preact";
import { call, type Memory, type Schemas } from "../data/api";
import { useQuery } from "../data/queries";
import { KINDS, type Kind } from "../format";
import { usePlace } from "../place";
import { route } from "../route";
import { Select } from "../ui/controls";
import { Dialog, FormDialog, toast } from "../ui/dialogs";
import { Check, Field } from "../ui/forms";
import { Loaded } from "../ui/states";

export const Reason = () => (
  <Field label="Reason (optional)">
    <input name="reason" maxLength={500} />
  </Field>
);

/** Takes back all that a change did. It holds the receipt's id, and nothing else of the reply. */
export function undoing({ receipt }: { receipt?: Schemas["Receipt"] }) {
  const memory_id = receipt?.id ?? "";
  return () => call("undo", { memory_id });
}

export function NewMemory() {
  const { workspace, workspaces, repos } = usePlace();
  async function save(values: Record<string, string>) {
    const files = values.files
      .split(/[,;\n]/)
      .map((path) => path.trim())
      .filter(Boolean);
    const saved = await call("remember", {
      content: values.content,
      title: values.title,
      mtype: values.mtype as Kind,
      workspace: values.workspace || undefined,
      repo: values.repo || undefined,
      files: files.length ? files : undefined,
      pinned: !!values.pinned,
      source: "user",
    });
    const { id } = saved;
    if (saved.op === "noop") toast("That was known already");
    else if (saved.review_state !== "approved") toast("Saved. It waits for approval in the inbox.");
    else if (saved.conflicts?.length)
      toast("Saved. It conflicts with another memory: see the inbox.");
    else if (saved.superseded?.length)
      toast("Saved in place of an older memory", { undo: () => call("undo", { memory_id: id }) });
    else toast("Saved");
  }
  return (
    <FormDialog title="New memory" submit="Save" onSubmit={save}>
      <Field label="What should agents know?">
        <textarea name="content" rows={5} required />
      </Field>
      <div class="pair">
        <Field label="Title (optional)">
          <input name="title" />
        </Field>
        <Field label="Type">
          <Select name="mtype" options={KINDS} />
        </Field>
        <Field label="Workspace">
          <Select
            name="workspace"
            value={workspace}
            blank="Choose for me"
            options={workspaces.data?.workspaces.map(({ name }) => name) ?? []}
          />
        </Field>
        <Field label="Repository">
          <Select
            name="repo"
            value={route.get().params.repo}
            blank="Every repository"
            options={repos.map(({ name }) => name)}
          />
        </Field>
      </div>
      <Field
        label="Files (optional)"
        hint="Paths in that repository, with commas between. Agents get the note before they edit these."
      >
        <input name="files" />
      </Field>
      <Check name="pinned" label="Pin it, so that it opens every session" />
    </FormDialog>
  );
}

/** A form about one memory, which goes if that is erased while it is open. */
function About(props: { title: string; id: string; children: (memory: Memory) => VNode }) {
  const query = useQuery("get_memory", { memory_id: props.id });
  if (query.data) return props.children(query.data);
  return (
    <Dialog title={props.title}>
      <Loaded query={query}>{() => null}</Loaded>
    </Dialog>
  );
}

interface CorrectProps {
  id: string;
  repo?: string;
  /** For a screen that offers the undo itself. */
  onSaved?: (receipt: string) => void;
}

export function Correct({ id, repo, onSaved }: CorrectProps) {
  const title = "Correct this memory";
  async function save({ content, reason }: Record<string, string>) {
    const saved = await call("correct", { memory_id: id, new_content: content, reason, repo });
    if (onSaved) onSaved(saved.receipt.id);
    else toast("Corrected", { undo: undoing(saved) });
  }
  return (
    <About title={title} id={id}>
      {({ content }) => (
        <FormDialog title={title} submit="Save correction" onSubmit={save}>
          <Field label="Text" hint="The old text stays in its history.">
            <textarea name="content" rows={7} required defaultValue={content} />
          </Field>
          <Reason />
        </FormDialog>
      )}
    </About>
  );
}

export const Describe = ({ id }: { id: string }) => (
  <About title="Edit details" id={id}>
    {(memory) => <Description memory={memory} />}
  </About>
);

function Description({ memory }: { memory: Memory }) {
  async function save({ title, mtype, importance }: Record<string, string>) {
    await call("update_memory", {
      memory_id: memory.id,
      title,
      mtype: mtype as Kind,
      importance: Number(importance),
    });
    toast("Saved");
  }
  return (
    <FormDialog title="Edit details" submit="Save" onSubmit={save}>
      <Field label="Title">
        <input name="title" defaultValue={memory.title} />
      </Field>
      <div class="pair">
        <Field label="Type">
          <Select name="mtype" options={KINDS} value={memory.mtype} />
        </Field>
        <Field label="Importance, from 0 to 1">
          <input
            name="importance"
            type="number"
            min={0}
            max={1}
            step="any"
            defaultValue={String(memory.importance)}
          />
        </Field>
      </div>
    </FormDialog>
  );
}
