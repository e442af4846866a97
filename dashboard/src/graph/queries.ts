/** The picture holds the newest memories and the busiest code. The rest is asked for as needed. */
import { useEffect, useMemo, useState } from "preact/hooks";
import { read } from "../data/api";
import { useLoad, useQuery } from "../data/queries";
import { usePlace } from "../place";
import { change, useParams } from "../route";
import { toast } from "../ui/dialogs";
import { useSettled } from "../ui/settled";
import { modelOf, NODE_KINDS, type Node } from "./model";

export const MOST_NEAR = 200;
export const MOST_MATCHES = 100;
/** Stands in the URL for a path's far end, until one is picked. */
export const UNPICKED = "?";
/** Code that has never been indexed takes longer, and the memories do not wait for it. */
const PATIENCE_MS = 400;

function useScope() {
  return { workspace: usePlace().workspace, repo: useParams().repo };
}

/**
 * Not live, since a graph that rearranged itself at each write could not be read. It is asked anew
 * only once `outdated` has moved on.
 */
export function usePicture(limit: number, outdated: number) {
  const args = { ...useScope(), limit };
  const whole = useLoad(
    ["graph", args, outdated],
    (signal) => read("memory_graph", { ...args, code: true }, signal),
    { follows: [] },
  );
  const isSlow = useSettled(whole.loading, PATIENCE_MS, false) && whole.loading && limit <= 300;
  const early = useQuery("memory_graph", isSlow ? args : null, { follows: [] });
  const data = whole.data ?? early.data;
  const model = useMemo(() => data && modelOf(data), [data]);
  return { ...whole, data, model, lacksCode: !whole.data && !!early.data };
}

/**
 * What lies around the selection in the whole graph. It is live, so the selection follows a
 * correction or a rename and ends with its node. `ended` counts how often that has happened.
 */
export function useSelection() {
  const { node, to } = useParams();
  const scope = useScope();
  const around = [node, to].filter((id): id is string => !!id && id !== UNPICKED);
  const query = useQuery(
    "memory_graph",
    node ? { ...scope, around, code: true, limit: MOST_NEAR } : null,
    { follows: ["store", "checkout"] },
  );
  const [ended, setEnded] = useState(0);
  const centres = query.data?.centres;
  useEffect(() => {
    if (!centres || around.every((id) => centres[id] === id)) return;
    const [start, end] = [centres[node!], to && (centres[to] ?? to)];
    if (!start || end === "") toast("What was selected is no longer in the graph.");
    change(start ? { node: start, to: end } : { node: null, to: null, focus: null }, true);
    setEnded(ended + 1);
  }, [centres]);
  const model = useMemo(() => query.data && modelOf(query.data), [query.data]);
  return { ...query, model, ended };
}

export function useMatches(hidden: string[]) {
  const q = useParams().q?.trim();
  const kinds = (Object.keys(NODE_KINDS) as Node["kind"][]).filter((one) => !hidden.includes(one));
  const scope = useScope();
  return useQuery("search_graph", q ? { ...scope, q, kinds, limit: MOST_MATCHES } : null, {
    follows: ["store", "checkout"],
    keep: true,
  });
}
