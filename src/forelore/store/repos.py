"""Repositories, and their bindings: remotes, checkouts and routes to a workspace.

A repository is a name, which any workspace may use. A binding has a holder: the store's owner, or
the tokens of some workspaces. Nobody follows another's bindings, except that tokens follow the
owner's for the repositories that are routed to them. So no token can redirect anyone else.
"""

import time
from collections.abc import Iterable
from typing import NamedTuple

from forelore.store import meta, workspaces
from forelore.store.database import Database, marks
from forelore.text import new_id


class Repo(NamedTuple):
    id: str
    name: str
    workspace_id: str | None
    """The owner's route."""
    created_at: float
    apart_from: str | None = None
    """A repository that it may be the same project as."""


class KnownCheckout(NamedTuple):
    holder: str
    machine: str
    git_dir: str
    repo_id: str
    root: str
    remote: str
    cloned_from: str | None
    known_commit: str
    birth: str
    root_birth: str
    former_remote: str
    since: float
    seen_at: float


_SELECT = f"SELECT {', '.join(Repo._fields)} FROM repos"
_USERS = ("memories", "sessions", "events")


def _repo(db: Database, where: str, *params: str) -> Repo | None:
    row = db.one(f"{_SELECT} WHERE {where}", params)
    return Repo(*row) if row else None


def named(db: Database, name: str) -> Repo | None:
    return _repo(db, "name = ?", name)


def by_id(db: Database, repo_id: str) -> Repo | None:
    return _repo(db, "id = ?", repo_id)


def by_remote(db: Database, url: str) -> Repo | None:
    bound = f"SELECT repo_id FROM repo_remotes WHERE url = ? AND {_FOLLOWED} ORDER BY holder DESC"
    return _repo(db, f"id = ({bound} LIMIT 1)", url, db.holder)


def every(db: Database) -> list[Repo]:
    return [Repo(*row) for row in db.rows(f"{_SELECT} ORDER BY name")]


def used_in(db: Database, workspace_ids: list[str]) -> set[str]:
    """Each repository is looked up in an index, so the cost does not follow the memories."""
    where = f"workspace_id IN ({marks(workspace_ids)})"
    uses = (
        f"(SELECT 1 FROM {table} WHERE repo_id = repos.id AND {where} LIMIT 1) = 1"
        for table in ("memories", "sessions")
    )
    sql = f"SELECT id FROM repos WHERE {where} OR {' OR '.join(uses)}"
    return set(db.column(sql, workspace_ids * 3))


def ensure(db: Database, name: str, repo_id: str | None = None) -> Repo:
    """A name alone binds nothing, so any caller may use any."""
    if found := named(db.unlimited, name):
        return found
    repo = Repo(repo_id or new_id("repo"), name, None, time.time())
    db.unlimited.insert("repos", repo._asdict())
    return repo


def set_apart(db: Database, repo_id: str, other_id: str | None) -> None:
    db.update("repos", repo_id, {"apart_from": other_id})


# Routes


def route(db: Database, repo: Repo) -> str | None:
    """The workspace that this caller's calls in a repository use, if one has been chosen."""
    if db.workspace_ids is None:
        return repo.workspace_id
    own: str | None = db.value("SELECT workspace_id FROM routes WHERE repo_id = ?", (repo.id,))
    return own or (repo.workspace_id if repo.workspace_id in db.workspace_ids else None)


def map_to(db: Database, repo_id: str, workspace_id: str | None) -> None:
    if db.workspace_ids is None:
        db.update("repos", repo_id, {"workspace_id": workspace_id})
    elif workspace_id:
        row = {"holder": db.holder, "repo_id": repo_id, "workspace_id": workspace_id}
        db.insert("routes", row, key="holder, repo_id")
    else:
        db.run("DELETE FROM routes WHERE repo_id = ?", (repo_id,))


def is_foreign(db: Database, repo: Repo | None) -> bool:
    """Whether it is at home in a workspace out of this caller's reach."""
    if db.workspace_ids is None or repo is None:
        return False
    whole = db.unlimited
    is_owners = repo.workspace_id or checkouts(whole, repo_id=repo.id)
    is_only_others = is_used(whole, repo.id) and not is_used(db, repo.id)
    return bool(is_owners or is_only_others) and not is_within(db, repo)


