import { canWrite, isLocal } from "../access";
import { useQuery } from "../data/queries";
import { usePlace } from "../place";
import { to } from "../route";
import { Snippet } from "../ui/controls";
import { Card, Page } from "../ui/layout";
import { Decisions } from "./Decisions";
import { Hosts } from "./Hosts";

/** Until there is a project: the one next step, and how far the hooks have got. */
export function Welcome() {
  const hasHosts = isLocal();
  const states = useQuery("host_status", hasHosts ? {} : null).data?.hosts.map((one) => one.state);
  const isConnected = states?.some((state) => ["running", "silent", "stalled"].includes(state));
  const { waiting, workspace } = usePlace();
  const steps = [
    <>
      <h2>Connect your agent</h2>
      <p class="muted">
        It is then briefed when a session starts and before each edit.{" "}
        <a href={to("settings", { tab: "agents" })}>See each agent’s set-up</a>.
      </p>
      {hasHosts && !isConnected && <Snippet text="forelore connect" />}
    </>,
    <>
      <h2>Give it a task in one of your repositories</h2>
      <p class="muted">
        The project then appears here, with all that the agent was told. Forelore needs no notes to
        begin: it reads the history.
      </p>
    </>,
    <>
      <h2>Bring in what is known already</h2>
      <p class="muted">
        This reads a checkout’s pages and, if you agree, your past sessions.
        {canWrite() && (
          <>
            {" "}
            You can also <a href={to("import")}>import documents</a>.
          </>
        )}
      </p>
      <Snippet text="forelore learn" />
    </>,
  ];
  const next = isConnected ? 1 : 0;
  return (
    <Page
      title="Welcome to Forelore"
      about={`No agent has worked in a project${workspace ? " of this workspace" : ""} yet.`}
    >
      <div class="work">
        <ol class="steps">
          {steps.map((step, at) => (
            <li
              class={`card stack tight ${at < next ? "done" : ""}`}
              aria-current={at === next ? "step" : undefined}
            >
              {at <= next && <span class="eyebrow">{at < next ? "Done" : "Next step"}</span>}
              {step}
            </li>
          ))}
        </ol>
        <div class="stack">
          {hasHosts && (
            <Card title="Hooks" about="This updates as soon as one runs">
              <Hosts />
            </Card>
          )}
          {Object.values(waiting).some(Boolean) && <Decisions repo={null} />}
        </div>
      </div>
    </Page>
  );
}
