"""Which repositories a path on this machine belongs to, by the owner's bindings alone."""

from collections.abc import Iterator
from pathlib import Path

from forelore.git.checkout import find_checkout
from forelore.git.identity import birth_of, has_commit, sight
from forelore.store import repos
from forelore.store.database import Store
from forelore.store.repos import KnownCheckout, Repo


def owners_of(store: Store, path: Path, machine: str) -> Iterator[Repo | None]:
    """Those that it may be part of, where `None` is an unknown one, and those that lie below it."""
    known = repos.checkouts(store, machine=machine)
    yield from _holders(store, path, machine, known)
    below = (one for one in known if path in Path(one.root).parents and _is_there(one))
    yield from (repos.by_id(store, one.repo_id) for one in below)


def _holders(
    store: Store, path: Path, machine: str, known: list[KnownCheckout]
) -> list[Repo | None]:
    if not (checkout := find_checkout(path)):
        above = (_known_as(folder, known) for folder in (path, *path.parents))
        return [next((repos.by_id(store, one.repo_id) for one in above if one), None)]
    seen = sight(checkout, machine)
    if own := _known_as(Path(seen["git_dir"]), known):
        return [repos.by_id(store, own.repo_id)]
    if bound := repos.by_remote(store, seen["remote"]):
        return [bound]
    # A repository that was routed by its name adopts the first checkout of that name.
    named = repos.named(store, seen["name"])
    taken = named and (repos.checkouts(store, repo_id=named.id) or repos.remotes(store, named.id))
    copied = {one.repo_id for one in known if has_commit(checkout, one.known_commit)}
    return [None if taken else named, *(repos.by_id(store, one) for one in copied)]


def _known_as(folder: Path, known: list[KnownCheckout]) -> KnownCheckout | None:
    birth = birth_of(folder)
    same = (
        one for one in known if (one.birth == birth if one.birth else one.git_dir == str(folder))
    )
    return next(same, None)


def _is_there(known: KnownCheckout) -> bool:
    return Path(known.git_dir).is_dir() and known.birth in ("", birth_of(Path(known.git_dir)))
