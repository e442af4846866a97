"""The interface to a host. Its defaults are the conventions that most hosts share."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from forelore import platforms
from forelore.adapters.event import Event, Moment, ToolUse
from forelore.errors import ValidationError
from forelore.guards.blocks import without_blocks

SERVER = "forelore"
"""The name under which hosts know the MCP server."""
READING_TOOLS = ("recall_context", "impact", "get_memory", "discover_actions", "execute_read")
HOOK_SECONDS = 10
"""A host's limit for a hook, which gives up by itself well before."""
MOST_FILES = 200
MOST_RESULT = 20_000
MOST_WRITTEN = 20_000

Payload = Mapping[str, Any]
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$"
_PATCH_FIELDS = ("command", "input", "patch", "patchText")
_NEW_TEXT_FIELDS = (
    *("new_string", "newString", "new_str", "newText", "newValue"),
    *("content", "contents", "file_text", "code", "new_source", "newCode"),
)
_UNHEARD = ("turn", "compact", "summary", "answer")


class Origin(NamedTuple):
    """The hook's process, in which hosts give away more than in their payloads."""

    variables: Mapping[str, str]
    """`PWD` is its working folder."""
    ancestors: Sequence[str] = ()
    """Their ids, the nearest first."""

    def commands(self) -> Iterator[list[str]]:
        """The ancestors' command lines. Outside Linux, an argument is split at its spaces."""
        return filter(None, map(_command_of, self.ancestors))


class Hook(NamedTuple):
    event: str
    moment: Moment
    matcher: str = ""
    heard: bool = True


class Files(NamedTuple):
    servers: Path
    hooks: Path


class Setting(NamedTuple):
    """Something else that `connect` puts into one of the two files."""

    file: Literal["servers", "hooks"]
    keys: tuple[str, ...]
    value: Any
    """A list's items are added to the user's list. Another value is set only if there is none."""
    gain: str
    """What `doctor` says is missing without it."""


class Launch(NamedTuple):
    command: list[str]
    variables: dict[str, str]


