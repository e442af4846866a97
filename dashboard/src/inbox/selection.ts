import { useRef, useState } from "preact/hooks";
import type { Item } from "./items";

/** It holds ids, and forgets those that have left the list, so that none comes back ticked. */
export function useSelection(items: Item[]) {
  const ids = useRef(new Set<string>());
  const [, render] = useState({});
  const now = () => items.filter(({ id }) => ids.current.has(id));
  const chosen = now();
  ids.current = new Set(chosen.map(({ id }) => id));
  function set(next: Item[]) {
    ids.current = new Set(next.map(({ id }) => id));
    render({});
  }
  return {
    chosen,
    now,
    offered: items.length > 0,
    isWhole: chosen.length > 0 && chosen.length === items.length,
    toggle: (item: Item) =>
      set(items.filter((one) => ids.current.has(one.id) !== (one.id === item.id))),
    toggleAll: () => set(now().length === items.length ? [] : items),
    clear: () => set([]),
  };
}
