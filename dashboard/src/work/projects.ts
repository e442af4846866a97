import type { Result } from "../data/api";
import { useQuery } from "../data/queries";
import { usePlace } from "../place";
import { useParams } from "../route";

export type Project = Result<"list_projects">["projects"][number];

/** Its name in the URL. One that the store does not know goes by its folder. */
export const keyOf = ({ repo, root }: Project) => repo ?? root;
/** Its name in an operation. */
export const placeOf = ({ repo, root }: Project) => (repo ? { repo } : { repo_root: root });

/** With the one that the URL names, for as long as there is such a one. */
export function useProjects() {
  const query = useQuery("list_projects", { workspace: usePlace().workspace });
  const wanted = useParams().project;
  const projects = query.data?.projects ?? [];
  return { query, projects, named: projects.find((one) => keyOf(one) === wanted) };
}
