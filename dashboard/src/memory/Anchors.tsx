import type { Memory } from "../data/api";
import { useQuery } from "../data/queries";
import { capital } from "../format";
import { usePlace } from "../place";
import { to } from "../route";
import { Badge } from "../ui/controls";
import { Path } from "../ui/layout";
import { hasEnded } from "./parts";

const TONES = {
  fresh: "good",
  moved: "info",
  changed: "warn",
  gone: "bad",
  unchecked: "plain",
} as const;

/** A stored memory's anchors, checked against its checkout if there is one. */
export function Anchors({ memory }: { memory: Memory }) {
  const repo = usePlace().checkouts.find(({ name }) => name === memory.repo)?.name;
  const paths = memory.anchors.map(({ path }) => path);
  const checkable =
    repo && memory.provenance.trusted && !hasEnded(memory) && memory.scope !== "session";
  const checked = useQuery(
    "stale",
    checkable
      ? { repo, workspace: memory.workspace, paths, include_moved: true, limit: 200 }
      : null,
  ).data;
  const listed = checked?.notes.find((note) => note.memory.id === memory.id)?.memory.anchors;
  const isFresh = checked && !listed && checked.count === checked.notes.length;
  const fresh = memory.anchors.map((anchor) => ({ ...anchor, state: "fresh" as const }));
  return <AnchorList anchors={isFresh ? fresh : (listed ?? memory.anchors)} repo={repo} />;
}

export function AnchorList({ anchors, repo }: { anchors: Memory["anchors"]; repo?: string }) {
  if (!anchors.length) return null;
  return (
    <>
      <h3>Anchored to</h3>
      <ul class="lines">
        {anchors.map(({ path, symbol, state, detail }) => (
          <li class="row">
            <span class="grow">
              {repo ? (
                <a href={to("impact", { repo, file: path })}>
                  <Path path={path} />
                </a>
              ) : (
                <Path path={path} />
              )}{" "}
              {symbol && <code>{symbol}</code>}
              {detail && <small class="block">{capital(detail)}</small>}
            </span>
            <Badge tone={TONES[state]}>{capital(state)}</Badge>
          </li>
        ))}
      </ul>
    </>
  );
}
