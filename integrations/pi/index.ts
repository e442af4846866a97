/** Forelore for Pi: its MCP tools, and its hooks at the start, on prompts and tools, and at the end. */

import { execFile } from "node:child_process";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const FOLLOWED_TOOLS = new Set(["read", "edit", "write", "bash", "powershell"]);
const TIMEOUT_MS = 10_000;

interface Answer {
  hookSpecificOutput?: { additionalContext?: string };
  reason?: string;
  systemMessage?: string;
}

export default function forelore(pi: ExtensionAPI): void {
  const command = process.env.FORELORE_COMMAND || "forelore";
  let warned = false;
  let prolonged = false;
  let typed = "";

  /** What Forelore has to add, if anything. A failure never stops the agent. */
  function hook(ctx: ExtensionContext, name: string, fields: object = {}): Promise<string> {
    const event = {
      hook_event_name: name,
      session_id: ctx.sessionManager.getSessionId(),
      transcript_path: ctx.sessionManager.getSessionFile(),
      cwd: ctx.cwd,
      // In every other mode a program may be waiting for the answer.
      attended: ctx.mode === "tui",
    };
    return new Promise((resolve) => {
      const options = { timeout: TIMEOUT_MS, windowsHide: true };
      const child = execFile(command, ["hook", "pi"], options, (error, output) => {
        if (error?.code === "ENOENT" && !warned) {
          warned = true;
          ctx.ui.notify(`Cannot run ${command}. Set FORELORE_COMMAND to Forelore's path.`, "warning");
        }
        const answer = error ? {} : parsed(output);
        if (answer.systemMessage && event.attended) ctx.ui.notify(answer.systemMessage, "info");
        resolve(answer.hookSpecificOutput?.additionalContext ?? answer.reason ?? "");
      });
      // A process that is not there, or has ended, is reported above.
      child.stdin?.on("error", () => {}).end(JSON.stringify({ ...event, ...fields }));
    });
  }

  pi.registerMcpServer("forelore", { command, args: ["mcp"], exposure: "direct" });

  // Later events have skills and templates expanded, and do not say who the words came from.
  pi.on("input", (event) => {
    if (!event.streamingBehavior) typed = event.source === "extension" ? "" : event.text;
  });

  // The first prompt of a session brings the brief with it.
  pi.on("before_agent_start", async (_event, ctx) => {
    const prompt = typed;
    [prolonged, typed] = [false, ""];
    const content = await hook(ctx, "UserPromptSubmit", { prompt });
    return content ? { message: message(content) } : undefined;
  });

  pi.on("session_compact", async (event, ctx) => {
    const { summary } = event.compactionEntry;
    const content = await hook(ctx, "SessionStart", { source: "compact", compact_summary: summary });
    if (content) pi.sendMessage(message(content), { triggerTurn: false });
  });

  pi.on("tool_result", async (event, ctx) => {
    if (!FOLLOWED_TOOLS.has(event.toolName)) return undefined;
    const text = await hook(ctx, "PostToolUse", {
      tool_name: event.toolName,
      tool_input: event.input,
      tool_response: wordsOf(event.content),
      failed: event.isError,
    });
    return text ? { content: [...event.content, { type: "text", text }] } : undefined;
  });

  pi.on("agent_before_settle", async (event, ctx) => {
    const last = event.context.llmMessages.at(-1);
    const content = await hook(ctx, "Stop", {
      stop_hook_active: prolonged,
      status: event.outcome,
      last_assistant_message: last?.role === "assistant" ? wordsOf(last.content) : "",
    });
    if (!content) return undefined;
    prolonged = true;
    return { entries: [...event.entries, { type: "custom_message", ...message(content) }], continue: true };
  });
}

function message(content: string) {
  return { customType: "forelore", content, display: false };
}

function wordsOf(parts: readonly { type: string; text?: string }[]): string {
  return parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

function parsed(output: string): Answer {
  try {
    return JSON.parse(output);
  } catch {
    return {}; // Silence is an empty output.
  }
}
