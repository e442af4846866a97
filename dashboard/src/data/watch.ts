/** Notices what others change: agents, hooks, teammates, and the person in their editor. */
import { route } from "../route";
import { forget, revisionAtSignIn } from "../access";
import { store } from "../store";
import { call, type ApiError } from "./api";
import { announce, type Cause } from "./changes";
import { isErasing } from "./writes";

const POLL_MS = 1000;

export const online = store(true);

export function watch() {
  let known = revisionAtSignIn.get();
  let screen = route.get().screen;
  let timer = 0;
  const control = new AbortController();
  async function poll() {
    try {
      if (!document.hidden) {
        const now = await call("store_revision", {}, control.signal);
        const moved: [Cause, boolean][] = [
          // While the server was away, anything may have happened.
          ["erasure", now.erasures !== known.erasures || !online.get()],
          ["store", now.revision !== known.revision],
          ["captured", now.captured !== known.captured],
        ];
        if (!isErasing()) {
          for (const [cause, hasMoved] of moved) if (hasMoved) announce(cause);
          known = now;
        }
        online.set(true);
      }
    } catch (error) {
      if (control.signal.aborted) return;
      if ((error as ApiError).status === 401) return forget("Your token no longer works.");
      online.set(false);
    }
    if (!control.signal.aborted) timer = setTimeout(poll, POLL_MS);
  }
  timer = setTimeout(poll, POLL_MS);
  addEventListener("focus", () => announce("checkout"), control);
  const unsubscribe = route.subscribe(() => {
    if (screen !== route.get().screen) announce("checkout");
    screen = route.get().screen;
  });
  return () => {
    control.abort();
    clearTimeout(timer);
    unsubscribe();
  };
}
