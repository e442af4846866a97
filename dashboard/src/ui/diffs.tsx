import { diffWords } from "diff";
import { useMemo } from "preact/hooks";

/** With `side`, only that text is shown, with its own words marked. */
export function WordDiff({
  before,
  after,
  side,
}: {
  before: string;
  after: string;
  side?: "before" | "after";
}) {
  const parts = useMemo(
    () =>
      // Two long and unrelated texts would take minutes; they are shown as wholly replaced.
      diffWords(before, after, { timeout: 100 }) ?? [
        { value: before, removed: true, added: false },
        { value: after, removed: false, added: true },
      ],
    [before, after],
  );
  return (
    <p class="prose diff">
      {parts.map(({ value, added, removed }) => {
        if (!added && !removed) return value;
        if (side) return added === (side === "after") && <mark>{value}</mark>;
        return added ? <ins>{value}</ins> : <del>{value}</del>;
      })}
    </p>
  );
}

/** A longer one scrolls, which nothing else may show. */
const LINES_IN_SIGHT = 13;

export function CodeDiff({ place, diff }: { place: string; diff: string }) {
  const lines = diff.split("\n");
  const kind = (line: string) => ({ "+": "added", "-": "removed" })[line.charAt(0)];
  return (
    <figure class="code-diff">
      <figcaption>
        {place}
        {lines.length > LINES_IN_SIGHT && ` · ${lines.length} lines`}
      </figcaption>
      <pre tabIndex={0} role="group" aria-label={`Changes to ${place}`}>
        {lines.map((line) => (
          <span class={kind(line)}>{line || " "}</span>
        ))}
      </pre>
    </figure>
  );
}
