"""Recognising a repository from a checkout. Clones of one project share memories; projects that
merely began alike do not, and where that is unsure they are kept apart."""

import time
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from forelore.context import Context
from forelore.errors import BusyError, ScopeError, UnavailableError
from forelore.memory import secrets
from forelore.memory.bindings import Binding, Identity, identify_repo, register_repo, repo_roots
from forelore.repo.checkout import Checkout, find_checkout, git_dirs, open_checkout
from forelore.repo.place import members
from forelore.repo.sighting import Sighting, birth_of, has_commit, sight
from forelore.store import repos

_OFFER_SECONDS = 86_400


class _Verdict(NamedTuple):
    name: str
    former: Binding | None = None
    """What the store knew this checkout as."""
    apart_from: str = ""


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
    verdict, changed = _judge(checkout, seen, identity), _changed(ctx, identity)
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
        other = _judge(checkout, seen, identity).apart_from
        return next((b["name"] for b in identity["here"] if b["name"] == other and b["used"]), "")
    is_old = identity["since"] < time.time() - _OFFER_SECONDS
    return "" if lately and is_old else identity["apart_from"]


def is_known(ctx: Context, checkout: Checkout) -> bool:
    """Whether anything has been written from this checkout or folder."""
    if not ctx.has_store:
        return False
    identity = identify_repo(ctx, seen := sighting_of(ctx, checkout))
    return identity["registered"] or _judge(checkout, seen, identity).former is not None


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
    name, former, apart_from = _judge(checkout, seen, identity)
    if not former:
        return register_repo(ctx, seen, repo or name, None, apart_from)["name"] if always else name
    register_repo(ctx, seen, name, former["git_dir"], apart_from)
    if name == former["name"] and any(_source(former)) and _source(former) != _source(seen):
        _part_clones(ctx, former, seen, identity)
    return name


def _part_clones(ctx: Context, first: Binding, seen: Sighting, identity: Identity) -> None:
    """A repository's first checkout has turned to another remote. The clones that shared the old
    one with it, and have not turned the same way, are other projects now."""
    if identity["bound_to"] == first["name"]:
        return
    for other in identity["here"]:
        shared = other != first and other["name"] == first["name"]
        if shared and _source(other) == _source(first) and (checkout := _at(other)):
            theirs = sighting_of(ctx, checkout)
            if _source(theirs) != _source(seen) or not any(_source(seen)):
                found = identify_repo(ctx, theirs)
                # Clones that are still on one remote stay together.
                mate = found["bound_to"] if found["bound_to"] != first["name"] else ""
                name = mate or found["free_name"]
                register_repo(ctx, theirs, name, other["git_dir"], first["name"])


def _judge(checkout: Checkout, seen: Sighting, identity: Identity) -> _Verdict:
    here, bound_to = identity["here"], identity["bound_to"]
    by_birth = (one for one in here if one["birth"] and one["birth"] == seen.get("birth"))
    own = next(by_birth, None) or next((one for one in here if _is_same(checkout, seen, one)), None)
    if not own:
        alike = (one["name"] for one in here if _may_be(checkout, seen, one))
        return _Verdict(
            bound_to or identity["free_name"], None, "" if bound_to else next(alike, "")
        )
    if _source(own, seen) == _source(seen) or bound_to == own["name"]:
        return _Verdict(own["name"], own)
    if bound_to and bound_to == own["apart_from"]:
        return _Verdict(bound_to, own)
    # Its remote has changed: the project has moved, or one has begun from a template.
    others = [one for one in here if one["name"] == own["name"] and one != own and _at(one)]
    if not own["elsewhere"] and all(own["since"] < one["since"] for one in others):
        return _Verdict(own["name"], own, bound_to)
    # A first remote takes nothing away that others share.
    if not any(_source(own)):
        return _Verdict(own["name"], own, bound_to)
    return _Verdict(identity["free_name"], own, own["name"])


def _is_same(checkout: Checkout, seen: Sighting, known: Binding) -> bool:
    """Whether it is that checkout, in a folder that was copied, restored or given git."""
    if known["git_dir"] == seen["root"] != seen["git_dir"]:
        return known["birth"] in ("", birth_of(checkout.root))
    agree = _source(known, seen) == _source(seen)
    if known["git_dir"] != seen["git_dir"]:
        namesake = Path(known["root"]).name == Path(seen["root"]).name
        return namesake and agree and not _at(known) and has_commit(checkout, known["commit"])
    if agree and seen["remote"]:
        return True
    if known["birth"] and seen.get("birth"):
        return agree and has_commit(checkout, known["commit"])
    return not (known["commit"] and checkout.common_dir) or has_commit(checkout, known["commit"])


def _may_be(checkout: Checkout, seen: Sighting, known: Binding) -> bool:
    if known["git_dir"] == seen["git_dir"]:
        return not known["commit"] or has_commit(checkout, known["commit"])
    return known["used"] and not _at(known) and has_commit(checkout, known["commit"])


def _changed(ctx: Context, identity: Identity) -> list[Checkout]:
    """The checkouts of the repository that a remote points to, which have left that remote."""
    return [
        checkout
        for known in identity["here"]
        if known["name"] == identity["bound_to"] and (checkout := _at(known))
        if _source(known, seen := sighting_of(ctx, checkout)) != _source(seen)
    ]


def _at(known: Binding) -> Checkout | None:
    """The checkout, if it is still where it was."""
    folder = Path(known["git_dir"])
    if not folder.is_dir() or known["birth"] not in ("", birth_of(folder)):
        return None
    return find_checkout(Path(known["root"])) or Checkout(Path(known["root"]), None, None)


def _source(one: Binding | Sighting, now: Sighting | None = None) -> tuple[str, str]:
    """Where it fetches from. The store's first format did not keep a remote that is a folder."""
    unknown = now["cloned_from"] if now else ""
    return one["remote"], unknown if one["cloned_from"] is None else one["cloned_from"]
