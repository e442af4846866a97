// Forelore's hooks for OpenCode 2. `forelore connect opencode` writes this file, and
// `forelore disconnect opencode` removes it.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

const FORELORE = ["forelore", "hook", "opencode"];
const TOOLS = new Set(["read", "edit", "write", "patch", "shell"]);
const HOOK_MS = 10_000; // A hook gives up by itself well before.
const SERVER_MS = 5_000;

/** What Forelore has to say about an event, if anything. */
function ask(payload) {
  return new Promise((resolve) => {
    const options = { timeout: HOOK_MS, killSignal: "SIGKILL", windowsHide: true };
    const hook = execFile(FORELORE[0], FORELORE.slice(1), options, (error, output) =>
      resolve(error ? "" : output),
    );
    hook.stdin.on("error", () => {}).end(JSON.stringify(payload));
  }).then((output) => output && JSON.parse(output).context);
}

/** A hook that throws would fail the user's prompt or tool call. */
function harmless(handler) {
  return (event) => handler(event).catch(() => {});
}

function textOf(parts) {
  return parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

async function setup(ctx) {
  const started = new Set();
  const briefs = new Map();
  let serverAwaited;

  /** OpenCode itself would ask the model without the tools of a server that is still starting. */
  async function awaitServer() {
    for (const end = Date.now() + SERVER_MS; Date.now() < end; await sleep(25)) {
      const { data } = await ctx.mcp.list();
      const status = data.find(({ name }) => name === "forelore")?.status.status;
      if (status !== "pending" && status !== "connected") return;
      // The tools are registered a moment after the server counts as connected.
      if ((await ctx.tool.list()).some(({ id }) => id.startsWith("forelore"))) return;
    }
  }

  /** A sub-agent has a session of its own, but its work belongs to the user's. */
  async function origin(sessionID) {
    let session = await ctx.session.get({ sessionID });
    const cwd = session.location.directory;
    while (session.parentID) session = await ctx.session.get({ sessionID: session.parentID });
    return { session_id: session.id, cwd, agent_id: session.id === sessionID ? "" : sessionID };
  }

  /** The brief that follows the session's last compaction, if it has had one. */
  async function renewedBrief(sessionID) {
    const last = (await ctx.session.context({ sessionID })).findLast(
      ({ type, status }) => type === "compaction" && status === "completed",
    );
    if (last && !briefs.has(last.id)) {
      const start = { hook_event_name: "SessionStart", source: "compact", compact_summary: last.summary };
      briefs.set(last.id, await ask({ ...(await origin(sessionID)), ...start }));
    }
    return briefs.get(last?.id);
  }

  // A message of our own could start a turn, and changed text would be shown as the user's. So
  // what goes with a prompt is stored as its metadata, and put beside it in each request.
  async function onPrompt(event) {
    const { sessionID, prompt } = event;
    const from = await origin(sessionID);
    if (from.agent_id) return;
    serverAwaited ??= awaitServer().catch(() => {});
    await serverAwaited;
    await renewedBrief(sessionID);
    const said = [];
    if (!started.has(sessionID)) {
      started.add(sessionID);
      said.push(await ask({ ...from, hook_event_name: "SessionStart" }));
    }
    said.push(await ask({ ...from, hook_event_name: "UserPromptSubmit", prompt: prompt.text }));
    const forelore = said.filter(Boolean).join("\n");
    if (forelore) event.metadata = { ...event.metadata, forelore };
  }

  async function onRequest({ sessionID, messages, system }) {
    for (const [n, message] of messages.entries()) {
      const text = message.metadata?.forelore;
      if (text) messages[n] = { ...message, content: [...message.content, { type: "text", text }] };
    }
    const text = await renewedBrief(sessionID);
    if (text) system.push({ type: "text", text });
  }

  async function onTool(event) {
    // A tool that was refused or broke off has no result to add to. A failing command has one.
    if (!TOOLS.has(event.tool) || event.status !== "completed") return;
    const { content = [], metadata } = event.result;
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const text = await ask({
      ...(await origin(event.sessionID)),
      hook_event_name: "PostToolUse",
      tool_name: event.tool,
      tool_input: event.input,
      tool_response: textOf(parts),
      exit_code: metadata?.exit,
    });
    if (text) event.result = { ...event.result, content: [...parts, { type: "text", text }] };
  }

  async function onIdle({ sessionID }) {
    const from = await origin(sessionID);
    if (from.agent_id) return;
    const messages = await ctx.session.context({ sessionID });
    const answer = textOf(messages.findLast(({ type }) => type === "assistant")?.content ?? []);
    await ask({ ...from, hook_event_name: "Stop", last_assistant_message: answer });
  }

  await ctx.session.hook("prompt", harmless(onPrompt));
  await ctx.session.hook("context", harmless(onRequest));
  // The request for a summary must begin like the others, or the provider's cache is missed.
  await ctx.session.hook("compaction", harmless(onRequest));
  await ctx.tool.hook("execute.after", harmless(onTool));
  await ctx.session.hook("experimental.idle", harmless(onIdle));
}

export default { id: "forelore", setup };
