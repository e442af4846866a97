/** How well the predictions would have held for the repository's own commits. */
import { History } from "lucide-preact";
import { useQuery } from "../data/queries";
import { count, number, percent } from "../format";
import { Badge } from "../ui/controls";
import { Card, Stat, Table } from "../ui/layout";
import { CalibrationPlot } from "../ui/plots";
import { useSettled } from "../ui/settled";
import { Empty, Loaded, Notice, Skeleton } from "../ui/states";
import { LEVELS } from "./links";

export function Accuracy({ repo }: { repo: string }) {
  const query = useQuery("backtest", { repo }, { follows: [] });
  const isSlow = useSettled(query.loading, 800, false) && query.loading;
  if (isSlow)
    return (
      <>
        <Notice>Replaying the last 300 commits. The result is kept until the next commit.</Notice>
        <Skeleton lines={9} />
      </>
    );
  // Trying again would not give a young repository more commits.
  if (query.error?.message.startsWith("Nothing to replay"))
    return (
      <Empty icon={History} title="Too little history to test on">
        {query.error.message}
      </Empty>
    );
  return (
    <Loaded query={query} lines={9}>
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
      }) => (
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
      )}
    </Loaded>
  );
}
