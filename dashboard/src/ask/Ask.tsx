import { CircleCheck, CircleSlash, MessageCircleQuestion, Search } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import type { Result, Schemas } from "../data/api";
import { useQuery } from "../data/queries";
import { capital, number, percent } from "../format";
import { linkTo, MemoryLink, Outgrown, SeenBy } from "../memory/parts";
import { usePlace } from "../place";
import { change, useParams } from "../route";
import { Badge, Button, Filter, Snippet } from "../ui/controls";
import { Card, Meter, Page, Time } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";

const BUDGETS = { 200: "200 tokens", 500: "500 tokens", 4000: "4,000 tokens" };

// The ranker's signals, gathered under what they mean. Some only make sense as a sum.
const SIGNALS: Record<string, string[]> = {
  "Matching words": ["words", "terms"],
  "Similar meaning": ["gist", "statement", "meaning"],
  "Its neighbours match": ["reply", "earlier", "nearby", "thread"],
  "Shares a name with a match": ["link"],
  "About the subject": ["subject"],
  "Fits the date": ["date", "tells_time"],
  "Length and position": ["substance", "bulk", "opens"],
  "Retention and importance": ["standing"],
};

export function Ask() {
  const { workspace, repos } = usePlace();
  const { q = "", repo, budget } = useParams();
  const [text, setText] = useState(q);
  useEffect(() => setText(q), [q]);
  const asked = {
    query: q,
    workspace,
    repo,
    token_budget: Number(budget) || undefined,
    record_receipt: false,
  };
  const answer = useQuery("grounded_recall", q ? asked : null, { follows: [] });
  const recall = useQuery("recall", q ? { ...asked, diagnostics: true } : null, { follows: [] });
  function submit(event: Event) {
    event.preventDefault();
    if (text.trim() !== q) return change({ q: text.trim() });
    answer.reload();
    recall.reload();
  }
  return (
    <Page
      title="Ask"
      about="Answers come only from memory, with their sources."
      actions={
        <>
          <Filter
            param="repo"
            label="Repository"
            blank="All repositories"
            options={repos.map(({ name }) => name)}
          />
          <Filter param="budget" label="Token budget" blank="Usual budget" options={BUDGETS} />
        </>
      }
    >
      <form class="ask row" onSubmit={submit}>
        <div class="search">
          <Search size={18} />
          <input
            type="search"
            data-first
            aria-label="Question"
            placeholder="Why do payment retries reuse one key?"
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </div>
        <Button type="submit" primary busy={answer.loading}>
          Ask
        </Button>
      </form>
      {!q ? (
        <Empty icon={MessageCircleQuestion} title="Ask what an agent would ask">
          You will see the answer, why each memory ranked, and the very text that an agent would
          get.
        </Empty>
      ) : (
        <>
          <section class="card stack" aria-label="Answer" aria-live="polite">
            <Loaded query={answer} lines={3}>
              {(found) => <Answer answer={found} />}
            </Loaded>
          </section>
          {recall.data?.degraded_mode && (
            <Notice>This search went by words alone, because {recall.data.degraded_reason}.</Notice>
          )}
          <div class="columns loose">
            <Card title="Why each memory ranked">
              <Loaded query={recall}>{(found) => <Ranking recall={found} />}</Loaded>
            </Card>
            <Card
              title="What an agent would receive"
              about={
                recall.data &&
                `${number(recall.data.usage.context_tokens)} of ${number(recall.data.usage.budget_tokens)} tokens`
              }
            >
              <Loaded query={recall}>
                {({ context, note }) =>
                  context ? <Snippet text={context} /> : <p class="muted">{note || "Nothing."}</p>
                }
              </Loaded>
            </Card>
          </div>
        </>
      )}
    </Page>
  );
}

function Answer({ answer }: { answer: Result<"grounded_recall"> }) {
  if (answer.abstained)
    return (
      <Empty icon={CircleSlash} title="Not known">
        {capital(answer.reason)}
      </Empty>
    );
  return (
    <>
      <div class="row">
        <Badge tone="good" icon={CircleCheck}>
          Answered from memory
        </Badge>
        <small>{percent(answer.support)} support</small>
      </div>
      {answer.synthesized && <p class="prose lead">{answer.answer}</p>}
      <ol class="citations">
        {answer.citations.map(({ n, id, title, content, provenance, valid_from }) => (
          <li key={id}>
            <span class="count accent">{n}</span>
            <div class="grow">
              <p class={`prose ${answer.synthesized ? "" : "lead"}`}>{content}</p>
              <span class="memory-meta">
                <SeenBy id={id} />
                <Outgrown id={id} />
                <span class="byline">
                  <a href={linkTo({ id })}>{title || "Open the source"}</a>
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

function Ranking({ recall }: { recall: Result<"recall"> }) {
  const found = recall.memories as Schemas["RecalledMemory"][];
  const sent = new Set(recall.packed_sources.map(({ id }) => id));
  if (!found.length) return <p class="muted">No memory bears on this.</p>;
  return (
    <ol class="lines">
      {found.map((memory, at) => (
        <li key={memory.id} class="stack tight">
          <MemoryLink memory={memory} />
          <details open={at === 0}>
            <summary>
              <span class="grow">{capital(memory.why_recalled)}</span>
              {!sent.has(memory.id) && <Badge>Not sent</Badge>}
              <Meter share={memory.relative_score} />
              <span class="figure">{percent(memory.relative_score)}</span>
            </summary>
            <Signals signals={memory.signals ?? {}} />
          </details>
        </li>
      ))}
    </ol>
  );
}

function Signals({ signals }: { signals: Record<string, number> }) {
  const sums = new Map<string, number>();
  for (const [signal, value] of Object.entries(signals)) {
    const name =
      Object.keys(SIGNALS).find((key) => SIGNALS[key].includes(signal)) ?? capital(signal);
    sums.set(name, (sums.get(name) ?? 0) + value);
  }
  const ranked = [...sums]
    .filter(([, value]) => Math.abs(value) >= 0.05)
    .sort((a, b) => b[1] - a[1]);
  const most = Math.max(...ranked.map(([, value]) => Math.abs(value)));
  return (
    <ul class="signals">
      {ranked.map(([name, value]) => (
        <li key={name} class="row">
          <span class="grow">{name}</span>
          <Meter share={Math.abs(value) / most} tone={value < 0 ? "bad" : "plain"} />
          <span class="figure">
            {value > 0 ? "+" : "−"}
            {Math.abs(value).toFixed(1)}
          </span>
        </li>
      ))}
    </ul>
  );
}
