"""`audit_log`: who did what, as people read it. It is filtered by its words, and paged."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access import deeds
from forelore.access.place import Place
from forelore.access.receipts import AuditEntry, audit_entries
from forelore.access.scope import read_view, workspaces_in
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.limits import Between, Label, Name
from forelore.operation import operation
from forelore.records import View, When
from forelore.store import trail
from forelore.text import parse_time

_MOST_WORDS = 12
_LARGEST_BATCH = 4_000
_REPEAT_SECONDS = 60
"""An import has an entry for each batch, and a token one for each workspace."""


class Line(AuditEntry):
    more: int
    """With `fold`, how many other memories had the same done to them in that change."""


class AuditLog(TypedDict):
    entries: list[Line]
    next_cursor: str


@operation("read", words="activity who changed what recent changes trail log")
def audit_log(
    ctx: Context,
    *,
    workspace: Name | None = None,
    q: Label = "",
    until: When = None,
    fold: bool = False,
    limit: Annotated[int, Between(1, 10_000)] = 100,
    cursor: Label = "",
) -> AuditLog:
    """List the latest changes: who did what to which memory. `q` keeps those with all its words.

    A change has an entry for each thing that it touched or, with `fold`, one in all.
    """
    words = list(dict.fromkeys(q.lower().split()))
    end = parse_time("until", until)
    # No id sorts before the empty one, so the page starts with the last entry up to that moment.
    after = _after(cursor) or (None if end is None else (math.nextafter(end, math.inf), ""))
    with ctx.db.snapshot():
        view = read_view(ctx, Place(workspace))
        entries = _matching(ctx, view, words, after, fold=fold, batch=2 * limit)
        groups = _grouped(entries) if fold else ([entry] for entry in entries)
        found = list(islice(groups, limit + 1))
    last = found[limit - 1][-1] if found[limit:] else None
    return {
        "entries": [_line(group) for group in found[:limit]],
        "next_cursor": f"{last['ts']!r}:{last['id']}" if last else "",
    }


def _matching(
    ctx: Context,
    view: View,
    words: list[str],
    after: tuple[float, str] | None,
    *,
    fold: bool,
    batch: int,
) -> Iterator[AuditEntry]:
    """The store narrows the trail. What an entry shows decides, so no more is given away."""
    names = {one.id: one.name.lower() for one in workspaces_in(ctx, view)}
    # With one workspace, its name would match everything.
    names = names if len(names) > 1 else {}
    narrowing = [_word(word, names) for word in sorted(words, key=len)[-_MOST_WORDS:]]
    while found := trail.page(ctx.db, view, batch, after=after, words=narrowing):
        kept = [e for e in found if not (fold and e.is_further and e.row.action in deeds.VERSIONED)]
        for entry in audit_entries(ctx, view, kept):
            said = _said(entry, with_workspace=bool(names))
            if all(word in said for word in words):
                yield entry
        if len(found) < batch:
            return
        after, batch = (found[-1].row.ts, found[-1].row.id), min(4 * batch, _LARGEST_BATCH)


def _word(word: str, workspace_names: dict[str, str]) -> trail.Word:
    return trail.Word(
        word,
        actions=deeds.actions_with(word),
        workspace_ids=[one for one, name in workspace_names.items() if word in name],
        known_actions=deeds.KNOWN,
        unquoted=word in deeds.UNQUOTED,
    )


def _said(entry: AuditEntry, *, with_workspace: bool) -> str:
    quoted = entry["excerpt"] or deeds.UNQUOTED * deeds.is_memory(entry["target"])
    place = entry["workspace"] * with_workspace
    return " ".join((entry["actor"], entry["deed"], quoted, entry["detail"], place)).lower()


def _grouped(entries: Iterable[AuditEntry]) -> Iterator[list[AuditEntry]]:
    group: list[AuditEntry] = []
    for entry in entries:
        if group and not _is_same_change(group[-1], entry):
            yield group
            group = []
        group.append(entry)
    if group:
        yield group


def _is_same_change(later: AuditEntry, earlier: AuditEntry) -> bool:
    if any(later[key] != earlier[key] for key in ("actor", "action", "detail")):
        return False
    is_repeat = later["target"] == earlier["target"]
    return later["ts"] - earlier["ts"] <= (_REPEAT_SECONDS if is_repeat else trail.ONE_CHANGE)


def _line(group: list[AuditEntry]) -> Line:
    """A move is recorded where it starts and where it ends, and can be quoted only at the end."""
    first = next((entry for entry in reversed(group) if entry["excerpt"]), group[-1])
    touched = {entry["target"] for entry in group if deeds.is_memory(entry["target"])}
    is_everywhere = len({entry["workspace"] for entry in group}) > 1
    return {
        **first,
        "ts": group[0]["ts"],
        "workspace": "" if is_everywhere else first["workspace"],
        "more": len(touched - {first["target"]}),
    }


def _after(cursor: str) -> tuple[float, str] | None:
    if not cursor:
        return None
    moment, _, entry_id = cursor.partition(":")
    with suppress(ValueError):
        if entry_id and math.isfinite(float(moment)):
            return float(moment), entry_id
    raise ValidationError("cursor must be the next_cursor of an earlier page.")
