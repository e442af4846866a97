"""Patterns that stand for many files, such as `docs/**/*.{md,rst}`, and the matching of
wildcards, which ignore files share."""

import functools
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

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
            expression(_pieces(each, literal))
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


def expression(pieces: Iterable[str], end: str = "") -> str:
    """A regular expression for a path with a slash after it. Each piece is a slash, some stars, or
    an expression for one character.

    Between two stars, the earliest match is as good as any, so none is ever tried again. That keeps
    a pattern with many stars from taking exponential time.
    """
    runs = [""]
    for name in (list(name) for is_slash, name in groupby(pieces, "/".__eq__) if not is_slash):
        if name == ["**"]:
            runs.append("")
        else:
            runs[-1] += _name(name)
    runs[-1] += end
    first, *rest = runs
    return first + "".join(f"(?>(?:[^/]*+/)*?{run or '(?=.)'})" for run in rest)


def piece_of(written: str) -> str:
    """For stars, a question mark or a plain character."""
    return written if written[0] == "*" else "[^/]" if written == "?" else re.escape(written)


def one_of(ranges: Iterable[tuple[str, str]], *, negated: bool) -> str:
    """The piece for brackets, from the first and last character of each range in them."""
    listed = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in ranges if low <= high)
    return f"[^/{listed}]" if negated else f"(?!/)[{listed}]" if listed else "(?!)"


def _name(pieces: list[str]) -> str:
    runs = [""]
    for piece in (*pieces, "/"):
        if piece[0] == "*":
            runs.append("")
        else:
            runs[-1] += piece
    return runs[0] + "".join(f"(?>[^/]*?{run})" for run in runs[1:])


def _pieces(text: str, plain: tuple[str, ...]) -> Iterator[str]:
    for written in _PIECE.findall(text):
        if written[0] != "[" or written == "[" or written in plain:
            yield piece_of(written)
        else:
            negated = written[1] in "!^"
            ranges = re.findall(r"(?s)(.)(?:-(.))?", written[1 + negated : -1])
            yield one_of(((low, high or low) for low, high in ranges), negated=negated)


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
