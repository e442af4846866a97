/** What stands beside the graph: matches, a node with its connections, or a path. */
import { Crosshair, Route, SearchX, X } from "lucide-preact";
import type { Result } from "../data/api";
import { capital, count, number, words } from "../format";
import { usePlace } from "../place";
import { change, here, to, useParams } from "../route";
import { Button, Filter } from "../ui/controls";
import { Some } from "../ui/Some";
import { Empty } from "../ui/states";
import { NODE_KINDS, otherEnd, type Model, type Node } from "./model";
import { NodeLink, picking } from "./NodeLink";
import { MOST_NEAR, UNPICKED } from "./queries";

const BUSIEST = 20;
const INWARD: Record<string, string> = {
  mentions: "mentions it",
  about: "is about it",
  contains: "holds it",
  imports: "imports it",
  calls: "calls it",
  uses: "uses it",
  inherits: "extends it",
};

export function MostConnected({ nodes, degree }: { nodes: Node[]; degree(node: Node): number }) {
  return (
    <>
      <h2>{nodes.length > BUSIEST ? `The ${BUSIEST} most connected` : "Most connected"}</h2>
      <ul>
        {nodes.slice(0, BUSIEST).map((node) => (
          <li key={node.id}>
            <NodeLink node={node} note={number(degree(node))} />
          </li>
        ))}
      </ul>
    </>
  );
}

export function Matches({ found: { nodes, truncated } }: { found: Result<"search_graph"> }) {
  const total = count(nodes.length, "match", "matches");
  if (!nodes.length) return <Empty icon={SearchX} title="Nothing by that name" />;
  return (
    <>
      <h2>{truncated ? `The best ${total}` : total}</h2>
      {truncated && <small>There are more. Type on to narrow them down.</small>}
      <ul aria-label="Matches">
        {nodes.map((node) => (
          <li key={node.id}>
            <NodeLink node={node} />
          </li>
        ))}
      </ul>
    </>
  );
}

export function PathTo({ nodes }: { nodes: Node[] }) {
  return (
    <>
      <div class="row">
        <h2 class="grow">
          {nodes.length ? `A path of ${count(nodes.length - 1, "step")}` : "No path was found"}
        </h2>
        <Button icon={X} label="Clear the path" quiet onClick={() => change({ to: null })} />
      </div>
      {!nodes.length && <small>Older memories that name neither end were not followed.</small>}
      <ol aria-label="Path">
        {nodes.map((node) => (
          <li key={node.id}>
            <NodeLink node={node} />
          </li>
        ))}
      </ol>
    </>
  );
}

export function Chosen({ near, id, isCut }: { near: Model; id: string; isCut: boolean }) {
  const { focus } = useParams();
  const { checkouts } = usePlace();
  const at = near.positions.get(id);
  if (at === undefined) return null;
  const { kind, label, repo, path } = near.nodes[at];
  const symbol = kind === "symbol" ? label : undefined;
  const order = Object.keys(NODE_KINDS);
  const others = near.around[at]
    .map((position) => near.edges[position])
    .map((edge) => ({
      node: near.nodes[otherEnd(edge, at)],
      note: (edge[1] === at && INWARD[edge[2]]) || words(edge[2]),
    }))
    .sort((a, b) => order.indexOf(a.node.kind) - order.indexOf(b.node.kind));
  return (
    <>
      <div class="row">
        <span class={`dot ${kind}`} />
        <small class="grow">{capital(kind)}</small>
        <Button icon={X} label="Clear the selection" quiet onClick={() => change(picking(null))} />
      </div>
      <h2>{label}</h2>
      {kind === "memory" && <a href={here({ m: id })}>Open the memory</a>}
      {path && !path.includes("*") && checkouts.some(({ name }) => name === repo) && (
        <a href={to("impact", { repo, file: path, symbol })}>See its story</a>
      )}
      {kind !== "memory" && !path && <a href={to("memories", { q: label })}>See its memories</a>}
      <div class="row wrap">
        {focus ? (
          <Filter
            param="focus"
            label="Neighbourhood"
            blank="No focus"
            options={{ 1: "1 step", 2: "2 steps", 3: "3 steps" }}
          />
        ) : (
          <Button icon={Crosshair} onClick={() => change({ focus: "2", to: null })}>
            Focus
          </Button>
        )}
        <Button icon={Route} onClick={() => change({ to: UNPICKED })}>
          Path to…
        </Button>
      </div>
      <h3>
        {isCut && "At least "}
        {count(others.length, "connection")}
      </h3>
      {isCut && (
        <small>Only the newest {MOST_NEAR} memories, and as much code, are looked at.</small>
      )}
      <Some name="connections" items={others} first={50}>
        {(shown) => (
          <ul aria-label="Connections">
            {shown.map((other) => (
              <li>
                <NodeLink {...other} />
              </li>
            ))}
          </ul>
        )}
      </Some>
    </>
  );
}
