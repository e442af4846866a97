import { read, type ApiError, type Memory, type Result } from "../data/api";
import { useLoad } from "../data/queries";
import { usePlace } from "../place";

/** The notes that the checkouts keep as files, and what is wrong with any. */
export function useSharedNotes(only?: string) {
  const { workspace, repoList, checkouts } = usePlace();
  const names = checkouts
    .filter((repo) => (only ? repo.name === only : !workspace || repo.workspace === workspace))
    .map(({ name }) => name);
  async function load(signal: AbortSignal) {
    const notes: Memory[] = [];
    const problems: (Partial<Result<"list_shared">["problems"][number]> & { repo: string })[] = [];
    for (const repo of names) {
      try {
        const found = await read("list_shared", { repo }, signal);
        notes.push(...found.notes.map((note) => ({ ...note, repo })));
        problems.push(...found.problems.map((problem) => ({ ...problem, repo })));
      } catch (error) {
        if ((error as ApiError).status === 0) throw error;
        problems.push({ repo, message: (error as Error).message });
      }
    }
    return { notes: notes.sort((a, b) => b.valid_from - a.valid_from), problems };
  }
  return useLoad(repoList.data ? ["shared notes", names] : null, load, {
    follows: ["store", "checkout"],
  });
}