def is_within(db: Database, repo: Repo | None) -> bool:
    """One that the owner has not routed, or does not know, is the default workspace's."""
    if db.workspace_ids is None:
        return True
    default = workspaces.default(db.unlimited)
    return ((repo and repo.workspace_id) or (default and default.id)) in db.workspace_ids


# Remotes and checkouts

_FOLLOWED = "holder IN ('', ?)"


def remotes(db: Database, repo_id: str) -> list[str]:
    sql = f"SELECT DISTINCT url FROM repo_remotes WHERE repo_id = ? AND {_FOLLOWED} ORDER BY url"
    return db.column(sql, (repo_id, db.holder))


def add_remote(db: Database, repo_id: str, url: str) -> None:
    """A remote that is another repository's stays that one's."""
    # A token may hold the remote of a repository that it no longer sees.
    held = db.one("SELECT 1 FROM repo_remotes WHERE holder = ? AND url = ?", (db.holder, url))
    if not (held or by_remote(db, url)):
        db.insert("repo_remotes", {"holder": db.holder, "url": url, "repo_id": repo_id})


def drop_remote(db: Database, repo_id: str, url: str) -> None:
    sql = "DELETE FROM repo_remotes WHERE holder = ? AND url = ? AND repo_id = ?"
    db.run(sql, (db.holder, url, repo_id))


def checkouts(db: Database, **equal: str) -> list[KnownCheckout]:
    """The checkouts with these values: the caller's own before the owner's, last seen first."""
    where = " AND ".join([_FOLLOWED, *(f"{name} = ?" for name in equal)])
    sql = f"SELECT {', '.join(KnownCheckout._fields)} FROM checkouts WHERE {where}"
    rows = db.rows(f"{sql} ORDER BY holder DESC, seen_at DESC", [db.holder, *equal.values()])
    return [KnownCheckout(*row) for row in rows]


def put_checkout(db: Database, checkout: KnownCheckout) -> None:
    db.insert("checkouts", checkout._asdict(), key="holder, machine, git_dir")


def drop_checkout(db: Database, checkout: KnownCheckout) -> None:
    sql = "DELETE FROM checkouts WHERE holder = ? AND machine = ? AND git_dir = ?"
    db.run(sql, (db.holder, checkout.machine, checkout.git_dir))


# What was written from which checkout


def set_origin(db: Database, ids: list[str], git_dir: str) -> None:
    for table in ("memories", "sessions"):
        for one in ids:
            db.run(f"UPDATE {table} SET origin = ? WHERE id = ? AND origin = ''", (git_dir, one))


def copy_origin(db: Database, session_id: str, successor: str) -> None:
    if origin := db.value("SELECT origin FROM sessions WHERE id = ?", (session_id,)):
        set_origin(db, [successor], origin)


def move_origin(db: Database, repo_id: str, git_dir: str, moved_to: str) -> None:
    for table in ("memories", "sessions"):
        sql = f"UPDATE {table} SET origin = ? WHERE repo_id = ? AND origin = ?"
        db.run(sql, (moved_to, repo_id, git_dir))


def holdings(db: Database, repo_id: str, origin: str | None = None) -> dict[str, list[str]]:
    """By table, the ids of a repository's memories, sessions and events."""
    if origin is None:
        return {t: db.column(f"SELECT id FROM {t} WHERE repo_id = ?", (repo_id,)) for t in _USERS}
    sql = "SELECT id FROM {} WHERE repo_id = ? AND origin = ?"
    return {table: db.column(sql.format(table), (repo_id, origin)) for table in _USERS[:2]}


def is_used(db: Database, repo_id: str) -> bool:
    return db.one("SELECT 1 FROM memories WHERE repo_id = ? LIMIT 1", (repo_id,)) is not None


def give_events(db: Database, ids: Iterable[str], repo_id: str) -> None:
    for event_id in ids:
        db.update("events", event_id, {"repo_id": repo_id, "changed": meta.stamp(db, "events")})


def give_bindings(db: Database, repo_id: str, target_id: str) -> None:
    for table in ("checkouts", "repo_remotes"):
        db.run(f"UPDATE {table} SET repo_id = ? WHERE repo_id = ?", (target_id, repo_id))
