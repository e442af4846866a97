"""Codex: `sessions/<year>/<month>/<day>/rollout-*.jsonl`.

Its messages to the model also hold what it injects, so the turns are taken from the events that it
showed the user. A session has them either as completed items, or under their older names.
"""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from forelore.adapters.adapter import Payload, as_text, inner, text
from forelore.adapters.codex import ADAPTER, summary_in
from forelore.adapters.transcripts.files import Roots, header, objects, rows, time_of, words_in
from forelore.adapters.transcripts.records import Conversation, Source, Transcript

_UNUSED = frozenset(
    {
        *("token_usage_record", "world_state", "dynamic_tools_updated", "security_risk_score"),
        *("inter_agent_communication", "inter_agent_communication_metadata", "realtime_item"),
    }
)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")


def find(roots: Roots) -> Iterator[tuple[float, Source]]:
    for name in ("sessions", "archived_sessions"):
        for path in (ADAPTER.own_folder() / name).rglob("rollout-*.jsonl"):
            began = inner(header(path, "payload"), "payload")
            by_agent = not {"subagent", "internal"}.isdisjoint(inner(began, "source"))
            if roots.hold(text(began, "cwd")) and not by_agent:
                yield time_of(began), Source(ADAPTER.name, path, "transcript")


def read(path: Path) -> Transcript:
    reader = _Reader()
    for row in rows(path, reader.talk):
        reader.take(text(row, "type"), inner(row, "payload"), time_of(row))
    return reader.talk.transcript()


class _Reader:
    def __init__(self) -> None:
        self.talk = Conversation()
        self._patch: tuple[str, list[str]] = "", []

    def take(self, kind: str, payload: Payload, at: float) -> None:
        talk = self.talk
        if kind == "session_meta":
            # A fork goes on with the header of the session that it came from.
            if not talk.session:
                talk.session, talk.cwd = text(payload, "session_id", "id"), text(payload, "cwd")
                talk.branch = text(inner(payload, "git"), "branch")
        elif kind == "turn_context":
            talk.cwd = text(payload, "cwd") or talk.cwd
        elif kind == "compacted":
            talk.summarise(at, summary_in(text(payload, "message")))
        elif kind == "event_msg":
            completed = payload.get("type") == "item_completed"
            self._event(inner(payload, "item") if completed else payload, at)
        elif kind == "response_item":
            self._item(payload)
        elif kind not in _UNUSED:
            talk.skipped += 1

    def _event(self, event: Payload, at: float) -> None:
        talk, kind = self.talk, text(event, "type")
        said = text(event, "message") or words_in(event.get("content"))
        if kind in ("UserMessage", "user_message"):
            talk.ask(at, ADAPTER.own_words(said))
        elif kind in ("AgentMessage", "agent_message") and event.get("phase") != "commentary":
            talk.say(said)
        elif kind in ("FileChange", "patch_apply_end") and event.get("status") == "completed":
            changes = inner(event, "changes")
            talk.note_edited([*changes, *(text(inner(changes, p), "move_path") for p in changes)])
        elif kind in ("CommandExecution", "exec_command_end") and event.get("exit_code") == 0:
            parts = (
                part for part in objects(event.get("parsed_cmd")) if part.get("type") == "read"
            )
            paths = filter(None, (text(part, "path") for part in parts))
            talk.note_read(str(_folder(text(event, "cwd")) / path) for path in paths)

    def _item(self, item: Payload) -> None:
        kind, call = text(item, "type"), text(item, "call_id")
        if kind in _CALLS:
            self.talk.call()
            if item.get("name") == "apply_patch":
                self._patch = call, ADAPTER.paths(item)
        elif call and call == self._patch[0]:
            # The oldest sessions have no event for a patch.
            if "Success. Updated the following files" in as_text(item.get("output")):
                self.talk.note_edited(self._patch[1])
        elif item.get("role") == "user" and words_in(item.get("content")).startswith(
            "<hook_prompt"
        ):
            self.talk.settle()


def _folder(cwd: str) -> Path:
    return Path(url2pathname(urlsplit(cwd).path) if cwd.startswith("file:///") else cwd)
