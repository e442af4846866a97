/**
 * What can outdate a screen. Every change passes through here and every query listens here, so no
 * screen has to know what its action outdates.
 */
import operations from "../../generated/operations.json";
import type { Name } from "./api";

/**
 * - `own`: this page has changed something.
 * - `erasure`: something is gone for good, whoever did it.
 * - `store`: an agent or another person has changed the store.
 * - `captured`: a hook on this machine has kept something.
 * - `checkout`: the files may have been edited. Nothing reports that, so it is assumed whenever the
 *   person comes to a screen or back to the window.
 */
export type Cause = "own" | "erasure" | "store" | "captured" | "checkout";
type Listener = (cause: Cause) => unknown;

const listeners = new Set<Listener>();

export function onChange(listener: Listener) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** Resolves once all that listens has loaded again. */
export const announce = (cause: Cause) =>
  Promise.all([...listeners].map((listener) => listener(cause)));

export const effectOf = (name: Name) => (name in operations ? declared(name).effect : "read");

/** What the answer of an operation depends on, besides this page's own changes and erasures. */
export function causesOf(name: Name): Cause[] {
  const { area } = declared(name);
  if (area === "capture") return ["store", "captured", "checkout"];
  const readsFiles = area === "code" || area === "history" || name === "list_shared";
  return readsFiles ? ["store", "checkout"] : ["store"];
}

const declared = (name: Name) => operations[name as keyof typeof operations];
