/** What can be decided about each kind of item. Every decision gives the way to take it back. */
import { canWrite, isOwner } from "../access";
import { call, type Schemas } from "../data/api";
import { isShared } from "../memory/parts";
import type { Reversal } from "./history";
import type { Item, Subjects } from "./items";
import type { Kind } from "./kinds";

export interface Choice<T = never> {
  label: string;
  /** What is said afterwards. */
  done: string;
  offered?: (subject: T) => boolean;
  /** Nothing, if it needs a text first, which is asked for one item at a time. */
  decide?: (subjects: T[]) => AsyncGenerator<Reversal>;
}

type Dispute = Subjects["conflicts"];

async function* receiptOf(sent: Promise<{ receipt?: Schemas["Receipt"] }>) {
  const { receipt } = await sent;
  if (receipt) yield { receipt: receipt.id };
}

const each = <T>(decide: (subject: T) => AsyncGenerator<Reversal>) =>
  async function* (subjects: T[]) {
    for (const subject of subjects) yield* decide(subject);
  };

const settle = ({ newer, older }: Dispute, keep: "this" | "other" | "both") =>
  receiptOf(call("resolve_conflict", { memory_id: newer.id, other_id: older.id, keep }));

/**
 * One memory may be in several of the conflicts. Each wins its own before it loses one, so that it
 * leaves none behind; and once it has lost, its other conflicts are over.
 */
const keep = (winner: "newer" | "older") =>
  async function* (disputes: Dispute[]) {
    const loser = winner === "newer" ? "older" : "newer";
    for (let left = disputes; left.length;) {
      const winners = new Set(left.map((one) => one[winner].id));
      const next = left.find((one) => !winners.has(one[loser].id)) ?? left[0];
      yield* settle(next, winner === "newer" ? "this" : "other");
      left = left.filter(({ newer, older }) => ![newer.id, older.id].includes(next[loser].id));
    }
  };

const review = (name: "approve" | "reject") => (held: Subjects["approval"][]) =>
  receiptOf(call(name, { memory_ids: held.map(({ id }) => id), dry_run: false }));

const answer = (accept: boolean) => (filed: Subjects["proposals"][]) =>
  receiptOf(call("settle_proposals", { proposal_ids: filed.map(({ id }) => id), accept }));

async function* confirm({ memory, repo }: Subjects["stale"]): AsyncGenerator<Reversal> {
  const { receipt } = await call("confirm", { memory_id: memory.id, repo });
  yield isShared(memory.id) ? { repo, path: memory.id } : { receipt: receipt.id };
}

const isStored = ({ memory }: Subjects["stale"]) => !isShared(memory.id);

const CHOICES: { [K in Kind]: Choice<Subjects[K]>[] } = {
  conflicts: [
    { label: "Keep older", done: "Kept the older", decide: keep("older") },
    { label: "Keep newer", done: "Kept the newer", decide: keep("newer") },
    { label: "Both are true", done: "Kept both", decide: each((one) => settle(one, "both")) },
  ],
  stale: [
    { label: "Still true", done: "Confirmed", decide: each(confirm) },
    { label: "Correct", done: "Corrected", offered: isStored },
    {
      label: "Retire",
      done: "Retired",
      offered: isStored,
      decide: each(({ memory }) =>
        receiptOf(call("retire", { memory_id: memory.id, reason: "its code changed" })),
      ),
    },
  ],
  approval: [
    { label: "Approve", done: "Approved", decide: review("approve") },
    { label: "Reject", done: "Rejected", decide: review("reject") },
  ],
  proposals: [
    { label: "Accept", done: "Accepted", decide: answer(true) },
    { label: "Dismiss", done: "Dismissed", decide: answer(false) },
  ],
};

/** Those that the caller's role allows, in the order of their keys. */
export const choicesOf = (kind: Kind): Choice[] =>
  (kind === "approval" || kind === "proposals" ? isOwner() : canWrite()) ? CHOICES[kind] : [];

export const applies = (choice: Choice, item: Item) =>
  choice.offered?.(item.subject as never) ?? true;
