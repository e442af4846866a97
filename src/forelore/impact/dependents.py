"""What the code graph adds to history: hidden coupling, dependents, and one symbol's callers."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from typing_extensions import TypedDict

from forelore.code.grammars import family_of, require_parser
from forelore.code.paths import name_of
from forelore.code.subjects import tests_of
from forelore.code.tests import may_hold_tests, read_source
from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.git.checkout import Checkout
from forelore.impact.radius import FoundBy, Partner, Radius, TestFile
from forelore.memory.anchors import open_snapshot

if TYPE_CHECKING:
    from forelore.code.graph import Choice, Graph
    from forelore.code.lookup import Node
    from forelore.code.snapshot import Snapshot


# Nobody expects these to be imported.
_PROSE = frozenset({"md", "mdx", "rst", "txt", "adoc", "org", ""})
_IMPORT = rb"\b(?:import|from|require|require_relative|include|use|source|load)\b"
_JUDGED = 5
_SEARCHED = 10
_QUICK_FILES = 3000
_MOST_READ = 400
MAX_CALLERS = 200
BUDGET = 1_000_000
"""Bytes of source that one request may parse. What it parses is kept, so the next gets further."""

T = TypeVar("T")


class CallSite(TypedDict):
    path: str
    symbol: str
    line: int
    guess: bool
    """Whether only the name matches."""


class SymbolLinks(TypedDict):
    symbol: str
    path: str
    line: int
    end_line: int
    callers: list[CallSite]
    truncated: bool


class Uses(NamedTuple):
    symbol: SymbolLinks | None = None
    dependents: list[str] | None = None
    truncated: bool = False


class Links:
    def __init__(self, snapshot: "Snapshot") -> None:
        self._snapshot = snapshot

    @property
    def truncated(self) -> bool:
        """Whether a bound has cut short any answer so far."""
        return self._snapshot.is_cut_short

    def linked(self, a: str, b: str) -> bool | None:
        """Whether an import or a call leads from either file to the other.

        `None` if that cannot be told: they are not source in one language, or were not parsed.
        """
        if not family_of(a) or family_of(a) != family_of(b):
            return None
        # Asking git what has changed is too slow for a hook. The answer rests on whatever was read
        # for it, manifests too, and on the folders in which a new file would count.
        snapshot, question = self._snapshot, ascii(("linked", a, b))
        stamp = str(snapshot.checkout.head)
        match snapshot.index.answer(question, stamp):
            case [answer, read, times] if snapshot.stamp_of(read) == times:
                return cast("bool | None", answer)
        answer = self._linked(a, b)
        if snapshot.budget > 0:
            read = [".", *snapshot.work_tree.seen()]
            snapshot.index.save_answer(question, stamp, [answer, read, snapshot.stamp_of(read)])
        return answer

    def dependents(self, path: str) -> list[str]:
        """The files that import, call or inherit from a file. Guesses do not count."""
        if not family_of(path):
            return []
        return self._cached(("dependents", path), lambda: self._dependents(path))

    def symbol(self, path: str, name: str) -> SymbolLinks:
        """A symbol of a file, and its callers, among which are its tests."""
        return self._cached(("symbol", path, name), lambda: self._symbol(path, name))

    @functools.cached_property
    def _graph(self) -> "Graph":
        from forelore.code.graph import Graph

        return Graph(self._snapshot)

    @functools.cached_property
    def _work(self) -> str:
        return self._snapshot.stamp()

    def _cached(self, question: tuple[str, ...], compute: Callable[[], T]) -> T:
        snapshot, stamp = self._snapshot, self._work
        if known := snapshot.index.answer(ascii(question), stamp):
            snapshot.is_cut_short |= known[1]
            return cast("T", known[0])
        answer = compute()
        if snapshot.budget > 0:
            snapshot.index.save_answer(ascii(question), stamp, [answer, snapshot.is_cut_short])
        return answer

    def _linked(self, a: str, b: str) -> bool | None:
        if "skipped" in (self._snapshot.outline(a).problem, self._snapshot.outline(b).problem):
            return None
        if self._graph.reaches(a, b) or self._graph.reaches(b, a):
            return True
        return None if self._snapshot.budget <= 0 else False

    def _dependents(self, path: str) -> list[str]:
        nodes = self._graph.file_and_nodes(path)
        edges = self._graph.incoming(nodes, self._likeliest(nodes[0]))
        return sorted({edge.source.path for edge in edges if not edge.guess} - {path})

    def _symbol(self, path: str, name: str) -> SymbolLinks:
        from forelore.code.lookup import find_symbol

        require_parser(path)
        if not family_of(path):
            raise ValidationError(f"{path} is not in a language whose symbols Forelore reads.")
        self._snapshot.outline(path, needed=True)
        node = find_symbol(self._snapshot, f"{path}::{name}")
        edges = self._graph.incoming([node], self._likeliest(node))
        edges.sort(key=lambda edge: (edge.guess, edge.source.path, edge.line))
        symbols = self._snapshot.outline(node.path).symbols
        symbol = next(each for each in symbols if each.qualname == node.qualname)
        return {
            "symbol": node.qualname,
            "path": node.path,
            "line": symbol.line,
            "end_line": symbol.end_line,
            "callers": [
                CallSite(path=e.source.path, symbol=e.source.qualname, line=e.line, guess=e.guess)
                for e in edges[:MAX_CALLERS]
            ],
            "truncated": self.truncated or len(edges) > MAX_CALLERS,
        }

    def _likeliest(self, node: "Node") -> "Choice":
        """Of the files that may name a node, those that name its file or lie by it come first."""
        leads = [word.encode() for word in self._graph.leads(node.path)]

        def is_below(path: str) -> bool:
            return path.startswith(node.path.rpartition("/")[0] + "/")

        def choose(found: list[str]) -> list[str]:
            self._snapshot.is_cut_short |= len(found) > _MOST_READ
            texts = zip(found, (data or b"" for data in self._snapshot.read(found)), strict=True)
            ranks = {
                path: (not (is_below(path) or any(word in data for word in leads)), len(data))
                for path, data in texts
            }
            return sorted(found, key=ranks.__getitem__)[:_MOST_READ]

        return choose


def mark_hidden(ctx: Context, checkout: Checkout, partners: Iterable[Partner]) -> None:
    if suspects := list(filter(_may_be_hidden, partners))[:_JUDGED]:
        with open_links(ctx, checkout) as links:
            for partner in suspects:
                partner["hidden"] = _is_hidden(
                    links, checkout.root, partner["via"], partner["path"]
                )


def is_quick_to_search(checkout: Checkout) -> bool:
    """Git's index has about a hundred bytes for each file."""
    index = Path(checkout.common_dir or checkout.root, "index")
    return not index.is_file() or index.stat().st_size < 100 * _QUICK_FILES


