import type { Result } from "../data/api";
import { useQuery } from "../data/queries";
import { to } from "../route";
import { Badge, Snippet, type Tone } from "../ui/controls";
import { Time } from "../ui/layout";
import { Loaded } from "../ui/states";

type Host = Result<"host_status">["hosts"][number];

const STATES: Record<Host["state"], [string, Tone]> = {
  running: ["Running", "good"],
  silent: ["No hook has run yet", "warn"],
  stalled: ["Hooks have stopped", "bad"],
  broken: ["Hooks cannot run", "bad"],
  no_hooks: ["No hooks", "warn"],
  not_connected: ["Not connected", "plain"],
  unreadable: ["Its settings cannot be read", "bad"],
};

/** Whether each agent on this machine really runs its hooks. */
export function Hosts() {
  return (
    <Loaded query={useQuery("host_status", {})} lines={2}>
      {({ hosts }) =>
        hosts.length ? (
          <ul class="lines" aria-label="Agents">
            {hosts.map((host) => (
              <Row key={host.name} host={host} />
            ))}
          </ul>
        ) : (
          <p class="muted">
            No agent was found on this machine.{" "}
            <a href={to("settings", { tab: "agents" })}>See how to connect one</a>.
          </p>
        )
      }
    </Loaded>
  );
}

function Row({ host }: { host: Host }) {
  const [name, tone] = STATES[host.state];
  return (
    <li class="stack">
      <div class="row wrap">
        <strong class="grow">{host.label}</strong>
        <Badge tone={tone}>{name}</Badge>
      </div>
      {host.last_hook_at && (
        <small>
          Last hook: <Time at={host.last_hook_at} />
        </small>
      )}
      {host.advice && (
        <small>
          {host.state === "silent" && "Start it in a project. If you have done that: "}
          {host.advice}
        </small>
      )}
      {host.failure && <small class="doubt">A hook failed in the last day. {host.failure}</small>}
      {host.command && <Snippet text={host.command} />}
    </li>
  );
}
