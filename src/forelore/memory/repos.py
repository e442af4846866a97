"""Recognising a repository from a checkout, so that worktrees and clones share memories."""

import functools
import os
import re
import time
from pathlib import Path

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.memory import secrets
from forelore.operation import operation
from forelore.repo import git
from forelore.repo.checkout import Checkout, find_checkout, git_dirs, open_checkout
from forelore.repo.place import members
from forelore.store import repos
from forelore.store.repos import KnownCheckout, Repo
from forelore.text import MAX_NAME, check_name, check_text

_MAX_PATH = 4096
_URL = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+)?|(?:[^/]*@)?(?P<scp>[^/:\\]{2,}):)"
    r"/*(?P<path>[^?#]+)",
    re.IGNORECASE,
)


class Sighting(TypedDict):
    """A checkout as its own machine describes it."""

    machine: str
    git_dir: str
    root: str
    name: str
    remote: str
    cloned_from: str
    """The git directory of a remote that is a folder."""
    commit: str


class Candidate(TypedDict):
    name: str
    git_dir: str
    commit: str


class Identity(TypedDict):
    name: str
    """The repository's name or, if it is new, the name that it would get."""
    registered: bool
    maybe: list[Candidate]
    """Repositories that it is after all, if one's folder is gone and its commit is here."""


class Roots(TypedDict):
    roots: list[str]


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
    sighting = _sighting(ctx, checkout)
    if not register and not ctx.has_store:
        return sighting["name"]
    identity = identify_repo(ctx, sighting)
    if identity["registered"]:
        return repo or identity["name"]
    known = repo or next((c["name"] for c in identity["maybe"] if _is_same(checkout, c)), None)
    return register_repo(ctx, sighting, known)["name"] if register else known or identity["name"]


def is_known(ctx: Context, checkout: Checkout) -> bool:
    """Whether anything has been written from this checkout or folder."""
    return ctx.has_store and identify_repo(ctx, _sighting(ctx, checkout))["registered"]


def member_roots(ctx: Context, repo_root: str | None) -> dict[str, Path]:
    """By name, the repositories that are part of the project at `repo_root`."""
    if not repo_root or not ctx.has_store:
        return {}
    roots = members(open_checkout(ctx.path(repo_root), need_git=False))
    # Naming one needs no git process, which matters in a folder of dozens.
    return {
        name_of(ctx, Checkout(root, git_dirs(root)[1], None)): root
        for root in roots
        if ctx.caller.may_read(root)
    }


def checkout_of(ctx: Context, repo: str | None, repo_root: str | None) -> Checkout | None:
    """The checkout at `repo_root`, or else the last seen one of the repository `repo`."""
    if repo_root:
        checkout = open_checkout(ctx.path(repo_root), need_git=False)
        ctx.path(checkout.root)
        return checkout
    if not repo or not ctx.has_store:
        return None
    for root in map(Path, repo_roots(ctx, repo, machine(ctx))["roots"]):
        if root.is_dir() and ctx.caller.may_read(root):
            return open_checkout(root, need_git=False)
    return None


def machine(ctx: Context) -> str:
    """Paths mean something on one machine only. A SQLite file never serves another one."""
    if "://" not in ctx.settings.db:
        return ""
    import socket

    return socket.gethostname()


def normal_remote(url: str) -> str:
    """`host/path` for every spelling of a remote, without credentials; empty for a folder."""
    found = _URL.match(url.strip())
    if not found or url.startswith("file:"):
        return ""
    path = found["path"].rstrip("/").removesuffix(".git")
    return secrets.redact(f"{found['host'] or found['scp']}/{path}").lower()


@operation("read", internal=True)
def identify_repo(ctx: Context, sighting: Sighting) -> Identity:
    """Say which repository a checkout belongs to."""
    _check(sighting)
    db, remote = ctx.db, sighting["remote"]
    here = repos.checkouts(db, machine=sighting["machine"])
    same = next((known for known in here if known.git_dir == sighting["git_dir"]), None)
    if same and (same.remote == remote or not remote or not same.remote):
        current = remote in ("", same.remote) and bool(same.known_commit or not sighting["commit"])
        maybe = [] if current else [Candidate(name=_named(ctx, same), git_dir="", commit="")]
        return {"name": _named(ctx, same), "registered": current, "maybe": maybe}
    origin = next((known for known in here if known.git_dir == sighting["cloned_from"]), None)
    match = repos.by_id(db, origin.repo_id) if origin else repos.by_remote(db, remote)
    # A folder that had no git until now is still the same project.
    plain = next((known for known in here if known.git_dir == sighting["root"]), None)
    if match := match or (repos.by_id(db, plain.repo_id) if plain and not same else None):
        return {"name": match.name, "registered": False, "maybe": []}
    # A folder whose remote has changed may hold the same project, or another one by now.
    others = [known for known in ([same] if same else here) if known.known_commit]
    maybe = [
        Candidate(name=_named(ctx, k), git_dir="" if same else k.git_dir, commit=k.known_commit)
        for k in others
    ]
    return {"name": _free_name(ctx, sighting), "registered": False, "maybe": maybe}


