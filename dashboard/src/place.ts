/** What many screens need: the workspaces, the repositories, and what awaits review. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { useQuery } from "./data/queries";
import { counted } from "./inbox/kinds";
import { useStaleNotes } from "./inbox/stale";
import { useParams } from "./route";

export function useLoadedPlace() {
  const workspace = useParams().w;
  const workspaces = useQuery("list_workspaces", {});
  const repoList = useQuery("list_repos", {});
  const repos = repoList.data?.repos ?? [];
  const checkouts = repos.filter((repo) => repo.roots.length);
  const known = repoList.data && checkouts;
  const inbox = useQuery("review_inbox", { workspace, limit: 1 });
  const proposals = useQuery("list_proposals", { workspace });
  const stale = useStaleNotes(known, workspace);
  const waiting = counted(inbox.data, stale.data?.count, proposals.data);
  return { workspace, workspaces, repoList, repos, checkouts, inbox, stale, waiting };
}

export const Place = createContext<ReturnType<typeof useLoadedPlace>>(null!);
export const usePlace = () => useContext(Place);
