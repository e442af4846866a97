import { Check, EyeOff, FileCode, FolderGit2, GitCommitHorizontal, SearchX } from "lucide-preact";
import type { Result } from "../data/api";
import { useQuery } from "../data/queries";
import { count, number, percent } from "../format";
import { MemoryLink } from "../memory/parts";
import { usePlace } from "../place";
import { go, to, useParams } from "../route";
import { Badge, Search, Select, Snippet, Tabs, useTab } from "../ui/controls";
import { Card, Meter, Page, Path } from "../ui/layout";
import { Empty, Loaded, Notice } from "../ui/states";
import { Backtest, FileLink, Hotspots, LEVELS } from "./History";

const TABS = { file: "By file", hotspots: "Hotspots", backtest: "Accuracy" };

export function Impact() {
  const { checkouts, repoList } = usePlace();
  const names = checkouts.map(({ name }) => name);
  const repo = useParams().repo ?? names[0];
  const tab = useTab(TABS);
  const View = { file: ByFile, hotspots: Hotspots, backtest: Backtest }[tab];
  return (
    <Page
      title="Impact"
      about="What history says must change together."
      actions={
        repo && (
          <Select
            label="Repository"
            value={repo}
            options={names}
            onPick={(repo) => go(to("impact", { repo, tab }))}
          />
        )
      }
    >
      <Loaded query={repoList}>
        {() =>
          repo ? (
            <>
              <Tabs tabs={TABS} current={tab} />
              <View key={repo} repo={repo} />
            </>
          ) : (
            <Empty icon={FolderGit2} title="No checkout is known on this machine">
              <p>Start the dashboard from inside a git repository.</p>
              <Snippet text="forelore dashboard" />
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function ByFile({ repo }: { repo: string }) {
  const { workspace } = usePlace();
  const { q, file: picked } = useParams();
  const files = useQuery("list_files", { repo, q, limit: 100 }, { follows: [], keep: true });
  const busiest = useQuery("hotspots", picked ? null : { repo, limit: 1 }, { follows: [] });
  const file = picked ?? busiest.data?.files[0]?.path;
  const impact = useQuery(
    "impact",
    file ? { repo, workspace, files: [file], dependents: true, limit: 15, wait: 10 } : null,
  );
  return (
    <div class="split">
      <div class="card picker stack tight">
        <Search label="Find a file" />
        <Loaded query={files}>
          {({ files, total_count }) =>
            files.length ? (
              <ul aria-label="Files">
                {files.map((path) => (
                  <li key={path}>
                    <a
                      href={to("impact", { repo, q, file: path })}
                      aria-current={path === file ? "true" : undefined}
                    >
                      <Path path={path} />
                    </a>
                  </li>
                ))}
                {total_count > files.length && (
                  <li>
                    <small>Type to search the other {number(total_count - files.length)}.</small>
                  </li>
                )}
              </ul>
            ) : (
              <Empty icon={SearchX} title="No such file" />
            )
          }
        </Loaded>
      </div>
      <div class="stack">
        {file || busiest.loading ? (
          <Loaded query={impact} lines={9}>
            {(found) => <Radius repo={repo} file={file!} found={found} />}
          </Loaded>
        ) : (
          <Empty icon={FileCode} title="Pick a file">
            See what changes with it, what its tests promise and what is noted about it.
          </Empty>
        )}
      </div>
    </div>
  );
}

function Radius({ repo, file, found }: { repo: string; file: string; found: Result<"impact"> }) {
  const { files, tests, notes, dependents, warnings, asked, history } = found;
  return (
    <>
      <div class="subject">
        <h2>
          <Path path={file} />
        </h2>
        <small>
          Changed in {number(asked[0]?.commits ?? 0)} of {count(history.commits, "commit")}
        </small>
      </div>
      {warnings.map((warning) => (
        <Notice tone="warn">{warning}</Notice>
      ))}
      <Card title="Changes with it" about="The chance that each file needs changing too">
        {files.length ? (
          <ul class="lines">
            {files.map((partner) => (
              <Partner key={partner.path} repo={repo} partner={partner} />
            ))}
          </ul>
        ) : (
          <p class="muted">History ties no other file to this one.</p>
        )}
      </Card>
      <div class="columns loose">
        <Card title="Notes">
          {notes.length ? (
            <ul class="lines">
              {notes.map((memory) => (
                <li key={memory.id}>
                  <MemoryLink memory={memory} />
                </li>
              ))}
            </ul>
          ) : (
            <p class="muted">Nothing is noted about this file.</p>
          )}
        </Card>
        <Card title="What its tests promise">
          {tests.length ? (
            tests.map(({ path, intents }) => (
              <div key={path} class="stack tight">
                <FileLink repo={repo} path={path} />
                <ul class="threads promises">
                  {intents.map((intent) => (
                    <li>
                      <Check size={14} />
                      {intent}
                    </li>
                  ))}
                </ul>
              </div>
            ))
          ) : (
            <p class="muted">No test was found for this file.</p>
          )}
        </Card>
      </div>
      {!!dependents?.length && (
        <Card title="Imported or called by">
          <div class="row wrap">
            {dependents.map((path) => (
              <FileLink repo={repo} path={path} />
            ))}
          </div>
        </Card>
      )}
    </>
  );
}

function Partner({ repo, partner }: { repo: string; partner: Result<"impact">["files"][number] }) {
  const { path, probability, level, hidden, together, of, examples, notes, weak, reason } = partner;
  return (
    <li class="stack tight">
      <div class="row wrap">
        <span class="grow row wrap">
          <FileLink repo={repo} path={path} />
          {hidden && (
            <Badge tone="info" icon={EyeOff}>
              Hidden coupling
            </Badge>
          )}
          {weak && <Badge>Thin evidence</Badge>}
        </span>
        <span class="row">
          <Badge tone={LEVELS[level]}>{level}</Badge>
          <Meter share={probability} tone={LEVELS[level]} />
          <strong class="figure">{percent(probability)}</strong>
        </span>
      </div>
      {examples.length ? (
        <details>
          <summary>
            Changed together in {number(together)} of {count(of, "commit")}
            {hidden && ", though neither imports or calls the other"}
          </summary>
          <ul class="commits">
            {examples.map(({ commit, date, subject }) => (
              <li key={commit} class="row">
                <GitCommitHorizontal size={15} />
                <code>{commit.slice(0, 7)}</code>
                <span class="grow">{subject}</span>
                <small class="nowrap">{date}</small>
              </li>
            ))}
          </ul>
        </details>
      ) : (
        <small>{reason}</small>
      )}
      {level !== "Low" &&
        notes.map((memory) => (
          <div key={memory.id} class="aside">
            <MemoryLink memory={memory} />
          </div>
        ))}
    </li>
  );
}
