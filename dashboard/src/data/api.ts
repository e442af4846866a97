import type { components, operations } from "../../generated/api";
import { store } from "../store";
import { effectOf } from "./changes";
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
    message: string,
    /** 0 when the server did not answer. */
    readonly status: number,
  ) {
    super(message);
  }
}

export const token = store("");

export async function post<T>(
  path: string,
  body: unknown,
  secret: string,
  signal?: AbortSignal,
): Promise<T> {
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
  }).catch(() => {
    throw new ApiError("The server does not answer. Is it still running?", 0);
  });
  if (reply.ok) return reply.json();
  const problem = await reply.json().catch(() => null);
  throw new ApiError(
    problem?.error?.message ?? `The server failed (${reply.status}).`,
    reply.status,
  );
}

/** Asks without counting it as a change, as for a preview. */
export const read = <N extends Name>(name: N, args: Args<N>, signal?: AbortSignal) =>
  post<Result<N>>(`/v1/${name}`, args, token.get(), signal);

/** After an operation that changes something, all that is shown loads again by itself. */
export function call<N extends Name>(name: N, args: Args<N>, signal?: AbortSignal) {
  const effect = effectOf(name);
  if (effect === "read" || (args as { dry_run?: boolean }).dry_run) return read(name, args, signal);
  return write(JSON.stringify([name, args]), effect === "destructive", () => read(name, args));
}
