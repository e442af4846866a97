"""Saying that two repositories are one project, or that a checkout is a project of its own."""

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.errors import NotFoundError, ScopeError, ValidationError
from forelore.memory import bindings, regrouping, secrets
from forelore.memory.repos import checkout_of, name_of, sighting_of
from forelore.memory.scope import choose_place
from forelore.operation import operation
from forelore.repo.sighting import Sighting
from forelore.store import repos
from forelore.store.repos import Repo
from forelore.text import MAX_NAME, check_name, check_text, check_texts

_MOST_NAMED = 10_000


class Regrouped(TypedDict):
    repo: str
    """The repository that the checkouts now have."""
    former: str
    memories: int
    sessions: int
    """How many have changed their repository."""


@operation("destructive", words="same project combine unite repositories share notes renamed fork")
def join_repos(ctx: Context, repo: str, target: str, *, confirmed: bool = False) -> Regrouped:
    """Make a repository part of another, with its memories, sessions, remotes and checkouts."""
    with ctx.db.write():
        old, new = _fetch(ctx, repo), _fetch(ctx, target)
        if old.id == new.id:
            raise ValidationError(f"This is '{new.name}' already.")
        if ctx.db.holder and repos.checkouts(ctx.db.unlimited, repo_id=old.id):
            raise ScopeError(f"The store's owner has checkouts of '{old.name}', and must join it.")
        ours, theirs = (choose_place(ctx, None, one.name).workspace for one in (old, new))
        if ours != theirs and repos.is_used(ctx.db, old.id):
            raise ValidationError(
                f"'{old.name}' uses the workspace '{ours}' and '{new.name}' uses '{theirs}', so"
                " memories would be left behind. Move them and map it there first."
            )
        if not confirmed:
            raise ValidationError("Each would see all of the other's memories. Confirm it.")
        return _counted(new, old, regrouping.join(ctx, old, new))


@operation("write", local=True, words="separate different project wrongly joined template clone")
def split_repo(
    ctx: Context, repo_root: str, *, name: str | None = None, ids: list[str] | None = None
) -> Regrouped:
    """Make a checkout a repository of its own.

    It takes along the memories and sessions in `ids`, and those known to be written from it.
    """
    checkout = checkout_of(ctx, None, check_text("repo_root", repo_root, 4096, required=True))
    assert checkout
    repo = name_of(ctx, checkout, register=True)
    return part_checkout(ctx, sighting_of(ctx, checkout), repo, name, ids or [])


@operation("write", internal=True)
def part_checkout(
    ctx: Context, sighting: Sighting, repo: str, name: str | None, ids: list[str]
) -> Regrouped:
    """Give a checkout of `repo` a new repository."""
    ids = check_texts("ids", ids, _MOST_NAMED, MAX_NAME)
    with ctx.db.write():
        old = _fetch(ctx, repo)
        if len(repos.checkouts(ctx.db, repo_id=old.id)) < 2:
            raise ValidationError(f"'{old.name}' has no other checkout to be split from.")
        name = _name(name or bindings.identify_repo(ctx, sighting)["free_name"])
        if (taken := repos.named(ctx.db, name)) and repos.checkouts(ctx.db, repo_id=taken.id):
            raise ValidationError(f"A repository '{name}' exists. Pick another name.")
        held = regrouping.written_from(ctx, old, sighting["git_dir"], ids)
        if strangers := set(ids).difference(*held.values()):
            raise NotFoundError(f"'{old.name}' has no {secrets.redact(min(strangers))}.")
        bindings.register_repo(ctx, sighting, name, sighting["git_dir"])
        regrouping.give(ctx, "split_repo", held, new := _fetch(ctx, name))
        return _counted(new, old, held)


def _fetch(ctx: Context, name: str) -> Repo:
    if found := repos.named(ctx.db, _name(name)):
        return found
    raise NotFoundError(f"There is no repository '{name}'. See: forelore workspace repos")


def _name(name: str) -> str:
    return secrets.screen("repo", check_name("repo", name))


def _counted(new: Repo, old: Repo, held: regrouping.Holdings) -> Regrouped:
    counts = len(held["memories"]), len(held["sessions"])
    return Regrouped(repo=new.name, former=old.name, memories=counts[0], sessions=counts[1])
