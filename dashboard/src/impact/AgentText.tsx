/** What the hooks themselves say, in a rehearsal of a new session. */
import type { Result } from "../data/api";
import { useQuery } from "../data/queries";
import { count, percent } from "../format";
import { Snippet } from "../ui/controls";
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

function Step({ title, reply: { text, size, unsaid } }: { title: string; reply: Reply }) {
  return (
    <Card
      title={title}
      about={text ? `${count(size, "byte")} of its context` : "It is told nothing."}
    >
      {text && <Snippet text={text} />}
      {unsaid.length > 0 && (
        <details>
          <summary>
            Weighed and left unsaid: {unsaid.length}, each with its chance of helping
          </summary>
          <ul class="lines unsaid">
            {unsaid.map(({ text, chance }) => (
              <li class="row top">
                <pre class="grow">{text}</pre>
                <small class="figure">{percent(chance)}</small>
              </li>
            ))}
          </ul>
        </details>
      )}
    </Card>
  );
}
