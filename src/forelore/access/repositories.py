"""The repository of a checkout, and recording what has become of one."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from forelore import roster
from forelore.access.bindings import (
    Binding,
    Identify,
    Identity,
    Register,
    is_unchanged,
)
from forelore.access.kinship import judge, locate, source
from forelore.access.place import Place
from forelore.backend import outage, send, together
from forelore.context import Context
from forelore.errors import (
    BusyError,
    NotFoundError,
    NotJoinedError,
    ScopeError,
    UnavailableError,
    ValidationError,
)
from forelore.git.checkout import Checkout, git_dirs, open_checkout
from forelore.git.identity import Sighting, sight
from forelore.git.projects import members
from forelore.guards import secrets
from forelore.membership import server_of

if TYPE_CHECKING:
    from forelore.access.standpoint import Standpoint

_OFFER_SECONDS = 86_400


class Settled(NamedTuple):
    name: str
    changed: bool = False
    """Whether the store's record has changed just now, and memories may have moved with it."""


def named(ctx: Context, place: Place, *, register: bool = False) -> Place:
    """With its root's repository, unless it names one. Only writes `register` the checkout."""
    if not place.root or (place.repo and not register):
        return place
    checkout = open_checkout(ctx.path(place.root), need_git=False)
    return replace(place, repo=name_of(ctx, checkout, place.repo, register=register))


def name_of(
    ctx: Context, checkout: Checkout, repo: str | None = None, *, register: bool = False
) -> str:
    """Like `named`, for a caller that has the checkout already."""
    if repo and not register:
        return repo
    seen = sighting_of(ctx, checkout)
    if not register and not ctx.has_store:
        return seen["name"]
    identity = _identify(ctx, seen)
    if register and identity["registered"] and seen["commit"] not in ("", identity["commit"]):
        # Its latest commit is the one that a project which began alike is sure to lack.
        send(ctx, Register(seen, identity["name"], seen["git_dir"]))
    settled = settle(ctx, checkout, seen, identity, repo, register=register)
    roster.admit(ctx, repo or settled.name)
    return repo or settled.name


def settle(
    ctx: Context,
    checkout: Checkout,
    seen: Sighting,
    identity: Identity,
    repo: str | None = None,
    *,
    register: bool = False,
) -> Settled:
    """A checkout's repository, by what the store has said of it. The store is asked again only to
    record that the checkout has changed or, with `register`, that it is new."""
    if identity["registered"]:
        return Settled(identity["name"])
    verdict, changed = judge(checkout, seen, identity), _changed(ctx, identity)
    if not (register or verdict.former or changed):
        return Settled(verdict.name)
    # A read records a change too, since notes may have to follow it, but does not wait to.
    unable = () if register else (BusyError, ScopeError, UnavailableError)
    with suppress(*unable), together(ctx, wait=register):
        if changed and not verdict.former:
            for other in changed:
                _record(ctx, other)
        return Settled(_record(ctx, checkout, repo, always=register), changed=True)
    return Settled(identity["free_name"] if changed and not verdict.former else verdict.name)


def origin_of(ctx: Context, place: Place) -> Sighting | None:
    """The checkout that a write is made from, if the caller gave one."""
    checkout = checkout_of(ctx, place) if place.root else None
    return sighting_of(ctx, checkout) if checkout else None


def kept_apart(ctx: Context, checkout: Checkout, *, lately: bool = False) -> str:
    """A repository with memories that this checkout may or may not belong to."""
    if not ctx.has_store:
        return ""
    identity = _identify(ctx, seen := sighting_of(ctx, checkout))
    if not identity["registered"]:
        other = judge(checkout, seen, identity).apart_from
        return next((b["name"] for b in identity["here"] if b["name"] == other and b["used"]), "")
    is_old = identity["since"] < time.time() - _OFFER_SECONDS
    return "" if lately and is_old else identity["apart_from"]


def is_known(ctx: Context, checkout: Checkout) -> bool:
    """Whether anything has been written from this checkout or folder."""
    if not ctx.has_store:
        return False
    identity = _identify(ctx, seen := sighting_of(ctx, checkout))
    return identity["registered"] or judge(checkout, seen, identity).former is not None


def known_name(ctx: Context, checkout: Checkout) -> str:
    """Its repository, or nothing if the store has none for it. A name that is free may yet be
    given to another project."""
    if not ctx.has_store:
        return ""
    identity = _identify(ctx, seen := sighting_of(ctx, checkout))
    name = settle(ctx, checkout, seen, identity).name
    return name if identity["registered"] or name != identity["free_name"] else ""


