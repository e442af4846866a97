"""What the knowledge graph needs of the store: some memories, each by what it is tied to."""

from itertools import islice
from typing import Annotated

from typing_extensions import TypedDict

from forelore import terms
from forelore.access.place import ANYWHERE, Place
from forelore.access.scope import read_view
from forelore.backend import Request
from forelore.context import Context
from forelore.limits import MAX_TITLE, Between, Distinct, FilePath, Id, Text
from forelore.records import View
from forelore.search.entities import extract
from forelore.store import anchors, links, memories, repos
from forelore.store.database import Database
from forelore.store.memories import Filter, Opening
from forelore.text import shorten

MOST_DRAWN = 50_000
_MOST_SIFTED = 20_000

_Words = Annotated[str, Text(MAX_TITLE)]


class Sketch(TypedDict):
    id: str
    label: str
    repo: str
    anchors: list[tuple[str, str]]
    """Each one's path and symbol."""
    names: list[tuple[str, str]]
    """What its text names, and the kind of each."""


class Sketches(TypedDict):
    memories: list[Sketch]
    """Newest first."""
    links: list[tuple[str, str, str]]
    """Among those."""
    is_cut: bool
    total: int
    repos: list[str]
    """Those whose code belongs to the place."""
    successors: dict[str, str]
    """Of the `ids` that have ended, the live version of each that has one."""


class ReadSketches(Request[Sketches]):
    """The newest `limit` live memories that answer each of the questions, or of all without any."""

    effect = "read"
    place: Place = ANYWHERE
    limit: Annotated[int, Between(0, MOST_DRAWN)] = 500
    ids: Annotated[list[Id], Distinct(MOST_DRAWN)] | None = None
    """These, and those that they are linked to."""
    paths: Annotated[list[FilePath], Distinct(10)] | None = None
    """Those that are anchored there."""
    names: Annotated[list[_Words], Distinct(10)] | None = None
    """Those whose text names one of these."""
    q: _Words = ""
    """Those that hold all its words, or the whole of it even within a word."""

    def answer(self, ctx: Context) -> Sketches:
        db, view = ctx.db, read_view(ctx, self.place)
        with db.snapshot():
            successors = _successors(db, view, self.ids or [])
            pages = [
                memories.openings(db, view, wanted, self.limit + 1)
                for wanted in self._questions(db, list(successors.values()))
            ]
            pages += [self._naming(db, view, name) for name in self.names or ()]
            found = sorted({one for page in pages for one in page[: self.limit]}, reverse=True)
            tied: dict[str, list[tuple[str, str]]] = {one.id: [] for one in found}
            for memory_id, path, symbol in anchors.locations(db, tied):
                tied[memory_id].append((path, symbol))
            linked = [link for link in links.starting_at(db, tied) if link[1] in tied]
            total, names = memories.count(db, view), {r.id: r.name for r in repos.every(db)}
            within = _repos_in(db, view, names)

        def sketch(one: Opening) -> Sketch:
            return Sketch(
                id=one.id,
                label=shorten(one.title or one.text, 120),
                repo=names.get(one.repo_id or "", ""),
                anchors=tied[one.id],
                names=[(entity.name, entity.kind) for entity in extract(one.text)],
            )

        return Sketches(
            memories=list(map(sketch, found)),
            links=linked,
            is_cut=any(len(page) > self.limit for page in pages),
            total=total,
            repos=[self.place.repo] if self.place.repo else within,
            successors=successors,
        )

    def _questions(self, db: Database, successors: list[str]) -> list[Filter]:
        if self.ids is None and self.paths is None and self.names is None and not self.q:
            return [Filter()]
        asked = _holding(self.q)
        asked += [Filter(anchored_to=path) for path in self.paths or ()]
        if own := [*(self.ids or ()), *successors]:
            ends = {end for link in links.around(db, own) for end in (link.a, link.b)}
            asked += [Filter(ids=some[:5_000]) for some in (own, sorted(ends)) if some]
        return asked

    def _naming(self, db: Database, view: View, name: str) -> list[Opening]:
        """Many that are newer may hold its word in another sense, as in "build" and "Build"."""
        found: set[Opening] = set()
        for wanted in _holding(name):
            for most in (self.limit + 1, _MOST_SIFTED):
                holders = memories.openings(db, view, wanted, most)
                naming = list(islice((o for o in holders if _names(o.text, name)), self.limit + 1))
                if len(holders) < most or len(naming) > self.limit:
                    break
            if len(found := found.union(naming)) > self.limit:
                break
        return sorted(found, reverse=True)


def _holding(text: str) -> list[Filter]:
    """The index knows words in any form and script, and only a scan finds a part of one."""
    by_words = [Filter(terms=forms)] if (forms := terms.forms(text)) else []
    return [*by_words, Filter(part=text)] if text else []


def _names(text: str, name: str) -> bool:
    """Also at the end of a path, or of a dotted name."""
    wanted = name.casefold()
    endings = tuple(mark + wanted for mark in "/.:")
    return wanted in text.casefold() and any(
        f"/{one.name}".casefold().endswith(endings) for one in extract(text)
    )


def _successors(db: Database, view: View, ids: list[str]) -> dict[str, str]:
    found = {}
    for ended in set(ids) - memories.texts_among(db, view, ids).keys():
        if memories.texts_among(db, view._replace(history=True), [ended]) and (
            live := memories.visible_among(db, view, _later_versions(db, ended))
        ):
            found[ended] = live[-1].id
    return found


def _later_versions(db: Database, memory_id: str) -> list[str]:
    later: list[str] = []
    while (ending := memories.in_force(db, [memory_id]).get(memory_id)) and (
        (memory_id := ending.successor) and memory_id not in later
    ):
        later.append(memory_id)
    return later


def _repos_in(db: Database, view: View, names: dict[str, str]) -> list[str]:
    ids = names if view.workspace_ids is None else repos.used_in(db, list(view.workspace_ids))
    return sorted(names[one] for one in ids if one in names)
