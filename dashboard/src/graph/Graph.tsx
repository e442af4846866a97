import { Crosshair, List, RotateCw, Route, SearchX, Waypoints, X } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { useQuery } from "../data/queries";
import { capital, count, memories, number, words } from "../format";
import { Canvas } from "./Canvas";
import {
  combine,
  NODE_KINDS,
  only,
  otherEnd,
  reach,
  shortestPath,
  type Model,
  type Node,
} from "./model";
import { usePlace } from "../place";
import { change, here, route, to, useParams } from "../route";
import { Button, Filter, Search } from "../ui/controls";
import { Page } from "../ui/layout";
import { Rows } from "../ui/Rows";
import { Empty, Loaded, Notice } from "../ui/states";

const SIZES = { 3000: "Newest 3,000", 20000: "Newest 20,000" };
const MOST_LISTED = 100;
/** Stands in the URL for a path's far end, until one is picked. */
const UNPICKED = "?";

const picking = (id: string | null) =>
  route.get().params.to === UNPICKED && id
    ? { to: id, q: null }
    : { node: id, to: null, q: null, focus: id && route.get().params.focus };

export function Graph() {
  const { workspace, repos, checkouts, repoList } = usePlace();
  const { repo, size, view, hide = "" } = useParams();
  const limit = Number(size) || 300;
  // Not live: a graph that rearranged itself at each write could not be read.
  const known = useQuery("memory_graph", { workspace, repo, limit }, { follows: [] });
  const checkout = checkouts.find(({ name }) => (repo ? name === repo : checkouts.length === 1));
  const code = useQuery(
    "export_code_graph",
    checkout
      ? { repo: checkout.name, workspace, html: false, level: size ? "symbols" : "files", limit }
      : null,
    { follows: [] },
  );
  const ready = !repoList.loading && !code.loading;
  const whole = useMemo(
    () => (known.data && ready ? combine(known.data, code.data?.graph) : undefined),
    [known.data, code.data, ready],
  );
  const hidden = hide.split(",").filter(Boolean);
  const toggle = (kind: string) =>
    change({
      hide: (hidden.includes(kind)
        ? hidden.filter((other) => other !== kind)
        : [...hidden, kind]
      ).join(),
    });
  return (
    <Page
      fill
      title="Graph"
      about={
        known.data?.truncated
          ? `The newest ${number(limit)} of ${memories(known.data.memories)}, and what they name.`
          : "How memories, people, services and code hang together."
      }
      actions={
        <>
          <Filter
            param="repo"
            label="Repository"
            blank="All repositories"
            options={repos.map(({ name }) => name)}
          />
          <Filter param="size" label="How many memories" blank="Newest 300" options={SIZES} />
          <Button
            icon={view ? Waypoints : List}
            onClick={() => change({ view: view ? null : "list" })}
          >
            {view ? "Show as graph" : "Show as list"}
          </Button>
          <Button icon={RotateCw} label="Load again" onClick={known.reload} />
        </>
      }
    >
      <div class="toolbar">
        <Search label="Search the graph" />
        {Object.entries(NODE_KINDS).map(([kind, name]) => (
          <Button key={kind} aria-pressed={!hidden.includes(kind)} onClick={() => toggle(kind)}>
            <span class={`dot ${kind}`} />
            {name}
          </Button>
        ))}
      </div>
      {code.error && <Notice tone="warn">The code is left out. {code.error.message}</Notice>}
      <Loaded query={{ ...known, data: whole }} lines={10}>
        {(whole) =>
          whole.nodes.length ? (
            <Explorer whole={whole} repo={checkout?.name} />
          ) : (
            <Empty icon={Waypoints} title="Nothing to draw yet">
              Memories appear here with the people, services, files and symbols that they name.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function Explorer({ whole, repo }: { whole: Model; repo?: string }) {
  const { q = "", node = "", to: end = "", focus, view, hide = "" } = useParams();
  const filtered = useMemo(() => only(whole, ({ kind }) => !hide.includes(kind)), [whole, hide]);
  const centre = focus && !end ? filtered.positions.get(node) : undefined;
  const model = useMemo(() => {
    const near = centre === undefined ? null : reach(filtered, centre, Number(focus));
    return near ? only(filtered, (_, at) => near.has(at)) : filtered;
  }, [filtered, centre, focus]);
  const ranked = useMemo(
    () => [...model.nodes.keys()].sort((a, b) => model.around[b].length - model.around[a].length),
    [model],
  );
  const matches = useMemo(
    () =>
      q
        ? ranked.filter((at) => model.nodes[at].label.toLowerCase().includes(q.toLowerCase()))
        : ranked,
    [ranked, q],
  );
  const [chosen, target] = [model.positions.get(node), model.positions.get(end)];
  const path = useMemo(
    () =>
      chosen === undefined || target === undefined ? null : shortestPath(model, chosen, target),
    [model, chosen, target],
  );
  const marked = useMemo(() => (q ? matches : (path ?? [])), [path, matches]);
  const listed = useMemo(() => (view ? matches.map((at) => model.nodes[at]) : []), [matches, view]);
  const degree = ({ id }: Node) => model.around[model.positions.get(id)!].length;
  return (
    <div class="explorer">
      <div class="card list">
        {view ? (
          <Rows
            key={q}
            label="Nodes"
            items={listed}
            height={40}
            row={(one) => <NodeLink node={one} note={count(degree(one), "connection")} />}
          />
        ) : (
          <Canvas
            model={model}
            chosen={q ? undefined : chosen}
            marked={marked}
            isPath={!q && !!path}
            onPick={(id) => change(picking(id))}
          />
        )}
      </div>
      <aside class="card stack tight" aria-label="Selection">
        {end === UNPICKED && <Notice>Pick the other end, in the graph or by searching.</Notice>}
        {q || chosen === undefined ? (
          <>
            <h2>{q ? count(matches.length, "match", "matches") : "Most connected"}</h2>
            <ul>
              {matches.slice(0, q ? MOST_LISTED : 20).map((at) => (
                <li key={at}>
                  <NodeLink node={model.nodes[at]} note={number(model.around[at].length)} />
                </li>
              ))}
            </ul>
            {q && !matches.length && <Empty icon={SearchX} title="Nothing by that name" />}
          </>
        ) : path ? (
          <>
            <div class="row">
              <h2 class="grow">
                {path.length
                  ? `A path of ${count(path.length - 1, "step")}`
                  : "Nothing joins these two"}
              </h2>
              <Button icon={X} label="Clear the path" quiet onClick={() => change({ to: null })} />
            </div>
            <ol aria-label="Path">
              {path.map((at) => (
                <li key={at}>
                  <NodeLink node={model.nodes[at]} />
                </li>
              ))}
            </ol>
          </>
        ) : (
          <Chosen key={node} model={model} at={chosen} repo={repo} />
        )}
      </aside>
    </div>
  );
}

function NodeLink({ node, note }: { node: Node; note?: string }) {
  return (
    <a class="node" href={here(picking(node.id))} title={node.label}>
      <span class={`dot ${node.kind}`} role="img" aria-label={node.kind} />
      <span class="grow clip">{node.label}</span>
      <small class="nowrap">{note}</small>
    </a>
  );
}

const INWARD: Record<string, string> = {
  mentions: "mentions it",
  about: "is about it",
  contains: "holds it",
  imports: "imports it",
  calls: "calls it",
};

function Chosen({ model, at, repo }: { model: Model; at: number; repo?: string }) {
  const { id, kind, label } = model.nodes[at];
  const { focus } = useParams();
  const [most, setMost] = useState(MOST_LISTED);
  const edges = model.around[at].map((edge) => model.edges[edge]);
  return (
    <>
      <div class="row">
        <span class={`dot ${kind}`} />
        <small class="grow">{capital(kind)}</small>
        <Button icon={X} label="Clear the selection" quiet onClick={() => change(picking(null))} />
      </div>
      <h2>{label}</h2>
      {kind === "memory" && <a href={here({ m: id })}>Open the memory</a>}
      {kind === "file" && repo && <a href={to("impact", { repo, file: label })}>See its impact</a>}
      {kind === "entity" && <a href={to("memories", { q: label })}>See its memories</a>}
      <div class="row wrap">
        {focus ? (
          <Filter
            param="focus"
            label="Neighbourhood"
            blank="Whole graph"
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
      <h3>{count(edges.length, "connection")}</h3>
      <ul>
        {edges.slice(0, most).map((edge) => (
          <li>
            <NodeLink
              node={model.nodes[otherEnd(edge, at)]}
              note={(edge[1] === at && INWARD[edge[2]]) || words(edge[2])}
            />
          </li>
        ))}
      </ul>
      {edges.length > most && <Button onClick={() => setMost(most * 3)}>Show more</Button>}
    </>
  );
}
