import { usePlace } from "../place";
import { here, route } from "../route";
import type { Node } from "./model";
import { UNPICKED } from "./queries";

/** The change of the URL that picks a node, or none. */
export const picking = (id: string | null) =>
  route.get().params.to === UNPICKED && id
    ? { to: id, q: null }
    : { node: id, to: null, q: null, more: null, focus: id && route.get().params.focus };

export function NodeLink({ node, note }: { node: Node; note?: string }) {
  const { id, kind, label, path, repo } = node;
  // Namesakes are told apart by where they are.
  const home = [usePlace().repos.length > 1 && path && repo, kind === "symbol" && path];
  const where = home.filter(Boolean).join(" · ");
  return (
    <a class="node" href={here(picking(id))} title={[label, where].filter(Boolean).join("\n")}>
      <span class={`dot ${kind}`} role="img" aria-label={kind} />
      <span class="grow pile">
        <span class="clip">{label}</span>
        {where && <small class="clip">{where}</small>}
      </span>
      <small class="nowrap">{note}</small>
    </a>
  );
}
