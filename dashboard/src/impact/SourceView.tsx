/** A file's lines, of which only those in sight are drawn. Pointer and keyboard pick a range. */
import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { clip } from "../format";
import { between, pickLines, type Range, type Source } from "./spot";

/** As in impact.css. */
const LINE = 20;
const TAB = 4;
const SPARE = 20;
const LONGEST = 1000;

const lineOf = (node: EventTarget | null | undefined) =>
  Number(
    (node instanceof Element ? node : (node as Node | null)?.parentElement)?.closest(
      "[aria-posinset]",
    )?.ariaPosInSet ?? 0,
  );

const widthOf = (line: string) =>
  Math.min(LONGEST, line.length + (TAB - 1) * (line.split("\t").length - 1));

export function SourceView({ source, range }: { source: Source; range?: Range }) {
  const { lines, redacted } = source;
  const box = useRef<HTMLDivElement>(null);
  const id = useId();
  const [top, setTop] = useState(0);
  const [cursor, setCursor] = useState(1);
  /** The end of the range that stays while the other is moved. */
  const anchor = useRef(1);
  const width = useMemo(() => lines.reduce((most, l) => Math.max(most, widthOf(l)), 0), [lines]);
  const [from, until] = range ?? [0, 0];
  const first = Math.max(0, top - SPARE);
  const last = Math.min(lines.length, top + Math.ceil(screen.height / LINE) + SPARE);
  const page = () => Math.floor(box.current!.clientHeight / LINE);

  function scroll(line: number) {
    box.current!.scrollTop = line * LINE;
    setTop(Math.floor(box.current!.scrollTop / LINE));
  }
  // A range that was picked elsewhere is brought into sight.
  useLayoutEffect(() => {
    if (!range || String(range) === String(between(anchor.current, cursor))) return;
    anchor.current = from;
    setCursor(until === from ? from : Math.min(until, from + page() - 5));
    scroll(from - 4);
  }, [from, until]);

  function pick(line: number, extend: boolean, replace = false) {
    if (!extend) anchor.current = line;
    setCursor(line);
    pickLines(between(anchor.current, line), replace);
  }
  function click(event: MouseEvent) {
    const dragged = getSelection();
    const ends = [lineOf(dragged?.anchorNode), lineOf(dragged?.focusNode)];
    if (dragged?.isCollapsed === false && ends[0] && ends[1] && !event.shiftKey) {
      anchor.current = ends[0];
      return pick(ends[1], true);
    }
    // A finger has no Shift key, so its second tap ends the range.
    const isSecondTap = (event as PointerEvent).pointerType === "touch" && from === until;
    const line = lineOf(event.target);
    if (line) pick(line, !!range && (event.shiftKey || isSecondTap));
  }
  function press(event: KeyboardEvent) {
    if (event.metaKey || event.ctrlKey || event.altKey) return;
    const key = event.key.toLowerCase();
    const target = {
      arrowdown: cursor + 1,
      arrowup: cursor - 1,
      j: cursor + 1,
      k: cursor - 1,
      pagedown: cursor + page(),
      pageup: cursor - page(),
      home: 1,
      end: lines.length,
    }[key];
    if (target !== undefined) move(Math.max(1, Math.min(lines.length, target)), event.shiftKey);
    else if (key === "enter" || key === " ") pick(cursor, !!range && event.shiftKey);
    else if (key === "escape" && range) pickLines(null);
    else return;
    event.preventDefault();
  }
  function move(line: number, extend: boolean) {
    const goesOn = from <= cursor && cursor <= until;
    if (extend && !goesOn) anchor.current = cursor;
    if (extend) pick(line, true, goesOn);
    setCursor(line);
    const shown = box.current!.scrollTop / LINE;
    scroll(Math.max(line - page(), Math.min(shown, line - 1)));
  }
  return (
    <>
      <div
        ref={box}
        class="source"
        role="listbox"
        tabIndex={0}
        aria-label="Source"
        aria-multiselectable
        aria-activedescendant={first < cursor && cursor <= last ? `${id}-${cursor}` : undefined}
        aria-describedby={id}
        style={{ "--digits": String(lines.length).length }}
        onScroll={(event) => setTop(Math.floor(event.currentTarget.scrollTop / LINE))}
        onMouseDown={(event) => {
          // Or the browser would select the text in between.
          if (event.shiftKey) event.preventDefault();
          event.currentTarget.focus({ preventScroll: true });
        }}
        onClick={click}
        onKeyDown={press}
      >
        <div
          role="presentation"
          style={{
            height: `${lines.length * LINE}px`,
            paddingTop: `${first * LINE}px`,
            width: `${width + 12}ch`,
          }}
        >
          {lines.slice(first, last).map((text, at) => {
            const line = first + at + 1;
            return (
              <div
                key={line}
                id={`${id}-${line}`}
                role="option"
                class={line === cursor ? "cursor" : undefined}
                aria-selected={from <= line && line <= until}
                aria-posinset={line}
                aria-setsize={lines.length}
              >
                <span>{line}</span>
                {clip(text, LONGEST)}
              </div>
            );
          })}
        </div>
      </div>
      <small id={id}>
        <span class="keys">Click a line, or use the arrows and Enter. Shift extends. </span>
        <span class="taps">Tap the first line, then the last. </span>
        {redacted && "Credentials are redacted."}
      </small>
    </>
  );
}
