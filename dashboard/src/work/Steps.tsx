import { canWrite, ownsMachine } from "../access";
import { useQuery } from "../data/queries";
import { to } from "../route";
import { Snippet } from "../ui/controls";

/** Until an agent has worked anywhere: the next step, by how far the hooks have got. */
export function Steps() {
  const hasHosts = ownsMachine();
  const states = useQuery("host_status", hasHosts ? {} : null).data?.hosts.map((one) => one.state);
  const isConnected = states?.some((state) => ["running", "silent", "stalled"].includes(state));
  const steps = [
    <>
      <h2>Connect your agent</h2>
      <p class="muted">
        It is then briefed when a session starts and before each edit.{" "}
        <a href={to("settings", { tab: "agents" })}>See each agent’s setup</a>.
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
  );
}
