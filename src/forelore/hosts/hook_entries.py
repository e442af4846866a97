"""Forelore's entries in a file of hooks. What the user has changed in them or added stays."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from forelore.adapters.adapter import Adapter, Hook
from forelore.hosts import hook_lines
from forelore.hosts.documents import Document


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
    return list(dict.fromkeys(hook_lines.our_part(one.line) for one in _handlers(file)))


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


def _put_hook(file: Document, host: Adapter, hook: Hook, command: list[str]) -> Iterator[str]:
    call = host.command_line(command)
    ours = [one for one in _handlers(file) if one.event == hook.event]
    fitting = next((one for one in ours if not _unseen(hook, one)), None)
    if fitting and (line := hook_lines.with_call(fitting.line, call)) != fitting.line:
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
        line = hook_lines.with_call(hook_lines.our_part(ours[0].line), call)
        entry.get("hooks", [entry])[0].update(fields, command=line)
        yield f"the {hook.event} hook sees {', '.join(_unseen(hook, ours[0]))}"
    else:
        yield f"a {hook.event} hook is added"
    file.put(["hooks", hook.event, len(file.get(list, "hooks", hook.event))], entry)


def _unseen(hook: Hook, handler: _Handler) -> list[str]:
    seen = re.findall(r"\w+", handler.matcher)
    return [name for name in re.findall(r"\w+", hook.matcher) if name not in seen]


def _take_out(file: Document, handler: _Handler) -> None:
    if not hook_lines.is_separable(handler.line):
        raise file.refusal(f"its {handler.event} hook runs Forelore inside a script of your own")
    if theirs := hook_lines.their_part(handler.line):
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
                if isinstance(fields, dict) and hook_lines.is_ours(str(fields.get("command"))):
                    keys = ["hooks", event, place, *(("hooks", at) if grouped else ())]
                    yield _Handler(event, keys, fields, str(entry.get("matcher")), len(group) == 1)
