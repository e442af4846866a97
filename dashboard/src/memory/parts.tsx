/** Small pieces that show a memory, a session or a change, wherever it turns up. */
import { CircleDot, Pin } from "lucide-preact";
import type { Memory, Result } from "../api";
import { capital, clip, KINDS, words } from "../format";
import { usePlace } from "../place";
import { here } from "../route";
import { Badge } from "../ui/controls";
import { Path, Time } from "../ui/layout";

export const hasEnded = (memory: Memory) =>
  memory.valid_to !== null && memory.valid_to <= Date.now() / 1000;
export const isStale = ({ state }: Memory["anchors"][number]) =>
  state === "changed" || state === "gone";

/** Most replies leave anchors unchecked, but the review queue has compared them with the code. */
export function Outgrown({ id }: { id: string }) {
  const listed = usePlace().stale.data?.notes.some(({ memory }) => memory.id === id);
  return listed ? <Badge tone="warn">Code changed</Badge> : null;
}

export function Flags({ memory }: { memory: Memory }) {
  const state = memory.provenance.review_state;
  return (
    <>
      {memory.pinned && (
        <Badge tone="accent" icon={Pin}>
          Pinned
        </Badge>
      )}
      {hasEnded(memory) && <Badge>No longer true</Badge>}
      {memory.conflict_with.length > 0 && <Badge tone="bad">In conflict</Badge>}
      {memory.followed_by && <Badge tone="warn">May be outdated</Badge>}
      {memory.anchors.some(isStale) ? (
        <Badge tone="warn">Code changed</Badge>
      ) : (
        <Outgrown id={memory.id} />
      )}
      {state !== "approved" && (
        <Badge tone={state === "pending" ? "info" : "bad"}>{capital(state)}</Badge>
      )}
      {memory.sensitivity !== "normal" && <Badge tone="warn">{capital(memory.sensitivity)}</Badge>}
    </>
  );
}

export function Byline({ memory }: { memory: Memory }) {
  return (
    <span class="byline">
      <span>{KINDS[memory.mtype]}</span>
      <span>
        {memory.scope === "workspace" ? memory.workspace : (memory.repo ?? memory.workspace)}
      </span>
      <span>{memory.provenance.author}</span>
      <Time at={memory.valid_from} />
    </span>
  );
}

export function MemoryLink({ memory }: { memory: Memory }) {
  return (
    <a class="memory" href={here({ m: memory.id })}>
      <span class="memory-text">
        {memory.title && <strong>{memory.title} </strong>}
        {clip(memory.content, 400)}
      </span>
      <span class="memory-meta">
        <Flags memory={memory} />
        <Byline memory={memory} />
      </span>
    </a>
  );
}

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

export function Handoff({ session }: { session: Result<"list_sessions">["sessions"][number] }) {
  const { status, outcome, files } = session;
  const threads = session.open_threads.filter((one) => !session.closed_threads.includes(one));
  return (
    <div class="stack tight">
      <div class="row top">
        <strong class="grow">{session.goal || "A session without a stated goal"}</strong>
        {status === "active" ? (
          <Badge tone="info">Open</Badge>
        ) : (
          outcome && (
            <Badge tone={outcome === "done" ? "good" : "plain"}>{clip(capital(outcome), 30)}</Badge>
          )
        )}
      </div>
      <span class="byline">
        <span>{session.agent || "An agent"}</span>
        <span>{session.repo ?? session.workspace}</span>
        <Time at={session.ended_at ?? session.started_at} />
      </span>
      {session.summary && <p class="prose">{session.summary}</p>}
      {threads.length > 0 && (
        <ul class="threads" aria-label="Left open">
          {threads.map((thread) => (
            <li>
              <CircleDot size={14} />
              {thread}
            </li>
          ))}
        </ul>
      )}
      {files.length > 0 && (
        <div class="row wrap">
          {files.slice(0, 12).map((path) => (
            <Path path={path} />
          ))}
          {files.length > 12 && <small>and {files.length - 12} more</small>}
        </div>
      )}
    </div>
  );
}
