import type { Result } from "../data/api";
import { number } from "../format";
import { here } from "../route";
import { Badge } from "../ui/controls";
import { Time } from "../ui/layout";

/** The server has the words, so that its filter matches what is shown. */
type Entry = Result<"inspect">["audit"][number] & { more?: number };

interface ChangesProps {
  entries: Entry[];
  /** The entries are about the memory on show, so they do not quote it. */
  own?: boolean;
  /** Each names its workspace. */
  placed?: boolean;
  /** They are of one day, so each has only its time of day. */
  daily?: boolean;
}

export function Changes({ entries, own, placed, daily }: ChangesProps) {
  function subject({ target, excerpt }: Entry) {
    if (own) return " this";
    if (!target.startsWith("mem_")) return excerpt && <span class="muted"> · {excerpt}</span>;
    if (!excerpt) return " a memory";
    return (
      <>
        {" "}
        <a href={here({ m: target })}>{excerpt}</a>
      </>
    );
  }
  return (
    <ul class="changes">
      {entries.map((entry) => (
        <li key={entry.id}>
          <span class="avatar" aria-hidden="true">
            {[...entry.actor][0]}
          </span>
          <span class="grow">
            <strong>{entry.actor}</strong> {entry.deed}
            {subject(entry)}
            {!!entry.more && ` (and ${number(entry.more)} more)`}
            {entry.detail && <span class="muted"> · {entry.detail}</span>}{" "}
            {placed && ![entry.detail, ""].includes(entry.workspace) && (
              <Badge>{entry.workspace}</Badge>
            )}
          </span>
          <small>{daily ? clock.format(entry.ts * 1000) : <Time at={entry.ts} />}</small>
        </li>
      ))}
    </ul>
  );
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
