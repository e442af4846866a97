/**
 * Reading from the server. Each question has one answer on the page, shared by all that ask it and
 * dropped when the last of them goes. A component keeps ids, and never a copy of an answer.
 */
import { useLayoutEffect, useReducer, useRef } from "preact/hooks";
import { read, type ApiError, type Args, type Name, type Result } from "./api";
import { causesOf, onChange, type Cause } from "./changes";

type Load<T> = (signal: AbortSignal) => Promise<T>;

export interface Query<T> {
  data?: T;
  error?: Error;
  /** The data, if any, answers an earlier question. */
  loading: boolean;
  reload(): Promise<void>;
}

interface Options {
  /** What it loads again for. It always does for this page's own changes, and for erasures. */
  follows?: Cause[];
  /** Go on showing the last answer while the next question loads. */
  keep?: boolean;
}

const FIRST_RETRY_MS = 500;
const SLOWEST_RETRY_MS = 30_000;

class Answer<T> {
  state?: { data?: T; error?: Error };
  readonly readers = new Set<() => void>();
  private readonly control = new AbortController();
  private readonly unsubscribe: () => void;
  private running?: Promise<void>;
  private again = false;
  private outdated = false;
  private retry = 0;
  private misses = 0;

  constructor(
    public load: Load<T>,
    follows: Cause[],
  ) {
    this.unsubscribe = onChange((cause) => {
      const isCertain = cause === "own" || cause === "erasure";
      this.outdated ||= isCertain;
      return (isCertain || follows.includes(cause)) && this.reload();
    });
  }

  /** Reloads never pile up: however many are asked for during one, one more follows. */
  reload() {
    this.again = true;
    return (this.running ??= this.run());
  }

  close() {
    this.control.abort();
    this.unsubscribe();
    clearTimeout(this.retry);
  }

  private async run() {
    const { signal } = this.control;
    while (this.again && !signal.aborted) {
      this.again = this.outdated = false;
      clearTimeout(this.retry);
      const outcome = await this.load(signal).then(
        (data) => ({ data }),
        (error: ApiError) => ({ error }),
      );
      if (signal.aborted) break;
      const isLost = "error" in outcome && outcome.error.status === 0;
      this.misses = isLost ? this.misses + 1 : 0;
      // One request can be lost while the polls get through, and then nothing else would ask again.
      if (isLost) {
        const wait = Math.min(SLOWEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (this.misses - 1));
        this.retry = setTimeout(() => this.reload(), wait);
      }
      // If the server is away, the banner says so, and what was shown can stay.
      if (isLost && (this.state || this.misses === 1)) continue;
      // What was asked before a change would show it as undone. An agent's writes do not count
      // here, or a slow query would never get through.
      if (this.outdated) continue;
      this.state = outcome;
      for (const render of this.readers) render();
    }
    this.running = undefined;
  }
}

const answers = new Map<string, Answer<unknown>>();

/** `key` starts with a name for what is loaded, and holds all that it depends on. Null loads nothing. */
export function useLoad<T>(
  key: [string, ...unknown[]] | null,
  load: Load<T>,
  { follows = ["store"], keep = false }: Options = {},
): Query<T> {
  const id = key ? JSON.stringify([key, follows]) : "";
  const [, render] = useReducer<number, void>((count) => count + 1, 0);
  const last = useRef<T>(undefined);
  useLayoutEffect(() => {
    if (!id) return;
    const answer = answers.get(id) ?? new Answer<unknown>(load, follows);
    if (!answers.has(id)) answer.reload();
    answers.set(id, answer);
    answer.readers.add(render);
    return () => {
      answer.readers.delete(render);
      if (answer.readers.size) return;
      answer.close();
      answers.delete(id);
    };
  }, [id]);
  const answer = answers.get(id) as Answer<T> | undefined;
  if (answer) answer.load = load;
  if (answer?.state || !keep || !id) last.current = answer?.state?.data;
  return {
    data: last.current,
    error: answer?.state?.error,
    loading: !!id && !answer?.state,
    reload: async () => answers.get(id)?.reload(),
  };
}

export function useQuery<N extends Name>(
  name: N,
  args: Args<N> | null,
  options?: Options,
): Query<Result<N>> {
  return useLoad(args && [name, args], (signal) => read(name, args!, signal), {
    follows: causesOf(name),
    ...options,
  });
}
