/** Pi's own agent loop, with a scripted model, against the real server and hooks. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fauxAssistantMessage, fauxProvider, fauxToolCall } from "@earendil-works/pi-ai";
import {
  createAgentSession,
  createMcpExtension,
  DefaultResourceLoader,
  SessionManager,
} from "@earendil-works/pi-coding-agent";

const home = mkdtempSync(join(tmpdir(), "forelore-pi-"));
const cwd = join(home, "shop");
const agentDir = join(home, "pi");
const command = process.env.FORELORE_COMMAND || "forelore";
Object.assign(process.env, {
  HOME: home,
  PI_CODING_AGENT_DIR: agentDir,
  PI_OFFLINE: "1",
  FORELORE_HOME: join(home, "forelore"),
  FORELORE_EMBED_MODEL: "",
  FORELORE_HOOK_SECONDS: "9",
  GIT_CONFIG_GLOBAL: devNull,
});
after(() => rmSync(home, { recursive: true, force: true }));

const run = (program: string, ...args: string[]) => execFileSync(program, args, { cwd, encoding: "utf8" });
const calling = (name: string, args: Parameters<typeof fauxToolCall>[1]) =>
  fauxAssistantMessage(fauxToolCall(name, args), { stopReason: "toolUse" });

mkdirSync(cwd);
run("git", "init", "--quiet");
for (let n = 0; n < 24; n++) {
  for (const name of n % 2 ? ["price.py", "schema.sql"] : [`other${n}.py`]) {
    appendFileSync(join(cwd, name), `# ${n}\n`);
  }
  run("git", "add", "--all");
  run("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Change");
}

/** All that the model had been given by its last reply. */
async function converse(prompt: string, replies: ReturnType<typeof fauxAssistantMessage>[], mode: "tui" | "print" = "print") {
  const model = fauxProvider();
  let seen = "";
  model.setResponses(
    replies.map((reply) => (context) => {
      seen = JSON.stringify(context.messages);
      return reply;
    }),
  );
  const resourceLoader = new DefaultResourceLoader({
    cwd,
    agentDir,
    additionalExtensionPaths: [join(import.meta.dirname, "index.ts")],
    extensionFactories: [createMcpExtension(), (pi) => pi.registerProvider(model.provider)],
  });
  await resourceLoader.reload();
  assert.deepEqual(resourceLoader.getExtensions().errors, []);
  const sessionManager = SessionManager.inMemory(cwd);
  const { session } = await createAgentSession({ cwd, agentDir, resourceLoader, sessionManager, model: model.getModel() });
  try {
    await session.bindExtensions({ mode });
    await session.prompt(prompt);
    assert.equal(model.getPendingResponseCount(), 0);
    assert.equal(model.state.callCount, replies.length);
    return seen;
  } finally {
    await session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
    session.dispose();
  }
}

test("an agent is told of partners, reminded once, and leaves a handoff for the next", async () => {
  const first = await converse("Round the prices", [
    calling("mcp__forelore__remember", { content: "Prices are whole cents.", files: ["price.py"] }),
    calling("write", { path: "price.py", content: "CENTS = 100\n" }),
    fauxAssistantMessage("Done."),
    calling("mcp__forelore__session", { action: "end", summary: "Rounding is half done." }),
    fauxAssistantMessage("The schema needs no change."),
  ], "tui");
  assert.match(first, /Notes on price\.py.*whole cents/);
  assert.match(first, /Changes with price\.py:\\n- schema\.sql/);
  assert.equal(first.match(/Not changed, but often goes with this/g)?.length, 1);

  const { sessions } = JSON.parse(run(command, "session", "list", "--json"));
  assert.equal(sessions.length, 1);
  assert.deepEqual([sessions[0].summary, sessions[0].files], ["Rounding is half done.", ["price.py"]]);

  assert.match(await converse("Carry on", [fauxAssistantMessage("Fine.")]), /Rounding is half done/);
});

test("a script keeps its answer, and the next session hears what its command left open", async () => {
  run("git", "checkout", "--quiet", ".");
  const change = calling("bash", { command: "sed -i 's/^#/##/' pri*.py; false" });
  assert.match(await converse("Mark it", [change, fauxAssistantMessage("Marked.")]), /Changes with price\.py/);
  assert.match(await converse("Carry on", [fauxAssistantMessage("Fine.")]), /Left open.*schema\.sql/);
});

test("hooks get the words that were typed, and what an edit wrote", { skip: process.platform === "win32" }, async () => {
  const [spy, payloads] = [join(home, "spy"), join(home, "payloads")];
  writeFileSync(spy, `#!/bin/sh\n[ "$1" = hook ] && { cat; echo; } >>"${payloads}"\n`, { mode: 0o755 });
  process.env.FORELORE_COMMAND = spy;
  mkdirSync(join(agentDir, "prompts"), { recursive: true });
  writeFileSync(join(agentDir, "prompts/review.md"), "Never approve $@ untested.");
  const write = calling("write", { path: "cart.py", content: "LIMIT = 90" });
  assert.match(await converse("/review the cart", [write, fauxAssistantMessage("Done.")]), /Never approve the cart/);
  const [asked, written] = readFileSync(payloads, "utf8").trim().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual([asked.prompt, written.tool_input.content], ["/review the cart", "LIMIT = 90"]);
});

test("without Forelore, the agent works on", async () => {
  process.env.FORELORE_COMMAND = join(home, "missing");
  const seen = await converse("Look", [calling("read", { path: "schema.sql" }), fauxAssistantMessage("Read.")]);
  assert.match(seen, /# 23/);
  assert.doesNotMatch(seen, /<forelore>/);
});