def uses_of(
    ctx: Context, checkout: Checkout, paths: Sequence[str], symbol: str | None, dependents: bool
) -> Uses:
    """Who calls the symbol and who uses the files, as far as asked. Tests come last."""
    if not symbol and not dependents:
        return Uses()
    with open_links(ctx, checkout) as links:
        if found := links.symbol(paths[0], symbol) if symbol else None:
            found["callers"].sort(key=lambda call: (call["guess"], name_of(call["path"]).is_test))
        if not dependents:
            return Uses(found, None, links.truncated)
        users = {user for path in paths[:_SEARCHED] for user in links.dependents(path)}
        ordered = sorted(users.difference(paths), key=lambda path: (name_of(path).is_test, path))
        return Uses(found, ordered, links.truncated or len(paths) > _SEARCHED)


def calls_to(ctx: Context, checkout: Checkout, path: str, symbols: Sequence[str]) -> list[CallSite]:
    """A symbol that the work tree no longer has is passed over."""
    found: list[CallSite] = []
    with open_links(ctx, checkout) as links:
        for symbol in symbols:
            with suppress(NotFoundError, ValidationError):
                found += links.symbol(path, symbol)["callers"]
    return found


def tests_of_symbols(
    radius: Radius,
    home: str,
    symbols: Sequence[str],
    calls: Sequence[CallSite],
    of_file: dict[str, FoundBy],
) -> list[TestFile]:
    """The tests that are about the symbols, from their file's tests and from those that call."""
    callers = tests_among([call["path"] for call in calls if not call["guess"]])
    found: dict[str, FoundBy] = of_file | {path: "calls" for path in callers if path not in of_file}
    files = []
    for path, how in found.items():
        about = tests_of(radius.intents, path, symbols, home)
        if about or path in callers:
            files.append(radius.test_file(path, how, [each.test for each in about]))
    return sorted(files, key=lambda file: not file["count"])


def tests_among(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if may_hold_tests(path)]


@contextmanager
def open_links(ctx: Context, checkout: Checkout, budget: int = BUDGET) -> Iterator[Links]:
    with open_snapshot(ctx, checkout, budget=budget) as snapshot:
        yield Links(snapshot)


def _may_be_hidden(partner: Partner) -> bool:
    first, second = name_of(partner["via"]), name_of(partner["path"])
    # A test reaches its subject through a package's front door, and is no surprise anyway.
    expected = first.is_test != second.is_test or _PROSE.intersection((first.suffix, second.suffix))
    is_counted = partner["together"] > 1 and partner["reason"].startswith(("together", "in "))
    return partner["level"] != "Low" and is_counted and not expected


def _is_hidden(links: Links, root: Path, one: str, other: str) -> bool:
    if (linked := links.linked(one, other)) is not None:
        return not linked
    # The graph cannot tell. Between two languages, a link would have to name the file.
    differ = name_of(one).suffix != name_of(other).suffix
    return differ and not _names(root, one, other) and not _names(root, other, one)


def _names(root: Path, path: str, other: str) -> bool:
    source, name = read_source(root, path), other.rpartition("/")[2].encode(errors="replace")
    stem = name.partition(b".")[0] or name
    lines = (line for line in source.split(b"\n") if stem in line) if stem in source else ()
    return any(name in line or re.search(_IMPORT, line) for line in lines)
