"""Anchoring a memory to code, and checking its anchors when it is read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

from forelore.context import Context
from forelore.errors import ValidationError
from forelore.git.checkout import Checkout
from forelore.git.patterns import is_pattern
from forelore.limits import MAX_ANCHORS, MAX_PATH, Distinct, Text, storable
from forelore.records import Anchor, AnchorState, Memory

if TYPE_CHECKING:
    from forelore.code.anchors.checker import Checker
    from forelore.code.snapshot import Snapshot


CodeNames = Annotated[list[Annotated[str, Text(MAX_PATH, guard=storable)]], Distinct(MAX_ANCHORS)]
"""The paths, patterns or symbols that a caller ties a memory to."""

# Bytes of source that one write may parse for the names that its text merely mentions.
_MENTION_BUDGET = 1_000_000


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
    paths, specs = list(files or ()), list(symbols or ())
    if checkout is None:
        return _as_given(paths, specs)
    from forelore.code import lookup
    from forelore.code.anchors import mentions
    from forelore.code.anchors.baseline import anchor_to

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
        return _distinct([*wide, *(anchor_to(checker.versions, *location) for location in places)])


def renew_anchors(
    ctx: Context, checkout: Checkout | None, anchors: Iterable[Anchor], text: str = ""
) -> list[Anchor]:
    """Anchors on the code as it is now, for a memory that was confirmed or rewritten as `text`.

    They follow what has moved, and leave out what is gone.
    """
    if checkout is None:
        return list(anchors)
    from forelore.code.anchors.baseline import anchor_to
    from forelore.code.anchors.patterns import pattern_of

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


def check_anchors(
    ctx: Context, checkout: Checkout, memories: Iterable[Memory], stored: Mapping[str, list[Anchor]]
) -> None:
    """Fill in the anchor states of memories that are about this checkout, or about none."""
    with open_checker(ctx, checkout) as checker:
        for memory in memories:
            anchors = stored.get(memory["id"])
            if anchors and (memory["repo"] or checker.is_about_here(anchors)):
                memory["anchors"] = [checker.check(anchor) for anchor in anchors]


def is_stale(state: AnchorState) -> bool:
    return state["state"] in ("changed", "gone")


def location(state: AnchorState | Anchor) -> str:
    return f"{state['path']}::{state['symbol']}" if state["symbol"] else state["path"]


def describe(state: AnchorState) -> str:
    """The warning that goes with a note, or nothing if it needs none."""
    if state["state"] == "moved":
        return f"moved to {location(state)} ({state['detail']})"
    if is_stale(state):
        verb = "is gone" if state["state"] == "gone" else "changed since this note"
        return f"{location(state)} {verb} ({state['detail']})"
    return ""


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