@operation("write", internal=True)
def register_repo(ctx: Context, sighting: Sighting, name: str | None = None) -> Identity:
    """Record a checkout, as one of the repository `name` if that is given."""
    with ctx.db.write():
        chosen = name or identify_repo(ctx, sighting)["name"]
        _check(sighting)
        repo = repos.ensure(ctx.db, secrets.screen("repo", check_name("repo", chosen)))
        if sighting["remote"]:
            repos.add_remote(ctx.db, repo.id, sighting["remote"])
        place = sighting["machine"], sighting["git_dir"], repo.id, sighting["root"]
        seen = sighting["remote"], sighting["commit"], time.time()
        repos.put_checkout(ctx.db, KnownCheckout(*place, *seen))
    return {"name": repo.name, "registered": True, "maybe": []}


@operation("read", internal=True)
def repo_roots(ctx: Context, repo: str, machine: str) -> Roots:
    """List a repository's checkouts on one machine, last seen first."""
    check_text("machine", machine, _MAX_PATH)
    found = repos.named(ctx.db, check_name("repo", repo))
    known = repos.checkouts(ctx.db, repo_id=found.id, machine=machine) if found else []
    return {"roots": [checkout.root for checkout in known]}


def _sighting(ctx: Context, checkout: Checkout) -> Sighting:
    git_dir = checkout.common_dir or checkout.closed_dir
    common = git_dir or checkout.root
    # A linked worktree is known by its main checkout, which outlives it, or by the folder that
    # holds a bare repository and its worktrees.
    held = common.name == ".git" or (git_dir and git_dirs(common.parent)[0] == common)
    root = common.parent if held else checkout.root
    url = _remote_url(common, _modified(common / "config")) if git_dir else ""
    remote = normal_remote(url)
    folder = root / url.removeprefix("file://")
    origin = find_checkout(folder) if url and not remote and folder.is_dir() else None
    return {
        "machine": machine(ctx),
        "git_dir": _storable(common),
        "root": _storable(root),
        "name": " ".join(_storable(root.name).split())[: MAX_NAME - 10] or "repository",
        "remote": remote,
        "cloned_from": _storable(origin.common_dir) if origin and origin.common_dir else "",
        "commit": checkout.head or "",
    }


@functools.lru_cache(maxsize=256)
def _remote_url(common_dir: Path, _config_modified: int) -> str:
    found = git.text(common_dir, "config", "--file", "config", "--get-regexp", r"^remote\..*\.url$")
    urls = dict(line.partition(" ")[::2] for line in (found or "").splitlines())
    return urls.get("remote.origin.url") or next(iter(urls.values()), "")


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


def _storable(path: Path | str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _is_same(checkout: Checkout, candidate: Candidate) -> bool:
    if candidate["git_dir"] and Path(candidate["git_dir"]).exists():
        return False
    if not candidate["commit"]:
        return True
    commit = f"{candidate['commit']}^{{commit}}"
    return git.text(checkout.root, "cat-file", "-e", "--end-of-options", commit) is not None


def _free_name(ctx: Context, sighting: Sighting) -> str:
    name, number = sighting["name"], 1
    while (holder := repos.named(ctx.db, name)) and _is_taken(ctx, holder, sighting):
        number += 1
        name = f"{sighting['name']}-{number}"
    return name


def _is_taken(ctx: Context, holder: Repo, sighting: Sighting) -> bool:
    """A repository known only by name, or only on other machines, adopts the checkout."""
    here = repos.checkouts(ctx.db, repo_id=holder.id, machine=sighting["machine"])
    return bool(here or repos.remotes(ctx.db, holder.id))


def _named(ctx: Context, known: KnownCheckout) -> str:
    repo = repos.by_id(ctx.db, known.repo_id)
    return repo.name if repo else ""


def _check(sighting: Sighting) -> None:
    for field, value in sighting.items():
        secrets.screen(field, check_text(field, value, _MAX_PATH))
