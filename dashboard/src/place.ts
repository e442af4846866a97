/** What many screens need: the workspaces, the repositories, and what awaits review. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { ApiError, call, type Repo } from "./data/api";
import { useLoad, useQuery } from "./data/queries";
import { useParams } from "./route";

export const REVIEW_PAGE = 100;

export function useLoadedPlace() {
  const workspace = useParams().w;
  const workspaces = useQuery("list_workspaces", {});
  const repoList = useQuery("list_repos", {});
  const repos = repoList.data?.repos ?? [];
  const checkouts = repos.filter((repo) => repo.roots.length);
  const inbox = useQuery("review_inbox", { workspace, limit: REVIEW_PAGE });
  const proposals = useQuery("list_proposals", { workspace });
  const stale = useLoad(
    repoList.data ? ["stale notes", workspace, checkouts] : null,
    (signal) => staleNotes(checkouts, workspace, signal),
    { follows: ["store", "checkout"] },
  );
  const waiting = {
    conflicts: inbox.data?.conflict_count ?? 0,
    stale: stale.data?.count ?? 0,
    approval: inbox.data ? inbox.data.pending_count + inbox.data.quarantined_count : 0,
    proposals: proposals.data?.proposals.length ?? 0,
  };
  return { workspace, workspaces, repoList, repos, checkouts, inbox, proposals, stale, waiting };
}

async function staleNotes(repos: Repo[], workspace: string | undefined, signal: AbortSignal) {
  const notes = [];
  const unchecked = [];
  let count = 0;
  for (const { name: repo } of repos) {
    try {
      const found = await call(
        "stale",
        { repo, workspace, diff: true, limit: REVIEW_PAGE },
        signal,
      );
      notes.push(...found.notes.map((note) => ({ ...note, repo })));
      count += found.count;
    } catch (error) {
      if ((error as ApiError).status === 0) throw error;
      unchecked.push(`${repo} was not checked: ${(error as Error).message}`);
    }
  }
  return { notes, count, unchecked };
}

export const Place = createContext<ReturnType<typeof useLoadedPlace>>(null!);
export const usePlace = () => useContext(Place);
