"""The store's record of which checkout belongs to which repository."""

import time
from collections.abc import Mapping, Sequence
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.backend import Request
from forelore.context import Context
from forelore.errors import ScopeError
from forelore.git.identity import Sighting
from forelore.git.projects import MOST_MEMBERS
from forelore.limits import (
    MAX_PATH,
    NAME,
    Between,
    Distinct,
    Name,
    RepoName,
    Text,
    storable,
)
from forelore.store import links, memories, repos, sessions
from forelore.store.database import Database
from forelore.store.repos import KnownCheckout, Repo

Holdings = Mapping[str, Sequence[str]]
"""Ids, by table."""


class Binding(TypedDict):
    """A checkout as it was last seen."""

    name: str
    git_dir: str
    root: str
    remote: str
    cloned_from: str | None
    commit: str
    birth: str
    root_birth: str
    former_remote: str
    since: float


class Candidate(Binding):
    """One that a checkout which is not registered might be."""

    used: bool
    """Whether its repository has memories."""
    elsewhere: bool
    """Whether its repository has checkouts on other machines."""
    apart_from: str


class Identity(TypedDict):
    registered: bool
    """The checkout is just as it was last seen. Only then do the next four count."""
    name: str
    commit: str
    since: float
    apart_from: str
    bound_to: str
    """The repository that its remote belongs to."""
    free_name: str
    """What it would be called as a new repository."""
    here: list[Candidate]
    """Unless it is registered, every checkout on its machine."""


class Known(TypedDict):
    identities: list[Identity]
    checkouts: dict[str, list[Binding]]
    """By repository, last seen first."""


class Identify(Request[Known]):
    """What is known of some checkouts, and where some repositories were seen on a `machine`."""

    effect = "read"
    sightings: Annotated[Sequence[Sighting], Between(0, MOST_MEMBERS + 1)] = ()
    repos: Annotated[Sequence[Name], Distinct(1_000)] = ()
    machine: str = ""

    def answer(self, ctx: Context) -> Known:
        return {
            "identities": [identify(ctx, sighting) for sighting in self.sightings],
            "checkouts": {name: _seen_on(ctx.db, self.machine, name) for name in self.repos},
        }


class Register(Request[str]):
    """Record a checkout as one of the repository `name`, which is also the reply."""

    effect, is_repeatable, changes_memory = "write", True, False
    sighting: Sighting
    name: RepoName | None = None
    former: str | None = None
    """Its git directory as it was known, if it was."""
    apart_from: RepoName = ""

    def answer(self, ctx: Context) -> str:
        return _register(ctx, self)


def identify(ctx: Context, sighting: Sighting) -> Identity:
    """What is known of a checkout, and of those that it might be."""
    _check(sighting)
    db, machine = ctx.db, sighting["machine"]
    own = _known(db, machine, sighting["git_dir"])
    repo = repos.by_id(db, own.repo_id) if own else None
    registered = bool(own and repo and is_unchanged(_binding(own, repo), sighting))
    bound_to = _bound_to(db, sighting)
    return {
        "registered": registered,
        "name": repo.name if repo else "",
        "commit": own.known_commit if own else "",
        "since": own.since if own else 0.0,
        "apart_from": _apart_from(db, repo),
        "bound_to": bound_to.name if bound_to else "",
        "free_name": _free_name(db, sighting),
        "here": [] if registered else _bindings(db, machine),
    }


def taken_as(name: str) -> Identity:
    """For a checkout of which the store cannot be asked."""
    return Identity(
        registered=True,
        name=name,
        commit="",
        since=0.0,
        apart_from="",
        bound_to="",
        free_name=name,
        here=[],
    )


def note_origin(ctx: Context, origin: Sighting | None, ids: list[str]) -> None:
    """What a second clone writes goes with it, should it turn out to be another project."""
    own = _known(ctx.db, origin["machine"], origin["git_dir"]) if origin else None
    if own and any(one.since < own.since for one in repos.checkouts(ctx.db, repo_id=own.repo_id)):
        repos.set_origin(ctx.db, ids, own.git_dir)


def is_unchanged(known: Binding, sighting: Sighting) -> bool:
    was = known["git_dir"], known["remote"], known["cloned_from"], known["birth"]
    now = (
        sighting["git_dir"],
        sighting["remote"],
        sighting["cloned_from"],
        sighting.get("birth", ""),
    )
    # Without a time of birth, only its history tells a folder from the one that had its place.
    return was == now and bool(
        known["birth"] or known["remote"] or known["commit"] == sighting["commit"]
    )


