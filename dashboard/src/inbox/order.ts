import { useRef } from "preact/hooks";
import type { Item } from "./items";

/**
 * What arrives while the list is shown joins its end, so that no agent's write slips another item
 * under the pointer. What comes while `isFilling`, or as that ends, takes its proper place.
 */
export function useSteadyOrder(items: Item[], isFilling: boolean) {
  const last = useRef({ places: new Map<string, number>(), isFilling: true });
  const { places, isFilling: wasFilling } = last.current;
  const place = ({ id }: Item) => places.get(id) ?? places.size;
  const ordered = isFilling || wasFilling ? items : items.toSorted((a, b) => place(a) - place(b));
  last.current = { places: new Map(ordered.map(({ id }, at) => [id, at])), isFilling };
  return ordered;
}
