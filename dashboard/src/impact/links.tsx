import { route, to } from "../route";
import { Path } from "../ui/layout";

export const LEVELS = { Critical: "bad", High: "warn", Medium: "accent", Low: "plain" } as const;

/** The task goes along, as it does when an agent moves on to the next file. */
export function storyOf(
  repo: string,
  file: string,
  spot: { symbol?: string; lines?: string } = {},
) {
  const { task, view } = route.get().params;
  return to("impact", { repo, file, ...spot, task, view });
}

export function FileLink({ repo, path, line }: { repo: string; path: string; line?: number }) {
  return (
    <a class="file" href={storyOf(repo, path, { lines: line?.toString() })}>
      <Path path={line ? `${path}:${line}` : path} />
    </a>
  );
}