def join(ctx: Context, repo: Repo, target: Repo) -> Holdings:
    """Call it inside a write, like the others here."""
    held = repos.holdings(ctx.db, repo.id)
    give(ctx, "join_repos", held, target)
    repos.give_bindings(ctx.db, repo.id, target.id)
    for one, other in ((repo, target), (target, repo)):
        if one.apart_from == other.id:
            repos.set_apart(ctx.db, one.id, None)
    return held


def take_along(ctx: Context, repo: Repo, target: Repo, origin: str) -> None:
    give(ctx, "split_repo", written_from(ctx, repo, origin), target)


def written_from(ctx: Context, repo: Repo, origin: str, also: Sequence[str] = ()) -> Holdings:
    """Each memory with all its versions."""
    held, own = repos.holdings(ctx.db, repo.id), repos.holdings(ctx.db, repo.id, origin)
    wanted = links.chain_of(ctx.db, [*own["memories"], *also]).union(own["sessions"])
    return {table: [one for one in ids if one in wanted] for table, ids in held.items()}


def give(ctx: Context, action: str, held: Holdings, target: Repo) -> None:
    db, moved = ctx.db, memories.by_ids(ctx.db, held["memories"]).values()
    for stored in moved:
        memories.change(db, stored.id, {"repo_id": target.id})
    for session in filter(None, (sessions.get(db, one) for one in held["sessions"])):
        sessions.save(db, session._replace(repo_id=target.id))
    repos.give_events(db, held["events"], target.id)
    for workspace_id in sorted({stored.workspace_id for stored in moved}):
        ids = [stored.id for stored in moved if stored.workspace_id == workspace_id]
        receipts.record(ctx, action, workspace_id, repo_id=target.id, targets=ids, audited=False)


def _register(ctx: Context, asked: Register) -> str:
    sighting, former, apart_from = asked.sighting, asked.former, asked.apart_from
    _check(sighting)
    db, now = ctx.db, time.time()
    machine, git_dir, remote = sighting["machine"], sighting["git_dir"], sighting["remote"]
    with db.write():
        name = NAME.check("repo", asked.name or _free_name(db, sighting))
        _refuse_foreign(db, sighting, name)
        repo = repos.ensure(db, name)
        was = _known(db, machine, former) if former else None
        if (ousted := _known(db, machine, git_dir)) and ousted != was:
            # It may have been moved, and will then be known again by its birth.
            _rename(db, ousted, f"{git_dir}#{ousted.since}")
            _release(db, ousted, sighting)
        stays = was is not None and was.repo_id == repo.id
        if was:
            _rename(db, was, git_dir)
        known = KnownCheckout(
            holder=db.holder,
            machine=machine,
            git_dir=git_dir,
            repo_id=repo.id,
            root=sighting["root"],
            remote=remote,
            cloned_from=sighting["cloned_from"],
            known_commit=sighting["commit"] or (was.known_commit if was else ""),
            birth=sighting.get("birth", ""),
            root_birth=sighting.get("root_birth", ""),
            former_remote=(was.remote if was.remote != remote else was.former_remote)
            if was
            else "",
            since=was.since if was and stays else now,
            seen_at=now,
        )
        repos.put_checkout(db, known)
        if was and stays and was.remote != remote and _is_new(db, repo, remote):
            # A project that has left its template's remote must not draw that one's next clone.
            repos.drop_remote(db, repo.id, was.remote)
        if was and not stays:
            _leave(ctx, was._replace(git_dir=git_dir), repo)
        if remote:
            repos.add_remote(db, repo.id, remote)
        if apart_from and (other := repos.named(db, apart_from)):
            if other.apart_from == repo.id and was and remote != was.former_remote:
                join(ctx, other, repo)  # It has followed the clone that left it.
            else:
                repos.set_apart(db, repo.id, other.id)
    return repo.name


def _leave(ctx: Context, was: KnownCheckout, repo: Repo) -> None:
    db = ctx.db
    if not (old := repos.by_id(db, was.repo_id)):
        return
    staying = repos.checkouts(db, repo_id=old.id)
    if old.apart_from == repo.id and not staying:
        join(ctx, old, repo)
        return
    if not repos.route(db, repo):
        repos.map_to(db, repo.id, repos.route(db, old))
    if was.remote and all(one.remote != was.remote for one in staying):
        repos.drop_remote(db, old.id, was.remote)
    # What one member of a team wrote is the team's.
    if all(one.machine == was.machine for one in staying):
        take_along(ctx, old, repo, was.git_dir)


