import { hosts, instructions } from "../../generated/hosts.json";
import { access, ownsStore } from "../access";
import { useQuery } from "../data/queries";
import { change, here, useParams } from "../route";
import { Select, Snippet } from "../ui/controls";
import { Field } from "../ui/forms";
import { Card } from "../ui/layout";
import { Loaded } from "../ui/states";
import { isNear, Joining } from "./Joining";

type Host = (typeof hosts)[number];

const MACHINES = { own: "The one that runs this dashboard", other: "A teammate’s, or another" };

export function Agents() {
  const { host, machine } = useParams();
  const chosen = hosts.find(({ name }) => name === host) ?? hosts[0];
  // Whoever was issued a token is a teammate, even through a tunnel to localhost.
  const mayBeHome = ownsStore() && access.get()?.name === "owner";
  const isHome = mayBeHome && (machine ? machine === "own" : isNear());
  return (
    <div class="split agents">
      <div class="card picker stack">
        <ul aria-label="Agents">
          {hosts.map(({ name, label }) => (
            <li key={name}>
              <a
                href={here({ host: name })}
                aria-current={name === chosen.name ? "true" : undefined}
              >
                {label}
              </a>
            </li>
          ))}
        </ul>
      </div>
      <div class="stack">
        <Card title={`Connect ${chosen.label}`} about="This keeps what is in its settings already.">
          {mayBeHome && (
            <Field label="On which machine?">
              <Select
                value={isHome ? "own" : "other"}
                options={MACHINES}
                onPick={(machine) => change({ machine })}
              />
            </Field>
          )}
          {isHome ? (
            <Snippet text={`forelore connect ${chosen.name}`} />
          ) : (
            <Joining host={chosen.name} />
          )}
        </Card>
        {isHome && <ByHand host={chosen} />}
        <Card title="Tell it when to use its memory" about={`Add this to ${chosen.rules_file}`}>
          <Snippet text={instructions} />
        </Card>
      </div>
    </div>
  );
}

/** The entry names this installation's paths, which mean nothing on another machine. */
function ByHand({ host }: { host: Host }) {
  const query = useQuery("connection_snippets", {}, { follows: [] });
  const entry = query.data?.hosts.find(({ name }) => name === host.name);
  return (
    <Card title="Or set it up by hand" about={entry && `Add this to ${entry.file}`}>
      <Loaded query={query}>{() => <Snippet text={entry?.snippet ?? ""} />}</Loaded>
    </Card>
  );
}
