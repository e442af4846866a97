/** A repository's history as a whole: where it changes most, and how well it can be predicted. */
import { History } from "lucide-preact";
import { useQuery } from "../data/queries";
import { count, number, percent } from "../format";
import { to } from "../route";
import { Badge } from "../ui/controls";
import { Card, Meter, Path, Stat, Table } from "../ui/layout";
import { CalibrationPlot } from "../ui/plots";
import { Empty, Loaded, Notice } from "../ui/states";

export const LEVELS = { Critical: "bad", High: "warn", Medium: "accent", Low: "plain" } as const;

export function FileLink({ repo, path }: { repo: string; path: string }) {
  return (
    <a class="file" href={to("impact", { repo, file: path })}>
      <Path path={path} />
    </a>
  );
}

export function Hotspots({ repo }: { repo: string }) {
  return (
    <Loaded query={useQuery("hotspots", { repo, limit: 15 }, { follows: [] })} lines={9}>
      {({ files, couplings, commits, warnings }) => (
        <>
          {warnings.map((warning) => (
            <Notice tone="warn">{warning}</Notice>
          ))}
          <div class="columns loose">
            <Card
              title="Most changed"
              about={`Commits to each file, of the last ${number(commits)}`}
            >
              <ul class="lines">
                {files.map((file) => (
                  <li key={file.path} class="row">
                    <span class="grow">
                      <FileLink repo={repo} path={file.path} />
                    </span>
                    <Meter share={file.commits / files[0].commits} />
                    <span class="figure">{number(file.commits)}</span>
                  </li>
                ))}
              </ul>
            </Card>
            <Card title="Coupled across folders" about="Pairs that live apart and change together">
              <ul class="lines">
                {couplings.map(({ paths, together, of }) => (
                  <li key={paths.join()} class="row">
                    <span class="grow pile">
                      {paths.map((path) => (
                        <FileLink repo={repo} path={path} />
                      ))}
                    </span>
                    <small class="nowrap">
                      {together} of {of}
                    </small>
                    <Meter share={together / of} />
                  </li>
                ))}
              </ul>
              {!couplings.length && <p class="muted">There are none.</p>}
            </Card>
          </div>
        </>
      )}
    </Loaded>
  );
}

export function Backtest({ repo }: { repo: string }) {
  return (
    <Loaded query={useQuery("backtest", { repo }, { follows: [] })} lines={9}>
      {({
        queries,
        commits,
        since,
        ranking,
        baselines,
        levels,
        calibration,
        calibration_error,
        warnings,
      }) =>
        queries ? (
          <>
            {warnings.map((warning) => (
              <Notice tone="warn">{warning}</Notice>
            ))}
            <div class="stats">
              <Stat label="Commits replayed" value={number(commits)} note={`Since ${since}`} />
              <Stat
                label="Found in the top 5"
                value={percent(ranking.recall_at_5)}
                note="Of files changed together"
              />
              <Stat
                label="Forgotten file caught"
                value={percent(ranking.forgotten_at_5)}
                note="With one file left out"
              />
              <Stat
                label="Calibration error"
                value={`${(calibration_error * 100).toFixed(1)}%`}
                note={`Over ${count(queries, "question")}`}
              />
            </div>
            <div class="columns loose">
              <Card
                title="Do the chances hold?"
                about="On the dashed line, a 70% prediction comes true 70% of the time. Larger dots are more predictions."
              >
                <CalibrationPlot bins={calibration} />
              </Card>
              <div class="stack">
                <Card title="Against simpler methods">
                  <Table
                    label="Methods"
                    columns={["Method", "#Top 5", "#Forgotten file"]}
                    rows={[ranking, ...baselines].map(({ name, recall_at_5, forgotten_at_5 }) => [
                      name,
                      percent(recall_at_5),
                      percent(forgotten_at_5),
                    ])}
                  />
                </Card>
                <Card title="By level">
                  <Table
                    label="Levels"
                    columns={["Level", "#Predictions", "#Came true"]}
                    rows={levels.map(({ level, answers, precision }) => [
                      <Badge tone={LEVELS[level]}>{level}</Badge>,
                      number(answers),
                      precision === null ? "–" : percent(precision),
                    ])}
                  />
                </Card>
              </div>
            </div>
          </>
        ) : (
          <Empty icon={History} title="Too little history to test on">
            {warnings.join(" ")}
          </Empty>
        )
      }
    </Loaded>
  );
}