class Adapter:
    name: str
    title: str
    client: str
    """A part of the name that its MCP client gives, in lower-case letters."""
    hooks: tuple[Hook, ...]
    rules_file = "AGENTS.md"
    next_step = ""
    program = ""
    """Its command, if that is not its name."""
    servers_key: tuple[str, ...] = ("mcpServers",)
    settings: tuple[Setting, ...] = ()
    hooks_header: Mapping[str, Any] = {}
    """What a file of hooks must hold besides them."""
    uses_powershell = False
    project_variable = ""
    """Names the session's folder to hooks and servers."""
    folder_word = ""
    """Stands for the project in a server's arguments, where a server is not started in it."""
    added_arguments: tuple[str, ...] = ()
    """What it adds to the arguments of every MCP tool."""
    shows_messages = False
    """Whether it shows the user a reply's `systemMessage`."""
    reads: frozenset[str] = frozenset({"read"})
    edits: frozenset[str] = frozenset({"edit", "write"})
    shells: frozenset[str] = frozenset({"bash"})
    """Its tools by name, in lower case."""
    path_fields: tuple[str, ...] = ("file_path", "filePath", "path")
    package_kind = ""
    """What it calls a package that it installs by itself, if Forelore has one for it."""

    # Connecting

    def files(self, project: Path | None) -> Files:
        """Its settings files, which may be one: a project's, or else the user's."""
        raise ValidationError(f"{self.title} is connected by its own extension, not by a file.")

    def own_folder(self) -> Path:
        """A folder that is there once the host has been used."""
        return self.files(None).hooks.parent

    def server_entry(self, launch: Launch) -> dict[str, Any]:
        variables = {"env": launch.variables} if launch.variables else {}
        program, *words = launch.command
        if self.folder_word and not any(word.startswith("--root") for word in words):
            words += ["--root", self.folder_word]
        return {"command": program, "args": words, **variables}

    def launch_of(self, entry: Payload) -> Launch:
        """How the host would start the server of an entry."""
        words = [entry.get("command", ""), *listed(entry.get("args"))]
        return Launch(list(map(str, words)), texts(entry.get("env")))

    def has_address(self, entry: Payload) -> bool:
        """Whether an entry names a server that runs elsewhere, such as a team's."""
        return bool(text(entry, "url", "httpUrl", "serverUrl"))

    def is_turned_off(self, entry: Payload) -> bool:
        return entry.get("enabled") is False or entry.get("disabled") is True

    def passed_on(self, entry: Payload, variables: Mapping[str, str]) -> dict[str, str]:
        """Those of the host's own variables that the server of an entry gets."""
        return dict(variables)

    def hook_entry(self, hook: Hook, command: Sequence[str]) -> dict[str, Any]:
        matcher = {"matcher": hook.matcher} if hook.matcher else {}
        return {**matcher, "hooks": [self.handler(command)]}

    def handler(self, command: Sequence[str]) -> dict[str, Any]:
        return {"type": "command", "command": self.command_line(command), "timeout": HOOK_SECONDS}

    def command_line(self, words: Sequence[str]) -> str:
        if not platforms.IS_WINDOWS:
            return shlex.join(words)
        line = " ".join(_windows_word(word, self.uses_powershell) for word in words)
        return f"& {line}" if self.uses_powershell and line[0] in "'\"" else line

    def plugin(self, command: Sequence[str]) -> str | None:
        """For a host whose hooks are a program: the whole of that file."""
        return None

    def plugin_command(self, source: str) -> list[str]:
        """The command in a file that `plugin` made; none if it is someone else's."""
        return []

    def policies(self, project: Path | None) -> dict[Path, str]:
        """Files of our own that let the reading tools run, where a host keeps that apart."""
        return {}

    # Its own kind of package

    def manifests(self) -> dict[str, Any]:
        """The package's JSON files, by their paths in Forelore's repository."""
        return {}

    def has_package(self, project: Path) -> bool:
        """Whether it is installed, and turned on for that folder."""
        return False

    def hook_files(self, project: Path, variables: Mapping[str, str]) -> list[Path]:
        """Those whose hooks it runs beside the package's, in a process with these variables."""
        return []

    def own_entry(self, project: Path, read: Callable[[Path], Payload]) -> Payload:
        """The entry in its settings that it would start beside the package's server."""
        files = (self.files(scope).servers for scope in (project, None))
        return next(filter(None, (inner(read(f), *self.servers_key, SERVER) for f in files)), {})

    # Events

    def recognises(self, payload: Payload) -> bool:
        """Whether an event is certainly this host's, although it ran another host's hook."""
        return False

    def parse(self, payload: Payload, origin: Origin) -> Event:
        name = text(payload, "hook_event_name", "hookEventName")
        hook = next((hook for hook in self.hooks if hook.event == name), None)
        if hook is None:
            shown = name if re.fullmatch(r"[\w.]{1,60}", name) else "without a name"
            raise ValidationError(f"The event {shown} is not one that Forelore answers.")
        moment, source = hook.moment, payload.get("source")
        cwd = self.folder(payload) or origin.variables.get("PWD", "")
        transcript = text(payload, "transcript_path")
        if not cwd or "\0" in cwd + transcript:
            raise ValidationError(f"The event {name} names no usable folder.")
        session = text(payload, "conversation_id", "session_id", "sessionId") or transcript
        project = origin.variables.get(self.project_variable)
        attended, reader = self.is_attended(payload, origin), text(payload, "agent_id")
        compacted = moment == "start" and source == "compact"
        return Event(
            self.name,
            name,
            moment,
            session or cwd,
            Path(cwd).absolute(),
            project=Path(project) if project else None,
            transcript=Path(transcript) if transcript else None,
            reader=reader,
            fresh=moment == "start" and (source in ("compact", "clear") or not session),
            compaction=self.last_compaction(Path(transcript)) if transcript else "",
            midway=compacted,
            # A sub-agent's prompt is its parent's words.
            prompt=self.prompt(payload, origin) if moment == "prompt" and not reader else "",
            tool=self.tool_use(payload) if moment == "tool" else None,
            answer=self.answer(payload) if moment in ("stop", "answer") else "",
            summary=self.summary(payload).strip() if compacted or moment == "summary" else "",
            attended=attended,
            may_prolong=moment == "stop" and attended and self.ended_well(payload),
            heard=hook.heard and moment not in _UNHEARD,
        )

    def reply(self, event: Event, said: str) -> dict[str, Any]:
        """Adds to the conversation. It never allows, denies or alters a tool call."""
        if event.moment == "stop":
            return {"decision": "block", "reason": said}
        return added_context(event, said)

    def notice(self, event: Event, line: str) -> dict[str, Any]:
        """Fields of a reply that show a line to the user. Empty where the host cannot."""
        return {"systemMessage": line} if self.shows_messages else {}

    def first_event(self, session: str, folder: Path) -> dict[str, Any]:
        """A payload like the one that starts a session, for `doctor`."""
        name = self.hooks[0].event
        return {"hook_event_name": name, "session_id": session, "cwd": str(folder)}

    def folder(self, payload: Payload) -> str:
        return text(payload, "cwd")

    def is_attended(self, payload: Payload, origin: Origin) -> bool:
        """Without a sign it is not: a turn that is prolonged spoils a script's answer."""
        return False

    def last_compaction(self, transcript: Path) -> str:
        return ""

    def ended_well(self, payload: Payload) -> bool:
        prolonged = payload.get("stop_hook_active") or payload.get("loop_count")
        return not prolonged and payload.get("status") not in ("aborted", "error")

    def prompt(self, payload: Payload, origin: Origin) -> str:
        return self.own_words(text(payload, "prompt"))

    def own_words(self, prompt: str) -> str:
        return without_blocks(prompt).strip()

    def answer(self, payload: Payload) -> str:
        return text(payload, "last_assistant_message")

    def summary(self, payload: Payload) -> str:
        return text(payload, "compact_summary")

    def tool_use(self, payload: Payload) -> ToolUse:
        name, given = text(payload, "tool_name"), payload.get("tool_input")
        if not isinstance(given, dict):
            raise ValidationError("A tool's event has no tool_input.")
        result, failed = self.outcome(payload)
        use, kind = ToolUse(name, result=result[-MOST_RESULT:], failed=failed), name.lower()
        if kind in self.shells:
            # A command that failed may have read and changed files all the same.
            folder = text(given, "workdir", "dir_path", "working_directory", "cwd")
            return use._replace(command=text(given, "command", "cmd"), folder=folder)
        if failed or kind not in self.reads | self.edits:
            return use
        paths = tuple(self.paths(given)[:MOST_FILES])
        if kind in self.edits:
            return use._replace(edited=paths, written=_written(given)[:MOST_WRITTEN])
        return use._replace(read=paths, lines=_lines(given))

    def paths(self, given: Payload) -> list[str]:
        if path := text(given, *self.path_fields):
            return [path]
        return re.findall(_PATCHED, text(given, *_PATCH_FIELDS))

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        """A tool's result, and whether it failed."""
        result = payload.get("tool_response")
        return as_text(result), isinstance(result, dict) and bool(result.get("error"))


