import { Library, Plus, SearchX } from "lucide-preact";
import { useRef } from "preact/hooks";
import { canWrite } from "../access";
import { call, type Args, type Memory } from "../data/api";
import { useLoad } from "../data/queries";
import { date, endOf, KINDS, memories, type Kind } from "../format";
import { useKeys } from "../keys";
import { usePlace } from "../place";
import { change, to, useParams } from "../route";
import { Button, Filter, Search, Tabs, useTab } from "../ui/controls";
import { show } from "../ui/dialogs";
import { Page } from "../ui/layout";
import { Rows } from "../ui/Rows";
import { Empty, Loaded } from "../ui/states";
import { Bulk } from "./Bulk";
import { NewMemory } from "./editing";
import { hasEnded, MemoryLink, rowHeight } from "./parts";
import { useSelection } from "./selection";
import { SharedNotes } from "./SharedNotes";

const TABS = { stored: "In the store", shared: "Shared notes" };
const PAGE = 200;
const LARGEST_PAGE = 1000;
const STATUSES: Record<string, Args<"list_memories">> = {
  pinned: { pinned: true },
  history: { history: true },
  pending: { review_state: "pending" },
  quarantined: { review_state: "quarantined" },
  rejected: { review_state: "rejected" },
};
const STATUS_NAMES = {
  pinned: "Pinned",
  history: "With history",
  pending: "Pending",
  quarantined: "Quarantined",
  rejected: "Rejected",
};

/** The list so far. `more` adds a page; a change in the store loads what is shown again. */
function usePages(args: Args<"list_memories">) {
  const key = JSON.stringify(args);
  const held = useRef({ key, items: [] as Memory[], cursor: "", adding: false });
  const query = useLoad(
    ["memories", key],
    async (signal) => {
      const before =
        held.current.key === key
          ? held.current
          : { items: [] as Memory[], cursor: "", adding: false };
      const wanted = before.adding
        ? before.items.length + PAGE
        : Math.max(PAGE, before.items.length);
      let { items, cursor } = before.adding ? before : { items: [] as Memory[], cursor: "" };
      let total;
      do {
        const limit = Math.min(LARGEST_PAGE, wanted - items.length);
        const page = await call("list_memories", { ...args, cursor, limit }, signal);
        items = items.concat(page.memories);
        cursor = page.next_cursor;
        total = page.total_count;
      } while (cursor && items.length < wanted);
      held.current = { key, items, cursor, adding: false };
      return { key, items, total };
    },
    { keep: true },
  );
  function more() {
    if (held.current.key !== key || !held.current.cursor || held.current.adding) return;
    held.current.adding = true;
    query.reload();
  }
  return { query, more };
}

export function Memories() {
  const tab = useTab(TABS);
  const add = () => show(<NewMemory />);
  useKeys({ n: canWrite() && add });
  return (
    <Page
      fill
      title="Memories"
      about="Everything that is known, newest first."
      actions={
        canWrite() && (
          <Button primary icon={Plus} onClick={add}>
            New memory
          </Button>
        )
      }
    >
      <Tabs tabs={TABS} current={tab} />
      {tab === "shared" ? <SharedNotes /> : <Stored />}
    </Page>
  );
}

function Stored() {
  const { workspace, repos } = usePlace();
  const { q, type, status = "", repo, when, clock } = useParams();
  const then = endOf(when);
  const times = clock === "known" ? { known_at: then } : { valid_at: then };
  const { query, more } = usePages({
    workspace,
    repo,
    q,
    mtype: type as Kind,
    ...STATUSES[status],
    ...times,
  });
  const selection = useSelection();
  const chosen = selection.ids;
  const editable = canWrite() && !then;
  const toggle = (memory: Memory) => hasEnded(memory) || selection.toggle(memory.id);
  const pinned = new Set(query.data?.items.filter((one) => one.pinned).map(({ id }) => id));
  const filtered = q || type || status || repo || when;
  useKeys({ Escape: selection.clear });
  return (
    <>
      <div class="toolbar">
        <Search label="Search memories" />
        <Filter param="type" label="Type" blank="All types" options={KINDS} />
        <Filter param="status" label="Status" blank="Live" options={STATUS_NAMES} />
        <Filter
          param="repo"
          label="Repository"
          blank="All repositories"
          options={repos.map(({ name }) => name)}
        />
        <div class="joined">
          <Filter
            param="clock"
            label="Meaning of the date"
            blank="True on"
            options={{ known: "Known on" }}
          />
          <input
            type="date"
            aria-label="Date"
            min="1970-01-02"
            max="2999-12-31"
            defaultValue={when ?? ""}
            key={!when}
            onChange={({ currentTarget: input }) =>
              input.validity.valid && change({ when: input.value }, !!when)
            }
          />
        </div>
      </div>
      <div class={`card list ${query.loading ? "waiting" : ""}`}>
        <div class="list-head">
          {editable && chosen.length ? (
            <Bulk
              ids={chosen}
              pinned={chosen.every((id) => pinned.has(id))}
              onDone={selection.clear}
            />
          ) : (
            <>
              <span class="grow muted" role="status">
                {query.data && memories(query.data.total)}
                {then && `, as ${clock === "known" ? "known" : "true"} on ${date(then)}`}
              </span>
              {filtered && <a href={to("memories")}>Clear filters</a>}
            </>
          )}
        </div>
        <Loaded query={query} lines={10}>
          {({ key, items, total }) =>
            items.length ? (
              <Rows
                key={key}
                label="Memories"
                items={items}
                total={total}
                height={rowHeight()}
                onNearEnd={more}
                onSelect={editable ? toggle : undefined}
                row={(memory) => (
                  <>
                    {editable && (
                      <label class="pick">
                        <input
                          type="checkbox"
                          aria-label={`Select: ${memory.content.slice(0, 60)}`}
                          checked={chosen.includes(memory.id)}
                          disabled={hasEnded(memory)}
                          onChange={() => toggle(memory)}
                        />
                      </label>
                    )}
                    <MemoryLink memory={memory} />
                  </>
                )}
              />
            ) : filtered ? (
              <Empty icon={SearchX} title="No memory matches">
                Every word has to occur.
                {q && (
                  <>
                    {" "}
                    To search by meaning, <a href={to("ask", { q })}>ask instead</a>.
                  </>
                )}
              </Empty>
            ) : (
              <Empty icon={Library} title="No memories yet">
                Add one here, or <a href={to("settings", { tab: "agents" })}>connect an agent</a>.
              </Empty>
            )
          }
        </Loaded>
      </div>
    </>
  );
}
