/** Imports that are running or have ended, and the sources that they left. */
import { FolderInput } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { call, type Result } from "../data/api";
import { announce } from "../data/changes";
import { useQuery } from "../data/queries";
import { inWords } from "../data/wording";
import { capital, count, number } from "../format";
import { usePlace } from "../place";
import { to } from "../route";
import { isOwner } from "../access";
import { Badge, Button, type Tone } from "../ui/controls";
import { attempt } from "../ui/dialogs";
import { Card, Meter, Path, Table, Time } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";

const PROGRESS_MS = 400;
const MOST_FILES = 200;
const TONES: Record<string, Tone> = {
  running: "info",
  completed: "good",
  partial: "warn",
  failed: "bad",
  imported: "good",
  updated: "info",
  conflict: "warn",
  missing: "warn",
};

const State = ({ state, name = state }: { state: string; name?: string }) => (
  <Badge tone={TONES[state]}>{capital(name)}</Badge>
);

export function ImportReport({
  report: { summary, counts, files, dry_run, truncated },
}: {
  report: Result<"preview_document_tree">;
}) {
  const future: Record<string, string> = dry_run ? { imported: "new", updated: "changed" } : {};
  const troubles = (file: (typeof files)[number]) =>
    Number(["failed", "conflict"].includes(file.status));
  const shown = files.toSorted((a, b) => troubles(b) - troubles(a)).slice(0, MOST_FILES);
  return (
    <div class="stack">
      <p>{summary}</p>
      {counts.redacted > 0 && (
        <Notice tone="warn">Secrets are left out of {count(counts.redacted, "passage")}.</Notice>
      )}
      {!dry_run && counts.quarantined > 0 && (
        <Notice tone="warn">
          {count(counts.quarantined, "passage")} read like instructions.{" "}
          <a href={to("review", { tab: "approval" })}>See the inbox</a>
        </Notice>
      )}
      {shown.length > 0 && (
        <Table
          label="Files"
          columns={["File", "Status", "#Passages"]}
          rows={shown.map(({ path, status, passages, reason }) => [
            <>
              <Path path={path} />
              <small class="block">{inWords(reason)}</small>
            </>,
            <State state={status} name={future[status]} />,
            number(passages),
          ])}
        />
      )}
      {(truncated || files.length > shown.length) && (
        <small>Only the first {shown.length} files are listed.</small>
      )}
    </div>
  );
}

export function Jobs() {
  const query = useQuery("list_imports", {});
  const jobs = query.data?.jobs.slice(0, 5) ?? [];
  const running = jobs.some(({ state }) => state === "running");
  useEffect(() => {
    const timer = running ? setInterval(query.reload, PROGRESS_MS) : 0;
    return () => clearInterval(timer);
  }, [running]);
  // An import that stores nothing leaves the revision as it was, yet its source has a new state.
  const ended = jobs.find(({ state }) => state !== "running")?.job_id;
  useEffect(() => void (ended && announce("store")), [ended, running]);
  if (!jobs.length) return null;
  return (
    <Card title="Imports">
      <ul class="lines">
        {jobs.map(({ job_id, path, state, done, total, current, report, error, started_at }) => (
          <li key={job_id} class="job stack tight">
            <div class="row">
              <span class="grow">
                <Path path={path} />
              </span>
              <small class="nowrap">
                <Time at={started_at} />
              </small>
              <State state={state} />
              {state === "running" && (
                <Button onClick={() => attempt(() => call("cancel_import", { job_id }))}>
                  Cancel
                </Button>
              )}
            </div>
            {state === "running" && (
              <div
                class="stack tight"
                role="progressbar"
                aria-label="Files read"
                aria-valuenow={done}
                aria-valuemax={total || 1}
              >
                <Meter share={total ? done / total : 0} />
                <small class="clip">
                  {total
                    ? `${number(done)} of ${count(total, "file")} · ${current}`
                    : "Looking for files…"}
                </small>
              </div>
            )}
            {error && <Notice tone="bad">{inWords(error, { path })}</Notice>}
            {report && (
              <details open={state === "partial"}>
                <summary>{count(report.counts.added, "passage")} added</summary>
                <ImportReport report={report} />
              </details>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function Sources() {
  const resume = (source_id: string, workspace: string) =>
    attempt(() => call("resume_import", { source_id, workspace, confirmed: isOwner() }));
  return (
    <Card title="Sources" about="Running one again adds only what has changed.">
      <Loaded query={useQuery("list_sources", { workspace: usePlace().workspace })}>
        {({ sources }) =>
          sources.length ? (
            <Table
              label="Sources"
              stacks
              columns={["Source", "State", "#Files", "#Passages", ""]}
              rows={sources.map(
                ({ id, label, workspace, state, documents, passages, options, updated_at }) => [
                  <>
                    <strong>{label}</strong>
                    <small class="block">
                      {workspace} · <Time at={updated_at} />
                    </small>
                  </>,
                  <State state={state} />,
                  number(documents),
                  number(passages),
                  "path" in options && (
                    <Button onClick={() => resume(id, workspace)}>
                      {state === "completed" ? "Update" : "Resume"}
                    </Button>
                  ),
                ],
              )}
            />
          ) : (
            <Empty icon={FolderInput} title="Nothing imported yet">
              Markdown, PDF, Office files, HTML and more. For a repository’s own docs and commits,
              run <code>forelore learn</code>.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
