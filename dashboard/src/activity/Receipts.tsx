import { Download, ShieldCheck } from "lucide-preact";
import { useState } from "preact/hooks";
import { bytesOf, call, type Result } from "../data/api";
import { useQuery } from "../data/queries";
import { capital, count, number, words } from "../format";
import { usePlace } from "../place";
import { Button, Select, Snippet } from "../ui/controls";
import { attempt } from "../ui/dialogs";
import { Field, Form } from "../ui/forms";
import { Card, Table, Time } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";

export function Receipts() {
  const { workspace, workspaces } = usePlace();
  const [picked, setPicked] = useState<string>();
  return (
    <Loaded query={workspaces}>
      {({ workspaces }) => {
        const fullest = workspaces.toSorted((a, b) => b.memories - a.memories)[0];
        const name = workspace ?? (workspaces.find((one) => one.name === picked) ?? fullest)?.name;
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
  async function verify({ head }: Record<string, string>) {
    setResult(undefined);
    const expected_head = head.trim().toLowerCase() || undefined;
    setResult(await call("verify_receipts", { workspace, expected_head }));
  }
  async function download() {
    const href = URL.createObjectURL(await bytesOf("export_receipts", { workspace }));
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
          onSubmit={verify}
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
                number(Number(sequence)),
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
