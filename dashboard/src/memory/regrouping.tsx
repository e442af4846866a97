/** The dialogs that merge, move and link memories. Each is given ids, and shows what those are now. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, type Memory } from "../data/api";
import { clip, memories } from "../format";
import { usePlace } from "../place";
import { Audiences } from "../ui/Audience";
import { Select } from "../ui/controls";
import { Dialog, FormDialog, show, toast } from "../ui/dialogs";
import { Field } from "../ui/forms";
import { Loaded, Notice } from "../ui/states";
import { useWorkspaceAudience } from "./audience";
import { Reason, undoing } from "./editing";
import { Quote } from "./parts";
import { useCurrent } from "./selection";

interface Several {
  ids: string[];
  onDone?: () => void;
}

interface CurrentProps {
  title: string;
  ids: string[];
  /** Why it cannot be done with these, if so. */
  objection: (chosen: Memory[]) => string | false;
  children: (chosen: Memory[]) => VNode;
}

function Current({ title, ids, objection, children }: CurrentProps) {
  const query = useCurrent(ids);
  const place = ({ id }: Memory) => (ids.includes(id) ? ids.indexOf(id) : ids.length);
  const chosen = query.data?.memories.toSorted((a, b) => place(a) - place(b));
  const problem = chosen && objection(chosen);
  if (chosen && !problem) return children(chosen);
  return (
    <Dialog title={title}>
      <Loaded query={query}>{() => <Notice tone="warn">{problem}</Notice>}</Loaded>
    </Dialog>
  );
}

const GONE = "What you selected has since been merged, retired or erased.";
const distinct = <T,>(values: T[]) => [...new Set(values)];
const apart = (chosen: Memory[]) =>
  distinct(chosen.map(({ workspace }) => workspace)).length > 1 &&
  "These memories are in different workspaces. Move them into one first.";

export function Merge({ ids, onDone }: Several) {
  return (
    <Current title="Merge" ids={ids} objection={(all) => (all.length < 2 ? GONE : apart(all))}>
      {(chosen) => <MergeForm chosen={chosen} onDone={onDone} />}
    </Current>
  );
}

/** The places that the result can apply to, the narrowest first. */
function scopesFor(chosen: Memory[]) {
  const narrow = chosen.filter(({ scope }) => scope !== "workspace");
  const repos = distinct(narrow.map(({ repo }) => repo).filter(Boolean));
  const sessions = distinct(narrow.map(({ session_id }) => session_id).filter(Boolean));
  const hasOwn = chosen.some(({ scope }) => scope === "session");
  const options: Record<string, string> = {
    ...(hasOwn && sessions.length === 1 && { session: "Only its session" }),
    ...(repos.length === 1 && { repo: `The repository ${repos[0]}` }),
    workspace: `Every repository in ${chosen[0].workspace}`,
  };
  const offered = Object.keys(options);
  const isPrivate = hasOwn || chosen.some(({ sensitivity }) => sensitivity !== "normal");
  const hint =
    repos.length > 1
      ? `They are from ${repos.join(" and ")}, so the result has to apply to the whole workspace.`
      : "A memory that applies more widely than the result stays as well.";
  const isWide = narrow.length < chosen.length && !isPrivate;
  return { options, hint, usual: isWide ? "workspace" : offered[0] };
}

function MergeForm({ chosen, onDone }: { chosen: Memory[]; onDone?: () => void }) {
  const source_ids = chosen.map(({ id }) => id);
  const { options, hint, usual } = scopesFor(chosen);
  const [opened] = useState(String(source_ids));
  async function save({ content, title, scope, reason }: Record<string, string>) {
    const merged = await call("merge", {
      source_ids,
      merged_content: content,
      title: title || undefined,
      scope: scope as Memory["scope"],
      reason,
    });
    const { length } = merged.kept;
    const wider = length ? `. ${memories(length)} of a wider scope will stay live` : "";
    toast(`Merged ${memories(chosen.length)}${wider}`, { undo: undoing(merged) });
    onDone?.();
  }
  return (
    <FormDialog title={`Merge ${memories(chosen.length)}`} submit="Merge" onSubmit={save}>
      {opened !== String(source_ids) && (
        <Notice tone="warn">One of them has just changed, so the text was filled in again.</Notice>
      )}
      <Field label="Text" hint="One memory takes their place. They stay in its history.">
        <textarea
          // What was filled in may hold the text of one that has since been erased.
          key={String(source_ids)}
          name="content"
          rows={8}
          required
          defaultValue={chosen.map(({ content }) => content).join("\n\n")}
        />
      </Field>
      <Field label="Applies to" hint={hint}>
        <Select key={String(source_ids)} name="scope" options={options} value={usual} />
      </Field>
      <Field label="Title (optional)">
        <input name="title" />
      </Field>
      <Reason />
    </FormDialog>
  );
}

export function Move({ ids, onDone }: Several) {
  return (
    <Current title="Move" ids={ids} objection={(all) => !all.length && GONE}>
      {(chosen) => <MoveForm chosen={chosen} onDone={onDone} />}
    </Current>
  );
}

function MoveForm({ chosen, onDone }: { chosen: Memory[]; onDone?: () => void }) {
  const { workspaces, repos } = usePlace();
  const names = workspaces.data?.workspaces.map(({ name }) => name) ?? [];
  const [target, setTarget] = useState(
    names.find((name) => name !== chosen[0].workspace) ?? names[0],
  );
  const seen = useWorkspaceAudience(target);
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
    const planned = await call("move_memories", { ...args, dry_run: true });
    const others = planned.memories.filter(({ asked }) => !asked).map(({ id }) => id);
    if (!others.length) return move();
    show(
      <FormDialog title="Other versions move too" submit="Move them all" onSubmit={move}>
        <ul class="quotes">
          {others.slice(0, 20).map((id) => (
            <Quote key={id} id={id} />
          ))}
        </ul>
        {others.length > 20 && <small>and {others.length - 20} more</small>}
      </FormDialog>,
    );
  }
  return (
    <FormDialog title={`Move ${memories(chosen.length)}`} submit="Move" onSubmit={preview}>
      <div class="pair">
        <Field label="To workspace" hint={<Audiences who={seen} />}>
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

export function Link({ ids, onDone }: Several) {
  const form = ([a, b]: Memory[]) => {
    async function save({ relation, reason }: Record<string, string>) {
      await call("link", { a: a.id, b: b.id, relation, reason });
      toast("Linked");
      onDone?.();
    }
    return (
      <FormDialog title="Link two memories" submit="Link" onSubmit={save}>
        <ul class="quotes">
          <li>{clip(a.content, 300)}</li>
        </ul>
        <Select label="Relation" name="relation" options={RELATIONS} />
        <ul class="quotes">
          <li>{clip(b.content, 300)}</li>
        </ul>
        <Reason />
      </FormDialog>
    );
  };
  return (
    <Current title="Link" ids={ids} objection={(all) => (all.length === 2 ? apart(all) : GONE)}>
      {form}
    </Current>
  );
}
