import { CirclePause, CirclePlay } from "lucide-preact";
import { useRef } from "preact/hooks";
import { isOwner, ownsMachine } from "../access";
import { call, type Result } from "../data/api";
import { useQuery } from "../data/queries";
import { date } from "../format";
import { usePlace } from "../place";
import { change, to } from "../route";
import { SessionRows } from "../sessions/SessionList";
import { Button, Select } from "../ui/controls";
import { attempt } from "../ui/dialogs";
import { Card, Page } from "../ui/layout";
import { Loaded, Notice } from "../ui/states";
import { Decisions } from "./Decisions";
import { Hosts } from "./Hosts";
import { Lines } from "./Lines";
import { Mutes } from "./Mutes";
import { keyOf, placeOf, useProjects, type Project } from "./projects";
import { Rules } from "./Rules";
import { Steps } from "./Steps";
import { Welcome } from "./Welcome";
import "./work.css";

const MOST_TABS = 6;

export function Work() {
  const { query, projects, named } = useProjects();
  // The list is ordered by activity, and an agent elsewhere must not change what is under the mouse.
  const first = useRef<string[]>([]);
  first.current = [...new Set([...first.current, ...projects.map(keyOf)])];
  const all = first.current.flatMap((key) => projects.filter((one) => keyOf(one) === key));
  const project = named ?? all[0];
  return (
    <Loaded query={query} lines={8}>
      {() =>
        project ? <ProjectPage key={keyOf(project)} project={project} all={all} /> : <Welcome />
      }
    </Loaded>
  );
}

function ProjectPage({ project, all }: { project: Project; all: Project[] }) {
  const { workspace } = usePlace();
  const work = useQuery("get_project", { workspace, ...placeOf(project) });
  const latest = useQuery("browse_sessions", { workspace, ...placeOf(project), limit: 4 });
  const kept = work.data?.private;
  return (
    <Page
      title={project.name}
      about={project.root || "Its checkout is not on this machine."}
      actions={
        kept && !kept.is_off && project.root && isOwner() && <Pause project={project} kept={kept} />
      }
    >
      <Switcher current={project} all={all} />
      {kept?.is_off && (
        <Notice>Capture is switched off on this machine. Hooks still advise.</Notice>
      )}
      {kept?.paused_since && (
        <Notice tone="warn">
          Capture has been paused here since {date(kept.paused_since)}. Hooks still advise, but no
          prompt, answer or advice is kept.
        </Notice>
      )}
      {project.server && (
        <Notice>
          This repository has joined a team. Its memories and written handoffs are at{" "}
          <code>{project.server}</code>. What you see here is only on this machine.
        </Notice>
      )}
      <div class="work">
        <div class="stack">
          {all.every(({ active_at }) => !active_at) && !latest.data?.total ? (
            <Steps />
          ) : (
            <Card title="Lines of work" about="What the next session on each branch is told">
              <Loaded query={work} lines={5}>
                {({ lines }) => <Lines project={project} lines={lines} />}
              </Loaded>
            </Card>
          )}
          {work.data && <Rules project={project} work={work.data} />}
          {!!kept?.mutes.length && <Mutes mutes={kept.mutes} />}
        </div>
        <div class="stack">
          <Decisions repo={project.repo} />
          <Card
            title="Latest sessions"
            actions={<a href={to("sessions", { project: keyOf(project) })}>All sessions</a>}
          >
            <Loaded query={latest}>
              {({ sessions }) =>
                sessions.length ? (
                  <SessionRows sessions={sessions} brief />
                ) : (
                  <p class="muted">No agent has worked here yet.</p>
                )
              }
            </Loaded>
          </Card>
          {ownsMachine() && (
            <Card title="Hooks">
              <Hosts />
            </Card>
          )}
        </div>
      </div>
    </Page>
  );
}

function Switcher({ current, all }: { current: Project; all: Project[] }) {
  if (all.length < 2) return null;
  const shown = all.filter((one, at) => at < MOST_TABS || one === current);
  const rest = all.filter((one) => !shown.includes(one));
  return (
    <div class="row wrap">
      <nav class="tabs grow" aria-label="Projects">
        {shown.map((one) => (
          <a
            key={keyOf(one)}
            href={to("", { project: keyOf(one) })}
            title={one.root}
            aria-current={one === current ? "true" : undefined}
          >
            {one.name}
          </a>
        ))}
      </nav>
      {rest.length > 0 && (
        <Select
          label="Other projects"
          blank={`${rest.length} more`}
          options={Object.fromEntries(rest.map((one) => [keyOf(one), one.name]))}
          onPick={(project) => change({ project })}
        />
      )}
    </div>
  );
}

function Pause({
  project,
  kept,
}: {
  project: Project;
  kept: NonNullable<Result<"get_project">["private"]>;
}) {
  const pause = () => call("pause_capture", placeOf(project));
  const resume = () => call("resume_capture", placeOf(project));
  return kept.paused_since ? (
    <Button icon={CirclePlay} onClick={() => attempt(resume, `Capturing in ${project.name} again`)}>
      Resume capture
    </Button>
  ) : (
    <Button icon={CirclePause} onClick={() => attempt(pause, `Paused in ${project.name}`, resume)}>
      Pause capture
    </Button>
  );
}
