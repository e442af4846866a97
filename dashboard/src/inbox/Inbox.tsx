import { CircleCheck, RotateCw, Sparkles } from "lucide-preact";
import { useRef } from "preact/hooks";
import { call, type Memory, type Result } from "../data/api";
import { capital, memories } from "../format";
import { Correct, Quote } from "../memory/editing";
import { Byline, Flags, isStale } from "../memory/parts";
import { usePlace } from "../place";
import { here } from "../route";
import { canWrite, isOwner } from "../access";
import { Badge, Button, Tabs, useTab } from "../ui/controls";
import { attempt, show, toast } from "../ui/dialogs";
import { CodeDiff, WordDiff } from "../ui/diffs";
import { Page } from "../ui/layout";
import { useQuery } from "../data/queries";
import { useStaleNotes } from "./stale";
import { Queue, type Choice } from "./Queue";
import { Empty, Loaded, Notice } from "../ui/states";

const TABS = {
  conflicts: "Conflicts",
  stale: "Stale notes",
  approval: "To approve",
  proposals: "Proposals",
};
const VIEWS = { conflicts: Conflicts, stale: Stale, approval: Approval, proposals: Proposals };
type Tab = keyof typeof TABS;

export function Inbox() {
  const { workspace, waiting, stale } = usePlace();
  // It opens on the first kind that has work, and stays there when that work is done.
  const first = useRef<Tab | undefined>(undefined);
  if (waiting.conflicts || stale.data)
    first.current ??= (Object.keys(TABS) as Tab[]).find((key) => waiting[key]);
  const tab = useTab(TABS, first.current);
  const View = VIEWS[tab];
  const propose = async () =>
    toast(
      (await call("file_proposals", { workspace })).proposals.length
        ? "Proposals filed"
        : "There is nothing to consolidate",
    );
  return (
    <Page
      title="Review"
      about="What Forelore will not decide for you."
      actions={
        tab === "stale" ? (
          <Button icon={RotateCw} onClick={stale.reload}>
            Check again
          </Button>
        ) : (
          tab === "proposals" &&
          canWrite() && (
            <Button icon={Sparkles} onClick={() => attempt(propose)}>
              Look for proposals
            </Button>
          )
        )
      }
    >
      <Tabs tabs={TABS} current={tab} counts={waiting} />
      <View />
    </Page>
  );
}

const Open = ({ memory }: { memory: Memory }) => (
  <span class="memory-meta">
    <Byline memory={memory} />
    <a href={here({ m: memory.id })}>Details</a>
  </span>
);

type Dispute = Result<"review_inbox">["conflicts"][number];

function Conflicts() {
  const keep =
    (side: "this" | "other" | "both") =>
    ({ newer, older }: Dispute) =>
      call("resolve_conflict", { memory_id: newer.id, other_id: older.id, keep: side });
  const choices: Choice<Dispute>[] = [
    {
      label: "Keep older",
      done: "Kept the older",
      run: keep("other"),
      undo: ({ newer }) => call("undo", { memory_id: newer.id }),
    },
    {
      label: "Keep newer",
      done: "Kept the newer",
      run: keep("this"),
      undo: ({ older }) => call("undo", { memory_id: older.id }),
    },
    { label: "Both are true", done: "Kept both", run: keep("both") },
  ];
  return (
    <Loaded query={useQuery("review_inbox", { workspace: usePlace().workspace, limit: 100 })}>
      {({ conflicts, conflict_count }) =>
        conflicts.length ? (
          <Queue
            noun="conflict"
            items={conflicts}
            total={conflict_count}
            idOf={({ newer, older }) => newer.id + older.id}
            choices={canWrite() ? choices : []}
          >
            {({ newer, older, reason }) => (
              <div class="sides">
                <div class="stack tight">
                  <h2 class="eyebrow">Older</h2>
                  <WordDiff before={older.content} after={newer.content} side="before" />
                  <Open memory={older} />
                </div>
                <div class="stack tight">
                  <h2 class="eyebrow">Newer</h2>
                  <WordDiff before={older.content} after={newer.content} side="after" />
                  <Open memory={newer} />
                  {reason && <small>Flagged because it {reason}.</small>}
                </div>
              </div>
            )}
          </Queue>
        ) : (
          <Empty icon={CircleCheck} title="No conflicts">
            When two memories seem to disagree, both are kept and shown here.
          </Empty>
        )
      }
    </Loaded>
  );
}

