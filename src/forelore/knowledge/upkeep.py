"""What the index needs now and then: taking over from copies, and dropping what is of no use."""

import json
import time
from array import array
from contextlib import suppress
from pathlib import Path

from forelore.backend import send, together
from forelore.context import Context
from forelore.errors import BusyError, ScopeError, UnavailableError
from forelore.git.cache import discard
from forelore.git.checkout import Checkout, shared_file
from forelore.git.ignore import IGNORE_FILE, IgnoreRules
from forelore.knowledge.cache import AMONG, Cache
from forelore.knowledge.copies import EndSpares, path_digest
from forelore.knowledge.listing import Listed, key_of, list_pages
from forelore.knowledge.shelf import Shelf, remove

KEPT_UNUSED = 7 * 86_400
"""So that coming back to a branch costs nothing."""

_PRUNED_EVERY = 3_600


def take_over(ctx: Context, shelf: Shelf, checkout: Checkout) -> list[str]:
    """End the spare copies of what this checkout has, and give their ids.

    Until someone who may write has done so, they are served in place of the index's passages.
    """
    cache, ended = shelf.cache, list[str]()
    # A clone that has been deepened now has the commits of which there are copies, or gaps.
    is_deepened = bool(cache.get("was_shallow", 0)) and _has_history(checkout)
    if shelf.has_open_gaps or (is_deepened and cache.get("gaps", 0)):
        place_gaps(ctx, shelf, checkout)
    is_due = is_deepened or cache.get("has_spares", 0) or cache.get("has_suspects", 0)
    if not (is_due and ctx.caller.may("write")):
        return []
    from forelore.knowledge.gaps import FillGap

    with suppress(BusyError, ScopeError, UnavailableError):
        for tombstone_id, erased in shelf.suspects().items():
            with together(ctx, wait=False):  # A question does not wait for a writer.
                send(ctx, FillGap(tombstone_id, erased))
        left, pages = 1, list(map(path_digest, list_pages(checkout).pages))
        while left:
            with together(ctx, wait=False):
                done = send(ctx, EndSpares(shelf.repo, _has_history(checkout), pages))
            ended, left = ended + done["ended"], done["left"]
        shelf.level(ctx)
        with cache.writing():
            cache.put("has_spares", 0)
            cache.put("has_suspects", 0)
            cache.put("was_shallow", not _has_history(checkout))
    return ended


def place_gaps(ctx: Context, shelf: Shelf, checkout: Checkout) -> None:
    """Work out what was erased by a release that kept no marks. It only reads the store."""
    from forelore.knowledge.gaps import suspects_of

    shelf.suspect(found := suspects_of(ctx, checkout, shelf.repo))
    shelf.cache.put("has_suspects", bool(found))
    shelf.cache.put("was_shallow", not _has_history(checkout))


def _has_history(checkout: Checkout) -> bool:
    return bool(checkout.head) and not shared_file(checkout, "shallow")


def drop_ignored(cache: Cache, checkout: Checkout) -> None:
    """A page that the project now excludes leaves the file at once, in all its versions."""
    rules = IgnoreRules(checkout.root, IGNORE_FILE)
    pages = cache.rows("SELECT number, key FROM sources WHERE key LIKE '% %'")
    if ignored := [number for number, key in pages if rules.ignores(key.partition(" ")[2])]:
        with cache.writing():
            remove(cache, ignored)
        cache.empty_log()


def prune(cache: Cache) -> None:
    """Drop the pages and commits that no checkout has had for a while."""
    if abs((now := time.time()) - cache.get("pruned", 0)) < _PRUNED_EVERY:
        return
    with cache.writing():
        for root in roots_of(cache):
            if not Path(root).is_dir():
                cache.rows("DELETE FROM listings WHERE root = ?", json.dumps(root))
                cache.rows("DELETE FROM walks WHERE root = ?", json.dumps(root))
        walks, listings = cache.rows("SELECT commits FROM walks"), "SELECT listing FROM listings"
        commits = json.dumps([number for (some,) in walks for number in array("q", some)])
        pages = [json.loads(listing)[0] for (listing,) in cache.rows(listings)]
        keys = json.dumps([key_of(p, Listed(*one)) for some in pages for p, one in some.items()])
        used = f"(number {AMONG} OR key {AMONG})"
        mark = "UPDATE sources SET unused_since = ? WHERE unused_since IS"
        cache.rows(f"{mark} NOT NULL AND {used}", None, commits, keys)
        cache.rows(f"{mark} NULL AND NOT {used}", now, commits, keys)
        old = cache.rows("SELECT number FROM sources WHERE unused_since < ?", now - KEPT_UNUSED)
        cache.remove([number for (number,) in old])
        cache.put("pruned", now)
    # Those that another release or key has left behind, which may be in clear.
    own = Path(cache.path)
    for path in own.parent.glob(f"{own.name.rpartition('-')[0]}-*.db") if cache.path else ():
        with suppress(OSError):
            if path != own:
                discard(path)


def roots_of(cache: Cache) -> list[str]:
    """The checkouts that it has been asked about."""
    return [json.loads(root) for (root,) in cache.rows("SELECT root FROM listings")]
