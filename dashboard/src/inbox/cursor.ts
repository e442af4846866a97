import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useShown } from "../ui/dialogs";

/**
 * The current item of a list. It follows its item, so that an agent's write cannot slip another
 * under a key press. When its item goes, the next takes its place, and the focus too.
 */
export function useCursor(ids: string[]) {
  const list = useRef<HTMLUListElement>(null);
  const cursor = useRef({ ids, id: "", at: 0, awaited: "", adrift: false });
  const [, render] = useState({});
  const now = cursor.current;
  const hasReturned = ids.includes(now.awaited);
  const found = ids.indexOf(hasReturned ? now.awaited : now.id);
  // Others may have gone with it, so its position says nothing of which one followed it.
  const next = () =>
    now.ids.slice(now.at).find((id) => ids.includes(id)) ?? ids.at(now.id ? -1 : 0);
  const at = Math.max(0, found < 0 ? ids.indexOf(next() ?? "") : found);
  now.adrift ||= now.id !== "" && found < 0;
  Object.assign(now, { ids, id: ids[at] ?? "", at }, hasReturned && { awaited: "" });
  const element = (position: number) => list.current?.children[position] as HTMLElement | undefined;

  // A dialog may have settled the item, so the focus is looked for once that has closed.
  useShown();
  function refocus() {
    if (!now.adrift || document.querySelector("dialog[open]")) return;
    now.adrift = false;
    if (document.activeElement === document.body) element(now.at)?.focus({ preventScroll: true });
  }
  useLayoutEffect(() => (hasReturned ? element(at)?.focus() : refocus()));
  useEffect(refocus);
  return {
    list,
    at,
    /** Two keys can come between one drawing and the next. */
    position: () => now.at,
    point(position: number) {
      if (position === now.at) return;
      Object.assign(now, { id: ids[position], at: position, awaited: "" });
      render({});
    },
    move(by: number) {
      const item = element(Math.max(0, Math.min(ids.length - 1, now.at + by)));
      item?.focus({ preventScroll: true });
      item?.scrollIntoView({ block: "nearest" });
    },
    /** Go to an item as soon as it is in the list again. */
    expect(id: string) {
      now.awaited = id;
      render({});
    },
  };
}
