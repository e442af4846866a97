"""Which of a file's tests are about a symbol: those that are named after it, or call it."""

import bisect
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from forelore.code.grammars import language_of
from forelore.code.intents import Intent
from forelore.code.outline import words
from forelore.code.tests import Intents, read_source
from forelore.code.usage import Helper, Usage

MOST_SYMBOLS = 20
_DEEPEST_HELPERS = 3
# What every class has, however many words it takes to say.
_UNIVERSAL = frozenset(
    {"tostring", "tojson", "todict", "hashcode", "compareto", "isempty", "asstr", "asref"}
    | {"fromstr", "tryfrom", "intoiter", "valueof", "setup", "teardown"}
)

How = Literal["name and call", "name", "call", "helper"]
_ORDER: tuple[How, ...] = ("name and call", "name", "call", "helper")


class SymbolTest(NamedTuple):
    test: Intent
    symbol: str
    how: How
    """`helper` is a call by way of another function of the same file."""


class _Subject(NamedTuple):
    name: str
    owner: str
    """Its class, if it is a member."""
    homes: frozenset[str]
    """The words of the path of the file that defines it."""

    @property
    def is_common(self) -> bool:
        """Whether other things are likely to have the same name."""
        is_plain = len(words(self.name)) < 2 and (bool(self.owner) or not self.name[:1].isupper())
        return is_plain or _squashed(self.name) in _UNIVERSAL


def tests_of(
    intents: Intents, path: str, symbols: Sequence[str], defined_in: str = ""
) -> list[SymbolTest]:
    """The tests in `path` that are about qualified symbols of the file `defined_in`, best first."""
    text = read_source(intents.root, path).decode(errors="replace")
    squashed = re.sub(r"[_ -]", "", text.lower())
    homes = frozenset(re.findall(r"\w+", defined_in))
    wanted = [
        (symbol, subjects)
        for symbol in list(dict.fromkeys(symbols))[:MOST_SYMBOLS]
        if (
            subjects := [s for s in _subjects(symbol, path, homes) if _squashed(s.name) in squashed]
        )
    ]
    if not wanted or not (tests := intents.of(path)):
        return []
    suite = _Suite(path, text.split("\n"), tests, intents.usage(path), path == defined_in)
    found = [
        SymbolTest(test, symbol, how)
        for symbol, subjects in wanted
        for test, how in next(filter(None, map(suite.about, subjects)), [])
    ]
    best: dict[Intent, SymbolTest] = {}
    for each in sorted(found, key=lambda each: _ORDER.index(each.how)):
        best.setdefault(each.test, each)
    return list(best.values())


def _subjects(symbol: str, path: str, homes: frozenset[str]) -> Iterator[_Subject]:
    """The symbol, and then what stands for it where no test can name it."""
    *holders, name = symbol.split(".")
    owner = holders[-1] if holders else ""
    if owner and (name in ("constructor", owner) or re.fullmatch(r"__\w+__", name)):
        yield _Subject(owner, "", homes)
    elif holders and holders[0][:1].islower() and language_of(path) not in ("go", "rust"):
        yield _Subject(holders[0], "", homes)  # What is inside a function is reached through it.
    elif words(name):
        yield _Subject(name, owner, homes)


