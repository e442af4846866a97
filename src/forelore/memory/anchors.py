"""Anchoring a memory to code, and checking its anchors when it is read."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Literal

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.repositories import name_of
from forelore.access.scope import fetch, read_view
from forelore.context import Context
from forelore.errors import ScopeError, ValidationError
from forelore.git.checkout import Checkout
from forelore.git.patterns import is_pattern
from forelore.guards import secrets
from forelore.operation import operation
from forelore.records import Anchor, AnchorState, Memory, When
from forelore.store import anchors as stored_anchors
from forelore.store import memories
from forelore.store.database import marks
from forelore.text import check_choice, check_text, check_texts

if TYPE_CHECKING:
    from forelore.code.anchors.checker import Checker
    from forelore.code.snapshot import Snapshot


MAX_ANCHORS = 100
# Bytes of source that one write may parse for the names that its text merely mentions.
_MENTION_BUDGET = 1_000_000

Change = Literal["confirm", "link_symbol"]

_MAX_BASELINE = 2_000


class AnchorsByMemory(TypedDict):
    anchors: dict[str, list[Anchor]]


class AnchoredMemories(TypedDict):
    memories: list[Memory]


class Reanchored(TypedDict):
    receipt: receipts.Receipt


@contextmanager
def open_checker(ctx: Context, checkout: Checkout) -> "Iterator[Checker]":
    from forelore.code.anchors.checker import Checker
    from forelore.code.anchors.versions import Versions

    with closing(Versions(checkout, ctx.settings.cache_dir, ctx.cache_key)) as versions:
        yield Checker(versions)


@contextmanager
def open_snapshot(
    ctx: Context, checkout: Checkout, commit: str | None = None, *, budget: float = float("inf")
) -> "Iterator[Snapshot]":
    from forelore.code.index import Index
    from forelore.code.snapshot import Snapshot

    with closing(Index(checkout, ctx.settings.cache_dir, ctx.cache_key)) as index:
        yield Snapshot(checkout, index, commit, budget=budget)


def make_anchors(
    ctx: Context,
    checkout: Checkout | None,
    text: str,
    files: Sequence[str] | None = None,
    symbols: Sequence[str] | None = None,
) -> list[Anchor]:
    """Anchors for the named files, patterns and symbols, and for what the text clearly names."""
    paths = check_texts("files", files or [], MAX_ANCHORS, 4096)
    specs = check_texts("symbols", symbols or [], MAX_ANCHORS, 4096)
    if checkout is None:
        return _as_given(paths, specs)
    from forelore.code import lookup
    from forelore.code.anchors import mentions
    from forelore.code.anchors.versions import anchor_to

    with open_snapshot(ctx, checkout) as snapshot, open_checker(ctx, checkout) as checker:
        on_patterns = {path: _on_pattern(snapshot, checker, path) for path in paths}
        wide = [anchor for anchor in on_patterns.values() if anchor]
        named = [lookup.find_file(snapshot, path) for path in paths if not on_patterns[path]]
        if "." in named:
            raise ValidationError("'files' names the whole repository. Name a file or a folder.")
        mentioned = mentions.named_files(snapshot, text)
        homes = [*named, *_holders(snapshot, wide, specs)] or mentioned
        nodes = [lookup.find_symbol(snapshot, spec, homes) for spec in specs]
        # A file that is named only to say where a symbol is needs no anchor of its own.
        whole = [path for path in named if all(node.path != path for node in nodes)]
        snapshot.budget = _MENTION_BUDGET
        near = list(dict.fromkeys([*named, *mentioned, *(node.path for node in nodes)]))
        nodes += mentions.named_symbols(snapshot, text, near)
        whole += [path for path in mentioned if all(node.path != path for node in nodes)]
        places = dict.fromkeys([*nodes, *map(lookup.Node, whole)])
        return _distinct([*wide, *(anchor_to(checker.versions, *place) for place in places)])


def renew_anchors(
    ctx: Context, checkout: Checkout | None, anchors: Iterable[Anchor], text: str = ""
) -> list[Anchor]:
    """Anchors on the code as it is now, for a memory that was confirmed or rewritten as `text`.

    They follow what has moved, and leave out what is gone.
    """
    if checkout is None:
        return list(anchors)
    from forelore.code.anchors.patterns import pattern_of
    from forelore.code.anchors.versions import anchor_to

    renewed = make_anchors(ctx, checkout, text) if text else []
    with open_checker(ctx, checkout) as checker:
        for anchor in anchors:
            state = checker.check(anchor)
            if state["state"] == "unchecked" and state["detail"]:
                renewed.append(anchor)
            elif state["state"] == "gone":
                continue
            elif pattern_of(anchor) and not checker.versions.work_tree.status(anchor["path"]):
                renewed.append(checker.matches.anchor(state["path"]))
            else:
                renewed.append(anchor_to(checker.versions, state["path"], state["symbol"]))
                if "link" in anchor["baseline"]:
                    renewed[-1]["baseline"]["link"] = anchor["baseline"]["link"]
    return _distinct(renewed)


def check_memories(ctx: Context, checkout: Checkout | None, memories: Iterable[Memory]) -> None:
    """Fill in the anchor states of the memories that are about this checkout's repository."""
    anchored = [memory for memory in memories if memory["anchors"]]
    if checkout is None or not anchored:
        return
    here = name_of(ctx, checkout)
    anchored = [memory for memory in anchored if memory["repo"] in (here, None)]
    stored = anchors_of(ctx, [memory["id"] for memory in anchored])["anchors"]
    with open_checker(ctx, checkout) as checker:
        for memory in anchored:
            anchors = stored.get(memory["id"])
            if anchors and (memory["repo"] or checker.is_about_here(anchors)):
                memory["anchors"] = [checker.check(anchor) for anchor in anchors]


