/** Who is signed in. The token lives with the tab, unless the person asks to stay signed in. */
import { post, token, type ApiError, type Result } from "./data/api";
import { store } from "./store";

const KEY = "forelore-token";
// A tab that is on another site when the person signs out hears nothing of it, and keeps its token.
const SIGNED_IN = "forelore-signed-in";
const SIGNED_OUT = "forelore-signed-out";
const tabs = new BroadcastChannel("forelore");

/** Undefined until it is known whether there is a token. */
export const access = store<Result<"whoami"> | null | undefined>(undefined);
export const signInProblem = store("");
/** Read before any screen loads, so that no write can fall between a screen and the first poll. */
export const revisionAtSignIn = store<Result<"store_revision">>({
  revision: "",
  erasures: 0,
  captured: "",
});

export const canWrite = () => access.get()?.role !== "reader";
export const isOwner = () => access.get()?.role === "owner";
/** The machine's own user, who alone is shown what hooks have captured on it. */
export const isLocal = () => !!access.get()?.local;
/** The same, unless the server is read-only. */
export const ownsMachine = () => isLocal() && isOwner();
export const ownsStore = () => isOwner() && !!access.get()?.whole_store;

export async function signIn(secret: string, stay = false) {
  if (!/^[\x20-\x7e]+$/.test(secret)) throw new Error("That is not a token. Copy it again.");
  const [found, revision] = await Promise.all([
    post<Result<"whoami">>("/v1/whoami", {}, secret),
    post<Result<"store_revision">>("/v1/store_revision", {}, secret),
  ]);
  revisionAtSignIn.set(revision);
  sessionStorage.setItem(KEY, secret);
  sessionStorage.setItem(SIGNED_IN, lastSignOut());
  if (stay) localStorage.setItem(KEY, secret);
  token.set(secret);
  signInProblem.set("");
  access.set(found);
}

export function forget(problem = "") {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  token.set("");
  signInProblem.set(problem);
  access.set(null);
}

const lastSignOut = () => localStorage.getItem(SIGNED_OUT) ?? "";
const missedSignOut = () => (sessionStorage.getItem(SIGNED_IN) ?? lastSignOut()) !== lastSignOut();

export function signOut() {
  localStorage.setItem(SIGNED_OUT, String(Date.now()));
  tabs.postMessage({ signOut: true });
  forget();
}

export async function resume() {
  const code = /^#code=(.+)/.exec(location.hash)?.[1];
  if (code) history.replaceState(null, "", "#/");
  if (missedSignOut()) sessionStorage.removeItem(KEY);
  try {
    const secret = code
      ? (await post<{ token: string }>("/dashboard/sign-in", { code }, "")).token
      : (sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY));
    if (secret) return await signIn(secret);
  } catch (error) {
    const isRefused = !code && (error as ApiError).status === 401;
    signInProblem.set(isRefused ? "Your token no longer works." : (error as Error).message);
  }
  access.set(null);
  // A link opened in a new tab borrows the token of one that is signed in.
  tabs.postMessage({ wanted: true });
}

// The Back button can bring back a page just as it was left.
addEventListener("pageshow", ({ persisted }) => persisted && missedSignOut() && location.reload());

tabs.onmessage = ({ data }) => {
  if (data.signOut) forget();
  else if (data.wanted && token.get()) tabs.postMessage({ token: token.get() });
  else if (data.token && !token.get()) signIn(data.token).catch(() => undefined);
};
