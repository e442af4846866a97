import { CircleDot } from "lucide-preact";
import type { Result } from "../data/api";
import { capital, clip } from "../format";
import { Badge } from "../ui/controls";
import { Path, Time } from "../ui/layout";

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
