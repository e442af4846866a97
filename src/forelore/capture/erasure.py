"""Taking what was erased from the store out of the record of what agents were told."""

from collections.abc import Collection

from forelore.capture import projects
from forelore.context import Context
from forelore.errors import ForeloreError
from forelore.records import OWNER
from forelore.store.captured import advice


def follow(ctx: Context, ids: Collection[str]) -> list[str]:
    """Whoever has erased them. Returns what could not be reached."""
    try:
        db = projects.file(ctx.acting_as(OWNER))
        return db.scrub() if db and advice.blank(db, ids) else []
    except ForeloreError as error:
        return [f"the record of what agents were told: {error}"]
