import type { components, operations } from "../../generated/api";
import { store } from "../store";
import { effectOf } from "./changes";
import { inWords, type Labels } from "./wording";
import { write } from "./writes";

type Json<T> = T extends { content: { "application/json": infer Body } } ? Body : never;
export type Name = keyof operations;
export type Args<N extends Name> = Json<NonNullable<operations[N]["requestBody"]>>;
export type Result<N extends Name> = Json<operations[N]["responses"][200]>;
export type Schemas = components["schemas"];
export type Memory = Result<"get_memory">;
export type Repo = Result<"list_repos">["repos"][number];

export class ApiError extends Error {
  constructor(
    private readonly said: string,
    /** 0 when the server did not answer. */
    readonly status: number,
    private readonly asked?: unknown,
  ) {
    super(inWords(said, asked));
  }

  /** The message for a form, which knows what its fields are called. */
  labelled(labels: Labels) {
    return inWords(this.said, this.asked, labels);
  }
}

export const token = store("");

async function send(path: string, body: unknown, secret: string, signal?: AbortSignal) {
  const headers = {
    "Content-Type": "application/json",
    Authorization: `Bearer ${secret}`,
    "Forelore-UTC-Offset": String(-60 * new Date().getTimezoneOffset()),
  };
  const reply = await fetch(path, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
    signal,
  }).catch(isAway);
  if (reply.ok) return reply;
  const said = (await reply.json().catch(() => null))?.error?.message;
  // A proxy answers for a server that is down, and not in its format.
  if (!said && [502, 503, 504].includes(reply.status)) isAway();
  throw new ApiError(said ?? "The server failed. Its log says why.", reply.status, body);
}

function isAway(): never {
  throw new ApiError("The server does not answer. Is it still running?", 0);
}

export const post = <T>(path: string, body: unknown, secret: string, signal?: AbortSignal) =>
  send(path, body, secret, signal).then((reply): Promise<T> => reply.json().catch(isAway));

/** An answer byte for byte. Parsing it and writing it again would turn `0.0` into `0`. */
export const bytesOf = <N extends Name>(name: N, args: Args<N>) =>
  send(`/v1/${name}`, args, token.get()).then((reply) => reply.blob().catch(isAway));

/** Asks without counting it as a change, as for a preview. */
export const read = <N extends Name>(name: N, args: Args<N>, signal?: AbortSignal) =>
  post<Result<N>>(`/v1/${name}`, args, token.get(), signal);

/** After an operation that changes something, all that is shown loads again by itself. */
export function call<N extends Name>(name: N, args: Args<N>, signal?: AbortSignal) {
  const effect = effectOf(name);
  if (effect === "read" || (args as { dry_run?: boolean }).dry_run) return read(name, args, signal);
  return write(JSON.stringify([name, args]), effect === "destructive", () => read(name, args));
}
