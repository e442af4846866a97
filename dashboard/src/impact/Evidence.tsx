/** All that `impact` and `why_code` know. The second takes longer, so its parts come by themselves. */
import type { Result } from "../data/api";
import { useQuery } from "../data/queries";
import { count, number } from "../format";
import { usePlace } from "../place";
import { Loaded, Notice } from "../ui/states";
import { Fixes, LineHistory, Precedents } from "./Commits";
import { Notes } from "./Notes";
import { MOST_PARTNERS, Partners } from "./Partners";
import { nameOf, spell } from "./spot";
import type { Question } from "./Story";
import { Tests } from "./Tests";
import { Users } from "./Users";

export type Impact = Result<"impact">;

const MOST_COMMITS = 50;

export function Evidence({ repo, source, spot, task }: Question) {
  const { workspace } = usePlace();
  const { path, parsed } = source;
  const symbol = parsed ? spot?.symbol : undefined;
  const lines = spot && !symbol ? spell(spot.range) : undefined;
  const whole = { repo, workspace, files: [path], limit: MOST_PARTNERS, wait: 10 };
  const impact = useQuery(
    "impact",
    { ...whole, symbol, lines, task, dependents: !spot },
    { keep: true },
  );
  const target = symbol ? `./${path}::${symbol}` : `./${path}:${lines}`;
  const hasHistory = !!impact.data?.asked[0]?.commits;
  const why = useQuery(
    "why_code",
    spot && hasHistory ? { repo, workspace, target, limit: MOST_COMMITS } : null,
  );
  const subject = spot ? nameOf(spot) : source.state === "folder" ? "this folder" : "this file";
  // As a task, the symbols' names bring the nearest of the file's tests to the top.
  const names = spot?.symbol ? [subject] : (impact.data?.lines?.symbols ?? []);
  const lacksTests = spot && !impact.loading && impact.data?.tests.length === 0;
  const ofFile = useQuery(
    "impact",
    lacksTests ? { ...whole, task: [...names, task].join(" ") } : null,
  );
  return (
    <Loaded query={impact} lines={9}>
      {(found) => (
        <div class="stack evidence" aria-busy={impact.loading}>
          {[...new Set([...found.warnings, ...(why.data?.warnings ?? [])])].map((warning) => (
            <Notice key={warning} tone="warn">
              {warning}
            </Notice>
          ))}
          <Notes subject={subject} {...(why.data ?? found)} />
          {found.asked.length > 0 && (
            <>
              {task && <Precedents repo={repo} found={found} />}
              <Partners repo={repo} subject={subject} found={found} />
              {spot && hasHistory ? (
                <LineHistory subject={subject} query={why} />
              ) : (
                <Fixes commits={found.commits} />
              )}
              <Tests repo={repo} subject={subject} found={found} ofFile={ofFile} />
              <Users repo={repo} found={found} />
              <small>
                Changed in {number(found.asked[0].commits)} of the{" "}
                {count(found.history.commits, "commit")} that were read.
              </small>
            </>
          )}
        </div>
      )}
    </Loaded>
  );
}