def is_stale(state: AnchorState) -> bool:
    return state["state"] in ("changed", "gone")


def place(state: AnchorState | Anchor) -> str:
    return f"{state['path']}::{state['symbol']}" if state["symbol"] else state["path"]


def describe(state: AnchorState) -> str:
    """The warning that goes with a note, or nothing if it needs none."""
    if state["state"] == "moved":
        return f"moved to {place(state)} ({state['detail']})"
    if is_stale(state):
        verb = "is gone" if state["state"] == "gone" else "changed since this note"
        return f"{place(state)} {verb} ({state['detail']})"
    return ""


@operation("read", internal=True)
def anchors_of(ctx: Context, memory_ids: list[str]) -> AnchorsByMemory:
    """The stored anchors of some memories."""
    return {"anchors": stored_anchors.of(ctx.db, memory_ids)}


@operation("read", internal=True)
def live_anchors(
    ctx: Context,
    workspace: str | None = None,
    repo: str | None = None,
    valid_at: When = None,
    known_at: When = None,
    imported_on: list[str] | None = None,
) -> AnchorsByMemory:
    """The stored anchors of a repository's live memories."""
    view = read_view(ctx, workspace=workspace, repo=repo, valid_at=valid_at, known_at=known_at)
    found: dict[str, list[Anchor]] = {}
    paths = None if imported_on is None else check_texts("imported_on", imported_on, 1000, 4096)
    for memory_id, anchor in stored_anchors.live(ctx.db, view, paths):
        found.setdefault(memory_id, []).append(anchor)
    return {"anchors": found}


@operation("read", internal=True)
def anchored_memories(
    ctx: Context,
    memory_ids: list[str],
    workspace: str | None = None,
    repo: str | None = None,
    valid_at: When = None,
    known_at: When = None,
) -> AnchoredMemories:
    """Those of the memories that are visible, in the order given."""
    view = read_view(ctx, workspace=workspace, repo=repo, valid_at=valid_at, known_at=known_at)
    found: dict[str, Memory] = {}
    for start in range(0, len(memory_ids), 5_000):
        batch = memory_ids[start : start + 5_000]
        rows = memories.find(ctx.db, view, f"m.id IN ({marks(batch)})", batch)
        found |= {stored.id: stored.memory for stored in rows}
    return {"memories": [found[memory_id] for memory_id in memory_ids if memory_id in found]}


