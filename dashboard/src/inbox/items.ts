/** All that waits for a decision, as one list. */
import type { Memory, Result } from "../data/api";
import { useQuery } from "../data/queries";
import { usePlace } from "../place";
import { counted, type Kind } from "./kinds";
import { PAGE, useStaleNotes, type StaleNote } from "./stale";

export interface Subjects {
  conflicts: Result<"review_inbox">["conflicts"][number];
  stale: StaleNote;
  approval: Memory;
  proposals: Result<"list_proposals">["proposals"][number];
}

export type Item = { [K in Kind]: { kind: K; id: string; subject: Subjects[K] } }[Kind];

/** Each answer is the screen's own, so that coming here checks the notes against the code. */
export function useItems(repo: string | undefined) {
  const { workspace, repoList, checkouts } = usePlace();
  const here = repoList.data && checkouts.filter(({ name }) => !repo || name === repo);
  const inbox = useQuery("review_inbox", { workspace, repo, limit: PAGE });
  const filed = useQuery("list_proposals", { workspace, repo });
  const stale = useStaleNotes(here, workspace, true);
  const items: Item[] = [
    ...(inbox.data?.conflicts ?? []).map((subject): Item => ({
      kind: "conflicts",
      id: `${subject.newer.id} ${subject.older.id}`,
      subject,
    })),
    ...(stale.data?.notes ?? []).map((subject): Item => ({
      kind: "stale",
      id: `${subject.repo} ${subject.memory.id}`,
      subject,
    })),
    ...(inbox.data?.items ?? []).map((subject): Item => ({
      kind: "approval",
      id: subject.id,
      subject,
    })),
    ...(filed.data?.proposals.slice(0, PAGE) ?? []).map((subject): Item => ({
      kind: "proposals",
      id: subject.id,
      subject,
    })),
  ];
  return {
    items,
    waiting: counted(inbox.data, stale.data?.count, filed.data),
    failed: [inbox, filed, repoList, stale].find(({ error }) => error),
    stored: !!(inbox.data && filed.data),
    stale,
  };
}

/** The memory that an item opens, and is known by afterwards. */
export function memoryOf({ kind, subject }: Item) {
  if (kind === "conflicts") return subject.newer.id;
  if (kind === "stale") return subject.memory.id;
  return kind === "approval" ? subject.id : subject.memory_ids[0];
}
