import type { Result } from "../data/api";
import { clip, words } from "../format";
import { here } from "../route";
import { Time } from "../ui/layout";

const VERBS: Record<string, string> = {
  remember: "saved",
  correct: "corrected",
  merge: "merged",
  promote: "promoted",
  retire: "retired",
  undo: "undid a change to",
  pin: "changed the pin on",
  link: "changed a link of",
  approve: "approved",
  reject: "rejected",
  confirm: "confirmed",
  update_memory: "edited",
  move_memories: "moved",
  resolve_conflict: "settled a conflict over",
  archive: "archived",
  digest: "summarised events as",
};
const DEEDS: Record<string, string> = {
  start_session: "started a session",
  end_session: "ended a session",
  secure_erase: "erased a memory",
  record_event: "logged an event",
  create_workspace: "set up a workspace",
  rename_workspace: "renamed a workspace",
  merge_workspaces: "merged two workspaces",
  delete_workspace: "deleted a workspace",
  join_repos: "joined two repositories",
  split_repo: "split a repository",
  set_workspace_routing: "changed a repository’s workspace",
  restore: "restored a backup",
};

type Entry = Result<"audit_log">["entries"][number];

/** A change to several memories has an entry for each. This keeps one of them. */
export function folded(entries: Entry[]) {
  const twin = (a: Entry, b?: Entry) =>
    a.action === b?.action &&
    a.action !== "remember" &&
    a.actor === b.actor &&
    Math.abs(a.ts - b.ts) < 0.002;
  return entries.filter((entry, at) => !twin(entry, entries[at + 1]));
}

interface ChangesProps {
  entries: Entry[];
  /** The entries are about the memory on show, so they do not quote it. */
  own?: boolean;
  /** One line each. */
  brief?: boolean;
}

export function Changes({ entries, own, brief }: ChangesProps) {
  function deed({ action, target, excerpt }: Entry) {
    if (!VERBS[action]) return DEEDS[action] ?? `ran ${words(action)}`;
    if (own) return `${VERBS[action]} this`;
    if (!target.startsWith("mem_")) return `${VERBS[action]} memories`;
    return (
      <>
        {VERBS[action]}{" "}
        {excerpt ? <a href={here({ m: target })}>{clip(excerpt, 110)}</a> : "a memory"}
      </>
    );
  }
  return (
    <ul class="changes">
      {entries.map((entry) => (
        <li key={entry.id}>
          <span class="avatar" aria-hidden="true">
            {entry.actor.slice(0, 1)}
          </span>
          <span class={brief ? "grow clip" : "grow"}>
            <strong>{entry.actor}</strong> {deed(entry)}
            {entry.detail && <span class="muted"> · {entry.detail}</span>}
          </span>
          <small>
            <Time at={entry.ts} />
          </small>
        </li>
      ))}
    </ul>
  );
}
