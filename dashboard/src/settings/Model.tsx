import { call } from "../data/api";
import { useQuery } from "../data/queries";
import { inWords } from "../data/wording";
import { capital, count, number } from "../format";
import { Badge, Button } from "../ui/controls";
import { attempt, toast } from "../ui/dialogs";
import { Card, Facts } from "../ui/layout";
import { Loaded } from "../ui/states";
import { SettingsForm } from "./SettingsForm";

export function Model() {
  const stats = useQuery("stats", { embedding: true });
  const reindex = async () =>
    toast(`Embedded ${count((await call("reindex", {})).embedded, "passage")}`);
  return (
    <div class="columns loose">
      <Card
        title="Search by meaning"
        about="A small model on this machine finds memories that use other words."
      >
        <Loaded query={stats}>
          {({ embedding, engine, encrypted }) =>
            embedding && (
              <>
                <Facts
                  facts={{
                    Status: embedding.degraded_mode ? (
                      <Badge tone="warn">Words only</Badge>
                    ) : (
                      <Badge tone="good">Working</Badge>
                    ),
                    Because: capital(inWords(embedding.degraded_reason)),
                    Model: embedding.model,
                    Passages: number(embedding.passages),
                    "Awaiting vectors": embedding.model && number(embedding.awaiting_vectors),
                    Store: `${engine === "sqlite" ? "SQLite" : "PostgreSQL"}${encrypted ? ", encrypted" : ""}`,
                  }}
                />
                {embedding.model && embedding.awaiting_vectors > 0 && (
                  <div class="row">
                    <Button onClick={() => attempt(reindex)}>Embed them now</Button>
                  </div>
                )}
              </>
            )
          }
        </Loaded>
      </Card>
      <Card
        title="Choose the model"
        about="A change applies when Forelore is next started. Memories are then embedded again."
      >
        <SettingsForm
          fields={[
            {
              name: "EMBED_MODEL",
              label: "Embedding model",
              hint: "A Hugging Face name, a folder, or its name at the API. Empty for the built-in choice.",
              neededWith: "EMBED_URL",
              off: "Use no model, and search by words alone",
            },
            {
              name: "EMBED_URL",
              label: "Embeddings API (optional)",
              hint: "An OpenAI-compatible address. Your memories’ text is then sent there.",
            },
            {
              name: "EMBED_SPACE",
              label: "Embedding space",
              hint: "Needed with an API: any name for its model’s version, such as v1. When the model behind the address changes, change this, so that old and new vectors are not mixed.",
              neededWith: "EMBED_URL",
            },
            {
              name: "EMBED_API_KEY",
              label: "API key (optional)",
              hint: "A new address forgets the saved one.",
            },
            { name: "RERANK_MODEL", label: "Reranking model (optional)" },
          ]}
        />
      </Card>
    </div>
  );
}
