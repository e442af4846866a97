import { ownsStore } from "../access";
import { Tabs, useTab } from "../ui/controls";
import { Page } from "../ui/layout";
import { Advice } from "./Advice";
import { LlmCalls } from "./LlmCalls";
import { Receipts } from "./Receipts";
import { Trail } from "./Trail";
import "./activity.css";

const SHARED = { audit: "Audit trail", advice: "Advice", receipts: "Receipts" };
const ALL = { ...SHARED, llm: "LLM calls" };

export function Activity() {
  const tabs = (ownsStore() ? ALL : SHARED) as typeof ALL;
  const tab = useTab(tabs);
  const View = { audit: Trail, advice: Advice, receipts: Receipts, llm: LlmCalls }[tab];
  return (
    <Page title="Activity" about="Who changed what, and what came of the advice that agents got.">
      <Tabs tabs={tabs} current={tab} />
      <View />
    </Page>
  );
}
