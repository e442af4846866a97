"""Keeping the index level with a checkout, a slice at a time, and giving the view of it."""

import functools
import json
import math
import time
from collections.abc import Callable
from contextlib import suppress

from forelore import git
from forelore.context import Context
from forelore.errors import BusyError, UnavailableError
from forelore.git.checkout import Checkout
from forelore.guards import injection, secrets
from forelore.knowledge import leads, upkeep
from forelore.knowledge.cache import AMONG, Row, Source, digest_of, marks_of, row_of
from forelore.knowledge.listing import Listed, Listing, content, key_of, list_pages
from forelore.knowledge.shelf import Shelf, shelf_of
from forelore.knowledge.views import IndexedPage, View
from forelore.knowledge.walks import MAX_COMMITS, Walker

TOP_UP = 1.0
"""The seconds that a question may spend on what is not indexed yet."""
HOOK_TOP_UP = 0.03

_BYTES_A_SECOND = 300_000
_SMALL_PAGE = 30_000
_ROUND = 0.25
_AFTER_TAKING_OVER = 10.0
_LONGEST_DATING = 60.0


def view(ctx: Context, checkout: Checkout, *, seconds: float | None = None) -> View:
    """What the checkout has now, after indexing for up to about `seconds`.

    It never holds what the checkout has not. If something is still to be read, `gap` says so.
    """
    if seconds is None:
        seconds = HOOK_TOP_UP if ctx.caller.unasked else TOP_UP
    return Indexer(ctx, checkout).run(seconds)


class Indexer:
    def __init__(
        self,
        ctx: Context,
        checkout: Checkout,
        *,
        depth: int = MAX_COMMITS,
        pause: Callable[[], object] = lambda: None,
        shelf: Shelf | None = None,
    ) -> None:
        """`pause` is called between small pieces of work, with no lock held."""
        self._ctx, self._checkout, self._depth, self._pause = ctx, checkout, depth, pause
        self._root = json.dumps(str(checkout.root))
        self.shelf: Shelf = shelf or shelf_of(ctx, checkout)
        self.ended: list[str] = []
        """The memories whose place the index has taken during `run`."""
        self._cache = self.shelf.cache
        self._walker = Walker(self.shelf, checkout, pause)

    def run(
        self, seconds: float, watch: Callable[[View], object] = lambda _: None, *, about: str = ""
    ) -> View:
        """`watch` sees each step, and stops the work by returning something true. What holds the
        words of `about` is read first."""
        if seconds <= HOOK_TOP_UP:
            seconds = 0 if self.shelf.has_open_gaps else seconds
        elif ended := upkeep.take_over(self._ctx, self.shelf, self._checkout):
            self.ended += ended
            # What the copies answered a moment ago should not have to wait for a later question.
            seconds = max(seconds, _AFTER_TAKING_OVER)
        deadline, found = time.monotonic() + seconds, self._view(self._listing())
        # On a full disk, what has been read is still served, and `gap` names the rest.
        with suppress(*([BusyError, UnavailableError] if seconds <= TOP_UP else [])):
            if about and seconds > HOOK_TOP_UP and not self._is_read(found):
                self._follow_leads(found, about, deadline)
                found = self._view(found.listing)
            while not self._is_read(found) and time.monotonic() < deadline:
                before, removals = found, self._cache.get("removals", 0)
                if not found.walk.is_finished(self._depth):
                    # Pages answer more questions than old commits do, so they get the most time.
                    slices = 1 if found.unread else 5
                    self._walker.advance(deadline, self._depth, slices)
                self._read_pages(found, found.unread, deadline, _ROUND)
                if watch(found := self._view(self._listing())):
                    return found
                if found is before and self._cache.get("removals", 0) == removals:
                    break
            if self._date_pages(found, deadline - time.monotonic()):
                found = self._view(found.listing)
            if found.is_complete and deadline - time.monotonic() > TOP_UP / 2:
                upkeep.prune(self._cache)
        return found

    def _is_read(self, found: View) -> bool:
        return not found.unread and found.walk.is_finished(self._depth)

    def _listing(self) -> Listing:
        listing: Listing | None = self.shelf.kept.get("listing")
        if listing and listing.is_current(self._checkout.root):
            return listing
        for (stored,) in self._cache.rows(
            "SELECT listing FROM listings WHERE root = ?", self._root
        ):
            pages, *rest = json.loads(stored)
            listing = Listing({path: Listed(*page) for path, page in pages.items()}, *rest)
        if not (listing and listing.is_current(self._checkout.root)):
            earlier, listing = listing, list_pages(self._checkout, listing)
            with suppress(BusyError, UnavailableError):
                if earlier and earlier.pages.keys() - listing.pages.keys():
                    upkeep.drop_ignored(self._cache, self._checkout)
                sql = "INSERT OR REPLACE INTO listings VALUES (?, ?)"
                self._cache.rows(sql, self._root, json.dumps(listing))
        self.shelf.kept["listing"] = listing
        return listing

    def _view(self, listing: Listing) -> View:
        place, ahead = self.shelf.kept.get("ahead", (None, []))
        ahead = ahead if place == self._walker.place else []
        state = self._walker.place, self._cache.get("changes", 0), self.shelf.repo, ahead
        was, kept = self.shelf.kept.get("view", (None, None))
        if was == state and (kept.listing is listing or kept.listing.pages == listing.pages):
            return kept  # type: ignore[no-any-return]
        walk = self._walker.current()
        paths = {key_of(path, page): path for path, page in listing.pages.items()}
        sql = f"SELECT key, time, passages, about FROM sources WHERE key {AMONG}"
        pages = {
            paths[key]: IndexedPage(moment, json.loads(numbers), *json.loads(about))
            for key, moment, numbers, about in self._cache.rows(sql, json.dumps(list(paths)))
        }
        early = self._walker.passages_of(ahead)
        found = View(self._cache, self._checkout, self.shelf.repo, listing, pages, walk, early)
        self.shelf.kept["view"] = state, found
        return found

    def _follow_leads(self, found: View, about: str, deadline: float) -> None:
        if not (words := leads.words_of(about)):
            return
        if not found.walk.is_finished(self._depth):
            ids = leads.commits(self._checkout, words, self._depth)
            self._walker.read_ahead(ids)
            self.shelf.kept["ahead"] = self._walker.place, ids
        unread = {path: found.listing.pages[path] for path in found.unread}
        self._read_pages(found, leads.pages(self._checkout, unread, words), deadline, math.inf)

    def _read_pages(self, found: View, paths: list[str], deadline: float, most: float) -> None:
        until = min(deadline, time.monotonic() + most)
        for at, path in enumerate(paths):
            listed, now = found.listing.pages[path], time.monotonic()
            if at and now > until:
                return
            # One that is too long for the time that is left waits for a caller with more.
            is_patient = deadline - now > TOP_UP * 0.8
            if is_patient or listed.size <= max(_SMALL_PAGE, (deadline - now) * _BYTES_A_SECOND):
                self._read_page(path, listed)

    def _read_page(self, path: str, listed: Listed) -> None:
        from forelore.knowledge.pages import Page, read_page

        (removals, screen), key = self.shelf.screen(), key_of(path, listed)
        if self._cache.rows("SELECT 1 FROM sources WHERE key = ?", key):
            return
        if (data := content(self._checkout, path, listed)) is not None:
            page = read_page(path, listed.kind, data, finely=True)
        elif listed.size < 0:
            page = Page(listed.kind, [], problem="This partial clone does not have it.")
        else:
            return
        texts = []
        for part in page.parts:
            texts.append(secrets.redact(part.text))
            self._pause()
        left, redact = screen.page(path, texts), functools.cache(secrets.redact)
        parts = [
            part._replace(text=text, title=redact(part.title), citation=redact(part.citation))
            for part, text in zip(page.parts, left, strict=True)
            if text
        ]
        digests = [digest_of(path, part) for part in parts]
        known = self._cache.known(digests)
        rows: list[Row | bytes] = []
        for part, digest in zip(parts, digests, strict=True):
            if digest in known:
                rows.append(digest)
            elif not injection.objection(f"{part.title}\n{part.text}"):
                rows.append(row_of(page.kind, path, part))
            self._pause()
        status, successor, replaces = page.standing
        named = ("" if injection.objection(one) else redact(one) for one in (successor, replaces))
        about = [page.kind, status, *named, page.problem, len(parts) - len(rows)]
        own = " ".join(marks_of(part.text) for part in parts)
        self.shelf.add([Source(key, None, left != texts, rows, own, about)], removals)

    def _date_pages(self, found: View, seconds: float) -> bool:
        """By their last commits. It may take long to reach those, so a hasty caller tries once."""
        is_patient, shallow = seconds > TOP_UP, self._walker.place[1]
        # A shallow clone dates its pages no earlier than its first commit.
        is_deepened = self._cache.get("dated_in") != shallow
        undated = [
            path
            for path, page in found.pages.items()
            if page.time is None or (page.time < 0 and is_patient) or is_deepened
        ]
        if not undated or found.unread or seconds < HOOK_TOP_UP:
            return False
        times, is_all = _last_changed(self._checkout, undated, min(seconds, _LONGEST_DATING))
        with self._cache.writing():
            for path in undated:
                moment = times.get(path, 0 if is_all or is_patient else -1)
                key = key_of(path, found.listing.pages[path])
                self._cache.rows("UPDATE sources SET time = ? WHERE key = ?", moment, key)
            self._cache.put("dated_in", shallow)
            self._cache.advance()
        return True


