import { Download, ScrollText, ShieldCheck } from "lucide-preact";
import { useState } from "preact/hooks";
import { call, type Result } from "../data/api";
import { useQuery } from "../data/queries";
import { capital, count, date, words } from "../format";
import { Changes } from "./Changes";
import { usePlace } from "../place";
import { useParams } from "../route";
import { ownsStore } from "../access";
import { Button, Search, Select, Snippet, Tabs, useTab } from "../ui/controls";
import { attempt } from "../ui/dialogs";
import { Field, Form } from "../ui/forms";
import { Card, Page, Table, Time } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";
import { LlmActivity } from "../settings/Llm";

const TABS = { audit: "Audit trail", llm: "LLM", receipts: "Receipts" };

export function Activity() {
  const { llm: _, ...shared } = TABS;
  const tabs = (ownsStore() ? TABS : shared) as typeof TABS;
  const tab = useTab(tabs);
  const View = { audit: Audit, llm: LlmActivity, receipts: Receipts }[tab];
  return (
    <Page title="Activity" about="Who did what, and what they left for the next one.">
      <Tabs tabs={tabs} current={tab} />
      <View />
    </Page>
  );
}

function Audit() {
  const [limit, setLimit] = useState(200);
  const wanted = useParams().q?.toLowerCase() ?? "";
  return (
    <Loaded
      query={useQuery("audit_log", { workspace: usePlace().workspace, limit }, { keep: true })}
      lines={8}
    >
      {({ entries }) => {
        const days = new Map<string, typeof entries>();
        for (const entry of entries) {
          if (
            ![entry.actor, words(entry.action), entry.excerpt, entry.detail]
              .join(" ")
              .toLowerCase()
              .includes(wanted)
          )
            continue;
          const day = date(entry.ts);
          if (!days.has(day)) days.set(day, []);
          days.get(day)!.push(entry);
        }
        return (
          <>
            <div class="toolbar">
              <Search label="Filter these changes" />
            </div>
            {[...days].map(([day, found]) => (
              <Card key={day} title={day}>
                <Changes entries={found} />
              </Card>
            ))}
            {!days.size && <Empty icon={ScrollText} title="No changes to show" />}
            {entries.length === limit && limit < 5000 && (
              <div class="row">
                <Button onClick={() => setLimit(limit + 600)}>Show older</Button>
              </div>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function Receipts() {
  const { workspace, workspaces } = usePlace();
  const [picked, setPicked] = useState<string>();
  return (
    <Loaded query={workspaces}>
      {({ workspaces }) => {
        const name = workspace ?? picked ?? workspaces[0]?.name;
        if (!name)
          return (
            <Empty icon={ShieldCheck} title="No receipts yet">
              Every change leaves one.
            </Empty>
          );
        return (
          <>
            {!workspace && workspaces.length > 1 && (
              <div class="row">
                <Select
                  label="Whose receipts"
                  value={name}
                  options={workspaces.map((one) => one.name)}
                  onPick={setPicked}
                />
              </div>
            )}
            <Chain key={name} workspace={name} />
          </>
        );
      }}
    </Loaded>
  );
}

function Chain({ workspace }: { workspace: string }) {
  const [result, setResult] = useState<Result<"verify_receipts">>();
  const log = useQuery("receipt_log", { workspace, limit: 30 });
  async function download() {
    const chain = JSON.stringify(await call("export_receipts", { workspace }));
    const href = URL.createObjectURL(new Blob([chain], { type: "application/json" }));
    Object.assign(document.createElement("a"), {
      href,
      download: `receipts-${workspace}.json`,
    }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return (
    <div class="columns loose">
      <Card
        title="Verify the chain"
        about="Each receipt holds the hash of the one before, so an edit or a gap shows. None holds any content."
      >
        <Form
          submit="Verify"
          extra={
            <Button icon={Download} onClick={() => attempt(download)}>
              Download
            </Button>
          }
          onSubmit={async ({ head }) =>
            setResult(
              await call("verify_receipts", { workspace, expected_head: head.trim() || undefined }),
            )
          }
        >
          <Field
            label="A head that you saved earlier (optional)"
            hint="With it, a chain that was rewritten whole shows too."
          >
            <input name="head" spellcheck={false} />
          </Field>
        </Form>
        {result?.valid && (
          <>
            <Notice tone="good">
              Intact: {count(result.count, "receipt")} checked. Keep this head somewhere else.
            </Notice>
            <Snippet text={result.head} />
          </>
        )}
        {result?.errors.map((error) => (
          <Notice tone="bad">{error}</Notice>
        ))}
      </Card>
      <Card title="Latest receipts">
        <Loaded query={log}>
          {({ entries }) => (
            <Table
              label="Receipts"
              columns={["Number", "Operation", "Hash", "#When"]}
              rows={entries.map(({ sequence, operation, hash, ts_ms }) => [
                String(sequence),
                capital(words(String(operation ?? "unreadable"))),
                <code>{String(hash).slice(0, 8)}</code>,
                typeof ts_ms === "number" && <Time at={ts_ms / 1000} />,
              ])}
            />
          )}
        </Loaded>
      </Card>
    </div>
  );
}