class _Suite:
    def __init__(
        self, path: str, lines: list[str], tests: list[Intent], usage: Usage, is_inline: bool
    ) -> None:
        self._path, self._lines, self._usage, self._is_inline = path, lines, usage, is_inline
        self._tests = tests
        # A case of a table is run by the code around the table.
        in_go = language_of(path) == "go"
        functions = {h.name: (h.first_line, h.last_line) for h in usage.helpers} if in_go else {}
        self._spans = [
            functions.get("".join(t.names), (t.first_line, t.last_line))
            if in_go and ".Run(" not in lines[t.first_line - 1]
            else (t.first_line, t.last_line)
            for t in tests
        ]
        # A function inside a test is that test's own, whatever others call theirs.
        inside = _lines_in((first + 1, last) for first, last in set(self._spans))
        self._helpers = [h for h in usage.helpers if h.first_line not in inside]
        self._named: dict[str, list[Helper]] = {}
        for helper in self._helpers:
            self._named.setdefault(helper.name, []).append(helper)

    def about(self, subject: _Subject) -> list[tuple[Intent, How]]:
        calls = sorted(self._calls(subject))
        indirect = self._through_helpers(calls)
        in_sight = self._through_helpers(self._lines_of(subject.owner))
        found: list[tuple[Intent, How]] = []
        for test, span in zip(self._tests, self._spans, strict=True):
            is_called = _any_within(indirect, span)
            is_sighted = not subject.owner or _any_within(in_sight, span)
            if self._is_named(test, span, subject, is_called=is_called, is_sighted=is_sighted):
                found.append((test, "name and call" if is_called else "name"))
            elif is_called:
                found.append((test, "call" if _any_within(calls, span) else "helper"))
        return found

    def _lines_of(self, name: str) -> list[int]:
        return [line for line, _, _ in self._usage.uses.get(name, ())]

    def _calls(self, subject: _Subject) -> Iterator[int]:
        name, owner, is_common = subject.name, subject.owner, subject.is_common
        is_shadowed = not self._is_inline and name in self._named
        owned = self._lines_of(owner)
        near_owner = self._around(self._through_helpers(owned))
        declaring = {w for line in owned for w in re.findall(r"([\w$]+)\s*:?=", self._line(line))}
        for line, is_call, receiver in self._usage.uses.get(name, ()):
            if receiver is None:
                imported = not owner or language_of(self._path) in ("java", "kotlin")
                counts = not is_shadowed and (not is_common or (is_call and imported))
            elif not owner:
                counts = not is_common or receiver in subject.homes
            elif receiver[:1].isupper() and receiver != "Self":
                counts = receiver == owner
            else:
                is_alike = len(receiver) > 2 and words(owner)[-1:] == words(receiver)[-1:]
                may_be = is_alike or receiver in declaring or not is_common
                counts = line in near_owner or (may_be and not self._is_anothers(receiver, line))
            if counts:
                yield line

    def _is_anothers(self, receiver: str, line: int) -> bool:
        """Whether the lines above make the receiver of some class, which is then not ours."""
        made = re.compile(rf"\b{re.escape(receiver)}(?:\s*:?=\s*(?:new |new\(|&)?|\s+\*?)[A-Z]")
        own = [h.first_line for h in self._usage.helpers if h.first_line <= line <= h.last_line]
        above = range(max(min(own, default=line - 30), line - 1000, 1), line)
        return bool(receiver) and any(made.search(self._line(at)) for at in above)

    def _line(self, number: int) -> str:
        return self._lines[number - 1][:300]

    def _around(self, lines: list[int]) -> set[int]:
        """Every line of the tests and helpers that hold one of these."""
        spans = {*self._spans, *((h.first_line, h.last_line) for h in self._usage.helpers)}
        return _lines_in(span for span in spans if _any_within(lines, span))

    def _through_helpers(self, lines: Iterable[int]) -> list[int]:
        """With the lines that use a function which holds one of them."""
        reached, seen = sorted(lines), set[Helper]()
        # Among the code itself, everything soon leads to everything.
        for _ in range(1 if self._is_inline else _DEEPEST_HELPERS):
            helpers = {h for h in self._helpers if _any_within(reached, h[1:])} - seen
            seen |= helpers
            uses = (use for name in {h.name for h in helpers} for use in self._uses(name))
            reached = sorted({*reached, *(line for line, meant in uses if meant in helpers)})
        return reached

    def _uses(self, name: str) -> Iterator[tuple[int, Helper]]:
        """Where each group has a helper of one name, the one above a line is meant."""
        is_compound, helpers = len(words(name)) > 1, self._named[name]
        # A fixture of pytest is asked for by name, and never called.
        by_name = is_compound or language_of(self._path) == "python"
        for line, is_call, receiver in self._usage.uses.get(name, ()):
            if (is_call or by_name) and (is_compound or receiver in (None, "self", "this", "cls")):
                below = bisect.bisect(helpers, line, key=lambda helper: helper.first_line)
                yield line, helpers[max(below - 1, 0)]

    def _is_named(
        self,
        test: Intent,
        span: tuple[int, int],
        subject: _Subject,
        *,
        is_called: bool,
        is_sighted: bool,
    ) -> bool:
        name = _squashed(subject.name)
        titles = [title.partition(": ")[0] for title in test.title.split(" > ")]
        if not (named := [t for t in (*titles, *test.names) if _holds(t, name)]):
            return False
        if is_called:
            return True
        with_owner = not subject.owner or _holds(f"{self._path} {test.title}", subject.owner)
        if subject.is_common or len(words(subject.name)) < 2:
            exactly = {name, _squashed(subject.owner) + name}
            return (with_owner or is_sighted) and any(_squashed(t) in exactly for t in named)
        if not (with_owner or is_sighted) and self._lines_of(subject.name):
            return False  # The file tests another class's member of that name.
        return not any(self._names_longer(title, name, span) for title in named)

    def _names_longer(self, title: str, name: str, span: tuple[int, int]) -> bool:
        """`TestParseAddressList` is not about `parseAddress`, if it calls `parseAddressList`."""
        return any(
            name in (other := _squashed(used)) != name
            and _holds(title, other)
            and _any_within(self._lines_of(used), span)
            for line in range(span[0], span[1] + 1)
            for used in re.findall(r"[\w$]+", self._line(line))
        )


def _lines_in(spans: Iterable[tuple[int, int]]) -> set[int]:
    return {line for first, last in spans for line in range(first, last + 1)}


def _any_within(lines: Sequence[int], span: tuple[int, int]) -> bool:
    at = bisect.bisect_left(lines, span[0])
    return at < len(lines) and lines[at] <= span[1]


def _squashed(name: str) -> str:
    return "".join(words(name))


def _holds(title: str, name: str) -> bool:
    """Whether whole words of the title, in a row, spell the name."""
    parts, name = words(title), _squashed(name)
    if name not in (joined := "".join(parts)):
        return False
    edges = {0, *accumulate(map(len, parts))}
    return any(joined.startswith(name, at) and at + len(name) in edges for at in edges)
