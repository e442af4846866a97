/**
 * The server words its errors for programs, agents and terminals. This says them in the screen's
 * words. What a person typed or named passes through unchanged. It imports nothing, so that
 * tests/dashboard/test_wording.py can try it on all that the server says.
 */

/** What an argument or a setting is called, unless the form that holds it has a label. */
const NAMES: Record<string, string> = {
  content: "the text",
  new_content: "the text",
  merged_content: "the text",
  mtype: "the type",
  memory_id: "the memory",
  memory_ids: "the selection",
  source_ids: "the selection",
  proposal_ids: "the selection",
  other_id: "the other memory",
  session_id: "the session",
  source_id: "the source",
  exact_value: "its exact value",
  exact_value_span: "the place of its exact value",
  clear_exact_value: "none",
  files: "the list of files",
  path: "the path",
  metadata: "its metadata",
  encoding: "the encoding",
  since: "the start",
  until: "the date",
  target_scope: "where it applies",
  new_name: "the name",
  repo: "the repository",
  repo_root: "the repository’s folder",
  target_repo: "the repository",
  target_workspace: "the workspace",
  q: "the search",
  query: "the question",
  at: "the date",
  valid_at: "the date",
  known_at: "the date",
  token_budget: "the token budget",
  expected_head: "the saved head",
  on_conflict: "the choice for corrected passages",
  LLM_PROVIDER: "the provider",
  LLM_MODEL: "the model",
  LLM_URL: "the address",
  LLM_API_KEY: "the API key",
  LLM_MAX_TOKENS: "the limit on a reply’s length",
  LLM_TIMEOUT: "the time limit",
  EMBED_MODEL: "the embedding model",
  EMBED_URL: "the address of the embeddings API",
  EMBED_SPACE: "the embedding space",
  EMBED_API_KEY: "the API key",
  RERANK_MODEL: "the reranking model",
};

const KINDS: Record<string, string> = {
  mem: "memory",
  ses: "session",
  rule: "rule",
  exc: "exchange",
  kno: "passage",
  evt: "event",
  src: "source",
  job: "import",
  rcpt: "receipt",
};

const SCOPES: Record<string, string> = {
  session: "one session",
  repo: "one repository",
  workspace: "the whole workspace",
};

type Rewording = [RegExp, string | ((...found: string[]) => string)];

