import { FolderGit2 } from "lucide-preact";
import { usePlace } from "../place";
import { go, to, useParams } from "../route";
import { Select, Snippet, Tabs, useTab } from "../ui/controls";
import { Page } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { Accuracy } from "./Accuracy";
import { ByFile } from "./ByFile";
import { Hotspots } from "./Hotspots";
import "./impact.css";

const TABS = { file: "A file's story", hotspots: "Hotspots", backtest: "Accuracy" };

export function Impact() {
  const { checkouts, repoList } = usePlace();
  const names = checkouts.map(({ name }) => name);
  const repo = useParams().repo ?? names[0];
  const isKnown = names.includes(repo);
  const tab = useTab(TABS);
  const View = { file: ByFile, hotspots: Hotspots, backtest: Accuracy }[tab];
  return (
    <Page
      title="Impact"
      about="What an agent is told before it edits, and the history behind it."
      actions={
        names.length > 0 && (
          <Select
            label="Repository"
            value={isKnown ? repo : ""}
            blank={isKnown ? undefined : "Pick a repository"}
            options={names}
            onPick={(repo) => go(to("impact", { repo, tab }))}
          />
        )
      }
    >
      <Loaded query={repoList}>
        {() =>
          isKnown ? (
            <>
              <Tabs tabs={TABS} current={tab} />
              <View key={repo} repo={repo} />
            </>
          ) : (
            <Empty
              icon={FolderGit2}
              title={repo ? `No checkout of ${repo} is at hand` : "No checkout is at hand"}
            >
              <p>Start the dashboard from inside {repo ? "that" : "a git"} repository.</p>
              <Snippet text="forelore dashboard" />
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
