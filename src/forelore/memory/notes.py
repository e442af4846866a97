"""The notes on files and symbols, wherever their code has moved to."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typing_extensions import TypedDict

from forelore.access.place import ANYWHERE, NOW, Place, Times
from forelore.access.repositories import name_of
from forelore.access.scope import read_view
from forelore.backend import Request, if_reachable, send
from forelore.context import Context
from forelore.git.checkout import Checkout
from forelore.limits import Distinct, FilePath, Id
from forelore.memory import disputes
from forelore.memory.anchors import open_checker
from forelore.memory.shared.folder import open_folder, said_once
from forelore.memory.shared.rivals import mark_notes
from forelore.records import Anchor, AnchorState, Memory
from forelore.store import anchors, memories

if TYPE_CHECKING:
    from forelore.code.anchors.checker import Checker


_SEARCH_SECONDS = 1.0


class Notes(NamedTuple):
    """A repository's anchors by memory id, newest first. Memories are loaded only as needed."""

    anchors: dict[str, list[Anchor]]
    load: Callable[[list[str]], list[Memory]]

    def checked(self, checker: "Checker", ids: Iterable[str]) -> list[Memory]:
        found = [
            memory
            for memory in without_ignored(checker.versions.checkout, self.load(list(ids)))
            if memory["repo"] or checker.is_about_here(self.anchors[memory["id"]])
        ]
        for memory in found:
            memory["anchors"] = [checker.check(anchor) for anchor in self.anchors[memory["id"]]]
        return found


_NONE = Notes({}, lambda _: [])


class Anchored(TypedDict):
    anchors: dict[str, list[Anchor]]
    memories: list[Memory]


class ReadNotes(Request[Anchored]):
    """The anchors of a place's live memories. With `ids`, the anchors of those instead, and the
    ones that are visible there whole, in that order."""

    effect = "read"
    place: Place = ANYWHERE
    times: Times = NOW
    imported_on: Annotated[list[FilePath], Distinct(1_000)] | None = None
    """Of imported passages, only the ones on these paths."""
    ids: list[Id] | None = None
    secrets: bool = True

    def answer(self, ctx: Context) -> Anchored:
        view = read_view(ctx, self.place, self.times)._replace(secrets=self.secrets)
        if self.ids is not None:
            found = {one.id: one.memory for one in memories.visible_among(ctx.db, view, self.ids)}
            whole = [found[memory_id] for memory_id in self.ids if memory_id in found]
            disputes.mark(ctx.db, view, whole)
            return {"anchors": anchors.of(ctx.db, self.ids), "memories": whole}
        live: dict[str, list[Anchor]] = {}
        for memory_id, anchor in anchors.live(ctx.db, view, self.imported_on):
            live.setdefault(memory_id, []).append(anchor)
        return {"anchors": live, "memories": []}


def notes_in(
    ctx: Context,
    checkout: Checkout,
    place: Place = ANYWHERE,
    times: Times = NOW,
    *,
    imported_on: list[str] | None = None,
    near: Sequence[str] | None = None,
    before: str | None = None,
    despite_outage: bool = False,
) -> Notes:
    """The store's and the checkout's own. Of the place, only its workspace counts.

    `near` is for advice on some files, as they are or as they were `before` a change. Shared notes
    that cannot be on them may be left out. With that or `despite_outage`, so are those of a team's
    server while it is away.
    """
    stored, attempt = _NONE, if_reachable if despite_outage or near is not None else nullcontext
    with attempt():
        stored = _stored(ctx, checkout, place, times, imported_on)
    tied, shared, kept = {}, {}, stored.anchors
    with open_folder(ctx, checkout, times) as folder:
        if folder:
            tied = (
                folder.anchors(folder.entries)
                if near is None
                else folder.anchors_near(near, before)
            )
            shared = {one["id"]: one for one in folder.memories(tied)}
            kept = {one: kept[one] for one in kept if not folder.stands_for(one)}

    def load(ids: list[str]) -> list[Memory]:
        found = [shared[one].copy() for one in ids if one in shared]
        if found and stored is not _NONE:
            mark_notes(ctx, Place(place.workspace, name_of(ctx, checkout)), times, found)
        with attempt():
            found += stored.load([one for one in ids if one not in shared])
        return found

    return Notes({path: tied[path] for path in shared} | kept, load)


