/** The dialogs that write, change and remove memories. */
import { useState } from "preact/hooks";
import { call, type Memory } from "../data/api";
import { useQuery } from "../data/queries";
import { count, KINDS, memories, type Kind } from "../format";
import { usePlace } from "../place";
import { change, route } from "../route";
import { Select } from "../ui/controls";
import { Dialog, FormDialog, show, toast } from "../ui/dialogs";
import { Check, Field } from "../ui/forms";
import { Loaded, Notice } from "../ui/states";

const Reason = () => (
  <Field label="Reason (optional)">
    <input name="reason" maxLength={500} />
  </Field>
);

/** A drawer that shows the old version moves on to the new one. */
function follow(id: string) {
  if (route.get().params.m) change({ m: id }, true);
}

export const undo = (id: string) => () =>
  call("undo", { memory_id: id }).then(({ restored }) => restored[0] && follow(restored[0]));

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
    if (saved.op === "noop") toast("That was known already");
    else if (saved.review_state !== "approved") toast("Saved. It waits for approval in Review.");
    else if (saved.conflicts?.length) toast("Saved. It conflicts with another memory: see Review.");
    else if (saved.superseded?.length)
      toast("Saved in place of an older memory", { undo: undo(saved.id) });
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

export function Correct({ memory, repo }: { memory: Memory; repo?: string }) {
  async function save({ content, reason }: Record<string, string>) {
    const { id } = await call("correct", {
      memory_id: memory.id,
      new_content: content,
      reason,
      repo,
    });
    toast("Corrected", { undo: undo(id) });
    follow(id);
  }
  return (
    <FormDialog title="Correct this memory" submit="Save correction" onSubmit={save}>
      <Field label="Text" hint="The old text stays in its history.">
        <textarea name="content" rows={7} required defaultValue={memory.content} />
      </Field>
      <Reason />
    </FormDialog>
  );
}

export function Describe({ memory }: { memory: Memory }) {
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

interface Several {
  chosen: Memory[];
  onDone?: () => void;
}

export function Merge({ chosen, onDone }: Several) {
  async function save({ content, title, reason }: Record<string, string>) {
    const { id, kept } = await call("merge", {
      source_ids: chosen.map(({ id }) => id),
      merged_content: content,
      title: title || undefined,
      reason,
    });
    const wider = kept.length ? `. ${memories(kept.length)} of a wider scope will stay live` : "";
    toast(`Merged ${memories(chosen.length)}${wider}`, { undo: undo(id) });
    onDone?.();
  }
  return (
    <FormDialog title={`Merge ${memories(chosen.length)}`} submit="Merge" onSubmit={save}>
      <Field label="Text" hint="One memory takes their place. They stay in its history.">
        <textarea
          name="content"
          rows={8}
          required
          defaultValue={chosen.map(({ content }) => content).join("\n\n")}
        />
      </Field>
      <Field label="Title (optional)">
        <input name="title" />
      </Field>
      <Reason />
    </FormDialog>
  );
}

export function Move({ chosen, onDone }: Several) {
  const { workspaces, repos } = usePlace();
  const names = workspaces.data?.workspaces.map(({ name }) => name) ?? [];
  const [target, setTarget] = useState(
    names.find((name) => name !== chosen[0].workspace) ?? names[0],
  );
  async function preview({ repo }: Record<string, string>) {
    const args = {
      memory_ids: chosen.map(({ id }) => id),
      target_workspace: target,
      target_repo: repo || undefined,
    };
    async function move() {
      const moved = await call("move_memories", { ...args, dry_run: false });
      toast(`Moved ${memories(moved.count)} to ${target}`);
      onDone?.();
    }
    const others = (await call("move_memories", args)).memories.filter(({ asked }) => !asked);
    if (!others.length) return move();
    show(
      <FormDialog title="Other versions move too" submit="Move them all" onSubmit={move}>
        <ul class="quotes">
          {others.slice(0, 20).map(({ excerpt }) => (
            <li>{excerpt}</li>
          ))}
        </ul>
        {others.length > 20 && <small>and {others.length - 20} more</small>}
      </FormDialog>,
    );
  }
  return (
    <FormDialog title={`Move ${memories(chosen.length)}`} submit="Move" onSubmit={preview}>
      <div class="pair">
        <Field label="To workspace">
          <Select options={names} value={target} onPick={setTarget} />
        </Field>
        <Field label="To repository">
          <Select name="repo" blank="Keep as it is" options={repos.map(({ name }) => name)} />
        </Field>
      </div>
    </FormDialog>
  );
}

const RELATIONS = { related: "is related to", depends_on: "depends on", causes: "causes" };

export function Link({ chosen: [a, b], onDone }: Several) {
  async function save({ relation, reason }: Record<string, string>) {
    await call("link", { a: a.id, b: b.id, relation, reason });
    toast("Linked");
    onDone?.();
  }
  return (
    <FormDialog title="Link two memories" submit="Link" onSubmit={save}>
      <ul class="quotes">
        <li>{a.content.slice(0, 300)}</li>
      </ul>
      <Select label="Relation" name="relation" options={RELATIONS} />
      <ul class="quotes">
        <li>{b.content.slice(0, 300)}</li>
      </ul>
      <Reason />
    </FormDialog>
  );
}

export function Erase({ memory }: { memory: Memory }) {
  const preview = useQuery(
    "secure_erase",
    { memory_id: memory.id, dry_run: true },
    { follows: [] },
  );
  async function erase() {
    const { status, not_reached } = await call("secure_erase", {
      memory_id: memory.id,
      confirmed: true,
    });
    change({ m: null }, true);
    if (status === "erased") toast("Erased for good");
    else toast(`Erased, but copies may remain: ${not_reached.join(" ")}`, { failed: true });
  }
  const found = preview.data;
  if (!found)
    return (
      <Dialog title="Erase for good?">
        <Loaded query={preview}>{() => null}</Loaded>
      </Dialog>
    );
  return (
    <FormDialog title="Erase for good?" submit="Erase for good" danger onSubmit={erase}>
      <p>
        This removes the text from the store, its indexes and its backups, and cannot be undone. If
        it is merely no longer true, retire it instead.
      </p>
      <ul class="quotes">
        {found.erased.slice(0, 10).map((id) => (
          <Quote key={id} id={id} />
        ))}
      </ul>
      {found.erased.length > 1 && (
        <Notice tone="warn">
          {count(found.erased.length - 1, "copy", "copies")} made from it will go too.
        </Notice>
      )}
      {found.other_versions.length > 0 && (
        <Notice>
          {count(found.other_versions.length, "other version")} will stay. Erase each one that holds
          the same secret.
        </Notice>
      )}
      {found.also_quoted_in.length > 0 && (
        <Notice>
          It is also quoted in {count(found.also_quoted_in.length, "other record")}, which will
          stay.
        </Notice>
      )}
    </FormDialog>
  );
}

export function Quote({ id }: { id: string }) {
  return (
    <li>
      {useQuery("get_memory", { memory_id: id }, { follows: [] }).data?.content.slice(0, 300) ??
        "…"}
    </li>
  );
}
