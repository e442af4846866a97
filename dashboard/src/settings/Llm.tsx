import { PlugZap, Sparkles } from "lucide-preact";
import { useState } from "preact/hooks";
import { call, type Result } from "../data/api";
import { useQuery } from "../data/queries";
import { capital, number, words } from "../format";
import { to } from "../route";
import { Badge, Button } from "../ui/controls";
import { attempt } from "../ui/dialogs";
import { Card, Facts, Table, Time } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";
import { SettingsForm } from "./SettingsForm";

export function LlmSettings() {
  const [tested, setTested] = useState<Result<"test_llm">>();
  return (
    <Loaded query={useQuery("llm_status", {})}>
      {({ enabled, provider, model, url, has_key, problem, providers }) => (
        <div class="columns loose">
          <Card
            title="Provider"
            about="Forelore works without one. With one, the features that use it send it the text that they need."
          >
            <SettingsForm
              fields={[
                {
                  name: "LLM_PROVIDER",
                  label: "Provider",
                  clears: ["LLM_URL", "LLM_API_KEY"],
                  options: {
                    "": "None",
                    ...Object.fromEntries(providers.map(({ name, label }) => [name, label])),
                  },
                },
                { name: "LLM_MODEL", label: "Model" },
                {
                  name: "LLM_URL",
                  label: "Address (optional)",
                  hint: "Empty for the provider’s own.",
                },
                {
                  name: "LLM_API_KEY",
                  label: "API key",
                  hint: "Kept in a file that only you can read, and never shown again.",
                },
              ]}
            />
          </Card>
          <Card
            title="Connection"
            actions={
              enabled && (
                <Button
                  icon={PlugZap}
                  onClick={() => attempt(async () => setTested(await call("test_llm", {})))}
                >
                  Test the connection
                </Button>
              )
            }
          >
            <Facts
              facts={{
                Status: enabled ? <Badge tone="good">On</Badge> : <Badge>Off</Badge>,
                Model: provider && model,
                Address: provider && url,
                Key: provider && (has_key ? "Saved" : "None"),
              }}
            />
            {provider && problem && <Notice tone="warn">{problem}</Notice>}
            {tested && (
              <Notice tone={tested.ok ? "good" : "bad"}>
                {tested.ok ? `It answered in ${number(tested.milliseconds)} ms.` : tested.message}
              </Notice>
            )}
          </Card>
        </div>
      )}
    </Loaded>
  );
}

export function LlmActivity() {
  return (
    <Loaded query={useQuery("llm_activity", { limit: 200 })}>
      {({ entries }) =>
        entries.length ? (
          <Card title="Calls to the LLM" about="No key, prompt or reply is kept.">
            <Table
              label="Calls"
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
