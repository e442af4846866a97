import { PlugZap } from "lucide-preact";
import { useState } from "preact/hooks";
import { read, type Result } from "../data/api";
import { useQuery } from "../data/queries";
import { inWords } from "../data/wording";
import { number } from "../format";
import { Badge, Button } from "../ui/controls";
import { attempt } from "../ui/dialogs";
import { Card, Facts } from "../ui/layout";
import { Loaded, Notice } from "../ui/states";
import { SettingsForm } from "./SettingsForm";

export function LlmSettings() {
  const [isEdited, setEdited] = useState(false);
  const [saves, setSaves] = useState(0);
  function onEdited(edited: boolean) {
    setEdited(edited);
    if (!edited) setSaves(saves + 1);
  }
  return (
    <Loaded query={useQuery("llm_status", {})}>
      {(status) => (
        <div class="columns loose">
          <Card
            title="Provider"
            about="Forelore works without one. With one, the features that use it send it the text that they need."
          >
            <SettingsForm
              onEdited={onEdited}
              fields={[
                {
                  name: "LLM_PROVIDER",
                  label: "Provider",
                  clears: ["LLM_MODEL", "LLM_URL", "LLM_API_KEY"],
                  options: {
                    "": "None",
                    ...Object.fromEntries(status.providers.map(({ name, label }) => [name, label])),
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
                  hint: "Kept in a file that only you can read, and never shown again. A new provider or address forgets the saved one.",
                },
              ]}
            />
          </Card>
          <Connection
            key={JSON.stringify([status, isEdited, saves])}
            status={status}
            isEdited={isEdited}
          />
        </div>
      )}
    </Loaded>
  );
}

/** A test is of the settings as they were saved, so any change of them starts this anew. */
function Connection({ status, isEdited }: { status: Result<"llm_status">; isEdited: boolean }) {
  const { enabled, provider, model, url, has_key, problem } = status;
  const [tested, setTested] = useState<Result<"test_llm">>();
  async function test() {
    setTested(undefined);
    setTested(await read("test_llm", {}));
  }
  return (
    <Card title="Connection">
      <Facts
        facts={{
          Status: enabled ? <Badge tone="good">On</Badge> : <Badge>Off</Badge>,
          Model: provider && model,
          Address: provider && url,
          Key: provider && (has_key ? "Saved" : "None"),
        }}
      />
      {provider && problem && <Notice tone="warn">{inWords(problem)}</Notice>}
      {enabled && (
        <div class="row wrap">
          <Button icon={PlugZap} disabled={isEdited} onClick={() => attempt(test)}>
            Test the connection
          </Button>
          {isEdited && <small>Save your changes first.</small>}
        </div>
      )}
      {tested && (
        <Notice tone={tested.ok ? "good" : "bad"}>
          {tested.ok
            ? `It answered in ${number(tested.milliseconds)} ms.`
            : inWords(tested.message)}
        </Notice>
      )}
    </Card>
  );
}
