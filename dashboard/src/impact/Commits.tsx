/** Commits as evidence: those like the task, those that explain some lines, and recent fixes. */
import type { ComponentChildren } from "preact";
import type { Result } from "../data/api";
import type { Query } from "../data/queries";
import { capital, count, percent } from "../format";
import { Badge } from "../ui/controls";
import { Card } from "../ui/layout";
import { Some } from "../ui/Some";
import { Loaded } from "../ui/states";
import type { Impact } from "./Evidence";
import { FileLink } from "./links";

type Example = Impact["commits"][number];
type LineCommit = Result<"why_code">["commits"][number];

/** A longer message is folded. */
const SHORT_REASON = 240;

export function Commit({ of, children }: { of: Example; children?: ComponentChildren }) {
  return (
    <div class="commit">
      <span>{of.subject}</span>
      <small class="row wrap">
        <code>{of.commit.slice(0, 8)}</code>
        <time>{of.date}</time>
        {children}
      </small>
    </div>
  );
}

export function Precedents({ repo, found }: { repo: string; found: Impact }) {
  const { precedents, reverts } = found;
  const isEmpty = !precedents.length && !reverts.length;
  return (
    <Card
      title="Precedents"
      about={
        isEmpty
          ? "No earlier commit is close enough to this task to follow."
          : "The earlier commits that are most like this task"
      }
    >
      {!isEmpty && (
        <ul class="lines">
          {reverts.map((revert) => (
            <li key={revert.commit}>
              <Commit of={revert}>
                <Badge tone="bad">Tried before, and reverted</Badge>
              </Commit>
            </li>
          ))}
          {precedents.map((one) => (
            <li key={one.commit} class="stack">
              <Commit of={one}>
                <span>{percent(one.probability)} chance that half of its files change again</span>
              </Commit>
              <div class="pile">
                {one.files.map((path) => (
                  <FileLink key={path} repo={repo} path={path} />
                ))}
              </div>
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}

export function Fixes({ commits }: { commits: Example[] }) {
  const none = "None in six months. Pick a symbol or some lines for the commits that explain them.";
  return (
    <Card
      title="Recent fixes"
      about={
        commits.length ? "The latest three at most. Pick lines for their whole history." : none
      }
    >
      {commits.length > 0 && (
        <ul class="lines">
          {commits.map((commit) => (
            <li key={commit.commit}>
              <Commit of={commit} />
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}

export function LineHistory({
  subject,
  query,
}: {
  subject: string;
  query: Query<Result<"why_code">>;
}) {
  return (
    <Card title={`The history of ${subject}`} about={query.data && summary(query.data)}>
      <Loaded query={query} lines={5}>
        {({ commits, changes }) => {
          const ranked = commits.toSorted((a, b) => b.weight - a.weight);
          const standing = ranked.filter(({ lines }) => lines);
          const replaced = ranked.filter(({ lines }) => !lines);
          return (
            <>
              <Changes name="authors" commits={standing} first={5} />
              {replaced.length > 0 && (
                <div class="stack tight">
                  <h3>Written over since</h3>
                  <Changes name="replaced" commits={replaced} first={2} />
                </div>
              )}
              {changes > commits.length && (
                <small>
                  The {commits.length} that weigh most are listed, of {count(changes, "commit")}.
                </small>
              )}
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}

function summary({ changes, fixes, reverts, uncommitted }: Result<"why_code">) {
  const kinds = [fixes && count(fixes, "fix", "fixes"), reverts && count(reverts, "revert")];
  const among = kinds.filter(Boolean).join(" and ");
  const past = changes
    ? `${count(changes, "commit")}${among && `, with ${among}`}. Those that explain most come first.`
    : "No commits.";
  return uncommitted ? `${past} Not committed yet: ${count(uncommitted, "line")}.` : past;
}

function Changes({ name, commits, first }: { name: string; commits: LineCommit[]; first: number }) {
  if (!commits.length) return null;
  return (
    <Some name={name} items={commits} first={first}>
      {(shown) => (
        <ul class="lines">
          {shown.map((one) => (
            <li key={one.commit} class="stack">
              <Commit of={one}>
                {one.lines > 0 && <span>wrote {count(one.lines, "line")}</span>}
                {one.kind && (
                  <Badge tone={one.kind === "fix" ? "warn" : "bad"}>{capital(one.kind)}</Badge>
                )}
                {one.reverted_by && (
                  <Badge tone="bad">Reverted by {one.reverted_by.slice(0, 8)}</Badge>
                )}
              </Commit>
              {one.reason.length > SHORT_REASON ? (
                <details>
                  <summary>Its message</summary>
                  <p class="reason">{one.reason}</p>
                </details>
              ) : (
                one.reason && <p class="reason">{one.reason}</p>
              )}
            </li>
          ))}
        </ul>
      )}
    </Some>
  );
}
