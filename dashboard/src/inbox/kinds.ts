import type { Result } from "../data/api";

/** What agents are being told comes before what is kept from them, and tidying comes last. */
export const KINDS = {
  conflicts: "Conflicts",
  stale: "Stale notes",
  approval: "To approve",
  proposals: "Proposals",
};
export type Kind = keyof typeof KINDS;
export type Waiting = Record<Kind, number>;

export const counted = (
  inbox: Result<"review_inbox"> | undefined,
  stale: number | undefined,
  filed: Result<"list_proposals"> | undefined,
): Waiting => ({
  conflicts: inbox?.conflict_count ?? 0,
  stale: stale ?? 0,
  approval: inbox ? inbox.pending_count + inbox.quarantined_count : 0,
  proposals: filed?.proposals.length ?? 0,
});
