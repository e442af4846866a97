/** Small pieces that show a memory, wherever it turns up. */
import { Pin } from "lucide-preact";
import type { Memory } from "../data/api";
import { useQuery } from "../data/queries";
import { capital, clip, KINDS } from "../format";
import { usePlace } from "../place";
import { change, here } from "../route";
import { Audiences } from "../ui/Audience";
import { Badge } from "../ui/controls";
import { Time } from "../ui/layout";
import { useAudience } from "./audience";

export const hasEnded = (memory: Memory) =>
  memory.valid_to !== null && memory.valid_to <= Date.now() / 1000;
export const isStale = ({ state }: Memory["anchors"][number]) =>
  state === "changed" || state === "gone";

/** A note that the repository keeps has its file's path for an id. */
export const isShared = (id: string) => id.startsWith(".forelore/");

/** A link that opens it beside this screen. Only its repository tells one shared note from another. */
export const linkTo = ({ id, repo }: { id: string; repo?: string | null }) =>
  here({ m: id, in: isShared(id) ? repo : null });
export const closeDrawer = () => change({ m: null, in: null });
export const rowHeight = () => (innerWidth < 760 ? 92 : 66);

export function SeenBy({ id }: { id: string }) {
  return <Audiences who={useAudience(id).who} brief />;
}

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
      <span>{isShared(memory.id) ? capital(memory.provenance.source) : KINDS[memory.mtype]}</span>
      <span>
        {memory.scope === "workspace" ? memory.workspace : (memory.repo ?? memory.workspace)}
      </span>
      {memory.provenance.author && <span>{memory.provenance.author}</span>}
      <Time at={memory.valid_from} />
    </span>
  );
}

export function MemoryLink({ memory }: { memory: Memory }) {
  return (
    <a class="memory" href={linkTo(memory)}>
      <span class="memory-text">
        {memory.title && <strong>{memory.title} </strong>}
        {clip(memory.content, 400)}
      </span>
      <span class="memory-meta">
        <SeenBy id={memory.id} />
        <Flags memory={memory} />
        <Byline memory={memory} />
      </span>
    </a>
  );
}

export function Quote({ id }: { id: string }) {
  const { data, error } = useQuery("get_memory", { memory_id: id });
  return <li>{data ? clip(data.content, 300) : error ? "It is gone." : "…"}</li>;
}
