"""Folding a device's many small files into a few, which hold each record once.

It works on the files alone, so it loses nothing that the store has since moved or deleted.
"""

from typing import Any

from forelore.sync import folder
from forelore.sync.records import GROWING
from forelore.sync.state import State

LOOSE_FILES = 32

_ORDER = ("workspace", "tombstone", "memory", "secret", "link", "session", "event")


def compact(state: State) -> None:
    """The new files are whole before the old ones go, so a kill only leaves records twice."""
    names, first = _due(state)
    if not names:
        return
    versions: dict[str, dict[object, list[Any]]] = {}
    cleaned: set[str] = set()
    for name in names:
        body = folder.read(state, name)
        cleaned.update(body["cleaned"])
        for record in body["records"]:
            key = (record["type"], *map(record.get, ("id", "a", "b", "relation")))
            same = versions.setdefault(body["workspace"], {}).setdefault(key, [])
            same[:] = [*(older for older in same if not _covers(record, older)), record]
    parts = [
        (workspace, batch)
        for workspace, found in versions.items()
        for batch in folder.batches(
            sorted((r for same in found.values() for r in same), key=_rank),
        )
    ] or [("", [])]
    last = folder.next_number(state) - 1
    span = [first, last, last + len(parts)]
    for workspace, batch in parts:
        new = folder.append(state, workspace, batch, cleaned=sorted(cleaned), span=span, of=names)
        state.spans[new] = span
        cleaned = set()
    for name in names:
        folder.remove(state, name)


def _due(state: State) -> tuple[list[str], int]:
    """The files to fold, and the first number that they stand for.

    An earlier result joins them once they have grown to half its size, so that a large store is
    seldom written again.
    """
    own = [name for name in sorted(state.files) if folder.is_own(state, name)]
    chosen = [name for name in own if name not in state.spans]
    if len(chosen) < LOOSE_FILES:
        return [], 0
    first = 1
    for span in sorted({tuple(state.spans[n]) for n in own if n in state.spans}, key=_newest):
        parts = [name for name in own if tuple(state.spans.get(name, ())) == span]
        if _size(state, parts) > 2 * _size(state, chosen):
            first = span[2] + 1
            break
        chosen += parts
    return sorted(chosen), min(first, folder.next_number(state))


def _covers(newer: Any, older: Any) -> bool:
    """Whether merging the older one as well would change nothing."""
    if newer["type"] != "memory":
        return bool(newer.get("clock", "") >= older.get("clock", ""))
    return (
        all(newer["clocks"].get(group, "") >= clock for group, clock in older["clocks"].items())
        and {e["clock"] for e in newer["endings"]} >= {e["clock"] for e in older["endings"]}
        and all(newer[name] >= older[name] for name in GROWING)
    )


def _size(state: State, names: list[str]) -> int:
    return sum(state.files[name][0] for name in names)


def _newest(span: tuple[int, ...]) -> int:
    return -span[1]


def _rank(record: Any) -> int:
    return _ORDER.index(record["type"])
