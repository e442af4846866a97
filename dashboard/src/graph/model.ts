/** The graph as plain arrays, which stay quick at hundreds of thousands of edges. */
import type { Result } from "../data/api";

export type Node = Result<"memory_graph">["nodes"][number];
export type Edge = [number, number, string];
export interface Model {
  nodes: Node[];
  edges: Edge[];
  positions: Map<string, number>;
  /** For each node, the positions of its edges. */
  around: number[][];
}

export const NODE_KINDS = {
  memory: "Memories",
  entity: "Entities",
  file: "Files",
  symbol: "Symbols",
};

/** For where there is little room: a name's end says most. */
export function shortName({ kind, label }: Node) {
  if (kind === "symbol") return label.slice(label.lastIndexOf(".") + 1);
  return kind === "file" ? label.split("/").slice(-2).join("/") : label;
}

function model(nodes: Node[], edges: Edge[]): Model {
  const around = nodes.map((): number[] => []);
  edges.forEach(([a, b], at) => {
    around[a].push(at);
    around[b].push(at);
  });
  return { nodes, edges, around, positions: new Map(nodes.map(({ id }, at) => [id, at])) };
}

export const modelOf = ({ nodes, edges }: Result<"memory_graph">) => model(nodes, edges as Edge[]);

export function union(one: Model, other: Model) {
  const nodes = [...one.nodes];
  const moved = other.nodes.map((node) => one.positions.get(node.id) ?? nodes.push(node) - 1);
  const isDrawn = ([a, b]: Edge) =>
    one.around[a]?.some((edge) => otherEnd(one.edges[edge], a) === b);
  const edges = other.edges.map(([a, b, relation]): Edge => [moved[a], moved[b], relation]);
  return model(nodes, one.edges.concat(edges.filter((edge) => !isDrawn(edge))));
}

/** Whether both would be drawn alike. */
export const isSame = (one: Model, other: Model) =>
  one === other ||
  (one.nodes.length === other.nodes.length &&
    one.edges.length === other.edges.length &&
    one.nodes.every(({ id, label }) => other.nodes[other.positions.get(id)!]?.label === label));

export function only(whole: Model, keep: (node: Node, at: number) => boolean) {
  const nodes: Node[] = [];
  const moved = whole.nodes.map((node, at) => (keep(node, at) ? nodes.push(node) - 1 : -1));
  if (nodes.length === whole.nodes.length) return whole;
  const kept = whole.edges.filter(([a, b]) => moved[a] >= 0 && moved[b] >= 0);
  return model(
    nodes,
    kept.map(([a, b, relation]) => [moved[a], moved[b], relation]),
  );
}

export const otherEnd = ([a, b]: Edge, from: number) => (a === from ? b : a);

/** Each node within `steps` of the start, with the node that it was reached from. */
export function reach(graph: Model, start: number, steps: number) {
  const from = new Map([[start, start]]);
  let rim = [start];
  for (let step = 0; step < steps && rim.length; step++) {
    const next = [];
    for (const node of rim) {
      for (const edge of graph.around[node]) {
        const other = otherEnd(graph.edges[edge], node);
        if (from.has(other)) continue;
        from.set(other, node);
        next.push(other);
      }
    }
    rim = next;
  }
  return from;
}

/** Empty when nothing joins the two. */
export function shortestPath(graph: Model, start: number, end: number) {
  const from = reach(graph, end, Infinity);
  const path = from.has(start) ? [start] : [];
  while (path.length && path.at(-1) !== end) path.push(from.get(path.at(-1)!)!);
  return path;
}

/** At most `most` edges. Those between the least connected nodes say most, so they come first. */
export function backbone({ edges, around }: Model, most: number) {
  if (edges.length <= most) return edges;
  const weights = Float64Array.from(edges, ([a, b]) => around[a].length * around[b].length);
  const heaviest = weights.toSorted()[most - 1];
  const lighter = edges.filter((_, at) => weights[at] < heaviest);
  return lighter.concat(
    edges.filter((_, at) => weights[at] === heaviest).slice(0, most - lighter.length),
  );
}
