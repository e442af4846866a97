"""A checkout's shared notes among the memories that a query finds.

They are ranked in a store that lives in memory, by the very ranker of stored memories. So whoever
has only cloned the repository finds a note by the questions that found it for its author.
"""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from forelore.access.place import Place
from forelore.context import Context
from forelore.git.checkout import Checkout
from forelore.git.ignore import is_note_path
from forelore.memory.anchors import check_anchors
from forelore.memory.shared import vectors
from forelore.memory.shared.folder import Folder, open_folder, said_once
from forelore.memory.shared.problems import described
from forelore.memory.shared.rivals import mark_notes
from forelore.recall import selection
from forelore.recall.merging import on_one_scale, worths_of
from forelore.recall.query import Query
from forelore.recall.results import RecalledMemory, unranked
from forelore.records import Memory, View
from forelore.search import index

if TYPE_CHECKING:
    from forelore.recall.delivery import Found

# The seconds that a query may spend on vectors. They are kept, so the next one gets further.
_EMBEDDING, _HASTY_EMBEDDING = 10.0, 0.5
_MOST_STORES = 16

_Recalled = list[RecalledMemory]


class _Store(NamedTuple):
    ctx: Context
    holds: object
    """The notes and the model that it was made from; `None` if some notes still lack vectors."""


class _Stores:
    def __init__(self, _: Context) -> None:
        self.lock = threading.Lock()
        self.by_root: dict[Path, _Store] = {}


def add_shared(
    ctx: Context,
    query: Query,
    found: "Found",
    checkouts: Mapping[str, Checkout],
    choose: Callable[[_Recalled], _Recalled],
) -> None:
    """`checkouts` are by repository. Only what `choose` keeps is compared with its code."""
    with ExitStack() as stack:
        opened = {
            name: stack.enter_context(open_folder(ctx, checkout, query.times))
            for name, checkout in checkouts.items()
        }
        folders = {name: folder for name, folder in opened.items() if folder}
        merged, is_brief = found["memories"], query.form in ("brief", "list")
        for name, folder in folders.items():
            notes = {one["id"]: one.copy() for one in folder.memories()}
            for note in notes.values():
                note["repo"] = name
            if query.form == "brief" and name == query.place.repo:
                found["rules"] = folder.rules()
                notes = {
                    path: one for path, one in notes.items() if path not in _ids(found["rules"])
                }
            join = _in_brief if is_brief else _among_matches
            merged = join(ctx, query, merged, folder, notes)
        found["memories"] = choose(selection.within_limits(said_once(merged), query))
        for name, folder in folders.items():
            own = [m for m in found["memories"] if m["repo"] == name and is_note_path(m["id"])]
            check_anchors(ctx, folder.checkout, own, folder.anchors(_ids(own)))
            if not found.get("is_away"):
                told = [*own, *(found.get("rules", []) if name == query.place.repo else ())]
                mark_notes(ctx, Place(query.place.workspace, name), query.times, told)
        if (ranking := found.get("ranking")) and not query.unasked:
            if found["memories"] and not selection.awaits_review(ranking["note"]):
                ranking["note"] = ""
            elif ranking["note"] == selection.NOTHING_YET and any(
                f.entries for f in folders.values()
            ):
                ranking["note"] = selection.NOTHING
            if problems := [one for folder in folders.values() for one in folder.left_out()]:
                reason = described(problems[0]).partition(". ")[0].rstrip(".")
                reasons = filter(None, (ranking["degraded_reason"], reason))
                ranking["degraded_mode"], ranking["degraded_reason"] = True, "; ".join(reasons)


def _ids(memories: "list[Memory] | _Recalled") -> list[str]:
    return [memory["id"] for memory in memories]


