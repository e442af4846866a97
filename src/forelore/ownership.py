"""Which repositories a path on this machine belongs to, by the owner's bindings alone."""

from collections.abc import Iterator
from pathlib import Path

from forelore.repo.checkout import find_checkout
from forelore.repo.sighting import birth_of, sight
from forelore.store import repos
from forelore.store.database import Store
from forelore.store.repos import KnownCheckout, Repo


def owners_of(store: Store, path: Path, machine: str) -> Iterator[Repo | None]:
    """The one that holds it, which is `None` if unknown, and then those that lie below it."""
    known = [one for one in repos.checkouts(store, machine=machine) if _is_there(one)]
    yield _holder(store, path, machine, known)
    yield from (repos.by_id(store, one.repo_id) for one in known if path in Path(one.root).parents)


def _holder(store: Store, path: Path, machine: str, known: list[KnownCheckout]) -> Repo | None:
    by_folder = {one.git_dir: one for one in known}
    if not (checkout := find_checkout(path)):
        above = filter(None, (by_folder.get(str(folder)) for folder in (path, *path.parents)))
        return next((repos.by_id(store, one.repo_id) for one in above), None)
    seen = sight(checkout, machine)
    if own := by_folder.get(seen["git_dir"]):
        return repos.by_id(store, own.repo_id)
    # A repository that was routed by its name adopts the first checkout of that name.
    named = repos.named(store, seen["name"])
    free = named and not (
        repos.checkouts(store, repo_id=named.id) or repos.remotes(store, named.id)
    )
    return repos.by_remote(store, seen["remote"]) or (named if free else None)


def _is_there(known: KnownCheckout) -> bool:
    return Path(known.git_dir).is_dir() and known.birth in ("", birth_of(Path(known.git_dir)))