def _release(db: Database, ousted: KnownCheckout, sighting: Sighting) -> None:
    """A clone that was given a new history in its own folder had used its remote as a template."""
    in_place = ousted.root_birth and ousted.root_birth == sighting.get("root_birth")
    alone = len(repos.checkouts(db, repo_id=ousted.repo_id)) == 1
    if in_place and alone and ousted.remote != sighting["remote"]:
        repos.drop_remote(db, ousted.repo_id, ousted.remote)


def _is_new(db: Database, repo: Repo, remote: str) -> bool:
    return remote not in repos.remotes(db, repo.id)


def _refuse_foreign(db: Database, sighting: Sighting, name: str) -> None:
    """A token's binding would redirect nobody, but the owner's checkout is not its to name."""
    known = _known(db.unlimited, sighting["machine"], sighting["git_dir"]) if db.holder else None
    owners = repos.by_id(db.unlimited, known.repo_id) if known else None
    is_its_own = _known(db, sighting["machine"], sighting["git_dir"]) is not None
    if repos.is_foreign(db, owners) and not is_its_own and name != _free_name(db, sighting):
        raise ScopeError("That checkout belongs to a workspace that this token has no access to.")


def _rename(db: Database, known: KnownCheckout, git_dir: str) -> None:
    if known.holder == db.holder and known.git_dir != git_dir:
        repos.drop_checkout(db, known)
        repos.put_checkout(db, known._replace(git_dir=git_dir))
        repos.move_origin(db, known.repo_id, known.git_dir, git_dir)


def _known(db: Database, machine: str, git_dir: str) -> KnownCheckout | None:
    return next(iter(repos.checkouts(db, machine=machine, git_dir=git_dir)), None)


def _bound_to(db: Database, sighting: Sighting) -> Repo | None:
    if not (folder := sighting["cloned_from"]):
        return repos.by_remote(db, sighting["remote"])
    machine = sighting["machine"]
    origin = _known(db, machine, f"{folder}/.git") or _known(db, machine, folder)
    return repos.by_id(db, origin.repo_id) if origin else None


def _binding(known: KnownCheckout, repo: Repo) -> Binding:
    return Binding(
        name=repo.name,
        git_dir=known.git_dir,
        root=known.root,
        remote=known.remote,
        cloned_from=known.cloned_from,
        commit=known.known_commit,
        birth=known.birth,
        root_birth=known.root_birth,
        former_remote=known.former_remote,
        since=known.since,
    )


def _seen_on(db: Database, machine: str, name: str) -> list[Binding]:
    if not (repo := repos.named(db, name)):
        return []
    return [_binding(one, repo) for one in repos.checkouts(db, repo_id=repo.id, machine=machine)]


def _bindings(db: Database, machine: str) -> list[Candidate]:
    known, named = repos.checkouts(db), {repo.id: repo for repo in repos.every(db)}
    elsewhere = {one.repo_id for one in known if one.machine != machine}
    here = {one.git_dir: one for one in reversed(known) if one.machine == machine}
    return [
        {
            **_binding(one, repo := named[one.repo_id]),
            "used": repos.is_used(db, one.repo_id),
            "elsewhere": one.repo_id in elsewhere,
            "apart_from": other.name if (other := named.get(repo.apart_from or "")) else "",
        }
        for one in reversed(here.values())
    ]


def _apart_from(db: Database, repo: Repo | None) -> str:
    other = repos.by_id(db, repo.apart_from) if repo and repo.apart_from else None
    return other.name if other and repos.is_used(db, other.id) else ""


def _free_name(db: Database, sighting: Sighting) -> str:
    name, number = sighting["name"], 1
    while (repo := repos.named(db, name)) and _is_taken(db, repo, sighting):
        number += 1
        name = f"{sighting['name']}-{number}"
    return name


def _is_taken(db: Database, repo: Repo, sighting: Sighting) -> bool:
    """A repository known only by name, or only on other machines, adopts the checkout."""
    here = repos.checkouts(db, repo_id=repo.id, machine=sighting["machine"])
    return bool(here or repos.remotes(db, repo.id))


def _check(sighting: Sighting) -> None:
    for field, value in sighting.items():
        Text(MAX_PATH, guard=storable).check(field, str(value))
