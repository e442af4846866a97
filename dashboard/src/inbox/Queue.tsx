import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { count } from "../format";
import { useKeys } from "../keys";
import { Button } from "../ui/controls";
import { attempt } from "../ui/dialogs";

export interface Choice<T> {
  label: string;
  /** What is said afterwards. A choice without it opens a dialog, so it takes one item only. */
  done?: string;
  run: (item: T) => unknown;
  undo?: (item: T) => Promise<unknown>;
}

interface Props<T> {
  noun: string;
  items: T[];
  total: number;
  idOf: (item: T) => string;
  choices: Choice<T>[];
  children: (item: T) => ComponentChildren;
}

/** Items that each await one choice: by mouse or by number key, singly or several at once. */
export function Queue<T>({ noun, items: all, total, idOf, choices, children }: Props<T>) {
  const list = useRef<HTMLUListElement>(null);
  const busy = useRef(false);
  // The cursor follows its item, so that an agent's write cannot slip another under a key press.
  const cursor = useRef({ id: "", at: 0 });
  const [, setMoves] = useState(0);
  const [picked, setPicked] = useState<string[]>([]);
  // Settled items go at once, rather than when the list has loaded again.
  const [settled, setSettled] = useState<T[]>([]);
  const items = all.filter((item) => !settled.includes(item));
  const found = items.findIndex((item) => idOf(item) === cursor.current.id);
  const at = found < 0 ? Math.max(0, Math.min(cursor.current.at, items.length - 1)) : found;
  const chosen = items.filter((item) => picked.includes(idOf(item)));
  if (items[at]) cursor.current = { id: idOf(items[at]), at };

  function point(position: number) {
    if (!items[position] || position === cursor.current.at) return;
    cursor.current = { id: idOf(items[position]), at: position };
    setMoves((moves) => moves + 1);
  }
  const move = (by: number) =>
    (list.current?.children[cursor.current.at + by] as HTMLElement | undefined)?.focus();
  const toggle = (id: string) =>
    setPicked((old) => (old.includes(id) ? old.filter((other) => other !== id) : [...old, id]));
  async function settle({ run, done, undo }: Choice<T>, targets: T[]) {
    if (busy.current || !targets.length) return;
    if (!done) return void (targets.length === 1 && run(targets[0]));
    const each = (work: (item: T) => unknown) => async () => {
      for (const item of targets) await work(item);
    };
    const work = each(async (item) => {
      await run(item);
      setSettled((old) => [...old, item]);
    });
    busy.current = true;
    await attempt(
      work,
      targets.length > 1 ? `${done} (${targets.length})` : done,
      undo && each(undo),
    );
    busy.current = false;
    setPicked([]);
  }
  useKeys({
    j: () => move(1),
    k: () => move(-1),
    x: () => toggle(cursor.current.id),
    Escape: () => setPicked([]),
    ...Object.fromEntries(
      choices.map((choice, key) => [
        key + 1,
        () =>
          settle(
            choice,
            chosen.length ? chosen : items.slice(cursor.current.at, cursor.current.at + 1),
          ),
      ]),
    ),
  });
  return (
    <>
      <div class="queue-head row wrap">
        {choices.length ? (
          <label class="check grow">
            <input
              type="checkbox"
              aria-label="Select all"
              checked={chosen.length > 0 && chosen.length === items.length}
              onChange={(event) => setPicked(event.currentTarget.checked ? items.map(idOf) : [])}
            />
            {chosen.length ? `${chosen.length} selected` : count(total, noun)}
            {total > all.length && `, of which ${all.length} are shown`}
          </label>
        ) : (
          <span class="muted grow">Your token may look at these, but not settle them.</span>
        )}
        {chosen.length
          ? choices.map(
              (choice) =>
                choice.done && (
                  <Button onClick={() => settle(choice, chosen)}>{choice.label}</Button>
                ),
            )
          : choices.length > 0 && (
              <small class="keys">
                <kbd>j</kbd> <kbd>k</kbd> move <kbd>x</kbd> select
              </small>
            )}
      </div>
      <ul class="stack" ref={list}>
        {items.map((item, position) => (
          <li
            key={idOf(item)}
            class={`card queue-item ${position === at ? "current" : ""}`}
            tabIndex={-1}
            onFocusIn={() => point(position)}
          >
            {children(item)}
            {choices.length > 0 && (
              <div class="queue-foot row wrap">
                <label class="check grow">
                  <input
                    type="checkbox"
                    checked={picked.includes(idOf(item))}
                    onChange={() => toggle(idOf(item))}
                  />
                  Select
                </label>
                {choices.map((choice, key) => (
                  <Button onClick={() => settle(choice, [item])}>
                    {choice.label}
                    {position === at && <kbd aria-hidden="true">{key + 1}</kbd>}
                  </Button>
                ))}
              </div>
            )}
          </li>
        ))}
      </ul>
    </>
  );
}
