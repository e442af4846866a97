import { CircleDot, GitBranch } from "lucide-preact";
import { useState } from "preact/hooks";
import { canWrite } from "../access";
import { call, type Result } from "../data/api";
import { useWorkspaceAudience } from "../memory/audience";
import { to } from "../route";
import { Audiences } from "../ui/Audience";
import { Badge, Button } from "../ui/controls";
import { FormDialog, show, toast } from "../ui/dialogs";
import { Paths, Time } from "../ui/layout";
import { Empty } from "../ui/states";
import { placeOf, type Project } from "./projects";

type Line = Result<"get_project">["lines"][number];

const FIRST_THREADS = 5;

export function Lines({ project, lines }: { project: Project; lines: Line[] }) {
  if (!lines.length)
    return (
      <Empty icon={GitBranch} title="Nothing is under way">
        A session that edits a file leaves a handoff here, until its branch is merged.
      </Empty>
    );
  return (
    <ul class="lines roomy">
      {lines.map((line) => (
        <LineOfWork key={`${line.branch} ${line.package}`} project={project} line={line} />
      ))}
    </ul>
  );
}

function LineOfWork({ project, line }: { project: Project; line: Line }) {
  const { handoff } = line;
  const shared = useWorkspaceAudience(project.workspace);
  // The store has the branch and the files of a captured session, but none of its words.
  const who = line.is_private ? ["me" as const] : shared;
  return (
    <li class="stack tight">
      <div class="row wrap">
        <GitBranch size={16} class="muted" />
        <h3 class="branch">{line.branch || "No branch"}</h3>
        {line.package && <code>{line.package}</code>}
        {line.checked_out && <Badge tone="accent">Checked out</Badge>}
        {line.muted && <Badge tone="warn">Marked not useful, so not told</Badge>}
        <span class="spacer" />
        <Audiences who={who} brief />
      </div>
      {handoff.asked && <p class="asked">{handoff.asked}</p>}
      {handoff.summary && <p class="prose muted handoff-summary">{handoff.summary}</p>}
      {handoff.later?.map(({ asked, summary }) => (
        <p class="aside">
          <strong>Since then: </strong>
          {asked} {summary && <span class="muted">{summary}</span>} <Audiences who={["me"]} />
        </p>
      ))}
      <Threads project={project} line={line} />
      <Paths paths={[...new Set([...(handoff.files ?? []), ...(handoff.edited_since ?? [])])]} />
      <span class="byline">
        {handoff.agent && <span>{handoff.agent}</span>}
        <Time at={line.active_at} />
        {handoff.unanswered && <span>Its last turn has no answer</span>}
        {(handoff.asked || handoff.summary) && (
          <a href={to("sessions", { id: handoff.session_id })}>Open the session</a>
        )}
      </span>
    </li>
  );
}

function Threads({ project, line }: { project: Project; line: Line }) {
  const [all, setAll] = useState(false);
  const threads = line.handoff.open_threads ?? [];
  if (!threads.length) return null;
  const shown = all ? threads : threads.slice(0, FIRST_THREADS);
  return (
    <ul class="threads" aria-label="Open threads">
      {shown.map((thread) => (
        <li key={thread}>
          <CircleDot size={14} />
          <span class="grow">{thread}</span>
          {canWrite() && (
            <Button
              quiet
              aria-label={`Close: ${thread}`}
              onClick={() => show(<Close project={project} line={line} thread={thread} />)}
            >
              Close
            </Button>
          )}
        </li>
      ))}
      {shown.length < threads.length && (
        <li>
          <Button quiet onClick={() => setAll(true)}>
            Show {threads.length - shown.length} older
          </Button>
        </li>
      )}
    </ul>
  );
}

function Close({ project, line, thread }: { project: Project; line: Line; thread: string }) {
  async function close() {
    await call("close_thread", {
      thread,
      branch: line.branch,
      package: line.package,
      ...placeOf(project),
    });
    toast("Closed");
  }
  return (
    <FormDialog title="Is this done?" submit="Close the thread" onSubmit={close}>
      <ul class="quotes">
        <li>{thread}</li>
      </ul>
      <p class="muted">Agents will no longer be told that it is open. It cannot be opened again.</p>
    </FormDialog>
  );
}