def _stored(
    ctx: Context, checkout: Checkout, place: Place, times: Times, imported_on: list[str] | None
) -> Notes:
    if not ctx.has_store:
        return _NONE
    place = Place(place.workspace, name_of(ctx, checkout))
    every = ReadNotes(place, times, imported_on, secrets=not ctx.caller.unasked)
    return Notes(
        send(ctx, every)["anchors"],
        lambda ids: send(ctx, replace(every, ids=ids))["memories"] if ids else [],
    )


def anchors_of(ctx: Context, memory_id: str) -> list[Anchor]:
    """As they are stored, whatever the memory's state."""
    return send(ctx, ReadNotes(ids=[memory_id]))["anchors"].get(memory_id, [])


def notes_for(
    ctx: Context,
    checkout: Checkout,
    paths: Iterable[str],
    *,
    place: Place = ANYWHERE,
    symbol: str | None = None,
    imported_on: list[str] | None = None,
) -> dict[str, list[Memory]]:
    """The live notes on each path that has any: pinned, written, important and new ones first.

    A note on a folder or a pattern is on every file that it covers. With `symbol`, only the notes
    on that symbol, on its members and on the class that holds it. `imported_on` limits imported
    ones to some paths.
    """
    wanted = list(dict.fromkeys(paths))
    notes = notes_in(ctx, checkout, place, imported_on=imported_on, near=wanted)
    if not notes.anchors:
        return {}
    ids: dict[str, set[str]] = {}
    with open_checker(ctx, checkout) as checker:
        for memory_id, anchor, state in _nearby(checker, notes, wanted):
            for path in wanted:
                if _is_on(anchor, state, path, symbol):
                    ids.setdefault(path, set()).add(memory_id)
        on_paths = notes.checked(checker, set().union(*ids.values()))
    on_paths.sort(key=_standing, reverse=True)
    found = {path: [m for m in on_paths if m["id"] in ids.get(path, ())] for path in wanted}
    return {path: said_once(on_path) for path, on_path in found.items() if on_path}


def source_path(memory: Memory) -> str:
    """The file that a repository's passage was read from, if it is one."""
    is_passage = memory["repo"] and memory["metadata"].get("importer") == "documents"
    return memory["document"].partition(":")[2] if is_passage else ""


def without_ignored(checkout: Checkout | None, memories: Iterable[Memory]) -> list[Memory]:
    """The next import ends these passages. Until then they must not be served."""
    found = list(memories)
    if checkout is None or not any(map(source_path, found)):
        return found
    from forelore.git.ignore import IGNORE_FILE, IgnoreRules

    rules = IgnoreRules(checkout.root, IGNORE_FILE)

    def is_ignored(path: str) -> bool:
        # A folder that was imported from elsewhere has paths of its own.
        inside = bool(path) and not {"", ".."}.intersection(path.split("/"))
        return inside and rules.ignores(path) and os.path.lexists(checkout.root / path)

    return [memory for memory in found if not is_ignored(source_path(memory))]


def _standing(memory: Memory) -> tuple[object, ...]:
    """A busy file's imported commits must not push out a note that someone wrote."""
    written = not memory["document"]
    return memory["pinned"], written, memory["importance"], memory["valid_from"], memory["id"]


def _nearby(
    checker: "Checker", notes: Notes, paths: list[str]
) -> Iterator[tuple[str, Anchor, AnchorState]]:
    """Check the anchors that could be on the paths, and spare the others."""
    lost = []
    for memory_id, tied in notes.anchors.items():
        for anchor in tied:
            if checker.is_near(anchor, paths):
                yield memory_id, anchor, checker.check(anchor)
            elif checker.is_lost(anchor):
                lost.append((memory_id, anchor))
    # A missing file may have become any other. Verdicts are kept, so the next call gets further.
    deadline = time.monotonic() + _SEARCH_SECONDS
    for memory_id, anchor in sorted(lost, key=lambda pair: bool(pair[1]["symbol"])):
        if time.monotonic() < deadline:
            yield memory_id, anchor, checker.check(anchor)


def _is_on(anchor: Anchor, state: AnchorState, path: str, symbol: str | None) -> bool:
    from forelore.code.anchors.patterns import covers

    if not covers(anchor | {"path": state["path"]}, path):
        return False
    if not symbol:
        return True
    names = {state["symbol"], anchor["symbol"]} - {""}
    return any(f".{symbol}." in f".{name}." or symbol.startswith(f"{name}.") for name in names)
