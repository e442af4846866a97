import { MessagesSquare } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { isLocal } from "../access";
import type { Schemas } from "../data/api";
import { useQuery } from "../data/queries";
import { count, number } from "../format";
import { usePlace } from "../place";
import { change, here, to, useParams } from "../route";
import { Search, Select } from "../ui/controls";
import { Page, Time } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { keyOf, placeOf, useProjects } from "../work/projects";
import { Live, Seen } from "./badges";
import { tokens } from "./words";

const PAGE = 30;

export function SessionList() {
  const { q, project: wanted, page: given } = useParams();
  const { workspace } = usePlace();
  const { query: known, projects, named } = useProjects();
  const page = Math.max(1, Math.min(100_000, Math.floor(Number(given)) || 1));
  const asked = {
    q,
    workspace,
    ...(named && placeOf(named)),
    offset: (page - 1) * PAGE,
    limit: PAGE,
  };
  const query = useQuery("browse_sessions", wanted && known.loading ? null : asked, { keep: true });
  const last = Math.ceil((query.data?.total ?? 0) / PAGE);
  // A search or an erasure can leave fewer pages than the one that was open.
  useEffect(() => {
    if (query.data && !query.loading && page > Math.max(last, 1)) change({ page: null }, true);
  });
  useEffect(() => scrollTo(0, 0), [page]);
  return (
    <Page title="Sessions" about="What each agent was told, why, and what it then did.">
      <div class="toolbar">
        <Search label="Search sessions" />
        {projects.length > 1 && (
          <Select
            label="Project"
            blank="All projects"
            value={named && keyOf(named)}
            options={Object.fromEntries(projects.map((one) => [keyOf(one), one.name]))}
            onPick={(project) => change({ project, page: null })}
          />
        )}
      </div>
      <Loaded query={query} lines={8}>
        {({ sessions, total }) =>
          sessions.length ? (
            <>
              <div class="card">
                <SessionRows sessions={sessions} />
              </div>
              <nav class="row" aria-label="Pages">
                <small class="grow">
                  {count(total, "session")}
                  {last > 1 && `, page ${number(page)} of ${number(last)}`}
                </small>
                {page > 1 && (
                  <a class="button" href={here({ page: String(page - 1) })}>
                    Newer
                  </a>
                )}
                {page < last && (
                  <a class="button" href={here({ page: String(page + 1) })}>
                    Older
                  </a>
                )}
              </nav>
            </>
          ) : (
            <Empty
              icon={MessagesSquare}
              title={q ? "No session has those words" : "No sessions yet"}
            >
              {!q && "Each session of a connected agent appears here while it works."}
            </Empty>
          )
        }
      </Loaded>
      {!isLocal() && (
        <p class="muted">
          These are the handoffs that agents wrote. Prompts and advice stay on each person’s
          machine, where <code>forelore dashboard</code> shows them.
        </p>
      )}
    </Page>
  );
}

export function SessionRows({
  sessions,
  brief,
}: {
  sessions: Schemas["Heading"][];
  brief?: boolean;
}) {
  return (
    <ul class="lines" aria-label="Sessions">
      {sessions.map((one) => (
        <li key={one.session_id}>
          <a class="memory" href={to("sessions", { id: one.session_id })}>
            <span class="memory-text session-title">{titleOf(one)}</span>
            <span class="memory-meta">
              <Live session={one} />
              {!brief && <Seen session={one} />}
              <span class="byline">
                {one.agent && <span>{one.agent}</span>}
                {!brief && one.project && <span>{one.project}</span>}
                {!brief && one.branch && <span>{one.branch}</span>}
                <Time at={one.active_at} />
                {one.captured && !brief && <span>{count(one.turns, "turn")}</span>}
                {one.told > 0 && <span>told {count(one.told, "thing")}</span>}
                {one.told > 0 && !brief && <span>about {tokens(one.bytes)} tokens</span>}
              </span>
            </span>
          </a>
        </li>
      ))}
    </ul>
  );
}

export const titleOf = ({ title, captured }: Schemas["Heading"]) =>
  title || (captured ? "Waiting for its first prompt" : "A session without a stated goal");
