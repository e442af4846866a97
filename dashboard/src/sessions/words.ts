/** What the parts of a session are called on screen. */
import type { Schemas } from "../data/api";
import { number } from "../format";

export type Source = Schemas["ItemInfo"]["source"];

export const SOURCES: Record<Source, string> = {
  rules: "Standing rules",
  handoff: "Handoff",
  answer: "Asked for",
  notice: "Notice",
  partner: "Partner file",
  long_shot: "Less likely files",
  test: "Tests",
  precedent: "Precedent",
  commit: "Commit",
  reversal: "Undoes a fix",
  note: "Note",
  stale: "Stale note",
  forgotten: "Forgotten file",
  no_test: "No test",
  decision: "Decision record",
  memory: "Memory",
  exchange: "Earlier conversation",
  rule: "Standing rule",
  fix: "Known failure",
};

export const OCCASIONS: Record<string, string | undefined> = {
  start: "At the start",
  compaction: "After a compaction",
  prompt: "At the prompt",
  turn: "As the turn began",
  read: "On reading",
  edit: "On editing",
  command: "After a command",
  failure: "After a command failed",
  call: "When the agent asked",
  stop: "Before it finished",
};

/** Each model counts in its own way, and this text is dense with paths and ids. */
const BYTES_PER_TOKEN = 3.3;

export const tokens = (bytes: number) => number(Math.ceil(bytes / BYTES_PER_TOKEN));
export const hour = (time: number) =>
  new Date(time * 1000).toLocaleTimeString(undefined, { timeStyle: "short" });
