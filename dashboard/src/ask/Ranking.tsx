import type { Result, Schemas } from "../data/api";
import { capital, percent } from "../format";
import { MemoryLink } from "../memory/parts";
import { Badge } from "../ui/controls";
import { Meter } from "../ui/layout";

// The ranker's signals, gathered under what they mean. Some only make sense as a sum.
const SIGNALS: Record<string, string[]> = {
  "Matching words": ["words", "terms"],
  "Similar meaning": ["gist", "statement", "meaning"],
  "Its neighbours match": ["reply", "earlier", "nearby", "thread"],
  "Shares a name with a match": ["link"],
  "About the subject": ["subject"],
  "Fits the date": ["date", "tells_time"],
  "Length and position": ["substance", "bulk", "opens"],
  "Retention and importance": ["standing"],
};

export function Ranking({ recall }: { recall: Result<"recall"> }) {
  const found = recall.memories as Schemas["RecalledMemory"][];
  const sent = new Set(recall.packed_sources.map(({ id }) => id));
  if (!found.length) return <p class="muted">No memory bears on this.</p>;
  return (
    <ol class="lines">
      {found.map((memory, at) => (
        <li key={memory.id} class="stack tight">
          <MemoryLink memory={memory} />
          <details open={at === 0}>
            <summary>
              <span class="grow">{capital(memory.why_recalled)}</span>
              {!sent.has(memory.id) && <Badge>Not sent</Badge>}
              <Meter share={memory.relative_score} />
              <span class="figure">{percent(memory.relative_score)}</span>
            </summary>
            <Signals signals={memory.signals ?? {}} />
          </details>
        </li>
      ))}
    </ol>
  );
}

function Signals({ signals }: { signals: Record<string, number> }) {
  const sums = new Map<string, number>();
  for (const [signal, value] of Object.entries(signals)) {
    const name =
      Object.keys(SIGNALS).find((key) => SIGNALS[key].includes(signal)) ?? capital(signal);
    sums.set(name, (sums.get(name) ?? 0) + value);
  }
  const ranked = [...sums]
    .filter(([, value]) => Math.abs(value) >= 0.05)
    .sort((a, b) => b[1] - a[1]);
  const most = Math.max(...ranked.map(([, value]) => Math.abs(value)));
  return (
    <ul class="signals">
      {ranked.map(([name, value]) => (
        <li key={name} class="row">
          <span class="grow">{name}</span>
          <Meter share={Math.abs(value) / most} tone={value < 0 ? "bad" : "plain"} />
          <span class="figure">
            {value > 0 ? "+" : "−"}
            {Math.abs(value).toFixed(1)}
          </span>
        </li>
      ))}
    </ul>
  );
}
