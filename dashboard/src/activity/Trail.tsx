import { ChevronLeft, ChevronRight, ScrollText } from "lucide-preact";
import { useQuery } from "../data/queries";
import { date, endOf } from "../format";
import { usePlace } from "../place";
import { change, useParams } from "../route";
import { Button, Search } from "../ui/controls";
import { Card } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { Changes } from "./Changes";

const PAGE = 50;

export function Trail() {
  const { workspace, workspaces } = usePlace();
  const { q = "", when, older, of = "" } = useParams();
  // The cursors that led here are in the URL. They belong to the filter that they were made with.
  const cursors = older && of === q ? older.split(" ") : [];
  const asked = {
    workspace,
    q,
    until: endOf(when),
    fold: true,
    limit: PAGE,
    cursor: cursors.at(-1),
  };
  const query = useQuery("audit_log", asked, { keep: true });
  const placed = !workspace && (workspaces.data?.workspaces.length ?? 0) > 1;
  function turn(to: string[]) {
    change({ older: to.join(" "), of: to.length ? q : null });
    scrollTo(0, 0);
  }
  return (
    <>
      <div class="toolbar">
        <Search label="Filter all changes" />
        <label class="until">
          <small>Up to</small>
          <input
            type="date"
            value={when ?? ""}
            onChange={({ currentTarget }) =>
              change({ when: currentTarget.value, older: null, of: null }, !!when)
            }
          />
        </label>
      </div>
      <Loaded query={query} lines={8}>
        {({ entries, next_cursor }) => (
          <div class="trail stack" aria-busy={query.loading}>
            {[...byDay(entries)].map(([day, found]) => (
              <Card key={day} title={day}>
                <Changes entries={found} placed={placed} daily />
              </Card>
            ))}
            {!entries.length && (
              <Empty icon={ScrollText} title={q || when ? "No change matches" : "No changes yet"}>
                {q
                  ? "Every page was searched for lines that have all of these words."
                  : "Each one is listed here, with who made it."}
              </Empty>
            )}
            {(next_cursor || cursors.length > 0) && (
              <nav class="pages" aria-label="Pages">
                <Button
                  icon={ChevronLeft}
                  disabled={!cursors.length || query.loading}
                  onClick={() => turn(cursors.slice(0, -1))}
                >
                  Newer
                </Button>
                <small>Page {cursors.length + 1}</small>
                <Button
                  disabled={!next_cursor || query.loading}
                  onClick={() => turn([...cursors, next_cursor])}
                >
                  Older <ChevronRight size={15} />
                </Button>
              </nav>
            )}
          </div>
        )}
      </Loaded>
    </>
  );
}

function byDay<T extends { ts: number }>(entries: T[]) {
  const days = new Map<string, T[]>();
  for (const entry of entries) {
    const day = date(entry.ts);
    days.set(day, [...(days.get(day) ?? []), entry]);
  }
  return days;
}
