/** Reading from the server, and reading again when the store changes. */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError, call, type Args, type Name, type Result } from "./api";
import { forget, revisionAtSignIn } from "./session";
import { store } from "./store";

const POLL_MS = 1500;
const changes = store(0);
/** Even a screen that does not follow the store must drop what has been erased. */
export const erasures = store(0);
export const noteErasure = () => erasures.set(erasures.get() + 1);
export const online = store(true);

export const refresh = () => changes.set(changes.get() + 1);

export function watchStore() {
  let known = revisionAtSignIn.get();
  let timer = 0;
  let stopped = false;
  async function poll() {
    try {
      if (!document.hidden) {
        const now = await call("store_revision", {});
        if (now.erasures !== known.erasures) noteErasure();
        if (now.revision !== known.revision || !online.get()) refresh();
        known = now;
        online.set(true);
      }
    } catch (error) {
      if (stopped) return;
      if ((error as ApiError).status === 401) return forget("Your token no longer works.");
      online.set(false);
    }
    if (!stopped) timer = setTimeout(poll, POLL_MS);
  }
  timer = setTimeout(poll, POLL_MS);
  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}

export interface Query<T> {
  data?: T;
  error?: Error;
  /** The data, if any, answers an earlier question. */
  loading: boolean;
  reload(): void;
}

interface Options {
  /** Load again when the store changes. */
  live?: boolean;
  /** Go on showing the last answer while the next one loads. */
  keep?: boolean;
}

/** Runs `load` whenever `key` changes; a null key loads nothing. Reloads never pile up. */
export function useLoad<T>(
  key: unknown,
  load: (signal: AbortSignal) => Promise<T>,
  { live = true, keep = false }: Options = {},
): Query<T> {
  const id = JSON.stringify(key);
  const [state, setState] = useState<{ id?: string; data?: T; error?: Error }>({});
  const reload = useRef(() => {});
  useLayoutEffect(() => {
    if (key === null) return;
    const control = new AbortController();
    let running = false;
    let again = false;
    async function run() {
      if (running) return void (again = true);
      running = true;
      const outcome = await load(control.signal).then(
        (data) => ({ data }),
        (error: Error) => ({ error }),
      );
      if (control.signal.aborted) return;
      // The banner says that the server is away, so what was shown can stay.
      const away = "error" in outcome && (outcome.error as ApiError).status === 0;
      setState((old) => (away && old.id === id ? old : { id, ...outcome }));
      running = false;
      if (again) {
        again = false;
        run();
      }
    }
    reload.current = run;
    run();
    const unsubscribe = (live ? changes : erasures).subscribe(run);
    return () => {
      control.abort();
      unsubscribe();
    };
  }, [id]);
  const current = state.id === id;
  return {
    data: current || (keep && key !== null) ? state.data : undefined,
    error: current ? state.error : undefined,
    loading: key !== null && !current,
    reload: () => reload.current(),
  };
}

export function useQuery<N extends Name>(
  name: N,
  args: Args<N> | null,
  options?: Options,
): Query<Result<N>> {
  return useLoad(args && [name, args], (signal) => call(name, args!, signal), options);
}
