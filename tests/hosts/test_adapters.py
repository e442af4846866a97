"""Each host's payloads and replies. Four of the hosts are also run, in `tests/real_hosts`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import forelore
from forelore import adapters
from forelore.adapters.adapter import Origin
from tests.hosts.sessions import NOTE, Session

PATCH = "*** Begin Patch\n*** Update File: price.py\n@@\n-a\n+b\n*** End Patch"
FACT = "The staging database is wiped every Friday night."


def parse(host, name, ancestors=(), **fields):
    payload = {"hook_event_name": name, "session_id": "one", "cwd": "/work", **fields}
    return adapters.load(host).parse(payload, Origin({}, ancestors))


@pytest.mark.parametrize(
    ("host", "event", "tool", "given"),
    [
        ("codex", "PostToolUse", "apply_patch", {"command": PATCH}),
        ("codex", "PostToolUse", "Bash", {"command": "cat price.py"}),
        ("cursor", "postToolUse", "Write", {"file_path": "price.py"}),
        ("cursor", "postToolUse", "Shell", {"command": "cat price.py"}),
        ("gemini", "AfterTool", "replace", {"file_path": "price.py"}),
        (
            "gemini",
            "AfterTool",
            "run_shell_command",
            {"command": "cat ../price.py", "dir_path": "tests"},
        ),
        ("vscode", "PostToolUse", "editFiles", {"files": ["price.py"]}),
        ("vscode", "PostToolUse", "run_in_terminal", {"command": "cat price.py"}),
        ("commandcode", "PostToolUse", "edit_file", {"filePath": "price.py"}),
        ("commandcode", "PostToolUse", "shell_command", {"command": "cat price.py"}),
    ],
)
def test_each_host_is_answered_in_its_own_form(shop, host, event, tool, given):
    call = {"tool_name": tool, "tool_input": given, "tool_response": "ok"}
    reply = Session(shop.root, host=host).reply(event, **call)
    said = reply.get("additional_context") or reply["hookSpecificOutput"]["additionalContext"]
    nested = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": said}}
    assert reply == ({"additional_context": said} if host == "cursor" else nested)
    assert "schema.sql" in said


def test_each_of_vs_codes_harnesses_gets_its_own_shape(shop):
    call = {"tool_name": "Edit", "tool_input": {"path": "price.py"}}
    copilot, local = (Session(shop.root, name, host="vscode") for name in ("one", "two"))
    reply = copilot.reply("PostToolUse", **call, tool_result={"result_type": "success"})
    assert list(reply) == ["additionalContext"]
    local.reply("PostToolUse", **call, tool_response="ok")
    shop.write({"price.py": "changed"})
    assert copilot.reply("Stop", stop_reason="end_turn", stop_hook_active=False) is None
    assert local.reply("Stop", stop_hook_active=False)["hookSpecificOutput"]["decision"] == "block"


@pytest.mark.parametrize(
    ("host", "prompt", "tool"),
    [
        ("cursor", "beforeSubmitPrompt", "postToolUse"),
        ("vscode", "UserPromptSubmit", "PostToolUse"),
    ],
)
def test_nothing_counts_as_told_where_a_host_takes_no_context(service, shop, host, prompt, tool):
    service.remember(NOTE, files=["price.py"], repo_root=str(shop.root))
    agent = Session(shop.root, host=host)
    assert agent.reply(prompt, prompt="Are prices whole cents?") is None
    call = {"tool_name": "Read", "tool_input": {"file_path": "price.py"}}
    assert NOTE in json.dumps(agent.reply(tool, **call))


def test_cursor_is_recognised_when_it_runs_claude_codes_hooks(shop):
    where = {"conversation_id": "c", "workspace_roots": [str(shop.root)]}
    call = {"tool_name": "Read", "tool_input": {"file_path": "price.py"}}
    reply = Session(shop.root).reply("postToolUse", **call, **where)
    assert "schema.sql" in reply["additional_context"]


@pytest.mark.parametrize(
    ("host", "stop"),
    [("codex", "Stop"), ("gemini", "AfterAgent"), ("cursor", "stop"), ("commandcode", "Stop")],
)
def test_without_a_sign_of_a_person_no_turn_is_prolonged(shop, host, stop):
    agent = Session(shop.root, host=host)
    adapter = adapters.load(host)
    agent.reply(adapter.hooks[0].event)
    shop.write({"price.py": "changed"})
    after_tool = next(hook.event for hook in adapter.hooks if hook.moment == "tool")
    agent.reply(after_tool, tool_name=min(adapter.shells), tool_input={"command": "make"})
    assert agent.reply(stop, stop_hook_active=False, status="completed") is None
    assert "schema.sql" in Session(shop.root, "next").start()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a list of processes")
@pytest.mark.parametrize(
    ("originator", "source", "command", "attended"),
    [
        ("codex-tui", "vscode", "app-server", True),
        ("codex-tui", "vscode", "exec", False),
        ("codex_exec", "exec", "exec", False),
        ("some-script", "vscode", "app-server", False),
    ],
)
def test_codex_is_attended_only_in_its_terminal(tmp_path, originator, source, command, attended):
    transcript = tmp_path / "rollout.jsonl"
    transcript.write_text(json.dumps({"payload": {"originator": originator, "source": source}}))
    words = ["codex", "-c", "echo; read line", command]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(words, executable="sh", **pipes) as host:
        host.stdout.readline()
        event = parse("codex", "Stop", [str(host.pid)], transcript_path=str(transcript))
    assert (event.attended, event.may_prolong, event.transcript) == (attended, attended, transcript)


def test_only_the_users_words_are_a_prompt():
    wrapped = "<hook_context>&lt;forelore&gt;\nOurs.\n&lt;/forelore&gt;</hook_context>\n\nWhy?"
    assert parse("gemini", "BeforeAgent", prompt=wrapped).prompt == "Why?"
    echoed = "<forelore>\nOurs.\n</forelore>\nWhy?"
    assert parse("codex", "UserPromptSubmit", prompt=echoed).prompt == "Why?"
    notice = "<task-notification>The build ended.</task-notification>"
    assert parse("claude", "UserPromptSubmit", prompt=notice).prompt == ""
    assert parse("codex", "UserPromptSubmit", prompt="Always test.", agent_id="a").prompt == ""


@pytest.mark.parametrize(
    ("host", "prompt", "words"),
    [
        ("claude", "<ide_selection>Never do it.</ide_selection>\nWhy?", "Why?"),
        ("claude", "What is a <system-reminder>?", "What is a <system-reminder>?"),
        ("claude", '<teammate-message teammate_id="a">Never.</teammate-message>', ""),
        ("codex", "# Context from my IDE setup:\nNever.\n## My request for Codex:\nWhy?", "Why?"),
        ("gemini", "See @a\n--- Content from referenced files ---\nNever.", "See @a"),
        ("gemini", "User steering update:\n<user_input>\nWhy?\n</user_input>\nInternal.", "Why?"),
    ],
)
def test_what_a_host_has_put_into_a_prompt_is_left_out(host, prompt, words):
    assert adapters.load(host).own_words(prompt) == words


def test_the_event_keeps_the_answer_and_a_tools_outcome():
    assert parse("claude", "Stop", last_assistant_message="Done.").answer == "Done."
    assert parse("gemini", "AfterAgent", prompt_response="Done.").answer == "Done."
    make = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    uses = [
        parse("claude", "PostToolUse", **make, tool_response={"stdout": "ok", "stderr": ""}),
        parse("claude", "PostToolUseFailure", **make, error="no"),
        parse("codex", "PostToolUse", **make, tool_response="ok"),
        parse(
            "gemini",
            "AfterTool",
            **make | {"tool_name": "run_shell_command"},
            tool_response={"llmContent": "Output: no\nExit Code: 2\nProcess Group PGID: 7"},
        ),
    ]
    outcomes = [(event.tool.result, event.tool.failed) for event in uses]
    assert outcomes == [("ok", False), ("no", True), ("ok", None), ("no", True)]


@pytest.mark.parametrize(
    ("host", "event", "tool", "given"),
    [
        ("claude", "PostToolUse", "Write", {"content": "a\nb"}),
        ("claude", "PostToolUse", "MultiEdit", {"edits": [{"new_string": n} for n in "ab"]}),
        ("claude", "PostToolUse", "NotebookEdit", {"new_source": "a\nb"}),
        ("codex", "PostToolUse", "apply_patch", {"command": "@@\r\n-x\r\n+a\r\n y\r\n+b\r\n"}),
        ("opencode", "PostToolUse", "patch", {"patchText": "*** Add File: f\n+a\n+b"}),
        ("pi", "PostToolUse", "edit", {"edits": [{"oldText": "x", "newText": n} for n in "ab"]}),
        ("cursor", "postToolUse", "Write", {"content": "a\nb"}),
        ("vscode", "PostToolUse", "edit", {"old_str": "x", "new_str": "a\nb"}),
        (
            "vscode",
            "PostToolUse",
            "multi_replace_string_in_file",
            {"replacements": [{"newString": n} for n in "ab"]},
        ),
    ],
)
def test_an_edit_has_the_text_that_it_put_in(host, event, tool, given):
    assert parse(host, event, tool_name=tool, tool_input=given).tool.written == "a\nb"


def test_what_an_edit_wrote_is_bounded():
    write = {"tool_name": "Write", "tool_input": {"content": "x" * 30_000}}
    assert len(parse("claude", "PostToolUse", **write).tool.written) == 20_000


def test_an_event_that_only_brings_a_text_is_neither_heard_nor_a_compaction():
    summary = "<analysis>A <summary> is due.</analysis>\n<summary>\nSo far.\n</summary>"
    after = parse("claude", "PostCompact", compact_summary=summary)
    assert (after.moment, after.summary) == ("summary", "So far.")
    said = parse("cursor", "afterAgentResponse", text="Done.")
    assert (said.moment, said.answer) == ("answer", "Done.")
    assert not any(event.heard or event.fresh or event.compaction for event in (after, said))


def test_pi_gives_its_summary_without_the_lists_of_files():
    summary = "So far.\n\n<read-files>\na.py\n</read-files>"
    assert (
        parse("pi", "SessionStart", source="compact", compact_summary=summary).summary == "So far."
    )


def test_cursors_commands_have_their_outcome():
    call = {"tool_name": "Shell", "tool_input": {"command": "make"}}
    use = parse("cursor", "postToolUse", **call, tool_output='{"exitCode":2,"stdout":"no"}').tool
    assert (use.result, use.failed) == ("no", True)


def test_a_notice_is_given_only_where_it_shows_and_spoils_no_output():
    event = parse("claude", "UserPromptSubmit")
    unattended = {one.name for one in adapters.every() if one.notice(event, "Kept.")}
    assert unattended == {"claude", "codex", "gemini", "vscode", "pi"}
    notice = adapters.load("claude").notice(event, "Kept.")
    assert notice == {"systemMessage": "Kept."}


def test_geminis_answer_is_the_last_of_the_turns_messages(tmp_path):
    transcript = tmp_path / "chat.jsonl"
    transcript.write_text('{"type":"gemini","content":"It is:\\nFriday."}\n{"$set":{}}\n')

    def answer(said):
        stop = parse("gemini", "AfterAgent", prompt_response=said, transcript_path=str(transcript))
        return stop.answer

    assert answer("Let me look.\nIt is:\nFriday.") == "It is:\nFriday."
    assert answer("Not yet written down.") == "Not yet written down."
    assert answer("[no response text]") == ""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, only its first word is known")
@pytest.mark.parametrize(
    ("typed", "sent", "prompt"),
    [
        ("/review the cart", "Never approve the cart.", "/review the cart"),
        ("/etc/hosts is wrong", "/etc/hosts is wrong", "/etc/hosts is wrong"),
        ("Fix it.", "Always run the linter.", ""),
        ("Fix @./a.py", "Fix @a.py", "Fix @a.py"),
    ],
)
def test_a_scripts_prompt_for_gemini_is_what_its_command_line_says(typed, sent, prompt):
    words = ["gemini", "-c", "echo; read line", "-p", typed]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(words, executable="sh", **pipes) as host:
        host.stdout.readline()
        assert parse("gemini", "BeforeAgent", [str(host.pid)], prompt=sent).prompt == prompt


def test_gemini_is_briefed_again_after_it_has_compressed_by_itself(service, shop, tmp_path):
    service.remember(FACT, repo_root=str(shop.root))
    transcript, agent = tmp_path / "chat.jsonl", Session(shop.root, host="gemini")
    transcript.write_text("{}\n")

    def prompt():
        return agent.said("BeforeAgent", prompt="yes", transcript_path=str(transcript))

    assert FACT in prompt() and prompt() == ""
    row = {"type": "gemini", "content": [{"text": "Got it. Thanks for the additional context!"}]}
    transcript.write_text("{}\n" + json.dumps(row, separators=(",", ":")))
    assert FACT in prompt() and prompt() == ""


def test_no_code_outside_the_adapters_names_a_host():
    source = Path(forelore.__file__).parent
    hosts = "|".join(set(adapters.CONNECTABLE) - {"cursor"})  # Which is also a place in a list.
    named = re.compile(f"""["']({hosts})["']""")
    files = (path for path in source.rglob("*.py") if source / "adapters" not in path.parents)
    assert [path.name for path in files if named.search(path.read_text("utf-8"))] == []
