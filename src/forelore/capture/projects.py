"""From a checkout to its share of what was captured, for those who may see it."""

from contextlib import suppress
from pathlib import Path

from forelore.access.place import Place
from forelore.access.repositories import checkout_of, known_name
from forelore.context import Context
from forelore.errors import ForeloreError, ScopeError, ValidationError
from forelore.git.checkout import Checkout
from forelore.git.identity import birth_of, storable
from forelore.records import AGENT, OWNER
from forelore.store import captured
from forelore.store.captured import Captured, origins
from forelore.store.captured.origins import Project
from forelore.text import new_id

_UNNAMED = "\n"
"""Starts the name of a project that the store does not know yet. No repository's name can."""


def is_at_hand(ctx: Context) -> bool:
    """Whether the caller is this machine's user, or their agent. No token and no server is."""
    caller = ctx.caller
    own = caller.name in (OWNER.name, AGENT.name)
    return own and caller.roots is None and caller.workspaces is None


def is_off(ctx: Context) -> bool:
    return ctx.settings.get("CAPTURE").strip().lower() in ("off", "false", "no", "0")


def require_at_hand(ctx: Context) -> None:
    if not is_at_hand(ctx):
        raise ScopeError("What was captured is private to its machine, and no server gives it out.")


def file(ctx: Context, *, create: bool = False) -> Captured | None:
    path = captured.path_of(ctx.settings) if is_at_hand(ctx) else None
    return ctx.once(_open) if path and (create or path.exists()) else None


def of(
    ctx: Context,
    checkout: Checkout,
    *,
    create: bool = False,
    ask: bool = True,
    name: str | None = None,
) -> Project | None:
    """Without `ask`, a checkout is of the project that it was last found to be of, so that most
    hooks need neither the store nor a team's server."""
    if not (db := file(ctx, create=create)):
        return None
    folder, may_write = checkout.common_dir or checkout.closed_dir, ctx.caller.may("write")
    born = birth_of(folder or checkout.root)
    # A folder's birth stays when it is moved, and is new when another takes its place.
    mark = born or storable(folder or checkout.root)
    last = origins.project_name(db, mark)
    if last is None and folder and may_write:
        before_git = birth_of(checkout.root) or storable(checkout.root)
        if last := origins.project_name(db, before_git):
            origins.remark(db, before_git, mark)
    # A caller that has just had the checkout named need not ask again, if the name is the same.
    ask, name = ask and name != last, last
    if ask or name is None:
        with suppress(ForeloreError):
            name = known_name(ctx, checkout) or name
    name = name or f"{_UNNAMED}{mark}"
    if not may_write:
        name = last or name
    elif name != last and (create or last):
        if last and not born and not last.startswith(_UNNAMED):
            origins.remark(db, mark, new_id("former"))  # It may be another project in its place.
        origins.assign(db, mark, name)
    found = origins.project(db, name, mark)
    return found if found.origins else None


def at(ctx: Context, place: Place, *, create: bool = False) -> Project | None:
    if not (db := file(ctx, create=create)):
        return None
    if place.root or create:
        checkout = checkout_of(ctx, place)
        return of(ctx, checkout, create=create, name=place.repo) if checkout else None
    found = origins.project(db, place.repo) if place.repo else None
    return found if found and found.origins else None


def required(ctx: Context, place: Place, *, create: bool = False) -> Project | None:
    """For an operation that is about nothing else. None if nothing was captured there."""
    require_at_hand(ctx)
    if not (place.root or place.repo):
        raise ValidationError("Run this in a project, or name one with repo or repo_root.")
    return at(ctx, place, create=create)


def every(ctx: Context) -> Project | None:
    return origins.project(db, None) if (db := file(ctx)) else None


def repo_of(own: Project, origin: int) -> str | None:
    name = origins.name_of(own.db, origin)
    return None if name.startswith(_UNNAMED) else name


def follow_join(ctx: Context, name: str, target: str) -> None:
    if db := file(ctx):
        origins.rename(db, name, target)


def _open(ctx: Context) -> Captured:
    ctx.settings.reread_key()
    return captured.open_file(captured.path_of(ctx.settings) or Path(), ctx.settings.db_key)