def _among_matches(
    ctx: Context, query: Query, stored: _Recalled, folder: Folder, notes: Mapping[str, Memory]
) -> _Recalled:
    stored = [memory for memory in stored if not folder.stands_for(memory["id"])]
    if not (matches := _matches(ctx, query, folder, notes)):
        return stored
    every, worths = [*matches, *stored], worths_of(matches) + worths_of(stored)
    merged = [every[at] for at in sorted(range(len(every)), key=lambda at: -worths[at])]
    return on_one_scale(merged, is_note_path)


def _in_brief(
    ctx: Context, query: Query, stored: _Recalled, folder: Folder, notes: Mapping[str, Memory]
) -> _Recalled:
    """A teammate's note is there if it is pinned or bears on the task, and not for being new."""
    kept: _Recalled = []
    for memory in stored:
        if not folder.stands_for(memory["id"]):
            kept.append(memory)
        elif memory["arm"] == "proactive" and (
            note := notes.get(folder.shared_from([memory["id"]]))
        ):
            kept.append(unranked(note, "proactive", memory["why_recalled"]))
    rules = set(_ids(folder.rules()))
    pinned = [one for one in notes.values() if one["pinned"] or one["id"] in rules]
    asked = replace(query, min_support=selection.BEARS_ON_TASK)
    ordered = (
        *(memory for memory in kept if memory["pinned"]),
        *(unranked(one, "proactive", "pinned") for one in pinned[: max(query.k // 2, 1)]),
        *(_matches(ctx, asked, folder, notes) if query.text else ()),
        *kept,
    )
    return list({(memory["repo"], memory["id"]): memory for memory in ordered}.values())


def _matches(ctx: Context, query: Query, folder: Folder, notes: Mapping[str, Memory]) -> _Recalled:
    if not notes:
        return []
    if query.unasked:
        index.models(ctx).wait_for_download = False
    stores, root = ctx.once(_Stores), folder.checkout.root
    with stores.lock:
        store = _store(ctx, query, folder, stores.by_root.pop(root, None))
        stores.by_root = dict([*stores.by_root.items(), (root, store)][-_MOST_STORES:])
        unwanted = [*(query.exclude_ids or ()), *(folder.entries.keys() - notes.keys())]
        view = View(None, mtypes=tuple(query.mtypes or ()) or None)
        asked = replace(query, exclude_ids=unwanted, neighbours=False)
        found, _ = selection.matches(store.ctx, asked, view)
    return [{**memory, **notes[memory["id"]]} for memory in found]


def _store(ctx: Context, query: Query, folder: Folder, earlier: _Store | None) -> _Store:
    from forelore.access.scope import ensure_workspace
    from forelore.memory import drafts, rows
    from forelore.store import memories

    notes = folder.memories()
    space = index.current_space(ctx)
    holds = space, notes
    if earlier and earlier.holds == holds:
        return earlier
    scratch, is_whole = index.scratch_store(ctx), True
    deadline = time.monotonic() + (_HASTY_EMBEDDING if query.unasked else _EMBEDDING)
    # The folder has applied the guards, so every note starts from the same checked row.
    blank = drafts.check(scratch, {"content": "-", "scope": "workspace"}).values
    blank |= {"author": "", "access_count": 0, "clocks": {memories.WRITTEN: ""}}
    with scratch.db.write():
        home = rows.Home(ensure_workspace(scratch, "shared").id, None, None)
        for note in notes:
            prepared = vectors.prepared(ctx, folder, note, space, deadline)
            is_whole = is_whole and prepared.space == space
            own = {name: note[name] for name in _COPIED}  # type: ignore[literal-required]
            row = rows.placed(blank | own, home, note["valid_from"])
            row["last_access"] = note["valid_from"]
            rows.insert(scratch, row, rows.Indexed(prepared, note["tokens"]), [])
    # Missing vectors are made here, where they are kept, and not by the search.
    return _Store(scratch.acting_as(scratch.caller.at_most("reader")), holds if is_whole else None)


_COPIED = ("id", "title", "content", "keywords", "mtype", "pinned", "valid_from")
