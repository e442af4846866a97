"""Where in a file the work is: its lines and symbols, and the words that other files may share."""

import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cached_property
from typing import Literal

from forelore.code.extents import Extent, extents_of, holding
from forelore.code.index import Index
from forelore.code.paths import name_of
from forelore.context import Context
from forelore.git import traces
from forelore.git.files import lines_of
from forelore.git.patches import Hunk, Lines
from forelore.impact.lines import LineHistory

Clue = Literal[
    "symbol", "owner", "module", "signature", "removed", "disused", "new", "changed", "phrase",
    "task", "topic",
]  # fmt: skip

_MOST_SYMBOLS, _MOST_WORDS = 6, 8
_MOST_RANGES = 50
_DECLARATION = 20
_LONG_SYMBOL, _AROUND, _CLOSE = 150, 25, 3
_NAME = re.compile(r"[^\W\d]\w{3,79}")
_COMPOUND = re.compile(r"(?<![\w-])(?:--)?[^\W\d][\w-]{3,79}")
_JOINT = re.compile(r"[a-z\d][A-Z]|[^\W_][_-][^\W_]")
_PHRASE = re.compile(r"""["'`][^\w"'`]{0,4}([^\W\d]\w*+(?: [\w,.:-]++){1,7})""")
_COMMENT = re.compile(r"\s*(?:#(?![\[!]|include|define|if)|//|/\*|\*(?:\s|/|$)|--\s|<!--|$)")