def project_root(ctx: Context, at: "Standpoint", *, new: bool = False) -> str | None:
    """The root of the project that a person is in.

    A folder without git is one from its first note or session on, which `new` allows for.
    """
    if not (project := at.project):
        return None
    has_git = project.common_dir or project.closed_dir
    return str(project.root) if has_git or new or is_known(ctx, project) else None


def members_of(ctx: Context, project: Checkout) -> list[Checkout]:
    """Its submodules, or the repositories in its folder. They are good for naming only, which
    needs no git process. That matters in a folder of dozens."""
    roots = filter(ctx.may_read, members(project))
    return [Checkout(root, git_dirs(root)[1], None) for root in roots]


def checkout_of(ctx: Context, place: Place) -> Checkout | None:
    """The one at the place's root, or else the last seen one of its repository."""
    if place.root:
        checkout = open_checkout(ctx.path(place.root), need_git=False)
        ctx.path(checkout.root)
        return checkout
    if not place.repo or not ctx.has_store:
        return None
    known = send(ctx, Identify(repos=[place.repo], machine=ctx.machine))
    return last_seen(ctx, known["checkouts"][place.repo])


def require_checkout(ctx: Context, place: Place) -> Checkout:
    if checkout := checkout_of(ctx, place):
        return checkout
    if place.repo:
        raise NotFoundError(
            f"No checkout of '{place.repo}' is known on this machine. Give its folder as repo_root."
        )
    raise ValidationError("Name the repository: give its folder as repo_root.")


def last_seen(ctx: Context, bindings: list[Binding]) -> Checkout | None:
    """The first of one repository's checkouts that is still there."""
    for known in bindings:
        if (root := Path(known["root"])).is_dir() and ctx.may_read(root):
            checkout = open_checkout(root, need_git=False)
            # Another project may have taken the folder since.
            as_it_was = is_unchanged(known, sighting_of(ctx, checkout))
            if as_it_was or name_of(ctx, checkout) == known["name"]:
                return checkout
    return None


def sighting_of(ctx: Context, checkout: Checkout) -> Sighting:
    """All that a store learns of a checkout begins here, so this keeps other work from a team."""
    if _is_outside(ctx, checkout):
        raise NotJoinedError(
            f"{checkout.root} has not joined {ctx.settings.joined}, which is used here, so nothing "
            "about it is sent there. Work on that project in its own folder."
        )
    seen = sight(checkout, ctx.machine)
    seen["remote"] = secrets.redact(seen["remote"])
    return seen


def left_out(ctx: Context, checkout: Checkout) -> list[str]:
    """The warning that goes with an answer which has done without the stored notes."""
    if _is_outside(ctx, checkout):
        return ["This project's stored notes are left out. For those, ask in its own folder."]
    error = outage(ctx)
    return [f"Notes on the team's server are left out. {error}"] if error else []


def _is_outside(ctx: Context, checkout: Checkout) -> bool:
    return bool(url := ctx.settings.joined) and server_of(ctx.settings, checkout.root) != url


def _identify(ctx: Context, seen: Sighting) -> Identity:
    return send(ctx, Identify([seen]))["identities"][0]


def _record(
    ctx: Context, checkout: Checkout, repo: str | None = None, *, always: bool = True
) -> str:
    identity = _identify(ctx, seen := sighting_of(ctx, checkout))
    if identity["registered"]:
        return identity["name"]
    name, former, apart_from = judge(checkout, seen, identity)
    if not former:
        return send(ctx, Register(seen, repo or name, None, apart_from)) if always else name
    send(ctx, Register(seen, name, former["git_dir"], apart_from))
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
                found = _identify(ctx, theirs)
                # Clones that are still on one remote stay together.
                mate = found["bound_to"] if found["bound_to"] != first["name"] else ""
                name = mate or found["free_name"]
                send(ctx, Register(theirs, name, other["git_dir"], first["name"]))


def _changed(ctx: Context, identity: Identity) -> list[Checkout]:
    """The checkouts of the repository that a remote points to, which have left that remote."""
    return [
        checkout
        for known in identity["here"]
        if known["name"] == identity["bound_to"] and (checkout := locate(known))
        if source(known, seen := sighting_of(ctx, checkout)) != source(seen)
    ]
