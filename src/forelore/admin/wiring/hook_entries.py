"""Forelore's entries in a file of hooks. What the user has changed in them or added stays."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from forelore import adapters
from forelore.adapters.adapter import Adapter, Hook
from forelore.admin.wiring.settings_file import Document

_QUOTED = r"""'[^']*'|"[^"]*"|\\."""
_WORD = rf"""(?:{_QUOTED}|[^\s'";&|<>()\\])++"""
_HOOK = rf"hook (?:{'|'.join(adapters.NAMES)})\b"
_MENTION = re.compile(rf"""(?:^|[\s/\\"';&|(])forelore(?:\.exe)?["']? {_HOOK}""")
_OPTIONS = rf"(?: --(?:home|env) {_WORD})*"
_BY_MODULE = re.compile(rf"(?<!\S)(?:& )?(?!-){_WORD}(?: -\w)* -m forelore {_HOOK}{_OPTIONS}")
# Only as the program itself: after `uvx` or the like, the name is not a path.
_BY_NAME = re.compile(rf"^(?:\w+={_WORD} +)*+((?:& )?{_WORD} {_HOOK}{_OPTIONS})")
_COMMAND = re.compile(rf"((?:{_QUOTED}|(?!&&|\|\|)[^;\n])*+)((?:&&|\|\||[;\n])\s*|$)")
_NESTED = re.compile(r"[(){}`]|\b(?:if|for|while|case)\s")


class _Handler(NamedTuple):
    event: str
    keys: list[str | int]
    fields: dict[str, Any]
    matcher: str
    is_alone: bool

    @property
    def line(self) -> str:
        return str(self.fields["command"])


def commands(file: Document) -> list[str]:
    return list(dict.fromkeys(our_part(one.line) for one in _handlers(file)))


def put(file: Document, host: Adapter, command: list[str] | None) -> list[str]:
    """Without a command they are taken out. Returns what was added or changed."""
    wanted, found = {hook.event for hook in host.hooks if command}, list(_handlers(file))
    for handler in reversed(found):
        if handler.event not in wanted:
            _take_out(file, handler)
    if not command:
        if found and file.get(dict) == host.hooks_header:
            for key in host.hooks_header:
                file.remove([key])
        return []
    gains = [f"the {one.event} hook is taken out" for one in found if one.event not in wanted]
    for key, value in host.hooks_header.items():
        if key not in file.get(dict):
            file.put([key], value)
            gains.append(f"the file of hooks sets {key}")
    return gains + [gain for hook in host.hooks for gain in _put_hook(file, host, hook, command)]


def is_ours(line: str) -> bool:
    return bool(_MENTION.search(line))


def our_part(line: str) -> str:
    """The command that runs Forelore, with its variables and wrappers."""
    if not is_separable(line):
        return line
    return next(command.strip() for command, _ in _commands(line) if is_ours(command))


def their_part(line: str) -> str:
    kept = [pair for pair in _commands(line) if pair[0].strip() and not is_ours(pair[0])]
    rest = "".join(command + joint for command, joint in kept[:-1]) + (kept[-1][0] if kept else "")
    return "" if rest.strip() == "true" else rest.strip()


def is_separable(line: str) -> bool:
    """Whether the user's commands stay whole without ours."""
    ours = [command for command, _ in _commands(line) if is_ours(command)]
    quoted = (text for command in ours for text in re.findall(_QUOTED, command))
    if any(is_ours(text) and re.search(r"[;\n]|&&|\|\|", text) for text in quoted):
        return False
    return bool(ours) and not (their_part(line) and _NESTED.search(re.sub(_QUOTED, "", line)))


def with_call(line: str, call: str) -> str:
    """The line with `call` in place of the program and its arguments."""

    def replaced(command: str) -> str:
        if is_ours(command) and (found := _BY_MODULE.search(command) or _BY_NAME.search(command)):
            start, end = found.span(found.lastindex or 0)
            return command[:start] + call + command[end:]
        return command

    return "".join(replaced(command) + joint for command, joint in _commands(line))


def _put_hook(file: Document, host: Adapter, hook: Hook, command: list[str]) -> Iterator[str]:
    call = host.command_line(command)
    ours = [one for one in _handlers(file) if one.event == hook.event]
    fitting = next((one for one in ours if not _unseen(hook, one)), None)
    if fitting and (line := with_call(fitting.line, call)) != fitting.line:
        file.put([*fitting.keys, "command"], line)
        yield "hooks name this installation and the server's store"
    for handler in reversed(ours):
        if handler is not fitting:
            _take_out(file, handler)
    if fitting:
        yield from [f"the {hook.event} hook runs only once"] if ours[1:] else []
        return
    # In an entry of its own, because a wider matcher must not run the user's commands more often.
    entry = host.hook_entry(hook, command)
    if ours:
        fields = {key: value for key, value in ours[0].fields.items() if key != "matcher"}
        line = with_call(our_part(ours[0].line), call)
        entry.get("hooks", [entry])[0].update(fields, command=line)
        yield f"the {hook.event} hook sees {', '.join(_unseen(hook, ours[0]))}"
    else:
        yield f"a {hook.event} hook is added"
    file.put(["hooks", hook.event, len(file.get(list, "hooks", hook.event))], entry)


def _unseen(hook: Hook, handler: _Handler) -> list[str]:
    seen = re.findall(r"\w+", handler.matcher)
    return [name for name in re.findall(r"\w+", hook.matcher) if name not in seen]


def _take_out(file: Document, handler: _Handler) -> None:
    if not is_separable(handler.line):
        raise file.refusal(f"its {handler.event} hook runs Forelore inside a script of your own")
    if theirs := their_part(handler.line):
        file.put([*handler.keys, "command"], theirs)
    else:
        file.remove(handler.keys[:3] if handler.is_alone else handler.keys)


def _handlers(file: Document) -> Iterator[_Handler]:
    """Those that run Forelore. Some hosts list them without a group."""
    for event, entries in file.get(dict, "hooks").items():
        for place, entry in enumerate(entries if isinstance(entries, list) else ()):
            grouped = isinstance(entry, dict) and isinstance(entry.get("hooks"), list)
            group = entry["hooks"] if grouped else [entry]
            for at, fields in enumerate(group):
                if isinstance(fields, dict) and is_ours(str(fields.get("command"))):
                    keys = ["hooks", event, place, *(("hooks", at) if grouped else ())]
                    yield _Handler(event, keys, fields, str(entry.get("matcher")), len(group) == 1)


def _commands(line: str) -> list[tuple[str, str]]:
    """Each with what joins it to the next."""
    return _COMMAND.findall(line)
