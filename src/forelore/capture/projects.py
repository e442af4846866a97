"""From a checkout to its share of what was captured, for those who may see it."""

import zlib
from contextlib import suppress
from pathlib import Path

from forelore.access.place import Place
from forelore.context import Context
from forelore.errors import BusyError, ForeloreError, NotFoundError, ScopeError, ValidationError
from forelore.git.checkout import Checkout
from forelore.git.identity import birth_of, sight, storable
from forelore.records import OWNER
from forelore.store import captured
from forelore.store.captured import Captured, origins
from forelore.store.captured.origins import Project
from forelore.text import new_id

_UNNAMED = "\n"
"""Starts the name of a project that the store does not know yet. No repository's name can."""


def is_at_hand(ctx: Context) -> bool:
    """Whether the caller is this machine's user, or their agent. Over HTTP, only the browser that
    they have signed in is."""
    caller = ctx.caller
    return caller.is_own and (caller.roots is None or caller.is_local)


def is_user(ctx: Context) -> bool:
    """An agent is not shown other projects' sessions, nor again what it may no longer be told."""
    return is_at_hand(ctx) and ctx.caller.name == OWNER.name


def is_off(ctx: Context) -> bool:
    """Whoever sets it to anything else does not mean on."""
    return ctx.settings.get("CAPTURE").strip().lower() not in ("", "on", "true", "yes", "1")


def require_at_hand(ctx: Context) -> None:
    if not is_at_hand(ctx):
        raise ScopeError(
            "What was captured is private to its machine. To see it there, run: forelore dashboard"
        )


def file(ctx: Context, *, create: bool = False) -> Captured | None:
    path = captured.path_of(ctx.settings) if is_at_hand(ctx) else None
    return ctx.at(None).once(_open) if path and (create or path.exists()) else None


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
            name = _name(ctx, checkout, name)
    name = name or f"{_UNNAMED}{mark}"
    if not may_write:
        name = last or name
    elif name != last and (create or last):
        if last and not born and not last.startswith(_UNNAMED):
            origins.remark(db, mark, new_id("former"))  # It may be another project in its place.
        origins.assign(db, mark, name)
    if may_write and (ask or not last):
        origins.note_root(db, mark, storable(checkout.root))
    found = origins.project(db, name, mark)
    return found if found.origins else None


def catch_up(ctx: Context, checkout: Checkout) -> None:
    """A project's first turn is kept before the store has a name for it."""
    own = of(ctx, checkout, ask=False)
    if own and own.is_own and not repo_of(own, own.origins[0]):
        of(ctx, checkout)


def at(ctx: Context, place: Place, *, create: bool = False) -> Project | None:
    if not (db := file(ctx, create=create)):
        return None
    if place.root or create:
        checkout = _checkout_of(ctx, place)
        return of(ctx, checkout, create=create, name=place.repo) if checkout else None
    found = origins.project(db, place.repo) if place.repo else None
    return found if found and found.origins else None


def required(ctx: Context, place: Place, *, create: bool = False) -> Project | None:
    """For an operation that is about nothing else. None if nothing was captured there."""
    require_at_hand(ctx)
    if not (place.root or place.repo):
        raise ValidationError("This is about one project. Run it in its folder, or name it.")
    own = at(ctx, place, create=create)
    if not (own or place.root or _checkout_of(ctx, place)):
        raise NotFoundError(f"No project '{place.repo}' is known on this machine.")
    return own


def within_reach(ctx: Context, root: str | None) -> Project | None:
    """For finding something by its id. An agent is kept to the project that it works in."""
    require_at_hand(ctx)
    if ctx.caller.name == OWNER.name:
        return every(ctx)
    return at(ctx, Place(root=root)) if root else None


def every(ctx: Context) -> Project | None:
    return origins.project(db, None) if (db := file(ctx)) else None


def repo_of(own: Project, origin: int) -> str | None:
    name = origins.name_of(own.db, origin)
    return None if name.startswith(_UNNAMED) else name


def folder_name(root: str) -> str:
    """For a project that the store has no name for."""
    return Path(root).name


def beside(ctx: Context, root: str) -> Context:
    """With the store that is used in that checkout, which may be a team's."""
    return ctx.at(Path(root)) if root and Path(root).is_dir() else ctx


def revision(ctx: Context) -> tuple[str, int]:
    """What differs after any hook or change here, and a count that rises with each erasure."""
    path = captured.path_of(ctx.settings) if is_user(ctx) else None
    if not path:
        return "", 0
    files = path, Path(f"{path}-wal"), *sorted((ctx.settings.cache_dir / "hooks").glob("*.ran"))
    stamps, gaps = [], 0
    for one in files:
        with suppress(OSError):
            stamps.append((one.stat().st_mtime_ns, one.stat().st_size))
    with suppress(ForeloreError):
        gaps = origins.count_gaps(db) if (db := file(ctx)) else 0
    return f"{zlib.crc32(repr(stamps).encode()):08x}", gaps


def follow_join(ctx: Context, name: str, target: str) -> None:
    if db := file(ctx):
        origins.rename(db, name, target)


def _name(ctx: Context, checkout: Checkout, last: str | None) -> str | None:
    """A team's name for a repository may be that of another project in the user's own store."""
    if ctx.settings.joined:
        return last or ((remote := sight(checkout, "")["remote"]) and f"{_UNNAMED}{remote}")
    from forelore.access.repositories import known_name

    return known_name(ctx, checkout) or last


def _checkout_of(ctx: Context, place: Place) -> Checkout | None:
    """Most hooks have their checkout, and are spared this import."""
    from forelore.access.repositories import checkout_of

    return checkout_of(ctx, place)


def _open(ctx: Context) -> Captured:
    ctx.settings.reread_key()
    settings, path = ctx.settings, captured.path_of(ctx.settings) or Path()
    db = captured.open_file(path, settings.db_key)
    if db.key or not settings.db_key or not ctx.caller.may("write") or not _is_keyed(ctx):
        return db
    db.close()
    with suppress(BusyError):  # A server has it open, and `doctor` says so.
        captured.encrypt(settings)
    return captured.open_file(path, settings.db_key)


def _is_keyed(ctx: Context) -> bool:
    """Whether the key is here to stay. One given by mistake would lock the file for good."""
    if "://" in (ctx := ctx.at(None)).settings.db:
        return not ctx.settings.is_key_given
    return ctx.has_store and ctx.is_encrypted
