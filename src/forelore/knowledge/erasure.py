"""Erasing a passage: a tombstone in the store, and its text out of every index on this machine."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.context import Context
from forelore.errors import ForeloreError, ValidationError
from forelore.git.cache import discard
from forelore.knowledge.cache import Cache, files_of
from forelore.knowledge.copies import source_ids
from forelore.knowledge.passages import PREFIX
from forelore.knowledge.shelf import Shelf
from forelore.limits import Text
from forelore.store import erasure, marks, meta
from forelore.store.erasure import Tombstone
from forelore.text import new_id


def _is_marks(field: str, text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{4}:\d{1,9}|[0-9a-f]{8}(?: [0-9a-f]{8})*", text):
        raise ValidationError(f"{field} does not name a passage.")
    return text


class Mark(TypedDict):
    """All that a tombstone knows of its passage."""

    origin: Annotated[str, Text(20, required=True, guard=_is_marks)]
    marks: Annotated[str, Text(20_000, required=True, guard=_is_marks)]


def mark_of(repo: str, key: str, position: int, text: str, is_commit: bool) -> Mark:
    name = marks.name(f"{source_ids(repo)[is_commit]}:{key}")
    return {"origin": f"{name}:{position}", "marks": marks.of(text)}


def bury(ctx: Context, old: Tombstone, erased: Sequence[Mark]) -> None:
    """Inside a write. Each gets a tombstone of its own, since sync passes over an id that the other
    device knows. The old one gets a clock, and so counts as placed."""
    clock = meta.tick(ctx.db)
    new = [old._replace(id=new_id(PREFIX[:-1]), clock=clock, **mark) for mark in erased]
    erasure.bury(ctx.db, [old._replace(clock=old.clock or meta.reading(old.erased_at)), *new])
    receipts.record(ctx, "secure_erase", old.workspace_id, targets=[one.id for one in new])


def quoting(ctx: Context, texts: list[str]) -> list[str]:
    """The indexed passages that hold one of these texts."""
    found: set[str] = set()
    for path in files_of(ctx) if texts else ():
        with suppress(ForeloreError), closing(Cache.at(ctx, path)) as cache:
            found |= erasure.holding(cache.rows("SELECT id, title, text FROM passages"), texts)
    return sorted(found)


def scrub(ctx: Context) -> list[str]:
    """Bring this store's indexes level with it now. Returns what could not be reached.

    An index that was made for a token, under another key or by another release is deleted.
    """
    missed, own = [], files_of(ctx)
    for path in files_of(ctx, every=True):
        try:
            if path not in own:
                discard(path)
                continue
            with closing(Cache.at(ctx, path)) as cache:
                shelf = Shelf(cache)
                if shelf.repo:
                    shelf.level(ctx)
                if not cache.empty_log():
                    missed.append(f"the log of {path}, which another process is reading")
        except (ForeloreError, OSError) as error:
            missed.append(f"the index {path}: {error}")
    return missed
