import { Sparkles } from "lucide-preact";
import { useQuery } from "../data/queries";
import { capital, number, words } from "../format";
import { to } from "../route";
import { Badge } from "../ui/controls";
import { Card, Table, Time } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";

const MOST = 200;

export function LlmCalls() {
  return (
    <Loaded query={useQuery("llm_activity", { limit: MOST })}>
      {({ entries }) =>
        entries.length ? (
          <Card title="Calls to the LLM" about="No key, prompt or reply is kept.">
            <Table
              label="Calls"
              stacks
              columns={["When", "For", "Model", "Outcome", "#Tokens in", "#Tokens out", "#Time"]}
              rows={entries.map((entry) => [
                <Time at={entry.ts} />,
                capital(words(entry.feature)),
                entry.model,
                <Badge tone={entry.outcome === "ok" ? "good" : "warn"}>
                  {entry.outcome === "ok" ? "Answered" : capital(words(entry.outcome))}
                </Badge>,
                number(entry.input_tokens),
                number(entry.output_tokens),
                `${number(entry.milliseconds)} ms`,
              ])}
            />
            {entries.length === MOST && <small>These are the latest {MOST}.</small>}
          </Card>
        ) : (
          <Empty icon={Sparkles} title="No LLM has been called">
            Forelore needs none. If you <a href={to("settings", { tab: "llm" })}>set one up</a>,
            each call is listed here.
          </Empty>
        )
      }
    </Loaded>
  );
}
