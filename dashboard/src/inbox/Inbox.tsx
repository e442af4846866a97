import { CircleCheck, RotateCw, Sparkles } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { canWrite } from "../access";
import { call } from "../data/api";
import { announce } from "../data/changes";
import { useKeys } from "../keys";
import { usePlace } from "../place";
import { change, useParams } from "../route";
import { Button, Filter, Tabs, useTab } from "../ui/controls";
import { attempt, toast } from "../ui/dialogs";
import { Page } from "../ui/layout";
import { Empty, Failure, Notice, Skeleton } from "../ui/states";
import { useItems } from "./items";
import { KINDS } from "./kinds";
import { Queue } from "./Queue";
import "./inbox.css";

const FILTERS = { all: "All", ...KINDS };
const EMPTY = {
  all: ["Nothing needs your decision", "Conflicts, stale notes and outside content come here."],
  conflicts: ["No conflicts", "When two memories seem to disagree, both are kept and shown here."],
  stale: ["No stale notes", "A note comes here when the code that it describes changes."],
  approval: [
    "Nothing to approve",
    "Text from outside, or text that reads like an instruction, waits here before any agent gets it.",
  ],
  proposals: [
    "No proposals",
    "Forelore can propose digests of related events, and the archiving of faded ones.",
  ],
};
/** Stale notes that came late would push other items down, so the list waits this long for them. */
const PATIENCE_MS = 500;

export function Inbox() {
  const { workspace, repos } = usePlace();
  const { repo } = useParams();
  const tab = useTab(FILTERS);
  const { items, waiting, failed, stored, stale } = useItems(repo);
  const counts = { all: Object.values(waiting).reduce((sum, one) => sum + one), ...waiting };
  const listsStale = tab === "all" || tab === "stale";
  const isChecking = listsStale && !stale.data;
  const isImpatient = useElapsed(PATIENCE_MS, repo);
  const order = Object.keys(FILTERS);
  useKeys({ f: () => change({ tab: order[(order.indexOf(tab) + 1) % order.length] }) });

  async function propose() {
    const { proposals } = await call("file_proposals", { workspace });
    toast(proposals.length ? "Proposals filed" : "There is nothing to consolidate");
  }
  const unchecked = (listsStale && stale.data?.unchecked) || [];
  const [title, hint] = unchecked.length ? ["Nothing in what was checked"] : EMPTY[tab];
  return (
    <Page
      title="Inbox"
      about="What Forelore will not decide for you. Every decision can be undone."
      actions={
        <>
          {tab === "proposals" && canWrite() && (
            <Button icon={Sparkles} onClick={() => attempt(propose)}>
              Look for proposals
            </Button>
          )}
          {listsStale && (
            <Button icon={RotateCw} label="Check again" onClick={() => announce("checkout")} />
          )}
          <Filter
            param="repo"
            label="Repository"
            blank="All repositories"
            options={repos.map(({ name }) => name)}
          />
        </>
      }
    >
      <Tabs tabs={FILTERS} current={tab} counts={counts} />
      {unchecked.map((one) => (
        <Notice key={one.repo} tone="warn">
          The notes of {one.repo} were not checked. {one.problem}
        </Notice>
      ))}
      {failed ? (
        <Failure error={failed.error!} retry={() => announce("own")} />
      ) : !stored || (isChecking && !isImpatient) ? (
        <Skeleton />
      ) : (
        <Queue
          key={`${tab} ${repo}`}
          items={items.filter(({ kind }) => tab === "all" || kind === tab)}
          total={counts[tab]}
          pending={isChecking ? "Checking notes against the code…" : ""}
          empty={
            isChecking ? (
              <Skeleton />
            ) : (
              <Empty icon={CircleCheck} title={title}>
                {hint}
              </Empty>
            )
          }
        />
      )}
    </Page>
  );
}

function useElapsed(ms: number, since: unknown) {
  const [past, setPast] = useState<{ since: unknown }>();
  useEffect(() => {
    const timer = setTimeout(() => setPast({ since }), ms);
    return () => clearTimeout(timer);
  }, [since]);
  return !!past && past.since === since;
}
