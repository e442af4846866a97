/** What the hooks themselves say, in a rehearsal of a new session. */
import type { Result } from "../data/api";
import { useQuery } from "../data/queries";
import { count, percent } from "../format";
import { Badge, Snippet } from "../ui/controls";
import { Card } from "../ui/layout";
import { Loaded, Notice } from "../ui/states";
import { nameOf, spell } from "./spot";
import type { Question } from "./Story";

type Reply = Result<"preview_advice">["replies"][number];

export function AgentText({ repo, source, spot, task }: Question) {
  const query = useQuery(
    "preview_advice",
    { repo, file: source.path, lines: spot && spell(spot.range), task },
    { follows: ["store", "captured", "checkout"], keep: true },
  );
  const titles = {
    prompt: "When it is given the task",
    read: `When it reads ${spot ? nameOf(spot) : "this file"}`,
    edit: "When it makes this file's uncommitted edits",
  };
  return (
    <Loaded query={query} lines={9}>
      {({ replies, warnings }) => (
        <div class="stack evidence" aria-busy={query.loading}>
          {warnings.map((warning) => (
            <Notice key={warning} tone="warn">
              {warning}
            </Notice>
          ))}
          {replies.map((reply) => (
            <Step key={reply.step} title={titles[reply.step]} reply={reply} />
          ))}
          <small>
            This is a new session, without the brief at its start. An edit brings more than a read.
            Nothing here counts as sent.
          </small>
        </div>
      )}
    </Loaded>
  );
}

function Step({ title, reply: { text, size, offers } }: { title: string; reply: Reply }) {
  const said = offers.filter(({ fate }) => fate === "said");
  const unsaid = offers.filter(({ fate }) => fate !== "said");
  return (
    <Card
      title={title}
      about={text ? `${count(size, "byte")} of its context` : "It is told nothing."}
    >
      {text && <Snippet text={text} />}
      {offers.length > 0 && (
        <div>
          <Offers title="Why it is told this" offers={said} />
          <Offers title={`Weighed and left unsaid: ${unsaid.length}`} offers={unsaid} />
        </div>
      )}
    </Card>
  );
}

function Offers({ title, offers }: { title: string; offers: Reply["offers"] }) {
  if (!offers.length) return null;
  return (
    <details>
      <summary>{title}</summary>
      <ul class="lines offers">
        {offers.map(({ text, why, chance, fate }) => (
          <li class="stack">
            <pre>{text}</pre>
            <small>
              {fate === "muted" && <Badge>You found it not useful</Badge>} {why} Its chance of
              helping is {percent(chance)}.
            </small>
          </li>
        ))}
      </ul>
    </details>
  );
}
