/** Who can see what. The server works that out; nothing here knows the rules. */
import { read, type Result } from "../data/api";
import { useLoad, useQuery } from "../data/queries";

// A sync folder is joined, and a note's file is deleted, without a change to the store.
const FOLLOWS = { follows: ["store" as const, "checkout" as const] };
const LARGEST_BATCH = 1000;

/** For a workspace's ordinary content, such as a handoff. Give it to `<Audiences>`. */
export function useWorkspaceAudience(workspace: string | undefined) {
  const found = useQuery("audience", {}, FOLLOWS).data?.workspaces;
  return workspace && found && Object.hasOwn(found, workspace) ? found[workspace] : undefined;
}

/** With the shared note that it has become, if any. */
export function useAudience(id: string) {
  const { data } = useLoad(["audience", id], () => askTogether(id), FOLLOWS);
  return { who: data?.memories[id], file: data?.files[id] };
}

let batch: { ids: string[]; answer: Promise<Result<"audience">> } | undefined;

/** All the rows that are drawn together share one request. */
function askTogether(id: string) {
  if (!batch || batch.ids.length === LARGEST_BATCH) {
    const ids: string[] = [];
    const answer = new Promise((resolve) => setTimeout(resolve)).then(() => {
      if (batch?.ids === ids) batch = undefined;
      return read("audience", { memory_ids: ids });
    });
    batch = { ids, answer };
  }
  batch.ids.push(id);
  return batch.answer;
}
