import {
  Archive,
  ArrowUpFromLine,
  Check,
  FolderOutput,
  Pencil,
  Pin,
  PinOff,
  SlidersHorizontal,
  Trash2,
  Undo2,
  Unlink,
} from "lucide-preact";
import { call, type Memory, type Result } from "../data/api";
import { useQuery } from "../data/queries";
import { capital, date, endOf, KINDS, moment, percent, words } from "../format";
import { usePlace } from "../place";
import { change, here, to, useParams } from "../route";
import { canWrite, isOwner } from "../access";
import { Badge, Button, CopyButton } from "../ui/controls";
import { attempt, Dialog, show } from "../ui/dialogs";
import { WordDiff } from "../ui/diffs";
import { Facts, Meter, Path } from "../ui/layout";
import { Loaded, Notice } from "../ui/states";
import { Correct, Describe, Erase, Move, undo } from "./editing";
import { Flags, hasEnded } from "./parts";
import { Changes } from "../activity/Changes";

type Inspection = Result<"inspect">;

export function MemoryDrawer({ id }: { id: string }) {
  const { when, clock } = useParams();
  const known_at = clock === "known" ? endOf(when) : undefined;
  const query = useQuery("inspect", { memory_id: id, known_at });
  const memory = query.data?.memory;
  return (
    <Dialog
      drawer
      title={memory ? memory.title || KINDS[memory.mtype] : "Memory"}
      onClose={() => change({ m: null })}
    >
      {known_at && <Notice>This is what was known on {date(known_at)}.</Notice>}
      <Loaded query={query} lines={8}>
        {(found) => <Details found={found} editable={canWrite() && !known_at} />}
      </Loaded>
    </Dialog>
  );
}

function Details({ found, editable }: { found: Inspection; editable: boolean }) {
  const { memory, chain, links, audit } = found;
  const { source, author, citation, review_reason } = memory.provenance;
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
          <a href={to("review", { tab: "conflicts" })}>Settle it in Review</a>
        </Notice>
      )}
      {editable && <Actions found={found} />}
      <h3>Details</h3>
      <Facts
        facts={{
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
          Share: (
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
      {memory.anchors.length > 0 && <Anchors memory={memory} />}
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

function Actions({ found: { memory, chain } }: { found: Inspection }) {
  const { checkouts } = usePlace();
  const { id: memory_id, pinned, scope } = memory;
  const live = !hasEnded(memory) && memory.provenance.trusted;
  const wider = scope === "session" && memory.repo ? "repo" : "workspace";
  const repo = checkouts.find(({ name }) => name === memory.repo)?.name;
  const promote = async () =>
    change({ m: (await call("promote", { memory_id, target_scope: wider })).id }, true);
  const undoable = hasEnded(memory) || chain.some(({ successor }) => successor === memory_id);
  return (
    <div class="row wrap">
      {!memory.provenance.trusted && isOwner() && (
        <Button
          primary
          icon={Check}
          onClick={() =>
            attempt(() => call("approve", { memory_ids: [memory_id], dry_run: false }), "Approved")
          }
        >
          Approve
        </Button>
      )}
      {live && (
        <>
          <Button
            icon={Pencil}
            onClick={() =>
              show(<Correct memory={memory} repo={scope === "repo" ? undefined : repo} />)
            }
          >
            Correct
          </Button>
          <Button
            icon={pinned ? PinOff : Pin}
            onClick={() =>
              attempt(
                () => call("pin", { memory_id, pinned: !pinned }),
                pinned ? "Unpinned" : "Pinned",
              )
            }
          >
            {pinned ? "Unpin" : "Pin"}
          </Button>
          <Button icon={SlidersHorizontal} onClick={() => show(<Describe memory={memory} />)}>
            Edit details
          </Button>
          {scope !== "workspace" && (
            <Button
              icon={ArrowUpFromLine}
              onClick={() =>
                attempt(
                  promote,
                  `It now applies to the whole ${wider === "repo" ? "repository" : wider}`,
                  undo(memory_id),
                )
              }
            >
              Promote
            </Button>
          )}
          <Button icon={FolderOutput} onClick={() => show(<Move chosen={[memory]} />)}>
            Move
          </Button>
          <Button
            icon={Archive}
            onClick={() => attempt(() => call("retire", { memory_id }), "Retired", undo(memory_id))}
          >
            Retire
          </Button>
        </>
      )}
      {undoable && (
        <Button icon={Undo2} onClick={() => attempt(undo(memory_id), "Undone")}>
          {live ? "Go back a version" : "Bring back"}
        </Button>
      )}
      <Button icon={Trash2} danger onClick={() => show(<Erase memory={memory} />)}>
        Erase
      </Button>
    </div>
  );
}

const STATES = {
  fresh: "good",
  moved: "info",
  changed: "warn",
  gone: "bad",
  unchecked: "plain",
} as const;

function Anchors({ memory }: { memory: Memory }) {
  const { checkouts } = usePlace();
  const repo = checkouts.find(({ name }) => name === memory.repo)?.name;
  const paths = memory.anchors.map(({ path }) => path);
  const checkable =
    repo && memory.provenance.trusted && !hasEnded(memory) && memory.scope !== "session";
  const checked = useQuery(
    "stale",
    checkable
      ? { repo, workspace: memory.workspace, paths, include_moved: true, limit: 200 }
      : null,
  ).data;
  const listed = checked?.notes.find((note) => note.memory.id === memory.id)?.memory.anchors;
  const fresh = checked && !listed && checked.count === checked.notes.length;
  return (
    <>
      <h3>Anchored to</h3>
      <ul class="lines">
        {(listed ?? memory.anchors).map(({ path, symbol, state, detail }) => (
          <li class="row">
            <span class="grow">
              {repo ? (
                <a href={to("impact", { repo, file: path })}>
                  <Path path={path} />
                </a>
              ) : (
                <Path path={path} />
              )}{" "}
              {symbol && <code>{symbol}</code>}
              {detail && <small class="block">{capital(detail)}</small>}
            </span>
            <Badge tone={STATES[fresh ? "fresh" : state]}>{fresh ? "Fresh" : capital(state)}</Badge>
          </li>
        ))}
      </ul>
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
