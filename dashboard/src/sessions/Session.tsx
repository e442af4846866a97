import { ArrowLeft, CircleCheck, CircleDot, MessagesSquare, Trash2 } from "lucide-preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { isLocal, isOwner } from "../access";
import type { ApiError, Result, Schemas } from "../data/api";
import { useQuery } from "../data/queries";
import { bytes, count, moment, number } from "../format";
import { useWorkspaceAudience } from "../memory/audience";
import { to } from "../route";
import { Audiences } from "../ui/Audience";
import { Button } from "../ui/controls";
import { show } from "../ui/dialogs";
import { Card, Page, Paths } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";
import { EraseSession } from "./EraseSession";
import { Live, Seen } from "./badges";
import { titleOf } from "./SessionList";
import { Turn } from "./Turn";
import { tokens } from "./words";

const TURNS = 30;
const MOST_TURNS = 5000;

export function Session({ id }: { id: string }) {
  const [limit, setLimit] = useState(TURNS);
  const query = useQuery("get_session", { session_id: id, limit }, { keep: true });
  useEffect(() => scrollTo(0, 0), []);
  if ((query.error as ApiError | undefined)?.status === 404)
    return (
      <Page title="Session">
        <Empty icon={MessagesSquare} title="This session is not here">
          It has expired or been erased, or is on another machine.{" "}
          <a href={to("sessions")}>See all sessions</a>
        </Empty>
      </Page>
    );
  const more = () => setLimit(Math.min(MOST_TURNS, limit + 4 * TURNS));
  return (
    <Loaded query={query} lines={10}>
      {(record) => <Turns record={record} more={limit < MOST_TURNS ? more : undefined} />}
    </Loaded>
  );
}

function Turns({ record, more }: { record: Result<"get_session">; more?: () => void }) {
  const { session, turns, earlier, root, server } = record;
  // A link can lead here from any workspace.
  const projects = useQuery("list_projects", {}).data?.projects ?? [];
  const project = projects.find((one) =>
    session.repo ? one.repo === session.repo : one.root === root,
  );
  useFollowing(session.active_at);
  return (
    <Page
      title={titleOf(session)}
      back={
        <a href={to("sessions")}>
          <ArrowLeft size={14} /> Sessions
        </a>
      }
      about={
        <span class="memory-meta">
          <Live session={session} />
          <Seen session={session} />
          <span class="byline">
            {[session.agent, session.project, session.branch, moment(session.started_at)].map(
              (part) => part && <span>{part}</span>,
            )}
          </span>
        </span>
      }
      actions={
        isOwner() && (
          <Button
            icon={Trash2}
            onClick={() => show(<EraseSession session={session} server={server} />)}
          >
            Erase
          </Button>
        )
      }
    >
      {session.captured ? (
        <dl class="tally">
          <Figure name={session.turns === 1 ? "turn" : "turns"} value={number(session.turns)} />
          <Figure
            name={session.told === 1 ? "thing told" : "things told"}
            value={number(session.told)}
          />
          <Figure name="acted on" value={number(session.followed)} />
          <Figure
            name={`tokens, roughly (${bytes(session.bytes)})`}
            value={tokens(session.bytes)}
          />
        </dl>
      ) : (
        <Notice>
          {isLocal()
            ? "Its turns were not captured here: it ran without hooks, on another machine, during a pause, or over 90 days ago."
            : "Its prompts and advice are private to the machine that it ran on."}
        </Notice>
      )}
      {earlier > 0 && more && (
        <div class="row">
          <Button onClick={more}>Show earlier ({count(earlier, "turn")})</Button>
        </div>
      )}
      {turns.length > 0 && (
        <ol class="turns" aria-label="Turns">
          {turns.map((turn) => (
            <Turn
              key={`${turn.kind === "summary"} ${turn.at}`}
              turn={turn}
              project={project}
              canKeep={isOwner() && !server}
            />
          ))}
        </ol>
      )}
      {session.records.map((one) => (
        <Stored key={one.session_id} stored={one} server={server} />
      ))}
    </Page>
  );
}

const Figure = ({ name, value }: { name: string; value: string }) => (
  <div>
    <dt>{name}</dt>
    <dd>{value}</dd>
  </div>
);

/** Whoever has scrolled to the end stays there as the session goes on. */
function useFollowing(activeAt: number) {
  const atEnd = useRef(false);
  useEffect(() => {
    const control = new AbortController();
    const note = () =>
      (atEnd.current =
        scrollY > 0 && scrollY + innerHeight > document.documentElement.scrollHeight - 24);
    addEventListener("scroll", note, control);
    return () => control.abort();
  }, []);
  useLayoutEffect(() => {
    if (atEnd.current) scrollTo(0, document.documentElement.scrollHeight);
  }, [activeAt]);
}

/** The part of a session that is in the store, and so may leave the machine. */
function Stored({ stored, server }: { stored: Schemas["SessionInfo"]; server: string }) {
  const { summary, outcome, open_threads, closed_threads, files, goal, repo } = stored;
  const here = useWorkspaceAudience(stored.workspace);
  const who = server ? ["team" as const] : here;
  const isWritten = !!(summary || outcome || open_threads.length);
  if (!isWritten && !files.length) return null;
  return (
    <Card
      title={
        isWritten
          ? "The handoff that it wrote"
          : `Its record ${server ? "on the team’s server" : "in the store"}`
      }
      about={
        isWritten
          ? goal
          : `Only its branch, and the files that it changed${repo ? ` in ${repo}` : ""}`
      }
      actions={<Audiences who={who} brief />}
    >
      {summary && <p class="prose">{summary}</p>}
      {outcome && <p class="muted">Outcome: {outcome}</p>}
      {open_threads.length > 0 && (
        <ul class="threads" aria-label="Left open">
          {open_threads.map((thread) =>
            closed_threads.includes(thread) ? (
              <li class="closed">
                <CircleCheck size={14} />
                {thread} (closed since)
              </li>
            ) : (
              <li>
                <CircleDot size={14} />
                {thread}
              </li>
            ),
          )}
        </ul>
      )}
      <Paths paths={files} />
    </Card>
  );
}
