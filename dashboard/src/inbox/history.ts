/**
 * The decisions of this tab that can still be taken back. They outlast other screens and a reload.
 * They hold ids and no text, so an erasure has nothing to find here.
 */
import { access } from "../access";
import { call, type ApiError } from "../data/api";
import { store } from "../store";

const KEY = "forelore-decisions";
const MOST = 50;

/** The store keeps what a decision changed, under its receipt. A shared note is a file. */
export type Reversal = { receipt: string } | { repo: string; path: string };

export interface Step {
  said: string;
  at: number;
  /** The first item that it settled, and a memory of that to know it by. */
  item: string;
  memory: string;
  reversals: Reversal[];
  /** Something was done since that stands in the way. The key passes over it. */
  refused?: boolean;
}

export const steps = store<Step[]>(JSON.parse(sessionStorage.getItem(KEY) ?? "[]"));
steps.subscribe(() => sessionStorage.setItem(KEY, JSON.stringify(steps.get())));
access.subscribe(() => access.get() === null && steps.set([]));

export const record = (step: Omit<Step, "at">) =>
  steps.set([{ ...step, at: Date.now() / 1000 }, ...steps.get()].slice(0, MOST));

export const latest = () => steps.get().find(({ refused }) => !refused);

/** The last change first. What could not be taken back stays, to be tried again. */
export async function takeBack(step: Step) {
  const left: Reversal[] = [];
  let failure: ApiError | undefined;
  for (const one of step.reversals.toReversed()) {
    try {
      if ("receipt" in one) await call("undo", { memory_id: one.receipt });
      else await call("confirm", { memory_id: one.path, repo: one.repo, undo: true });
    } catch (error) {
      failure ??= error as ApiError;
      if ((error as ApiError).status !== 404) left.unshift(one);
    }
  }
  const rest = left.length ? [{ ...step, reversals: left, refused: failure?.status === 400 }] : [];
  steps.set(steps.get().flatMap((other) => (other === step ? rest : [other])));
  if (failure) throw failure;
}
