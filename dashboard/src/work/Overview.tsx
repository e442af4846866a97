import {
  ChartColumn,
  ChevronRight,
  CircleCheck,
  FileDiff,
  Handshake,
  Layers,
  Plus,
  Scale,
  ShieldQuestion,
} from "lucide-preact";
import type { Result } from "../data/api";
import { useQuery } from "../data/queries";
import { capital, count, memories, number, percent, short, words } from "../format";
import { NewMemory } from "../memory/editing";
import { Changes, folded } from "../activity/Changes";
import { Handoff } from "./Handoff";
import { usePlace } from "../place";
import { to } from "../route";
import { canWrite } from "../access";
import { Button, Snippet } from "../ui/controls";
import { show } from "../ui/dialogs";
import { Card, Page, Stat, Table } from "../ui/layout";
import { plotStart, SavingsPlot } from "../ui/plots";
import { Empty, Failure, Loaded } from "../ui/states";

export function Overview() {
  const { workspace, repos, waiting } = usePlace();
  const stats = useQuery("stats", { workspace });
  const audit = useQuery("audit_log", { workspace, limit: 14 });
  const sessions = useQuery("list_sessions", { workspace, limit: 20 });
  const savings = useQuery("context_savings", { workspace, group_by: "day", from_ts: plotStart() });
  const counts = stats.data;
  const help = savings.data?.help;
  const total = Object.values(waiting).reduce((sum, one) => sum + one);
  const add = canWrite() && (
    <Button primary icon={Plus} onClick={() => show(<NewMemory />)}>
      New memory
    </Button>
  );
  if (stats.error) return <Failure error={stats.error} retry={stats.reload} />;
  if (counts && !counts.total_rows && !counts.sessions) {
    return (
      <Page
        title="Welcome to Forelore"
        about="Nothing is known here yet. Three steps change that."
        actions={add}
      >
        <FirstSteps />
      </Page>
    );
  }
  return (
    <Page title="Overview" about="What your agents know, and what needs you." actions={add}>
      <div class="stats">
        <Stat
          label="Advice followed"
          value={
            savings.data &&
            (help?.observable ? `${number(help.followed)} of ${number(help.observable)}` : "None")
          }
          note={
            savings.data &&
            (help
              ? `Told to ${count(help.sessions, "session")} in ${help.kept_days} days`
              : "Recorded on each person’s machine")
          }
        />
        <Stat
          label="Memories"
          value={counts && number(counts.memories)}
          note={counts && `${number(counts.total_rows - counts.memories)} past or held back`}
          href={to("memories")}
        />
        <Stat
          label="To review"
          value={counts && number(total)}
          note={total ? "Waiting for a decision" : "Nothing waits"}
          href={to("review")}
        />
        <Stat
          label="Sessions"
          value={counts && number(counts.sessions)}
          note={count(repos.length, "repository", "repositories")}
          href={to("activity")}
        />
      </div>
      {help?.told ? <Advice help={help} /> : null}
      <div class="columns">
        <Card title="Needs attention">
          <Attention />
        </Card>
        <Card title="Last handoff" actions={<a href={to("activity")}>All sessions</a>}>
          <Loaded query={sessions}>
            {({ sessions }) => {
              const last = sessions.find(
                ({ summary, open_threads }) => summary || open_threads.length,
              );
              return last ? (
                <Handoff session={last} />
              ) : (
                <Empty icon={Handshake} title="No handoff yet">
                  An agent leaves one when it ends a session.
                </Empty>
              );
            }}
          </Loaded>
        </Card>
        <Card
          title="Recent activity"
          actions={<a href={to("activity", { tab: "audit" })}>Audit trail</a>}
        >
          <Loaded query={audit} lines={6}>
            {({ entries }) =>
              entries.length ? (
                <Changes entries={folded(entries).slice(0, 7)} brief />
              ) : (
                <p class="muted">No change has been recorded.</p>
              )
            }
          </Loaded>
        </Card>
        <Card
          title="Tokens of memories"
          about="Sent, and left out of recalls that were asked for"
          actions={
            <span class="legend">
              <span class="saved">Left out</span>
              <span class="sent">Sent</span>
            </span>
          }
        >
          <Loaded query={savings} lines={6}>
            {({ receipt_count, groups }) =>
              receipt_count ? (
                <SavingsPlot groups={groups ?? []} />
              ) : (
                <Empty icon={ChartColumn} title="Nothing sent in 30 days">
                  The plot fills as agents recall.
                </Empty>
              )
            }
          </Loaded>
        </Card>
      </div>
    </Page>
  );
}

