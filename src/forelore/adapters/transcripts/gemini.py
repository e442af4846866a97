"""Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, or one JSON object in older versions.

A message is written again whenever it grows. Rows that patch or rewind the conversation only say
what the model is still shown, and are passed over: what was said was said.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from forelore.adapters import tails
from forelore.adapters.adapter import Payload, inner, text
from forelore.adapters.gemini import ADAPTER, AFTER_SUMMARY, summary_in, words_of
from forelore.adapters.transcripts.files import Roots, objects, parsed, rows, time_of
from forelore.adapters.transcripts.records import Conversation, Seen, Source, Transcript
from forelore.errors import ValidationError

LARGEST_OBJECT = 64_000_000
"""Bytes of a session in the older format, which cannot be read as a stream."""
_STARTED = re.compile(rb'"startTime": ?"([^"]*)"')
_SUB_AGENT = re.compile(rb'"kind": ?"subagent"')
_EDGE = 4_000


def find(roots: Roots) -> Iterator[tuple[float, Source]]:
    for chats in (ADAPTER.own_folder() / "tmp").glob("*/chats"):
        if not roots.hold(_root(chats)):
            continue
        lines = set(chats.glob("session-*.jsonl"))
        # An older session is copied to the newer format when it is resumed.
        older = {path for path in chats.glob("session-*.json") if Path(f"{path}l") not in lines}
        for path in filter(Path.is_file, lines | older):
            with tails.mapped(path) as content:
                edges = content[:_EDGE] + content[-_EDGE:]
            if (started := _STARTED.search(edges)) and not _SUB_AGENT.search(edges):
                at = time_of({"timestamp": started[1].decode(errors="replace")})
                yield at, Source(ADAPTER.name, path, "transcript")


def read(path: Path) -> Transcript:
    reader = _Reader()
    reader.talk.cwd = _root(path.parent)
    if path.suffix == ".jsonl":
        for row in rows(path, reader.talk):
            reader.take(row)
    elif path.stat().st_size > LARGEST_OBJECT:
        raise ValidationError(
            f"{path} is over the limit of {LARGEST_OBJECT:,} bytes for its format."
        )
    else:
        reader.take(parsed(path.read_bytes()) or {})
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self.talk = Conversation()
        self._seen = Seen()
        self._held: Payload = {}
        """The user's last message. Only the next one shows whether it is a summary."""
        self._typed, self._latest, self._blocked = "", "", False
        self._copies_until = 0.0
        """What a compaction keeps is written again at once, under new ids."""

    def take(self, row: Payload) -> None:
        if "id" in row and "type" in row:
            self._message(row)
        elif "sessionId" in row or "$set" in row:
            self.talk.session = self.talk.session or text(row, "sessionId")
            for message in objects((inner(row, "$set") or row).get("messages")):
                if text(message, "id") not in self._seen:
                    self._message(message)
            self._copies_until = 0
        elif not ("$patch" in row or "$rewindTo" in row):
            self.talk.skipped += 1

    def finish(self) -> Transcript:
        self._release()
        return self.talk.transcript()

    def _message(self, message: Payload) -> None:
        kind, said = message.get("type"), words_of(message.get("content"))
        is_new = text(message, "id") not in self._seen
        self._seen.add(text(message, "id"))
        if kind == "gemini" and said == AFTER_SUMMARY:
            summary, self._held = self._held, {}
            self.talk.summarise(time_of(summary), summary_in(words_of(summary.get("content"))))
            self._copies_until = time_of(message) + 1
            return
        if 0 < time_of(message) < self._copies_until:
            return
        self._release()
        if kind == "user":
            self._held = message if is_new else {}
        elif kind == "gemini":
            self._blocked = False
            self._reply(message, said, is_new=is_new)
        elif kind in ("info", "warning", "error"):
            self._blocked |= said.startswith("Agent execution blocked: ")
        else:
            self.talk.skipped += 1

    def _release(self) -> None:
        message, self._held = self._held, {}
        sent = ADAPTER.own_words(words_of(message.get("content")))
        typed = ADAPTER.own_words(words_of(message.get("displayContent"))) or sent
        if not sent or sent.startswith("<state_snapshot>"):
            return
        # A stop hook's reason is displayed as the prompt before it, a custom command as its name.
        if typed == self._typed != sent and (self._blocked or not typed.startswith("/")):
            self.talk.settle()
        else:
            self._typed = typed
            self.talk.ask(time_of(message), typed)

    def _reply(self, message: Payload, said: str, *, is_new: bool) -> None:
        name, calls = text(message, "id"), objects(message.get("toolCalls"))
        if is_new:
            self._latest = name
        elif name != self._latest:
            return
        if calls:
            self.talk.call()
        else:
            self.talk.say(said)
        for call in calls:
            tool, path = text(call, "name"), text(inner(call, "args"), *ADAPTER.path_fields)
            if call.get("status") == "success":
                self.talk.note_read([path] if tool in ADAPTER.reads else ())
                self.talk.note_edited([path] if tool in ADAPTER.edits else ())


def _root(chats: Path) -> str:
    with suppress(OSError):
        return (chats.parent / ".project_root").read_text("utf-8-sig", "replace").strip()
    return ""
