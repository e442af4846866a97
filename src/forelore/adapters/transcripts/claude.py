"""Claude Code: `projects/<folder>/<session>.jsonl`, with sub-agents in folders below."""

import re
from collections.abc import Iterator
from pathlib import Path

from forelore.adapters.adapter import Payload, inner, text, within, without
from forelore.adapters.claude import ADAPTER
from forelore.adapters.transcripts.files import Roots, header, objects, rows, time_of, words_in
from forelore.adapters.transcripts.records import Conversation, Seen, Source, Transcript

_UNUSED = frozenset(
    {
        *("api-request", "api-request-blob", "api-request-route", "api-request-shape"),
        *("atis-latch", "call-started", "cost-state", "tools-used", "queue-operation", "progress"),
        *("last-prompt", "mode", "permission-mode", "summary", "custom-title", "ai-title", "tag"),
        *("file-history-snapshot", "attribution-snapshot", "content-replacement", "pr-link"),
        *("agent-name", "agent-color", "agent-setting", "worktree-state", "bridge-session"),
    }
)
_ASIDES = ("<bash-input>", "<command-name>")
"""What the user ran without the model. A command that is a prompt begins with its message."""
_OUTPUT = ("<bash-std", "<local-command-", "[Request interrupted by user")
_AFTER_SUMMARY = re.compile(
    r"\n(?:If you need specific details from before compaction|The messages after this summary"
    r"|Recent messages are preserved|(?:Please c|C)ontinue the conversation from where)"
)
_MOST_PENDING = 1_000


def folders(roots: Roots) -> Iterator[Path]:
    """Those that may be the project's. Different paths get one name, so only a row can tell."""
    starts = tuple(_letters(str(root))[:80] for root in roots.spellings)
    every = (ADAPTER.own_folder() / "projects").glob("*")
    return (folder for folder in every if _letters(folder.name).startswith(starts))


def find(roots: Roots) -> Iterator[tuple[float, Source]]:
    for path in (path for folder in folders(roots) for path in folder.glob("*.jsonl")):
        first = header(path, "cwd")
        if roots.hold(text(first, "cwd")) and not first.get("isSidechain"):
            yield time_of(first), Source(ADAPTER.name, path, "transcript")


def read(path: Path) -> Transcript:
    reader = _Reader()
    for row in rows(path, reader.talk):
        # The rows that a fork has copied may name the session that they came from.
        reader.talk.session = path.stem
        if not row.get("isSidechain"):
            reader.take(row)
    return reader.talk.transcript()


class _Reader:
    def __init__(self) -> None:
        self.talk = Conversation()
        self._pending: dict[str, tuple[str, list[str]]] = {}
        self._prompts = Seen()
        self._message = ""

    def take(self, row: Payload) -> None:
        talk, kind = self.talk, text(row, "type")
        if cwd := text(row, "cwd"):
            talk.cwd, branch = cwd, text(row, "gitBranch")
            talk.branch = "" if branch == "HEAD" else branch
        if kind == "user" and (message := inner(row, "message")):
            self._user(row, message.get("content"))
        elif kind == "assistant" and (message := inner(row, "message")):
            if not row.get("isApiErrorMessage") and message.get("model") != "<synthetic>":
                self._assistant(message)
        elif kind == "attachment":
            # What is typed during a turn, and what a background task reports then.
            queued = inner(row, "attachment")
            if queued.get("type") == "queued_command":
                self._user({**row, **queued}, queued.get("prompt"))
        elif kind == "system":
            if row.get("subtype") == "stop_hook_summary":
                talk.settle()
        elif kind not in _UNUSED:
            talk.skipped += 1

    def _user(self, row: Payload, content: object) -> None:
        said = words_in(content).strip()
        if results := [part for part in objects(content) if part.get("type") == "tool_result"]:
            for result in results:
                self._result(result)
        elif row.get("isCompactSummary"):
            self.talk.summarise(time_of(row), _summary_in(said))
        elif inner(row, "origin").get("kind", "human") != "human":
            self.talk.reopen()
        elif said.startswith(_ASIDES):
            self.talk.settle()
        elif not (row.get("isMeta") or said.startswith(_OUTPUT)):
            self._prompt(row, _command_in(said) or ADAPTER.own_words(said))

    def _prompt(self, row: Payload, words: str) -> None:
        name = text(row, "uuid")
        if not words:
            self.talk.reopen()
        elif name in self._prompts:
            # Some versions write the conversation again when it is resumed.
            self.talk.end_turn()
        else:
            self._prompts.add(name)
            self.talk.ask(time_of(row), words)

    def _assistant(self, message: Payload) -> None:
        """Each part of a message has a row of its own."""
        name, content = text(message, "id"), message.get("content")
        self.talk.say(words_in(content), continued=bool(name) and name == self._message)
        self._message = name if words_in(content) else ""
        for part in objects(content):
            if part.get("type") == "tool_use":
                self.talk.call()
                if len(self._pending) == _MOST_PENDING:
                    del self._pending[next(iter(self._pending))]
                paths = [text(inner(part, "input"), *ADAPTER.path_fields)]
                self._pending[text(part, "id")] = text(part, "name").lower(), paths

    def _result(self, result: Payload) -> None:
        tool, paths = self._pending.pop(text(result, "tool_use_id"), ("", []))
        if not result.get("is_error"):
            self.talk.note_read(paths if tool in ADAPTER.reads else ())
            self.talk.note_edited(paths if tool in ADAPTER.edits else ())


def _command_in(said: str) -> str:
    """As it was typed, and as hooks get it."""
    if not said.startswith("<command-message>"):
        return ""
    tags = (tag for tag in ("command-name", "command-args") if f"<{tag}>" in said)
    return " ".join(within(said, tag) for tag in tags).strip()


def _summary_in(said: str) -> str:
    said = without(said, "system-reminder")
    _, headed, summary = said.partition("\nSummary:\n")
    return _AFTER_SUMMARY.split(summary if headed else said.partition("\n")[2], 1)[0].strip()


def _letters(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", name).lower()
