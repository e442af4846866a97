import { FileX, Unlink } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { canWrite } from "../access";
import { Changes } from "../activity/Changes";
import { call, type ApiError, type Memory, type Result } from "../data/api";
import { useQuery } from "../data/queries";
import { capital, date, endOf, KINDS, moment, percent, words } from "../format";
import { change, here, to, useParams } from "../route";
import { Audiences } from "../ui/Audience";
import { Button, CopyButton } from "../ui/controls";
import { attempt, Dialog, useShown } from "../ui/dialogs";
import { WordDiff } from "../ui/diffs";
import { Facts, Meter } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";
import { Actions } from "./Actions";
import { Anchors } from "./Anchors";
import { useAudience } from "./audience";
import { NoteDrawer } from "./NoteDrawer";
import { closeDrawer, Flags, hasEnded, isShared, linkTo } from "./parts";
import { useCurrent } from "./selection";

type Inspection = Result<"inspect">;

export const MemoryDrawer = ({ id }: { id: string }) =>
  isShared(id) ? <NoteDrawer path={id} /> : <StoredDrawer id={id} />;

function StoredDrawer({ id }: { id: string }) {
  const { when, clock } = useParams();
  const known_at = clock === "known" ? endOf(when) : undefined;
  const query = useQuery("inspect", { memory_id: id, known_at });
  const memory = query.data?.memory;
  const isFollowing = useSuccessor(memory);
  const isGone = (query.error as ApiError | undefined)?.status === 404 && !known_at;
  return (
    <Dialog
      drawer
      title={memory ? memory.title || KINDS[memory.mtype] : "Memory"}
      onClose={closeDrawer}
    >
      {known_at && <Notice>This is what was known on {date(known_at)}.</Notice>}
      {isGone ? (
        <Empty icon={FileX} title="That memory is not here">
          It may have been erased.
        </Empty>
      ) : (
        <Loaded query={isFollowing ? { ...query, data: undefined } : query} lines={8}>
          {(found) => <Details found={found} editable={canWrite() && !known_at} />}
        </Loaded>
      )}
    </Dialog>
  );
}

/**
 * When the memory on show gives way to another, whoever did that, the drawer moves on to it. An old
 * version that was opened as such stays. Returns whether it is about to move.
 */
function useSuccessor(memory: Memory | undefined) {
  const live = useRef("");
  if (memory && !hasEnded(memory)) live.current = memory.id;
  const hasJustEnded = !!memory && hasEnded(memory) && live.current === memory.id;
  const { data, loading } = useCurrent(hasJustEnded ? [memory.id] : []);
  const next = data?.memories[0]?.id;
  // Moving closes any form, and with it what was typed.
  const isFree = !useShown();
  useEffect(() => void (next && isFree && change({ m: next }, true)), [next, isFree]);
  return loading || (!!next && isFree);
}

function Details({ found, editable }: { found: Inspection; editable: boolean }) {
  const { memory, chain, links, audit } = found;
  const { source, author, citation, review_reason } = memory.provenance;
  const { who, file } = useAudience(memory.id);
  const reach = {
    session: "One session",
    repo: `The repository ${memory.repo}`,
    workspace: "The whole workspace",
  };
  return (
    <>
      <div class="row wrap">
        <Flags memory={memory} />
      </div>
      <p class="prose lead">{memory.content}</p>
      {review_reason && <Notice tone="warn">Agents do not get this. It {review_reason}.</Notice>}
      {memory.conflict_with.length > 0 && (
        <Notice tone="warn">
          Another memory disagrees.{" "}
          <a href={to("review", { tab: "conflicts" })}>Settle it in the inbox</a>
        </Notice>
      )}
      {file && (
        <Notice>
          It is shared as <a href={linkTo({ id: file.path, repo: file.repo })}>{file.path}</a>. In{" "}
          {file.repo}, agents are told that file.
        </Notice>
      )}
      {editable && <Actions found={found} isShared={!!file} />}
      <h3>Details</h3>
      <Facts
        facts={{
          "Who can see it": <span class="row wrap">{who ? <Audiences who={who} /> : "…"}</span>,
          Source: `${author}${source && ![author, "agent", "user"].includes(source) ? `, from ${source}` : ""}`,
          Citation: citation,
          Type: KINDS[memory.mtype],
          Workspace: memory.workspace,
          "Applies to": reach[memory.scope],
          True: `From ${date(memory.valid_from)}${memory.valid_to === null ? "" : ` to ${date(memory.valid_to)}`}`,
          Recorded: moment(memory.ingested_at),
          Retention: (
            <span class="row">
              <Meter share={memory.retention} />
              {percent(memory.retention)}
            </span>
          ),
          Importance: memory.importance > 0 && percent(memory.importance),
          "Exact value": memory.exact_value && <code>{memory.exact_value.value}</code>,
          Keywords: memory.keywords.join(", "),
          Copy: (
            <span class="row">
              <span class="muted">Link</span>
              <CopyButton
                label="Copy link"
                text={`${location.origin}/${to("memories", { m: memory.id })}`}
              />
              <span class="muted">Id</span>
              <CopyButton label="Copy id" text={memory.id} />
            </span>
          ),
        }}
      />
      {/* Once it is shared, its file is what is checked against the code. */}
      {memory.anchors.length > 0 && !file && <Anchors memory={memory} />}
      {links.length > 0 && <Links found={found} editable={editable} />}
      {chain.length > 1 && <Versions found={found} />}
      {audit.length > 0 && (
        <>
          <h3>Changes</h3>
          <Changes entries={audit} own />
        </>
      )}
    </>
  );
}

function Links({ found: { memory, links }, editable }: { found: Inspection; editable: boolean }) {
  return (
    <>
      <h3>Links</h3>
      <ul class="lines">
        {links.map(({ id, relation, direction, excerpt, reason }) => {
          const [a, b] = direction === "out" ? [memory.id, id] : [id, memory.id];
          return (
            <li key={`${a} ${b} ${relation}`} class="row">
              <span class="grow">
                <small class="block">
                  {direction === "out"
                    ? `This → ${words(relation)}`
                    : `${capital(words(relation))} → this`}
                  {reason && ` · ${reason}`}
                </small>
                <a href={here({ m: id })}>{excerpt}</a>
              </span>
              {editable && relation !== "conflicts" && (
                <Button
                  icon={Unlink}
                  label="Remove link"
                  quiet
                  onClick={() =>
                    attempt(() => call("link", { a, b, relation, linked: false }), "Link removed")
                  }
                />
              )}
            </li>
          );
        })}
      </ul>
    </>
  );
}

function Versions({ found: { memory, chain } }: { found: Inspection }) {
  return (
    <>
      <h3>Versions</h3>
      <ol class="timeline">
        {chain.toReversed().map((version) => {
          const earlier = chain
            .filter(({ successor }) => successor === version.id)
            .map(({ content }) => content)
            .join("\n\n");
          return (
            <li key={version.id} class={version.id === memory.id ? "current" : ""}>
              <span class="byline">
                {version.id === memory.id ? (
                  <strong>This version</strong>
                ) : (
                  <a href={here({ m: version.id })}>Open</a>
                )}
                <span>{date(version.valid_from)}</span>
                <span>{version.provenance.author}</span>
                {version.ended_by && (
                  <span>
                    {version.ended_by}
                    {version.ended_reason && `: ${version.ended_reason}`}
                  </span>
                )}
              </span>
              <WordDiff before={earlier || version.content} after={version.content} />
            </li>
          );
        })}
      </ol>
    </>
  );
}
