"""What an event takes from the end of a transcript."""

import json
from pathlib import Path

from forelore.adapters import tails
from tests.hosts.test_adapters import parse

SAMPLES = Path(__file__).with_name("samples")


def test_codex_knows_whether_a_command_failed_only_from_its_own_row(tmp_path):
    transcript = SAMPLES / "codex-script.jsonl"
    rows = map(json.loads, transcript.read_bytes().splitlines())
    items = [row["payload"].get("item", {}) for row in rows]
    commands = [item["id"] for item in items if "exit_code" in item]

    def failed(command, path=transcript):
        call = {"tool_name": "Bash", "tool_input": {}, "tool_use_id": command}
        return parse("codex", "PostToolUse", **call, transcript_path=str(path)).tool.failed

    assert list(map(failed, [*commands, "absent"])) == [False, True, False, None]
    (tmp_path / "long").write_bytes(transcript.read_bytes() + b"\n" * tails.TAIL)
    assert failed(commands[1], tmp_path / "long") is None


def test_codex_has_its_summary_only_after_a_compaction():
    path = {"transcript_path": str(SAMPLES / "codex-script.jsonl")}
    summaries = [parse("codex", "SessionStart", source=s, **path).summary for s in ("compact", "")]
    assert summaries == ["The basket is still limited.", ""]


def test_gemini_has_its_summary_until_the_second_prompt_after_it(tmp_path):
    transcript, content = tmp_path / "chat", (SAMPLES / "gemini-compressed.jsonl").read_bytes()
    transcript.write_bytes(content)
    event = parse("gemini", "BeforeAgent", transcript_path=str(transcript))
    assert event.summary == "The work so far."
    transcript.write_bytes(content + b'{"type":"user","content":[{"text":"Fifth."}]}\n')
    assert parse("gemini", "AfterAgent", transcript_path=str(transcript)).summary == ""
