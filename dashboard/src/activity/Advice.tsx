import { ChartColumn, MessageSquareQuote } from "lucide-preact";
import type { Result } from "../data/api";
import { useQuery } from "../data/queries";
import { bytes, capital, count, number, percent, short, words } from "../format";
import { usePlace } from "../place";
import { Card, Meter, Stat, Table } from "../ui/layout";
import { plotStart, SavingsPlot } from "../ui/plots";
import { Empty, Loaded } from "../ui/states";

type Savings = Result<"context_savings">;

export function Advice() {
  const asked = { workspace: usePlace().workspace, group_by: "day", from_ts: plotStart() } as const;
  const query = useQuery("context_savings", asked, { follows: ["store", "captured"] });
  return (
    <Loaded query={query} lines={8}>
      {(savings) => (
        <>
          <Totals {...savings} />
          <Followed help={savings.help} />
          <Tokens {...savings} />
        </>
      )}
    </Loaded>
  );
}

function Totals({ help, estimated, receipt_count }: Savings) {
  return (
    <div class="stats">
      {help && (
        <>
          <Stat
            label="Advice, besides briefs"
            value={number(help.told)}
            note={`To ${count(help.sessions, "session")} in ${help.kept_days} days`}
          />
          <Stat
            label="Advice followed"
            value={help.observable ? `${number(help.followed)} of ${number(help.observable)}` : "–"}
            note="Where that can be seen"
          />
        </>
      )}
      <Stat
        label="Tokens sent"
        value={short(estimated.emitted_tokens)}
        note={`${count(receipt_count, "time")} in 30 days`}
      />
      <Stat
        label="Tokens left out"
        value={short(estimated.saved_tokens)}
        note="Cut to fit a budget"
      />
    </div>
  );
}

function Followed({ help }: Pick<Savings, "help">) {
  const about = help?.told
    ? `Followed is no proof of cause, and advice that was only read leaves no sign. Kept for ${help.kept_days} days, on this machine.`
    : undefined;
  return (
    <Card title="What agents were told, and what followed" about={about}>
      {help?.told ? (
        <Table
          label="Advice"
          stacks
          columns={["Source", "Followed means", "#Told", "#Followed", "#Expected", "#Size"]}
          rows={help.sources.map((row) => [
            <strong>{capital(words(row.source))}</strong>,
            capital(row.followed_means || "leaves no sign"),
            number(row.told),
            row.followed === null ? (
              "–"
            ) : (
              <span class="followed">
                {number(row.followed)} ({percent(row.followed / row.told)})
                <Meter share={row.followed / row.told} />
              </span>
            ),
            percent(row.estimated),
            bytes(row.bytes),
          ])}
        />
      ) : (
        <Empty
          icon={MessageSquareQuote}
          title={help ? "No advice lately" : "Kept on each person’s machine"}
        >
          {help ? (
            "Once an agent is connected, what it is told unasked is counted here."
          ) : (
            <>
              To see yours, run <code>forelore savings</code> there.
            </>
          )}
        </Empty>
      )}
    </Card>
  );
}

function Tokens({ receipt_count, groups }: Savings) {
  const legend = (
    <span class="legend">
      <span class="saved">Left out</span>
      <span class="sent">Sent</span>
    </span>
  );
  return (
    <Card
      title="Tokens of memories"
      about="Sent, and left out of recalls that were asked for"
      actions={receipt_count > 0 && legend}
    >
      {receipt_count ? (
        <SavingsPlot groups={groups} />
      ) : (
        <Empty icon={ChartColumn} title="Nothing sent in 30 days">
          The plot fills as agents recall.
        </Empty>
      )}
    </Card>
  );
}
