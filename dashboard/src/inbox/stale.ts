import { read, type ApiError, type Repo, type Result } from "../data/api";
import { useLoad } from "../data/queries";

export const PAGE = 100;
export type StaleNote = Result<"stale">["notes"][number] & { repo: string };

/** The notes that their code has outgrown, in each of these checkouts. */
export function useStaleNotes(checkouts: Repo[] | undefined, workspace?: string, diff = false) {
  const names = checkouts?.map(({ name }) => name);
  async function load(signal: AbortSignal) {
    const unchecked: { repo: string; problem: string }[] = [];
    const counts = new Map<string, number>();
    async function check(repo: string) {
      try {
        const found = await read("stale", { repo, workspace, diff, limit: PAGE }, signal);
        counts.set(repo, found.count);
        return found.notes.map((note): StaleNote => ({ ...note, repo }));
      } catch (error) {
        if ((error as ApiError).status === 0) throw error;
        unchecked.push({ repo, problem: (error as Error).message });
        return [];
      }
    }
    const notes = [];
    // One at a time: a browser has six connections to a server, and the screen needs some too.
    for (const repo of names!) notes.push(...(await check(repo)));
    const count = [...counts.values()].reduce((sum, one) => sum + one, 0);
    return { notes, count, counts, unchecked };
  }
  return useLoad(names ? ["stale notes", names, workspace, diff] : null, load, {
    follows: ["store", "checkout"],
  });
}
