"""Taking what was erased from the store out of the record of what agents were told."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from forelore.capture import projects
from forelore.context import Context
from forelore.errors import ForeloreError
from forelore.git.checkout import open_checkout
from forelore.knowledge.commits import erased_among
from forelore.records import OWNER
from forelore.store.captured import Captured, advice


def follow(ctx: Context, ids: Collection[str]) -> list[str]:
    """Whoever has erased them. Returns what could not be reached."""
    try:
        db = projects.file(ctx := ctx.acting_as(OWNER))
        return db.scrub() if db and advice.blank(db, [*ids, *_commits(ctx, db)]) else []
    except ForeloreError as error:
        return [f"the record of what agents were told: {error}"]


def _commits(ctx: Context, db: Captured) -> Iterator[str]:
    """A tombstone has the marks of a commit's words, and not its id."""
    for root, ids in advice.quoted_commits(db).items():
        with suppress(ForeloreError):
            if Path(root).is_dir() and ctx.at(Path(root)).settings.db == ctx.settings.db:
                yield from erased_among(ctx, open_checkout(Path(root)), ids)