def _lines(given: Payload) -> tuple[int, int] | None:
    """Whether an offset counts from 0 or from 1 makes no difference to the advice."""

    def number(*values: object) -> int:
        return next((one for one in values if type(one) is int and one > 0), 0)

    viewed = [*listed(given.get("view_range")), 0, 0]
    first = number(*map(given.get, ("offset", "start_line", "startLine")), viewed[0], 1)
    last = number(given.get("end_line"), given.get("endLine"), viewed[1])
    if not last and (limit := number(given.get("limit"))):
        last = first + limit - 1
    return (first, last) if first <= last else None


def _written(given: Payload) -> str:
    parts = [given, *listed(given.get("edits")), *listed(given.get("replacements"))]
    new = [text(part, *_NEW_TEXT_FIELDS) for part in parts if isinstance(part, dict)]
    added = re.findall(r"(?m)^\+([^\r\n]*)", text(given, *_PATCH_FIELDS))
    return "\n".join([*filter(None, new), *added])


def _windows_word(word: str, is_powershell: bool) -> str:
    """Double quotes suit cmd too, but PowerShell and Git Bash expand some characters in them."""
    if not re.search(r'[$`"“”„]', word):
        return word if re.fullmatch(r"[\w+=:./-]+", word, re.ASCII) else f'"{word}"'
    if not is_powershell:
        return shlex.quote(word)
    return "'{}'".format(re.sub("['‘’‚‛]", r"\g<0>\g<0>", word))


def _command_of(process: str) -> list[str]:
    try:
        if sys.platform == "linux":
            return Path(f"/proc/{process}/cmdline").read_text("utf-8", "replace").split("\0")[:-1]
        if platforms.IS_WINDOWS:
            return []  # A `ps` there is Git's, or a program in the working folder.
        asked = ["ps", "-ww", "-o", "args=", "-p", process]
        listing = subprocess.run(asked, capture_output=True, text=True, errors="replace")
    except OSError:
        return []
    return listing.stdout.split()


def added_context(event: Event, said: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": said}}


def text(payload: Payload, *fields: str) -> str:
    return next((v for v in map(payload.get, fields) if v and isinstance(v, str)), "")


def inner(payload: Payload, *fields: str) -> Payload:
    """The object at the end of these fields. It is empty if there is none."""
    for field in fields:
        value = payload.get(field)
        payload = value if isinstance(value, dict) else {}
    return payload


def within(whole: str, tag: str) -> str:
    """What stands between a tag's first opening and its last closing, or else the whole."""
    _, opened, rest = whole.partition(f"<{tag}>")
    return (rest.rsplit(f"</{tag}>", 1)[0] if opened else whole).strip()


def without(whole: str, *tags: str) -> str:
    """With these elements left out. A tag that is never closed is only being talked about."""
    for tag in tags:
        kept, *rest = whole.split(f"<{tag}>")
        parts = (part.partition(f"</{tag}>") for part in rest)
        whole = kept + "".join(after if end else f"<{tag}>{part}" for part, end, after in parts)
    return whole


def as_text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def texts(value: object) -> dict[str, str]:
    return {name: str(item) for name, item in value.items()} if isinstance(value, dict) else {}


def user_folder(variable: str, default: Path) -> Path:
    moved = os.environ.get(variable)
    return Path(moved).expanduser() if moved else default