@operation("write", internal=True)
def change_anchors(
    ctx: Context,
    memory_id: str,
    change: Change,
    remove: list[Anchor],
    add: list[Anchor],
    workspace: str | None = None,
    repo: str | None = None,
    reason: str = "",
) -> Reanchored:
    """Exchange some of a live memory's anchors, and leave the others as they are."""
    from forelore.memory.drafts import MAX_ANCHORS

    change = check_choice("change", change, Change)
    reason = secrets.screen("reason", check_text("reason", reason, 1_000))
    for anchor in add:
        check_text("path", anchor["path"], 4096, required=True)
        check_text("symbol", anchor["symbol"], 4096)
        check_text("baseline", json.dumps(anchor["baseline"]), _MAX_BASELINE)
    with ctx.db.write():
        stored = fetch(ctx, memory_id, workspace, repo)
        if repo and stored.memory["repo"] not in (None, repo):
            raise ScopeError(f"{stored.id} is about the repository '{stored.memory['repo']}'.")
        if (ended := stored.memory["valid_to"]) is not None and ended <= time.time():
            raise ValidationError(
                f"{stored.id} is no longer live. Use the memory that replaced it."
            )
        before = stored_anchors.of(ctx.db, [stored.id]).get(stored.id, [])
        kept = [anchor for anchor in before if anchor not in remove]
        if len({(a["path"], a["symbol"]) for a in (*kept, *add)}) > MAX_ANCHORS:
            raise ValidationError(f"A memory can have at most {MAX_ANCHORS} anchors.")
        stored_anchors.put(ctx.db, stored.id, [*kept, *add])
        memories.change(ctx.db, stored.id, {}, "anchors")
        receipt = receipts.record(
            ctx,
            change,
            stored.workspace_id,
            repo_id=stored.repo_id,
            targets=[stored.id],
            detail=reason,
        )
    return {"receipt": receipt}


def _on_pattern(snapshot: "Snapshot", checker: "Checker", given: str) -> Anchor | None:
    """`None` if it names one file or folder, as `app/[id]/page.tsx` may."""
    from forelore.code.anchors.patterns import spelled
    from forelore.code.lookup import files_ending

    path = snapshot.checkout.relative(given)
    if not is_pattern(path) or snapshot.work_tree.status(path):
        return None
    if "*" not in path and files_ending(snapshot, path):
        return None
    return checker.matches.anchor(spelled(given, path))


def _holders(snapshot: "Snapshot", wide: list[Anchor], specs: list[str]) -> list[str]:
    """The files that some patterns match and that may define the symbols."""
    from forelore.code import lookup
    from forelore.code.anchors.patterns import covers
    from forelore.git import files

    names = [lookup.split_spec(spec)[1].rpartition(".")[2] for spec in specs]
    found = files.grep(snapshot.checkout, list(filter(None, names))) if wide and names else []
    return [path for path in found if any(covers(anchor, path) for anchor in wide)]


def _distinct(anchors: Iterable[Anchor]) -> list[Anchor]:
    return list({(anchor["path"], anchor["symbol"]): anchor for anchor in anchors}.values())


def _as_given(paths: list[str], specs: list[str]) -> list[Anchor]:
    from posixpath import normpath

    from forelore.code.anchors.patterns import spelled
    from forelore.code.lookup import split_spec

    places = []
    for spec in specs:
        path, name = split_spec(spec)
        if not path and (len(paths) != 1 or "*" in paths[0]):
            raise ValidationError(
                f"The symbol '{name}' cannot be looked up without a checkout. "
                f"Give repo_root, or write it as path::{name}."
            )
        places.append((path or paths[0], name))
    places += [(path, "") for path in paths if all(path != taken for taken, _ in places)]
    anchors = []
    for given, name in places:
        path = normpath(given.replace("\\", "/"))
        path = spelled(given, path) if "*" in path else path
        anchors.append(Anchor(path=path, symbol=name, baseline={}))
    return _distinct(anchors)
