/** The page's own changes: each is sent once, and is followed by one reload of all that is shown. */
import { announce } from "./changes";

/** A slow query, such as a first look at a large checkout, must not hold a button for long. */
const PATIENCE_MS = 1000;
const underWay = new Map<string, Promise<unknown>>();
let erasing = 0;
let erased = false;
let due: Promise<unknown> | undefined;
let reloaded: Promise<unknown> = Promise.resolve();

const pause = (ms = 0) => new Promise((resolve) => setTimeout(resolve, ms));

/** A thing is gone well before its erasure ends, and whatever shows it would load as an error. */
export const isErasing = () => erasing > 0;

/** The same change asked for while it is under way is the same change. */
export function write<T>(key: string, erases: boolean, send: () => Promise<T>) {
  if (!underWay.has(key)) {
    erasing += Number(erases);
    // Also after a failure, whose cause is often that the screen was out of date.
    const sent = send().finally(() => {
      underWay.delete(key);
      erasing -= Number(erases);
      erased ||= erases;
      due ??= reload();
    });
    underWay.set(key, sent);
  }
  return underWay.get(key) as Promise<T>;
}

/** It waits for the caller to close what the change has ended, or to send the next of a series. */
async function reload() {
  do await Promise.allSettled(underWay.values()).then(() => pause());
  while (underWay.size);
  reloaded = announce(erased ? "erasure" : "own");
  erased = false;
  due = undefined;
}

/** Resolves when the screen shows what the changes so far have made. */
export async function caughtUp(patience = PATIENCE_MS) {
  await Promise.race([Promise.resolve(due).then(() => reloaded), pause(patience)]);
}
