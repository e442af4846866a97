/** Decides what is drawn: the picture, or the neighbourhood of a node that lies beyond it. */
import { useMemo, useRef } from "preact/hooks";
import { count } from "../format";
import { change, here, useParams } from "../route";
import { Rows } from "../ui/Rows";
import { Loaded, Notice } from "../ui/states";
import { Canvas } from "./Canvas";
import { isSame, only, reach, shortestPath, union, type Model, type Node } from "./model";
import { NodeLink, picking } from "./NodeLink";
import { Chosen, Matches, MostConnected, PathTo } from "./Panel";
import { UNPICKED, useMatches, type useSelection } from "./queries";

interface Props {
  picture: Model;
  selection: ReturnType<typeof useSelection>;
  hidden: string[];
}

export function Explorer({ picture, selection, hidden }: Props) {
  const { q, node = "", to: end = "", focus, view, hide } = useParams();
  const matches = useMatches(hidden);
  const ends = [node, end].filter((id) => id && id !== UNPICKED);
  const isBeyond = ends.some((id) => !picture.positions.has(id));
  const near = isBeyond || focus || ends.length > 1 ? selection.model : undefined;
  const isAround = !!near && (isBeyond || !!focus);
  const wanted = useMemo(() => {
    const joined = near ? union(picture, near) : picture;
    const shown = only(joined, ({ id, kind }) => !hidden.includes(kind) || ends.includes(id));
    const [start, other] = ends.map((id) => shown.positions.get(id));
    if (!isAround || start === undefined) return shown;
    const path = other === undefined ? [] : shortestPath(shown, start, other);
    const steps = Number(focus) || 1;
    const rings = [start, other ?? start].map((at) => reach(shown, at, steps));
    return only(shown, (_, at) => rings.some((ring) => ring.has(at)) || path.includes(at));
  }, [picture, near, hide, isAround, focus, isAround || hide ? String(ends) : ""]);
  const model = useSteady(wanted, selection.loading && (isBeyond || !!focus));
  const ranked = useMemo(
    () => model.nodes.toSorted((a, b) => degree(model, b) - degree(model, a)),
    [model],
  );
  const [chosen, target] = [model.positions.get(node), model.positions.get(end)];
  const path = useMemo(
    () =>
      chosen === undefined || target === undefined ? null : shortestPath(model, chosen, target),
    [model, chosen, target],
  );
  const found = matches.data?.nodes;
  const marked = useMemo(
    () => found?.flatMap(({ id }) => model.positions.get(id) ?? []) ?? path ?? [],
    [model, path, found],
  );
  return (
    <div class={`explorer ${q ? "searching" : ""}`}>
      <div class="card list">
        {view ? (
          <Rows
            key={q}
            label="Nodes"
            items={found ?? ranked}
            height={44}
            row={(one) => (
              <NodeLink node={one} note={found ? "" : count(degree(model, one), "connection")} />
            )}
          />
        ) : (
          <>
            {isAround && (
              <small class="canvas-note">
                Around the selection. <a href={here(picking(null))}>Back to the overview</a>
              </small>
            )}
            <Canvas
              model={model}
              chosen={q ? undefined : chosen}
              marked={marked}
              isPath={!q && !!path}
              onPick={(id) => change(picking(id))}
            />
          </>
        )}
      </div>
      <aside class="card stack tight" aria-label="Selection">
        {end === UNPICKED && <Notice>Pick the other end, in the graph or by searching.</Notice>}
        {q?.trim() ? (
          <Loaded query={matches}>{(found) => <Matches found={found} />}</Loaded>
        ) : !node ? (
          <MostConnected nodes={ranked} degree={(one) => degree(model, one)} />
        ) : (
          <Loaded query={selection}>
            {({ truncated }) =>
              path ? (
                <PathTo nodes={path.map((at) => model.nodes[at])} />
              ) : (
                <Chosen key={node} near={selection.model!} id={node} isCut={truncated} />
              )
            }
          </Loaded>
        )}
      </aside>
    </div>
  );
}

const degree = ({ around, positions }: Model, { id }: Node) => around[positions.get(id)!].length;

/** Each new model is laid out anew, so an equal one does not count, nor one that is about to go. */
function useSteady(model: Model, isPassing: boolean) {
  const last = useRef(model);
  if (!isPassing && !isSame(last.current, model)) last.current = model;
  return last.current;
}