/** Where a word for a word would not do, mostly as the next step is another one on a screen. */
const SENTENCES: Rewording[] = [
  [/^'\w+' changes the store, and this access is read-only\./, "Your token may only read."],
  [/^Only the owner may use '\w+'.*/, "Only the owner may do that."],
  [/^The token is missing, wrong or revoked\..*/, "That token is wrong or revoked."],
  [/^Unknown Host\..*/, "The server is not set up to answer at this address. Ask its owner."],
  [/^The request is over the limit of/, "That is over the limit of"],
  [
    /^(Not Found|Method Not Allowed|The body must be .*|cursor must be .*|.* is not an argument\.)$/,
    "The server cannot do that. It may be read-only, or newer than this page: reload it.",
  ],
  [/^A request with this Idempotency-Key.*/, "That was done already."],
  [
    /^There is no (memory|session|exchange|rule)(?:, handoff or event)? (?!.* with anchors)\S+\.(?: Start one first\.| It may have expired\.)?/,
    "That $1 is not here. It may have been erased.",
  ],
  [/^There is no memory \S+ with anchors\./, "That memory is not tied to any code."],
  [/^There is no (?:such )?source\b[^.]*\./, "That source is not here any more."],
  [/^There is no such job\..*/, "That import ended with the server. Resume it under Sources."],
  [/^Nothing was captured (?:in a session|as) \S+\./, "Nothing of that is kept."],
  [/ has the passage \S+\./, " has that passage."],
  [/^\S+ conflicts with .* Give other_id\./, "That memory is in several conflicts. Settle each."],
  [/ is in no such conflict\./, " is no longer in that conflict."],
  [/^There is nothing to undo under that receipt\. It/, "That cannot be undone any more. It"],
  [/ is history already\./, " has been replaced or retired."],
  [
    /^\S+ has ended since\. Undo that first\./,
    "What followed it has ended since. Undo that first.",
  ],
  [
    / has the scope '(\w+)'\. Name a wider one\./,
    (_, one) => ` applies to ${SCOPES[one]} already.`,
  ],
  [/ in its scope \('(\w+)'\)/, (_, one) => ` for ${SCOPES[one]}`],
  [
    /more than one repo\. Give a wider scope\./,
    "more than one repository. Choose where the result applies.",
  ],
  [/ Give a wider scope\./, " Choose where the result applies."],
  [/^The scope 'repo' needs a repository\..*/, "Choose a repository first."],
  [/^The scope 'session' needs.*/, "That needs a session of this workspace."],
  [/ belongs to no repo, so that cannot be the scope\./, " belongs to no repository."],
  [/^'files' names the whole repository\./, "That is the whole repository."],
  [
    /^(Name the repository: give|Give repo_root,|This is about one project\.).*/,
    "Choose a repository first.",
  ],
  [/ Give (?:its folder as )?repo_root\./, " It will be, once an agent has worked in it here."],
  [/ Give repo_root, or write/, " Choose a repository, or write"],
  [
    / Add it with --root or FORELORE_ROOTS\./,
    " Pick a folder among those, or open the dashboard from it.",
  ],
  [/ Preview it with dry_run, then confirm it\./, " Confirm it."],
  [/, or ask to redact secrets\./, "."],
  [/ Use correct or merge\./, " Pick another relation."],
  [/^workspaces is empty\..*/, "Choose a workspace."],
  [
    /^This works on a store in a file\..*/,
    "Backups are for a store in a file. Back up PostgreSQL with its own tools.",
  ],
  [/ Check FORELORE_DB and FORELORE_DB_KEY_FILE\./, " Check where the store and its key are."],
  [/ number from (\d+)\.0 to (\d+)\.0\b/g, " number from $1 to $2"],
  [/ Run: git fetch --.*/, " Fetch the rest of it with git."],
  [
    / Add it with: forelore update --extra.*/,
    " The manual’s page on installing says how to add it.",
  ],
  [
    /\. (?:If it still holds, first run|Word it first): forelore (\w+).*/,
    (_, command) =>
      command === "stale" ? ". Confirm it in the inbox first." : ". Promote it to a memory first.",
  ],
  [/(Only the owner may share it): forelore .*/, "$1."],
  [/ (?:See|Look for it with): forelore .*/, ""],
  [/ Run this (?:inside one|in that one's folder)\./, ""],
  [
    / is set in the environment\. Change it there\./,
    " was set where Forelore was started. Change it there.",
  ],
  [/ \(FORELORE_\w+\)| \([A-Z_]+(?:, [A-Z_]+)+\)| \(HTTP \d+\)| \(\w+(?:Error|Timeout)\)/g, ""],
  [/answered HTTP 40[45]; check the model name and the URL/, "does not know that model or address"],
  [/answered HTTP 3\d\d; check the model name and the URL/, "points to another address"],
  [/answered HTTP (\d)\d\d/, (_, kind) => (kind === "5" ? "failed" : "refused the request")],
  [/needs FORELORE_EMBED_SPACE, a version/, "needs an embedding space"],
  [/; 'forelore reindex' (?:makes them|tries again)/, ""],
  [/ must be Unix time in seconds or an ISO date.*/, " is not a valid date."],
  [
    / has (?:a NUL character|a lone surrogate \(invalid Unicode\)) at/,
    " has an unusable character at",
  ],
  [/(?<=^|\. )Item (\d+) of \w+: it\b/g, "Entry $1 of the list"],
  [/, or name its encoding: --.*/, "."],
  [/^A value of values\b/, "A setting"],
];

const ID = /\b([a-z]{3,6})_(?:[0-9A-HJKMNP-TV-Z]{26}|[0-9a-f]{12,64})\b/g;
const SETTING = /\b(?:FORELORE_([A-Z_]+)|((?:LLM|EMBED|RERANK)_[A-Z_]+))\b/g;
/** An argument opens its sentence, where no other word is in lower case. */
const FIELD =
  /(?<=^|\. )[a-z][a-z_]*(?= (?:is|has|holds|must|reads|does|occurs|needs|tells|asks|tries)\b)/g;
const ARGUMENT = /(?<=^|\s)[a-z]+(?:_[a-z]+)+(?=[\s,]|\.?$|\. )/g;
const QUOTED = /(?<=^|[\s(])(?:'.*?'|".*?")(?=$|[\s.,;:)])|(?<=Name one of: ).*/g;
/** Private-use characters, which stand for a person's text while the rest is reworded. */
const HELD = /\uf8f0(\d+)\uf8f1/g;

/** The label on screen of the field that held an argument or a setting, if there is one. */
export type Labels = (name: string, value: unknown) => string | undefined;

/** `asked` holds the arguments of the call that failed. */
export function inWords(message: string, asked: unknown = {}, labels?: Labels) {
  const given = Object.fromEntries(leaves(asked));
  const held: string[] = [];
  const hold = (text: string) => `\uf8f0${held.push(text) - 1}\uf8f1`;
  const named = (name: string, fallback: string) => {
    const label = labels?.(name, given[name]);
    return label ? hold(`“${label}”`) : (NAMES[name] ?? fallback);
  };
  let text = message.replace(/[\uf8f0\uf8f1]/g, hold);
  for (const typed of ownTexts(asked)) text = text.replace(standing(typed), hold);
  for (const [pattern, to] of SENTENCES) text = text.replace(pattern, to as string);
  text = text.replace(QUOTED, hold);
  for (const [name, id] of leaves(asked))
    if (isId(name) && id) text = text.replace(standing(id), thing(id));
  return text
    .replace(ID, thing)
    .replace(/(that \w+)(?:, \1)+/g, "several others")
    .replace(SETTING, (_, long, short) => named(long ?? short, "a setting of the server"))
    .replace(FIELD, (name) =>
      name in given || name in NAMES || name.includes("_") ? named(name, spelled(name)) : name,
    )
    .replace(ARGUMENT, (name) => NAMES[name] ?? name)
    .replace(
      /(?<=^|\. )(?:that|the|its|an?|no|it|what|where|there|passages)\b/g,
      (word) => word[0].toUpperCase() + word.slice(1),
    )
    .replace(/(?<![.?!])$/, text ? "." : "")
    .replace(HELD, function restore(_, at): string {
      return held[at].replace(HELD, restore);
    });
}

const isId = (name: string) => /(^|_)ids?$|^[ab]$/.test(name);
const thing = (id: string) => `that ${KINDS[id.split("_")[0]] ?? "item"}`;
const spelled = (name: string) => `the ${name.replaceAll("_", " ")}`;

/** Each value, with the name of the argument that holds it. */
function leaves(value: unknown, name = ""): [string, string][] {
  if (value === null || typeof value !== "object") return [[name, String(value ?? "")]];
  if (Array.isArray(value)) return [[name, ""], ...value.flatMap((one) => leaves(one, name))];
  return Object.entries(value).flatMap(([key, one]) => leaves(one, key));
}

/** Those that could be taken for the server's own jargon, and are short enough to be repeated. */
const ownTexts = (asked: unknown) =>
  leaves(asked)
    .filter(([name, text]) => !isId(name) && /[_:']|--/.test(text) && text.length <= 4096)
    .map(([, text]) => text.trim())
    .sort((a, b) => b.length - a.length);

/** Where a text stands by itself, and not as a part of a longer word. */
const standing = (text: string) =>
  new RegExp(`(?<!\\w)${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(?!\\w)`, "g");
