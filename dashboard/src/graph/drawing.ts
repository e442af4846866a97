/** The canvas. This module, with sigma, loads only when a graph is drawn. */
import Graph from "graphology";
import Sigma from "sigma";
import {
  EdgeLineProgram,
  EdgeRectangleProgram,
  NodeCircleProgram,
  NodePointProgram,
  type NodeLabelDrawingFunction,
} from "sigma/rendering";
import { clip } from "../format";
import type { Job, Progress } from "./layout.worker";
import { backbone, otherEnd, shortName, type Model } from "./model";

const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const MOST_LIT_EDGES = 2000;
/** Among more nodes than this, a label that kept clear of them all would find no place. */
const MOST_AVOIDED = 200;
const LINE = 14;

type Box = [left: number, top: number, width: number, height: number];
const overlap = ([x, y, w, h]: Box, [l, t, width, height]: Box) =>
  x < l + width && l < x + w && y < t + height && t < y + h;

// The only script that the page ever starts from a URL is the layout's worker.
(
  window as { trustedTypes?: { createPolicy(name: string, rules: object): void } }
).trustedTypes?.createPolicy("default", {
  createScriptURL: (url: string) =>
    new URL(url, location.href).href.startsWith(`${location.origin}/assets/`) ? url : null,
});

interface Events {
  onPick(id: string | null): void;
  onSettled(): void;
}

export type Drawing = ReturnType<typeof draw>;

