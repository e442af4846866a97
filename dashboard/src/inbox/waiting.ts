import { useQuery } from "../data/queries";
import { usePlace } from "../place";
import { counted } from "./kinds";

/**
 * How many items of each kind `#/review?repo=NAME` lists. Until `known`, a zero may only mean that
 * the answer has not come.
 */
export function useWaiting(repo: string) {
  const { workspace, stale } = usePlace();
  const inbox = useQuery("review_inbox", { workspace, repo, limit: 1 }).data;
  const filed = useQuery("list_proposals", { workspace, repo }).data;
  const counts = counted(inbox, stale.data?.counts.get(repo), filed);
  const total = Object.values(counts).reduce((sum, one) => sum + one);
  return { ...counts, total, known: !!(inbox && filed && stale.data) };
}
