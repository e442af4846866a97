/** What there is to know about an item before deciding it. */
import { FileDiff, GitCommitHorizontal, Layers, Scale, ShieldQuestion } from "lucide-preact";
import type { Memory } from "../data/api";
import { date } from "../format";
import { Byline, isStale, SeenBy, linkTo } from "../memory/parts";
import { Badge } from "../ui/controls";
import { CodeDiff, WordDiff } from "../ui/diffs";
import type { Item, Subjects } from "./items";

export function Heading({ item: { kind, subject } }: { item: Item }) {
  if (kind === "conflicts")
    return (
      <>
        <Badge tone="bad" icon={Scale}>
          Conflict
        </Badge>
        <span>{subject.explanation}</span>
      </>
    );
  if (kind === "stale") {
    const isGone = subject.memory.anchors.filter(isStale).every(({ state }) => state === "gone");
    return (
      <>
        <Badge tone="warn" icon={FileDiff}>
          Stale note
        </Badge>
        <span>The code that it describes {isGone ? "is gone" : "has changed"}.</span>
      </>
    );
  }
  if (kind === "approval") {
    const { review_state, review_reason } = subject.provenance;
    const isHeld = review_state === "quarantined";
    return (
      <>
        <Badge tone={isHeld ? "bad" : "info"} icon={ShieldQuestion}>
          {isHeld ? "Quarantined" : "To approve"}
        </Badge>
        <span>
          {review_reason && `It ${review_reason}. `}
          {isHeld
            ? "Approve it only if you know where it came from."
            : "No agent gets it until it is approved."}
        </span>
      </>
    );
  }
  return (
    <>
      <Badge icon={Layers}>Proposal</Badge>
      <span>
        {subject.kind === "digest"
          ? `Summarise ${subject.memory_ids.length} related events as one memory. They stay.`
          : "Archive a memory that has faded from disuse."}
      </span>
    </>
  );
}

export function Evidence({ item: { kind, subject } }: { item: Item }) {
  if (kind === "conflicts") return <Conflict {...subject} />;
  if (kind === "stale") return <Stale {...subject} />;
  return kind === "approval" ? <Held memory={subject} /> : <Proposal {...subject} />;
}

/** Who can see it comes a moment later, so room is kept for that and nothing moves. */
const Opener = (memory: { id: string; repo?: string | null }) => (
  <span class="opener">
    <a href={linkTo(memory)}>Details</a>
    <SeenBy id={memory.id} />
  </span>
);

const About = ({ memory }: { memory: Memory }) => (
  <span class="memory-meta">
    <Byline memory={memory} />
    <Opener id={memory.id} repo={memory.repo} />
  </span>
);

const Words = ({ memory }: { memory: Memory }) => (
  <p class="prose">
    {memory.title && <strong>{memory.title} </strong>}
    {memory.content}
  </p>
);

function Conflict({ newer, older }: Subjects["conflicts"]) {
  const side = (name: string, memory: Memory, which: "before" | "after") => (
    <div class="stack tight">
      <h3>{name}</h3>
      {memory.title && <strong>{memory.title}</strong>}
      <WordDiff before={older.content} after={newer.content} side={which} />
      <About memory={memory} />
    </div>
  );
  return (
    <div class="sides">
      {side("Older", older, "before")}
      {side("Newer", newer, "after")}
    </div>
  );
}

function Stale({ memory, repo, diffs, commits }: Subjects["stale"]) {
  return (
    <div class="sides uneven">
      <div class="stack tight">
        <h3>The note</h3>
        <Words memory={memory} />
        <About memory={{ ...memory, repo }} />
      </div>
      <div class="stack tight">
        <h3>The code since then</h3>
        {memory.anchors.filter(isStale).map((anchor) => {
          const place = anchor.symbol ? `${anchor.path}::${anchor.symbol}` : anchor.path;
          return (
            <div key={place} class="stack tight">
              {diffs[place] ? (
                <CodeDiff place={place} diff={diffs[place]} />
              ) : (
                <p>
                  <code>{place}</code>{" "}
                  {anchor.state === "gone"
                    ? "is gone."
                    : "has changed. The code that the note was written on is not on this machine."}
                </p>
              )}
              <Cause detail={anchor.detail} commit={commits[place]} />
            </div>
          );
        })}
      </div>
    </div>
  );
}

interface CauseProps {
  detail: string;
  commit?: Subjects["stale"]["commits"][string];
}

function Cause({ detail, commit }: CauseProps) {
  const clauses = detail.split("; ").slice(commit ? 1 : 0);
  const sentence = (clause: string) =>
    clause === "uncommitted"
      ? "Not committed yet."
      : `${clause.replace(/^was /, "It was ").replace(/^./, (first) => first.toUpperCase())}.`;
  return (
    <small class="cause">
      <GitCommitHorizontal size={15} />
      <span>
        {commit && (
          <>
            <code>{commit.id.slice(0, 7)}</code> {commit.subject} · {commit.author} ·{" "}
            {date(commit.time)}{" "}
          </>
        )}
        {clauses.filter(Boolean).map(sentence).join(" ")}
      </span>
    </small>
  );
}

function Held({ memory }: { memory: Memory }) {
  const { source, citation } = memory.provenance;
  return (
    <div class="stack tight">
      <Words memory={memory} />
      {source && source !== "withheld" && (
        <small>
          From {source}
          {citation && `: ${citation}`}
        </small>
      )}
      <About memory={memory} />
    </div>
  );
}

function Proposal({ content, workspace, memory_ids: [first] }: Subjects["proposals"]) {
  return (
    <div class="stack tight">
      <p class="prose">{content.replace(/ \(mem_\w+\)/g, "")}</p>
      <span class="memory-meta">
        <span class="muted">{workspace}</span>
        <Opener id={first} />
      </span>
    </div>
  );
}