def _last_changed(
    checkout: Checkout, paths: list[str], seconds: float
) -> tuple[dict[str, float], bool]:
    """When each page was last committed or, if it has changed since, saved."""
    times: dict[str, float] = {}
    committed: set[str] = set()
    deadline, root = time.monotonic() + seconds, checkout.root
    within = paths if len(paths) <= 200 else sorted({p.partition("/")[0] for p in paths})[:200]
    if checkout.head:
        listing = "ls-tree", "-rz", "--name-only", checkout.head
        changes = "diff", "--name-only", "--no-renames", "-z", checkout.head
        held, changed = (
            git.fields(git.run(root, *one, "--", *within)) for one in (listing, changes)
        )
        committed = set(paths).intersection(held).difference(changed)
    for path in set(paths) - committed:
        with suppress(OSError):
            times[path] = (root / path).stat().st_mtime
    if not committed:
        return times, True
    log = "log", "-z", "--name-only", "--no-renames", "--no-notes", "--format=%x01%at"
    most = f"--max-count={1 if len(committed) == 1 else MAX_COMMITS}"
    within = sorted(committed) if len(paths) <= 200 else within
    moment, rest = 0.0, b""
    with git.stream(root, *log, most, str(checkout.head), "--", *within, timeout=seconds) as output:
        while committed and (chunk := output.read(8192)):
            *fields, rest = (rest + chunk).split(b"\0")
            for field in (one.decode(errors="replace") for one in fields):
                if field.startswith("\1"):
                    moment = float(field[1:] or 0)
                elif (path := field.removeprefix("\n")) in committed:
                    committed.remove(path)
                    times[path] = moment
    return times, time.monotonic() < deadline
