"""Forelore's part of a hook's command line, around which the user may have written more."""

import re

from forelore import adapters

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


def _commands(line: str) -> list[tuple[str, str]]:
    """Each with what joins it to the next."""
    return _COMMAND.findall(line)