function Stale() {
  const { checkouts, workspace } = usePlace();
  const stale = useStaleNotes(checkouts, workspace, true);
  type Note = NonNullable<typeof stale.data>["notes"][number];
  const choices: Choice<Note>[] = [
    {
      label: "Still true",
      done: "Confirmed",
      run: ({ memory, repo }) => call("confirm", { memory_id: memory.id, repo }),
    },
    { label: "Correct", run: ({ memory, repo }) => show(<Correct memory={memory} repo={repo} />) },
    {
      label: "Retire",
      done: "Retired",
      run: ({ memory }) => call("retire", { memory_id: memory.id, reason: "its code changed" }),
      undo: ({ memory }) => call("undo", { memory_id: memory.id }),
    },
  ];
  return (
    <Loaded query={stale}>
      {({ notes, count, unchecked }) => (
        <>
          {unchecked.map(({ problem }) => (
            <Notice tone="warn">{problem}</Notice>
          ))}
          {notes.length ? (
            <Queue
              noun="stale note"
              items={notes}
              total={count}
              idOf={({ memory, repo }) => repo + memory.id}
              choices={canWrite() ? choices : []}
            >
              {({ memory, diffs }) => (
                <div class="sides">
                  <div class="stack tight">
                    <h2 class="eyebrow">The note</h2>
                    <p class="prose">{memory.content}</p>
                    <Open memory={memory} />
                  </div>
                  <div class="stack tight">
                    <h2 class="eyebrow">The code since then</h2>
                    {memory.anchors.filter(isStale).map(({ path, symbol, state, detail }) => {
                      const place = symbol ? `${path}::${symbol}` : path;
                      return diffs[place] ? (
                        <CodeDiff place={place} diff={diffs[place]} />
                      ) : (
                        <p>
                          <Badge tone="warn">{capital(state)}</Badge> <code>{place}</code> {detail}
                        </p>
                      );
                    })}
                  </div>
                </div>
              )}
            </Queue>
          ) : (
            <Empty icon={CircleCheck} title="No stale notes">
              A note comes here when the code that it describes changes.
            </Empty>
          )}
        </>
      )}
    </Loaded>
  );
}

function Approval() {
  const { workspace, waiting } = usePlace();
  const inbox = useQuery("review_inbox", { workspace, limit: 100 });
  const choices: Choice<Memory>[] = [
    {
      label: "Approve",
      done: "Approved",
      run: ({ id }) => call("approve", { memory_ids: [id], dry_run: false }),
    },
    {
      label: "Reject",
      done: "Rejected",
      run: ({ id }) => call("reject", { memory_ids: [id], dry_run: false }),
    },
  ];
  return (
    <Loaded query={inbox}>
      {({ items }) =>
        items.length ? (
          <Queue
            noun="item"
            items={items}
            total={waiting.approval}
            idOf={({ id }) => id}
            choices={isOwner() ? choices : []}
          >
            {(memory) => (
              <div class="stack tight">
                <div class="row wrap">
                  <Flags memory={memory} />
                  <small>
                    From {memory.provenance.source}
                    {memory.provenance.citation && `: ${memory.provenance.citation}`}
                  </small>
                </div>
                <p class="prose">
                  {memory.title && <strong>{memory.title} </strong>}
                  {memory.content}
                </p>
                {memory.provenance.review_state === "quarantined" && (
                  <Notice tone="warn">
                    It {memory.provenance.review_reason}. Approve it only if you know where it came
                    from.
                  </Notice>
                )}
                <Open memory={memory} />
              </div>
            )}
          </Queue>
        ) : (
          <Empty icon={CircleCheck} title="Nothing to approve">
            Text from outside, or text that reads like an instruction, waits here before any agent
            gets it.
          </Empty>
        )
      }
    </Loaded>
  );
}

type Proposal = Result<"list_proposals">["proposals"][number];

function Proposals() {
  const settle =
    (accept: boolean) =>
    ({ id }: Proposal) =>
      call("settle_proposals", { proposal_ids: [id], accept });
  const choices = [
    { label: "Accept", done: "Accepted", run: settle(true) },
    { label: "Dismiss", done: "Dismissed", run: settle(false) },
  ];
  return (
    <Loaded query={useQuery("list_proposals", { workspace: usePlace().workspace })}>
      {({ proposals }) =>
        proposals.length ? (
          <Queue
            noun="proposal"
            items={proposals.slice(0, 50)}
            total={proposals.length}
            idOf={({ id }) => id}
            choices={isOwner() ? choices : []}
          >
            {({ kind, memory_ids: ids, content }) => (
              <div class="stack tight">
                <h2 class="eyebrow">
                  {kind === "digest"
                    ? `Summarise ${ids.length} related events as one memory`
                    : `Archive ${memories(ids.length)} that faded from disuse`}
                </h2>
                {kind === "digest" ? (
                  <p class="prose">{content.replace(/ \(mem_\w+\)/g, "")}</p>
                ) : (
                  <ul class="quotes">
                    {ids.slice(0, 5).map((id) => (
                      <Quote key={id} id={id} />
                    ))}
                  </ul>
                )}
              </div>
            )}
          </Queue>
        ) : (
          <Empty icon={CircleCheck} title="No proposals">
            Forelore can propose digests of related events, and the archiving of faded ones.
          </Empty>
        )
      }
    </Loaded>
  );
}
