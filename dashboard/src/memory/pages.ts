import { useRef } from "preact/hooks";
import { call, type Args, type Memory } from "../data/api";
import { useLoad } from "../data/queries";

const PAGE = 200;
const LARGEST_PAGE = 1000;

/** The list so far. `more` adds a page; a change in the store loads what is shown again. */
export function usePages(args: Args<"list_memories">) {
  const key = JSON.stringify(args);
  const held = useRef({ key, items: [] as Memory[], cursor: "", adding: false });
  const query = useLoad(
    ["memories", key],
    async (signal) => {
      const before =
        held.current.key === key
          ? held.current
          : { items: [] as Memory[], cursor: "", adding: false };
      const wanted = before.adding
        ? before.items.length + PAGE
        : Math.max(PAGE, before.items.length);
      let { items, cursor } = before.adding ? before : { items: [] as Memory[], cursor: "" };
      let total;
      do {
        const limit = Math.min(LARGEST_PAGE, wanted - items.length);
        const page = await call("list_memories", { ...args, cursor, limit }, signal).catch(
          (error) => {
            // Before it is tried again, the pages that it was to follow may have changed.
            before.adding = false;
            throw error;
          },
        );
        items = items.concat(page.memories);
        cursor = page.next_cursor;
        total = page.total_count;
      } while (cursor && items.length < wanted);
      held.current = { key, items, cursor, adding: false };
      return { key, items, total };
    },
    { keep: true },
  );
  function more() {
    if (held.current.key !== key || !held.current.cursor || held.current.adding) return;
    held.current.adding = true;
    query.reload();
  }
  return { query, more };
}
