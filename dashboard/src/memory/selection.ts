/** Ticked memories. Only ids are held, and each follows its memory through every later version. */
import { useState } from "preact/hooks";
import { read } from "../data/api";
import { useQuery } from "../data/queries";

export const MOST_SELECTED = 1000;

const asked = (ids: string[]) =>
  ({ current_of: ids, review_state: "any", limit: MOST_SELECTED }) as const;

/** What these memories are now. One that was retired or erased is left out. */
export const useCurrent = (ids: string[]) =>
  useQuery("list_memories", ids.length ? asked(ids) : null);

/** The same at the moment of an action, since an agent's change takes a second to be noticed. */
export const currentOf = async (ids: string[]) =>
  (await read("list_memories", asked(ids))).memories;

export function useSelection() {
  const [ticked, setTicked] = useState<string[]>([]);
  const now = useCurrent(ticked).data?.memories.map(({ id }) => id);
  // The order of ticking is kept, since a link goes from the first to the second.
  const follow = (ids: string[]) =>
    now && ids === ticked ? [...new Set([...ids.filter((id) => now.includes(id)), ...now])] : ids;
  const toggled = (ids: string[], id: string) =>
    ids.includes(id) ? ids.filter((other) => other !== id) : [...ids, id].slice(0, MOST_SELECTED);
  return {
    ids: follow(ticked),
    toggle: (id: string) => setTicked((old) => toggled(follow(old), id)),
    clear: () => setTicked([]),
  };
}