function Advice({ help }: { help: NonNullable<Result<"context_savings">["help"]> }) {
  return (
    <Card
      title="What agents were told, and what followed"
      about={`Followed is no proof of cause, and advice that was only read leaves no sign. Kept for ${help.kept_days} days, on this machine.`}
    >
      <Table
        label="Advice"
        columns={["Source", "Followed means", "#Told", "#Followed", "#Estimated", "#Bytes"]}
        rows={help.sources.map((row) => [
          capital(words(row.source)),
          capital(row.followed_means || "leaves no sign"),
          number(row.told),
          row.followed === null
            ? "–"
            : `${number(row.followed)} (${percent(row.followed / row.told)})`,
          percent(row.estimated),
          short(row.bytes),
        ])}
      />
    </Card>
  );
}

function Attention() {
  const { waiting, inbox, stale } = usePlace();
  const items = [
    {
      tab: "conflicts",
      icon: Scale,
      tone: "bad",
      title: count(waiting.conflicts, "conflict"),
      why: "Memories that disagree with each other",
    },
    {
      tab: "stale",
      icon: FileDiff,
      tone: "warn",
      title: count(waiting.stale, "stale note"),
      why: "Their code has changed since they were written",
    },
    {
      tab: "approval",
      icon: ShieldQuestion,
      tone: "info",
      title: `${memories(waiting.approval)} to approve`,
      why: "Kept from agents until the owner agrees",
    },
    {
      tab: "proposals",
      icon: Layers,
      tone: "plain",
      title: count(waiting.proposals, "proposal"),
      why: "Events to summarise or archive",
    },
  ] as const;
  const open = items.filter(({ tab }) => waiting[tab]);
  if (!open.length) {
    return (
      <Loaded query={inbox}>
        {() => (
          <Loaded query={stale}>
            {() => (
              <Empty icon={CircleCheck} title="All clear">
                No conflict, no stale note, nothing to approve.
              </Empty>
            )}
          </Loaded>
        )}
      </Loaded>
    );
  }
  return (
    <ul class="attention">
      {open.map(({ tab, icon: Icon, tone, title, why }) => (
        <li key={tab}>
          <a href={to("review", { tab })}>
            <span class={`tile ${tone}`}>
              <Icon size={17} />
            </span>
            <span class="grow">
              <strong>{title}</strong>
              <small class="block">{why}</small>
            </span>
            <ChevronRight size={16} />
          </a>
        </li>
      ))}
    </ul>
  );
}

function FirstSteps() {
  return (
    <ol class="steps">
      <li class="card stack tight">
        <h2>Connect your agent</h2>
        <p class="muted">
          It is then briefed when a session starts and before each edit.{" "}
          <a href={to("settings", { tab: "agents" })}>See each agent’s setup</a>
        </p>
        <Snippet text="forelore connect" />
      </li>
      <li class="card stack tight">
        <h2>Learn from a repository</h2>
        <p class="muted">
          Run this in a checkout, to start from what the project has written down already.
        </p>
        <Snippet text="forelore learn" />
      </li>
      <li class="card stack tight">
        <h2>Tell it one thing</h2>
        <p class="muted">
          It shows up here as soon as it is saved.
          {canWrite() && (
            <>
              {" "}
              Or <a href={to("import")}>import your documents</a>.
            </>
          )}
        </p>
        <Snippet text={'forelore remember "Money is held as integer cents."'} />
      </li>
    </ol>
  );
}