class Focus:
    """Lines are numbered as in the history's commit. `hunks` are what has been changed since."""

    def __init__(
        self,
        ctx: Context,
        history: LineHistory,
        *,
        lines: Sequence[Lines] = (),
        hunks: Sequence[Hunk] = (),
    ) -> None:
        self._ctx, self.history, self.path = ctx, history, history.path
        self.hunks = [hunk for hunk in hunks if not hunk.is_cosmetic]
        self.lines = [*lines, *map(span_of, self.hunks)]

    def on_symbol(self, qualname: str) -> "Focus":
        own = [(one.first, one.last) for one in self.extents if one.qualname == qualname]
        return Focus(self._ctx, self.history, lines=own)

    def on_present(self, lines: Lines) -> "Focus":
        """On lines as the work tree has them now, or on those that they have replaced."""
        present = lines_of(self.history.predictor.work_tree.read(self.path) or b"")
        asked = range(lines[0], min(lines[1], len(present)) + 1)
        earlier, _ = traces.earlier_lines(self.history.lines, present, asked)
        return Focus(self._ctx, self.history, lines=traces.ranges_of(earlier)[:_MOST_RANGES])

    def named_in(self, task: str) -> "Focus":
        """On the symbols that a task names. A plain word must be written as code to count."""
        called = re.findall(r"`([\w.:#]+)|(\w+)\(|\w\.(\w+)", task)
        words = compounds(task) | {w for some in called for one in some for w in _NAME.findall(one)}
        words |= set(re.findall(r"(?<=[a-z,] )[A-Z][a-z]{3,}\b", task))
        text = self.history.predictor.work_tree.read(self.path) or b""
        if not any(word.encode() in text for word in words):
            return self
        named = [(one.first, one.last) for one in self.extents if one.name in words]
        # A class that is named beside its method only says where that is.
        inner = [a for a in named if not any(a != b and a[0] <= b[0] <= a[1] for b in named)]
        return Focus(self._ctx, self.history, lines=inner[:_MOST_SYMBOLS])

    @cached_property
    def extents(self) -> list[Extent]:
        ctx, history = self._ctx, self.history
        index = Index(history.predictor.index.checkout, ctx.settings.cache_dir, ctx.cache_key)
        with closing(index):
            return extents_of(index, self.path, history.content)

    @cached_property
    def symbols(self) -> list[Extent]:
        """Lines that were added between two symbols are in neither."""
        if not self.lines:
            return []
        inserted = {span_of(hunk) for hunk in self.hunks if not hunk.removed}
        whole = {one for one in self.extents if (one.first, one.last) in self.lines}
        found = dict.fromkeys(sorted(whole, key=lambda one: one.first))
        for first, last in self.lines:
            if not any((one.first, one.last) == (first, last) for one in whole):
                around = [one for one in self.extents if one.first <= first and last <= one.last]
                among = around if (first, last) in inserted else self.extents
                found |= dict.fromkeys(holding(among, [(first, last)]))
        return list(found)[:_MOST_SYMBOLS]

    @cached_property
    def commits(self) -> list[str]:
        """The file's latest commits that changed these symbols, or else came near these lines."""
        near = [
            (first - _AROUND, last + _AROUND)
            for first, last in self.lines
            if not any(start <= first and last <= end for start, end in self._short)
        ]
        return self.history.visits([*self._short, *near]) if self.lines else []

    @cached_property
    def symbol_commits(self) -> list[str]:
        return self.history.visits(self._short) if self._short else []

    @cached_property
    def _short(self) -> list[Lines]:
        """That a commit changed a very long function says little of any part of it."""
        return [(s.first, s.last) for s in self.symbols if s.last - s.first < _LONG_SYMBOL]

    @cached_property
    def close_commits(self) -> list[str]:
        """Those of them that changed these very lines, or the next few."""
        return self.history.visits(self.spots) if self.lines else []

    @property
    def spots(self) -> list[Lines]:
        return [(first - _CLOSE, last + _CLOSE) for first, last in self.lines]

    @cached_property
    def size(self) -> tuple[int, int]:
        """The lines of code that were removed and added. Comments are none."""
        removed = sum(not _COMMENT.match(line) for hunk in self.hunks for line in hunk.removed)
        return removed, sum(not _COMMENT.match(line) for hunk in self.hunks for line in hunk.added)

    @cached_property
    def clues(self) -> dict[Clue, set[str]]:
        """Words which tie another file that holds them to this work."""
        removed = "\n".join(line for hunk in self.hunks for line in hunk.removed)
        added = "\n".join(line for hunk in self.hunks for line in hunk.added)
        before = "\n".join(self.history.lines) if self.hunks else ""
        old, new = compounds(removed), compounds(added)
        gone = {word for word in old - new if before.count(word) == removed.count(word)}
        fresh = {word for word in new - old if word not in before}
        declared = list(filter(self._is_declared_anew, self.symbols))
        kept, taken = set(_NAME.findall(added)), set(_NAME.findall(removed))
        found: dict[Clue, Iterable[str]] = {
            "symbol": (one.name for one in self.symbols),
            "owner": (part for one in self.symbols for part in one.qualname.split(".")[-2:-1]),
            "signature": (one.name for one in declared),
            "module": [name_of(self.path).stem],
            "removed": (one.name for one in declared if one.name in taken - kept),
            "disused": gone - {one.name for one in declared},
            "new": fresh,
            "changed": (old | new) - gone - fresh,
            "phrase": (one.rstrip(",.:-") for one in _PHRASE.findall(removed) if one not in added),
        }
        return {clue: longest(words) for clue, words in found.items()}

    def _is_declared_anew(self, symbol: Extent) -> bool:
        """Whether the edit reaches from the line with its name to the end of its parameters."""
        lines = self.history.lines
        numbers = range(symbol.first, min(symbol.last, symbol.first + _DECLARATION, len(lines)) + 1)
        first = last = next((n for n in numbers if symbol.name in lines[n - 1]), symbol.first)
        while last in numbers and (text := "".join(lines[first - 1 : last])).count(
            "("
        ) > text.count(")"):
            last += 1
        return any(
            (start <= last and first <= end) if hunk.removed else (first <= start and end <= last)
            for hunk in self.hunks
            for start, end in [span_of(hunk)]
        )


def span_of(hunk: Hunk) -> Lines:
    """The lines that it replaces, or the two that it comes between."""
    if hunk.removed:
        return hunk.old_start, hunk.old_start + len(hunk.removed) - 1
    return hunk.old_start - 1, hunk.old_start


def compounds(text: str) -> set[str]:
    """Names of several words, which unlike a plain word are seldom shared by chance."""
    return {word.strip("-") for word in _COMPOUND.findall(text) if _JOINT.search(word)}


def longest(words: Iterable[str]) -> set[str]:
    kept = {word for word in words if len(word) > 3 and not word.startswith("__")}
    return set(sorted(kept, key=lambda word: (-len(word), word))[:_MOST_WORDS])
