import { useQuery } from "../data/queries";
import { here, useParams } from "../route";
import { isOwner } from "../access";
import { Snippet } from "../ui/controls";
import { Card } from "../ui/layout";
import { Loaded } from "../ui/states";

export function Agents() {
  const { host } = useParams();
  // The entries name this installation's paths, which mean nothing on another machine.
  const isHome = isOwner() && ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);
  const snippets = useQuery("connection_snippets", isHome ? {} : null, { follows: [] });
  if (!isHome) {
    return (
      <Card
        title="Connect your agent to this server"
        about="On your own machine, run this in each of the team's repositories. It asks for your token."
      >
        <Snippet text={`forelore connect HOST --server ${location.origin}`} />
        <p>
          HOST is your agent: <code>forelore connect --help</code> lists them. Your other projects
          stay on your machine.
        </p>
      </Card>
    );
  }
  return (
    <Loaded query={snippets} lines={8}>
      {({ hosts, instructions }) => {
        const chosen = hosts.find(({ name }) => name === host) ?? hosts[0];
        return (
          <div class="split">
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
              {chosen.command && (
                <Card
                  title={`Connect ${chosen.label}`}
                  about="This keeps what is in its settings already."
                >
                  <Snippet text={chosen.command} />
                </Card>
              )}
              {chosen.snippet && (
                <Card title="Set it up by hand" about={chosen.file && `Add this to ${chosen.file}`}>
                  <Snippet text={chosen.snippet} />
                </Card>
              )}
              <Card
                title="Tell it when to use its memory"
                about={chosen.rules_file && `Add this to ${chosen.rules_file}`}
              >
                <Snippet text={instructions.trim()} />
              </Card>
            </div>
          </div>
        );
      }}
    </Loaded>
  );
}
