"""Patterns that stand for many files, such as `docs/**/*.{md,rst}`."""

import functools
import re
from collections.abc import Iterator

MAX_ALTERNATIVES = 64

_BRACKET = r"\[[!^]?+[^/][^/\]]{0,200}+\]"
_BRACES = r"\{([^{},]*+,[^{}]*+)\}"
_PIECE = re.compile(rf"\*+|{_BRACKET}|.", re.DOTALL)
_WILD = re.compile(rf"[*?]|{_BRACKET}|{_BRACES}")


def is_pattern(text: str) -> bool:
    """Whether it can be read as a pattern. A file of this very name takes precedence."""
    return bool(_WILD.search(text))


def brackets(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(_BRACKET, text)))


class Pattern:
    """It starts from the root, or matches at any depth if it has no slash. A folder that it matches
    counts with all that is in it.

    Web frameworks name folders `[id]`, so brackets also match themselves. Those in `plain` match
    nothing else. Raises `ValueError` if the braces give too many alternatives.
    """

    def __init__(self, text: str, plain: tuple[str, ...] = ()) -> None:
        self.text, self.plain = text, plain
        whole = text.removeprefix("./") if "/" in text else f"**/{text}"
        fixed = whole
        for bracket in plain:
            fixed = fixed.replace(bracket, "_" * len(bracket))
        wild = _WILD.search(fixed)
        self.folder = whole[: wild.start() if wild else None].rpartition("/")[0]
        """The innermost folder that holds every match."""
        readings = {
            _expression(each, literal)
            for each in _alternatives(whole)
            for literal in (plain, tuple(brackets(each)))
        }
        self._match = re.compile("|".join(sorted(readings)), re.DOTALL).match

    def covers(self, path: str) -> bool:
        return self._match(f"{path}/") is not None


@functools.lru_cache(maxsize=1_000)
def parse(text: str, plain: tuple[str, ...] = ()) -> Pattern | None:
    """`None` for what is no pattern, or one with too many alternatives."""
    try:
        return Pattern(text, plain) if is_pattern(text) else None
    except ValueError:
        return None


def _alternatives(text: str) -> set[str]:
    found: set[str] = set()
    pending = {text}
    while pending:
        each = pending.pop()
        if braces := re.search(_BRACES, each):
            start, end = each[: braces.start()], each[braces.end() :]
            pending.update(f"{start}{choice.strip()}{end}" for choice in braces[1].split(","))
        else:
            found.add(each)
        if len(found) + len(pending) > MAX_ALTERNATIVES:
            raise ValueError(text)
    return found


def _expression(text: str, plain: tuple[str, ...]) -> str:
    """Between two stars, the earliest match is as good as any, so none is ever tried again."""
    runs = [""]
    for name in text.split("/"):
        if name == "**":
            runs.append("")
        elif name:
            runs[-1] += _name(name, plain)
    first, *rest = runs
    return first + "".join(f"(?>(?:[^/]*+/)*?{run or '(?=.)'})" for run in rest)


def _name(name: str, plain: tuple[str, ...]) -> str:
    runs = [""]
    for piece in _PIECE.findall(name):
        if piece[0] == "*":
            runs.append("")
        elif len(piece) > 1 and piece not in plain:
            runs[-1] += _one_of(piece[1:-1])
        else:
            runs[-1] += "[^/]" if piece == "?" else re.escape(piece)
    runs[-1] += "/"
    return runs[0] + "".join(f"(?>[^/]*?{run})" for run in runs[1:])


def _one_of(members: str) -> str:
    negated = members[0] in "!^"
    listed = "".join(_ranges(members[negated:]))
    return f"[^/{listed}]" if negated else f"(?!/)[{listed}]" if listed else "(?!)"


def _ranges(members: str) -> Iterator[str]:
    for low, high in re.findall(r"(?s)(.)(?:-(.))?", members):
        if low <= (high or low):
            yield f"{re.escape(low)}-{re.escape(high or low)}"
