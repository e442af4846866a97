import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useKeys } from "../keys";

const SPARE = 8;

interface Props<T> {
  label: string;
  items: T[];
  /** How many there are, loaded or not. */
  total?: number;
  height: number;
  row: (item: T) => ComponentChildren;
  onNearEnd?: () => void;
  onSelect?: (item: T) => unknown;
}

/** A list that draws only the rows in sight. Each row holds one link, which j and k move between. */
export function Rows<T extends { id: string }>({
  label,
  items,
  total = items.length,
  height,
  row,
  onNearEnd,
  onSelect,
}: Props<T>) {
  const box = useRef<HTMLDivElement>(null);
  const wanted = useRef<number | null>(null);
  const [top, setTop] = useState(0);
  const first = Math.max(0, top - SPARE);
  const last = Math.min(items.length, top + Math.ceil(screen.height / height) + SPARE);
  const focused = () =>
    Number(document.activeElement?.closest("[aria-posinset]")?.ariaPosInSet ?? 0) - 1;

  function focusWanted() {
    const link = box.current?.querySelector<HTMLElement>(`[aria-posinset="${wanted.current}"] a`);
    if (link) wanted.current = null;
    link?.focus();
  }
  function move(by: number) {
    const from = focused();
    const at = Math.max(0, Math.min(items.length - 1, from < 0 ? top : from + by));
    wanted.current = at + 1;
    focusWanted();
    if (wanted.current) box.current!.scrollTop = at * height;
  }
  useLayoutEffect(focusWanted);
  useEffect(() => void (last > items.length - 60 && onNearEnd?.()), [last, items]);
  useKeys({
    j: () => move(1),
    k: () => move(-1),
    x: () => items[focused()] && onSelect?.(items[focused()]),
  });
  return (
    <div
      ref={box}
      class="rows"
      onScroll={(event) => setTop(Math.floor(event.currentTarget.scrollTop / height))}
      onKeyDown={(event) => {
        const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
        if (!by) return;
        event.preventDefault();
        move(by);
      }}
    >
      <ul
        aria-label={label}
        style={{ height: `${items.length * height}px`, paddingTop: `${first * height}px` }}
      >
        {items.slice(first, last).map((item, at) => (
          <li
            key={item.id}
            aria-posinset={first + at + 1}
            aria-setsize={total}
            style={{ height: `${height}px` }}
          >
            {row(item)}
          </li>
        ))}
      </ul>
    </div>
  );
}
