import { store } from "./store";

/** Unix time, for what is said relative to now on a page that is left open. */
export const clock = store(Date.now() / 1000);
setInterval(() => clock.set(Date.now() / 1000), 20_000);
