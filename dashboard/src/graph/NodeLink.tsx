import { usePlace } from "../place";
import { here, route, useParams } from "../route";
import { shortName, type Node } from "./model";
import { UNPICKED } from "./queries";

/** The change of the URL that picks a node, or none. */
export function picking(id: string | null) {
  const { to, q, focus } = route.get().params;
  if (to === UNPICKED && id) return { to: id, q: null };
  // What was searched for would be a speck in the whole picture.
  return { node: id, to: null, q: null, more: null, focus: id && (focus ?? (q && "1")) };
}

export function NodeLink({ node, note }: { node: Node; note?: string }) {
  const { id, kind, label, path, repo } = node;
  // Namesakes are told apart by where they are.
  const [{ repos }, params] = [usePlace(), useParams()];
  const name = kind === "symbol" ? shortName(node) : label;
  const owner = label.slice(0, -name.length - 1);
  const home = [owner, kind === "symbol" && path, repos.length > 1 && !params.repo && path && repo];
  const where = home.filter(Boolean).join(" · ");
  return (
    <a class="node" href={here(picking(id))} title={[name, where].filter(Boolean).join("\n")}>
      <span class={`dot ${kind}`} role="img" aria-label={kind} />
      <span class="grow pile">
        <span class="clip">{name}</span>
        {where && <small class="clip">{where}</small>}
      </span>
      <small class="nowrap">{note}</small>
    </a>
  );
}