export function draw(
  box: HTMLElement,
  model: Model,
  mostEdges: number,
  { onPick, onSettled }: Events,
) {
  const { nodes, edges, around } = model;
  const large = nodes.length > 1500;
  const graph = new Graph({ multi: true });
  const start = Float32Array.from(
    { length: nodes.length * 2 },
    (_, at) =>
      (at & 1 ? Math.sin : Math.cos)((at >> 1) * GOLDEN_ANGLE) * Math.sqrt((at >> 1) + 1) * 20,
  );
  nodes.forEach(({ kind, label }, at) => {
    const degree = Math.sqrt(around[at].length);
    const size = large
      ? Math.min(9, 1.2 + degree / 4)
      : Math.min(15, 3 + degree * 1.7) * (nodes.length > box.clientWidth / 6 ? 0.6 : 1);
    graph.addNode(at, {
      x: start[at * 2],
      y: start[at * 2 + 1],
      size,
      kind,
      label: clip(shortName(nodes[at]), 26),
      whole: label,
    });
  });

  let colours = palette(box);
  let lit = new Set<string>();
  let chosen = "";
  let added: string[] = [];
  let taken: Box[] = [];
  // Empty at first, as sigma draws a frame before its constructor returns.
  let discs: Box[] | undefined = [];
  let room = box.clientWidth;
  const font = getComputedStyle(box).fontFamily;

  // Sigma spaces labels by a grid, which lets long ones run into each other and over nodes.
  const drawLabel: NodeLabelDrawingFunction = (pen, { x, y, size, label, degree }) => {
    if (!label) return;
    discs ??= nodeBoxes();
    pen.font = `500 12px ${font}`;
    const width = pen.measureText(label).width;
    const centred = Math.max(4, Math.min(x - width / 2, room - width - 4));
    const spots: Box[] = [
      [centred, y + size + 2, width, LINE],
      [x + size + 4, y - LINE / 2, width, LINE],
      [x - size - 4 - width, y - LINE / 2, width, LINE],
      [centred, y - size - 2 - LINE, width, LINE],
    ];
    const free = spots.filter(
      (one) => one[0] >= 0 && one[0] + width <= room && !taken.some((other) => overlap(one, other)),
    );
    // A well-connected node is named even where that covers a neighbour.
    const spot =
      free.find((one) => !discs!.some((disc) => overlap(one, disc))) ??
      (degree > 2 || lit.size ? free[0] : undefined);
    if (!spot) return;
    taken.push([spot[0] - 4, spot[1], width + 8, LINE]);
    Object.assign(pen, {
      lineWidth: 3,
      lineJoin: "round",
      strokeStyle: colours.surface,
      fillStyle: colours.text,
    });
    pen.strokeText(label, spot[0], spot[1] + 11);
    pen.fillText(label, spot[0], spot[1] + 11);
  };
  const drawHover: NodeLabelDrawingFunction = (pen, { x, y, size, whole }) => {
    const text = clip(whole, Math.min(80, box.clientWidth / 8));
    pen.font = `600 12px ${font}`;
    const width = pen.measureText(text).width + 16;
    const left = Math.max(4, Math.min(x - width / 2, box.clientWidth - width - 4));
    pen.fillStyle = colours.text;
    pen.beginPath();
    pen.arc(x, y, size + 2.5, 0, 2 * Math.PI);
    pen.roundRect(left, y + size + 6, width, 24, 6);
    pen.fill();
    pen.fillStyle = colours.surface;
    pen.fillText(text, left + 8, y + size + 22);
  };

  const sigma = new Sigma(graph, box, {
    allowInvalidContainer: true,
    stagePadding: 44,
    hideEdgesOnMove: large,
    labelDensity: large ? 0.6 : 4,
    labelRenderedSizeThreshold: 0,
    minEdgeThickness: 1,
    minCameraRatio: 0.01,
    maxCameraRatio: 3,
    defaultDrawNodeLabel: drawLabel,
    defaultDrawNodeHover: drawHover,
    // Points and lines are several times cheaper to draw than circles and rectangles.
    nodeProgramClasses: { circle: large ? NodePointProgram : NodeCircleProgram },
    nodeHoverProgramClasses: { circle: NodeCircleProgram },
    edgeProgramClasses: { line: large ? EdgeLineProgram : EdgeRectangleProgram },
    nodeReducer(key, { x, y, size, kind, label, whole }) {
      const dim = lit.size > 0 && !lit.has(key);
      const color = dim ? colours.dim : colours[kind];
      return {
        x,
        y,
        size,
        color,
        whole,
        degree: around[Number(key)].length,
        label: dim || key === chosen ? null : label,
        highlighted: key === chosen,
        forceLabel: lit.size < 60 && lit.has(key),
      };
    },
    edgeReducer: (_, { bright }) => ({
      size: bright ? 2.8 : 2.2,
      color: bright ? colours.lit : lit.size ? colours.dim : colours.edge,
    }),
  });
  sigma.on("beforeRender", () => {
    room = box.clientWidth;
    taken = [];
    discs = undefined;
  });

  /** Asked for with a frame's first label: before that, sigma has the last frame's scale. */
  function nodeBoxes() {
    const shown = lit.size ? [...lit] : large ? [] : graph.nodes();
    return (shown.length > MOST_AVOIDED ? [chosen].filter(Boolean) : shown).map((key): Box => {
      const node = graph.getNodeAttributes(key);
      const { x, y } = sigma.graphToViewport({ x: node.x, y: node.y });
      const size = sigma.scaleSize(node.size);
      const width = Math.min(80, node.whole.length) * 7 + 16;
      if (key === chosen) taken.push([x - width / 2, y + size + 6, width, 24]);
      return [x - size, y - size, size * 2, size * 2];
    });
  }
  sigma.on("clickNode", ({ node }) => onPick(nodes[Number(node)].id));
  sigma.on("clickStage", () => onPick(null));
  sigma.on("enterNode", () => (box.style.cursor = "pointer"));
  sigma.on("leaveNode", () => (box.style.cursor = ""));
  const resizing = new ResizeObserver(() => sigma.scheduleRender());
  resizing.observe(box);

  const worker = new Worker(new URL("./layout.worker.ts", import.meta.url), { type: "module" });
  const ends = new Uint32Array(edges.length * 2);
  edges.forEach(([a, b], at) => {
    ends[at * 2] = a;
    ends[at * 2 + 1] = b;
  });
  // The layout is round and most windows are wide.
  const stretch = Math.max(0.7, Math.min(1.7, box.clientWidth / (box.clientHeight || 1)));
  worker.onmessage = ({ data: { places, done } }: MessageEvent<Progress>) => {
    graph.updateEachNodeAttributes((key, node) =>
      Object.assign(node, { x: places[Number(key) * 2] * stretch, y: places[Number(key) * 2 + 1] }),
    );
    if (!done) return;
    // Until now the edges would have run all across the window, which is slow and says nothing.
    for (const [a, b] of backbone(model, mostEdges)) graph.addEdge(a, b);
    onSettled();
  };
  worker.postMessage({ start, ends } satisfies Job);

  return {
    /** Lights a node with its neighbours, or else the nodes of a path or a search. */
    light(node: number | undefined, others: number[], isPath: boolean) {
      if (node === undefined && !others.length && !lit.size) return;
      const joined = isPath
        ? others.slice(1).map((next, at) => [others[at], next])
        : node === undefined
          ? []
          : around[node].map((edge) => [node, otherEnd(edges[edge], node)]);
      chosen = String(node ?? "");
      lit = new Set([...(node === undefined ? others : [node]), ...joined.flat()].map(String));
      added.forEach((edge) => graph.dropEdge(edge));
      added = joined
        .slice(0, MOST_LIT_EDGES)
        .map(([a, b]) => graph.addEdge(a, b, { bright: true }));
      sigma.scheduleRefresh();
    },
    recolour() {
      colours = palette(box);
      sigma.scheduleRefresh();
    },
    zoom: (factor: number) => sigma.getCamera().animatedZoom({ factor, duration: 150 }),
    fit: () => sigma.getCamera().animatedReset({ duration: 150 }),
    close() {
      worker.terminate();
      resizing.disconnect();
      sigma.kill();
    },
  };
}

function palette(box: HTMLElement): Record<string, string> {
  const style = getComputedStyle(box);
  const names = ["memory", "entity", "file", "symbol", "edge", "lit", "dim", "text", "surface"];
  return Object.fromEntries(
    names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]),
  );
}
