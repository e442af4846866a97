import { ownsStore } from "../access";
import { Tabs, useTab } from "../ui/controls";
import { Page } from "../ui/layout";
import { Agents } from "./Agents";
import { Backups } from "./Backups";
import { LlmSettings } from "./Llm";
import { Model } from "./Model";
import { Tokens } from "./Tokens";
import { Workspaces } from "./Workspaces";
import "./settings.css";

const SHARED = { workspaces: "Workspaces", agents: "Agents" };
const ALL = {
  ...SHARED,
  model: "Model",
  llm: "LLM provider",
  backups: "Backups",
  tokens: "Team tokens",
};

export function Settings() {
  const tabs = (ownsStore() ? ALL : SHARED) as typeof ALL;
  const tab = useTab(tabs);
  const View = {
    workspaces: Workspaces,
    agents: Agents,
    model: Model,
    llm: LlmSettings,
    backups: Backups,
    tokens: Tokens,
  }[tab];
  return (
    <Page title="Settings" about="Where memories go, who reaches them, and how they are kept.">
      <Tabs tabs={tabs} current={tab} />
      <View />
    </Page>
  );
}
