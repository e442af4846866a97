import { MessageCircleQuestion, Search } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import type { Schemas } from "../data/api";
import { useQuery } from "../data/queries";
import { number } from "../format";
import { usePlace } from "../place";
import { change, useParams } from "../route";
import { Button, Filter, Snippet } from "../ui/controls";
import { Card, Page } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";
import { Answer } from "./Answer";
import { Ranking } from "./Ranking";

const BUDGETS = { 200: "200 tokens", 500: "500 tokens", 4000: "4,000 tokens" };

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
            <Loaded query={recall.loading ? { ...answer, data: undefined } : answer} lines={3}>
              {(found) => (
                <Answer
                  answer={found}
                  recalled={(recall.data?.memories ?? []) as Schemas["RecalledMemory"][]}
                />
              )}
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
