"""The repository of a checkout, and recording what has become of one."""

import time
from contextlib import nullcontext, suppress
from pathlib import Path

from forelore.access.bindings import Binding, Identity, identify_repo, register_repo, repo_roots
from forelore.access.kinship import judge, locate, source
from forelore.context import Context
from forelore.errors import BusyError, ScopeError, UnavailableError
from forelore.git.checkout import Checkout, git_dirs, open_checkout
from forelore.git.identity import Sighting, sight
from forelore.git.projects import members
from forelore.guards import secrets
from forelore.store import repos

_OFFER_SECONDS = 86_400


def repo_name(
    ctx: Context, repo: str | None, repo_root: str | None, *, register: bool = False
) -> str | None:
    """The name given, or else that of the repository at `repo_root`. Only writes `register`."""
    if not repo_root or (repo and not register):
        return repo or None
    return name_of(ctx, open_checkout(ctx.path(repo_root), need_git=False), repo, register=register)


def name_of(
    ctx: Context, checkout: Checkout, repo: str | None = None, *, register: bool = False
) -> str:
    """Like `repo_name`, for a caller that has the checkout already."""
    if repo and not register:
        return repo
    seen = sighting_of(ctx, checkout)
    if not register and not ctx.has_store:
        return seen["name"]
    identity = identify_repo(ctx, seen)
    if identity["registered"]:
        if register and seen["commit"] not in ("", identity["commit"]):
            # Its latest commit is the one that a project which began alike is sure to lack.
            register_repo(ctx, seen, identity["name"], seen["git_dir"])
        return repo or identity["name"]
    verdict, changed = judge(checkout, seen, identity), _changed(ctx, identity)
    if not (register or verdict.former or changed):
        return verdict.name
    # A read records a change too, since notes may have to follow it, but does not wait to.
    unable = () if register else (BusyError, ScopeError, UnavailableError)
    with suppress(*unable), nullcontext() if ctx.remote else ctx.db.write(wait=register):
        if changed and not verdict.former:
            for other in changed:
                _record(ctx, other)
        name = _record(ctx, checkout, repo, always=register)
        return repo or name
    return identity["free_name"] if changed and not verdict.former else verdict.name


def note_origin(ctx: Context, checkout: Checkout, ids: list[str]) -> None:
    """What a second clone writes goes with it, should it turn out to be another project."""
    if ctx.remote:
        return
    seen = sighting_of(ctx, checkout)
    for own in repos.checkouts(ctx.db, machine=seen["machine"], git_dir=seen["git_dir"])[:1]:
        if any(one.since < own.since for one in repos.checkouts(ctx.db, repo_id=own.repo_id)):
            with ctx.db.write():
                repos.set_origin(ctx.db, ids, own.git_dir)


def kept_apart(ctx: Context, checkout: Checkout, *, lately: bool = False) -> str:
    """A repository with memories that this checkout may or may not belong to."""
    if not ctx.has_store:
        return ""
    identity = identify_repo(ctx, seen := sighting_of(ctx, checkout))
    if not identity["registered"]:
        other = judge(checkout, seen, identity).apart_from
        return next((b["name"] for b in identity["here"] if b["name"] == other and b["used"]), "")
    is_old = identity["since"] < time.time() - _OFFER_SECONDS
    return "" if lately and is_old else identity["apart_from"]


def is_known(ctx: Context, checkout: Checkout) -> bool:
    """Whether anything has been written from this checkout or folder."""
    if not ctx.has_store:
        return False
    identity = identify_repo(ctx, seen := sighting_of(ctx, checkout))
    return identity["registered"] or judge(checkout, seen, identity).former is not None


def member_roots(ctx: Context, repo_root: str | None) -> dict[str, Path]:
    """By name, the repositories that are part of the project at `repo_root`."""
    if not repo_root or not ctx.has_store:
        return {}
    roots = members(open_checkout(ctx.path(repo_root), need_git=False))
    # Naming one needs no git process, which matters in a folder of dozens.
    return {
        name_of(ctx, Checkout(root, git_dirs(root)[1], None)): root
        for root in roots
        if ctx.may_read(root)
    }


def checkout_of(ctx: Context, repo: str | None, repo_root: str | None) -> Checkout | None:
    """The checkout at `repo_root`, or else the last seen one of the repository `repo`."""
    if repo_root:
        checkout = open_checkout(ctx.path(repo_root), need_git=False)
        ctx.path(checkout.root)
        return checkout
    if not repo or not ctx.has_store:
        return None
    for root in map(Path, repo_roots(ctx, repo, ctx.machine)["roots"]):
        # Another project may have taken the folder since.
        if root.is_dir() and ctx.may_read(root):
            checkout = open_checkout(root, need_git=False)
            if name_of(ctx, checkout) == repo:
                return checkout
    return None


def sighting_of(ctx: Context, checkout: Checkout) -> Sighting:
    seen = sight(checkout, ctx.machine)
    seen["remote"] = secrets.redact(seen["remote"])
    return seen


def _record(
    ctx: Context, checkout: Checkout, repo: str | None = None, *, always: bool = True
) -> str:
    identity = identify_repo(ctx, seen := sighting_of(ctx, checkout))
    if identity["registered"]:
        return identity["name"]
    name, former, apart_from = judge(checkout, seen, identity)
    if not former:
        return register_repo(ctx, seen, repo or name, None, apart_from)["name"] if always else name
    register_repo(ctx, seen, name, former["git_dir"], apart_from)
    if name == former["name"] and any(source(former)) and source(former) != source(seen):
        _part_clones(ctx, former, seen, identity)
    return name


def _part_clones(ctx: Context, first: Binding, seen: Sighting, identity: Identity) -> None:
    """A repository's first checkout has turned to another remote. The clones that shared the old
    one with it, and have not turned the same way, are other projects now."""
    if identity["bound_to"] == first["name"]:
        return
    for other in identity["here"]:
        shared = other != first and other["name"] == first["name"]
        if shared and source(other) == source(first) and (checkout := locate(other)):
            theirs = sighting_of(ctx, checkout)
            if source(theirs) != source(seen) or not any(source(seen)):
                found = identify_repo(ctx, theirs)
                # Clones that are still on one remote stay together.
                mate = found["bound_to"] if found["bound_to"] != first["name"] else ""
                name = mate or found["free_name"]
                register_repo(ctx, theirs, name, other["git_dir"], first["name"])


def _changed(ctx: Context, identity: Identity) -> list[Checkout]:
    """The checkouts of the repository that a remote points to, which have left that remote."""
    return [
        checkout
        for known in identity["here"]
        if known["name"] == identity["bound_to"] and (checkout := locate(known))
        if source(known, seen := sighting_of(ctx, checkout)) != source(seen)
    ]
