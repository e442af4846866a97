import { CircleCheck, CircleSlash } from "lucide-preact";
import type { Memory, Result } from "../data/api";
import { capital, percent } from "../format";
import { Flags, linkTo, Outgrown, SeenBy } from "../memory/parts";
import { to } from "../route";
import { Badge } from "../ui/controls";
import { Time } from "../ui/layout";
import { Empty, Notice } from "../ui/states";

interface Props {
  answer: Result<"grounded_recall">;
  /** The same question's memories. A citation does not say whether its own is in doubt. */
  recalled: Memory[];
}

export function Answer({ answer, recalled }: Props) {
  if (answer.abstained)
    return (
      <Empty icon={CircleSlash} title="Not known">
        {answer.reason.startsWith("Nothing answers")
          ? "Nothing that was found is close enough to answer this."
          : capital(answer.reason)}
      </Empty>
    );
  const known = new Map(recalled.map((memory) => [memory.id, memory]));
  const isDisputed = answer.citations.some(({ id }) => known.get(id)?.conflict_with.length);
  return (
    <>
      {isDisputed ? (
        <Notice tone="warn">
          The memories disagree on this.{" "}
          <a href={to("review", { tab: "conflicts" })}>See the conflict</a>
        </Notice>
      ) : (
        <div class="row">
          <Badge tone="good" icon={CircleCheck}>
            Answered from memory
          </Badge>
          <small>{percent(answer.support)} support</small>
        </div>
      )}
      {answer.synthesized && <p class="prose lead">{answer.answer}</p>}
      <ol class="citations">
        {answer.citations.map(({ n, id, title, content, provenance, valid_from }) => (
          <li key={id}>
            <span class="count accent">{n}</span>
            <div class="grow">
              <p class={`prose ${answer.synthesized ? "" : "lead"}`}>{content}</p>
              <span class="memory-meta">
                <SeenBy id={id} />
                {known.has(id) ? <Flags memory={known.get(id)!} /> : <Outgrown id={id} />}
                <span class="byline">
                  <a href={linkTo({ id, repo: known.get(id)?.repo })}>
                    {title || "Open the source"}
                  </a>
                  {provenance.author && <span>{provenance.author}</span>}
                  <Time at={valid_from} />
                </span>
              </span>
            </div>
          </li>
        ))}
      </ol>
    </>
  );
}
