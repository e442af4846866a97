import { X } from "lucide-preact";
import { useId, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { Button } from "../ui/controls";
import { pickLines, pickSymbol, readRange, spell, type Source, type Spot } from "./spot";

/** The file's outline, and a box for a range. */
export function SpotFields({ source, spot }: { source: Source; spot: Spot | null }) {
  const picked = spot ? spell(spot.range) : "";
  const [text, setText] = useState(picked);
  const [problem, setProblem] = useState("");
  const id = useId();
  useLayoutEffect(() => {
    setText(picked);
    setProblem("");
  }, [picked]);
  const outline = useMemo(
    () =>
      [...new Set(source.symbols.map(({ name }) => name))].map((name) => (
        <option key={name}>{name}</option>
      )),
    [source],
  );
  function submit() {
    const range = text.trim() ? readRange(text, source.lines.length) : null;
    setProblem(typeof range === "string" ? range : "");
    if (typeof range === "string" || text === picked) return;
    setText(range ? spell(range) : "");
    pickLines(range);
  }
  return (
    <>
      <div class="row spot">
        {outline.length > 0 && (
          <select
            aria-label="Symbol"
            value={spot?.symbol ?? ""}
            onChange={(event) => pickSymbol(event.currentTarget.value)}
          >
            <option value="">{spot && !spot.symbol ? "Pick a symbol" : "The whole file"}</option>
            {outline}
          </select>
        )}
        <input
          aria-label="Lines"
          placeholder="Lines: 12-20"
          maxLength={30}
          value={text}
          aria-invalid={!!problem}
          aria-describedby={problem ? id : undefined}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && submit()}
          onBlur={submit}
        />
        {spot && (
          <Button icon={X} label="Back to the whole file" quiet onClick={() => pickLines(null)} />
        )}
      </div>
      {problem && (
        <small id={id} class="spot-problem" role="alert">
          {problem}
        </small>
      )}
    </>
  );
}
