"""Finding the passages that were erased while a tombstone kept nothing but an id.

The first release's `learn` stored pages in the order of their paths, and then commits from the
oldest. An id tells when it was made, so an erased passage is one that lies between the two copies
that were made around that time, that `learn` would have stored, and of which there is no copy.
"""

import functools
import re
import time
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, NamedTuple

from typing_extensions import TypedDict

from forelore import git
from forelore.backend import Request, send
from forelore.context import Context
from forelore.git import files
from forelore.git.checkout import Checkout
from forelore.knowledge import commits
from forelore.knowledge.copies import copies_of, source_ids
from forelore.knowledge.erasure import Mark, bury, mark_of
from forelore.limits import Between, Id, Name
from forelore.store import erasure, imports, marks, workspaces
from forelore.text import time_of

_SAME_RUN = 30.0
_DEPTH = 5_000
_MOST_SUSPECTS = 5
"""For one tombstone. With more, the pages have changed too much to tell."""
_SIDE = re.compile(
    r"(?:^|/)(?:docs?|tests?|testing|examples?|changelog(?:\.d)?|__tests__|spec)/"
    r"|\.(?:md|rst|lock)$|(?:^|/)(?:CHANGES|CHANGELOG|HISTORY|AUTHORS|NEWS)[^/]*$|-lock\.\w+$"
    r"|(?:^|/)test_[^/]+$|[._](?:test|spec)\.\w+$",
    re.IGNORECASE,
)
"""A commit that changed only such files was not stored."""
_LINK_TARGET = re.compile(
    rb"""(?m)^(?: {0,3}\[[^\[\]\n]+\]: *\S+(?: +["'(].*["')])?|\.\. _.*)[ \r]*$"""
)


class Spot(NamedTuple):
    key: str
    position: int


class Neighbour(NamedTuple):
    key: str
    position: int
    marks: str


class Gap(TypedDict):
    id: str
    before: Neighbour | None
    after: Neighbour | None


class Gaps(TypedDict):
    gaps: list[Gap]
    held: dict[str, str]
    """The marks of all that was ever copied from each page and commit."""


class ReadGaps(Request[Gaps]):
    effect = "read"
    repo: Name

    def answer(self, ctx: Context) -> Gaps:
        found: Gaps = {"gaps": [], "held": {}}
        copies = [
            c for c in copies_of(ctx.db, self.repo) if "passage" not in c.stored.row["metadata"]
        ]
        ids, own = [copy.stored.id for copy in copies], source_ids(self.repo)
        for one in erasure.unmarked(ctx.db):
            at, made = bisect(ids, one.id), time_of(one.id)
            before, after = (
                next(
                    (
                        Neighbour(copy.key, row["position"], marks.of(row["content"]))
                        for copy in some
                        for row in [copy.stored.row]
                        if abs(time_of(copy.stored.id) - made) < _SAME_RUN
                    ),
                    None,
                )
                for some in (copies[max(at - 1, 0) : at], copies[at : at + 1])
            )
            runs = (s.updated_at for s in imports.sources(ctx.db, one.workspace_id) if s.id in own)
            if before or after or any(0 <= ended - made < _SAME_RUN for ended in runs):
                found["gaps"].append({"id": one.id, "before": before, "after": after})
        for copy in copies if found["gaps"] else ():
            held = found["held"].get(copy.key, "")
            found["held"][copy.key] = f"{held} {marks.of(copy.stored.row['content'])}"
        return found


class FillGap(Request[None]):
    """Give an old tombstone the marks of what it stands for."""

    effect = "destructive"
    tombstone_id: Id
    erased: Annotated[list[Mark], Between(1, _MOST_SUSPECTS)]

    def answer(self, ctx: Context) -> None:
        with ctx.db.write():
            old = erasure.tombstone(ctx.db, self.tombstone_id)
            if old and not old.clock and workspaces.by_id(ctx.db, old.workspace_id):
                bury(ctx, old, self.erased)


class _Item(NamedTuple):
    spot: Spot
    commit: str
    text: str


def suspects_of(ctx: Context, checkout: Checkout, repo: str) -> dict[str, list[Mark]]:
    """By tombstone, the passages that it may stand for."""
    found, past = send(ctx, ReadGaps(repo)), _Past(checkout)
    held = {key: set(listed.split()) for key, listed in found["held"].items()}
    erased = {}
    for gap in found["gaps"]:
        states = past.states(int(min(time_of(gap["id"]) + 1, time.time())))
        missing = [item for item in _between(gap, states) if _is_missing(item, held)]
        if len(missing) > _MOST_SUSPECTS * len(found["gaps"]):
            continue
        suspects = [item for item in missing if not _is_aside(checkout, item.commit)]
        if suspects := suspects[:_MOST_SUSPECTS]:
            erased[gap["id"]] = [
                mark_of(repo, *one.spot, one.text, bool(one.commit)) for one in suspects
            ]
            for one in suspects:
                held.setdefault(one.spot.key, set()).update(marks.of(one.text).split())
    return erased


class _Past:
    """What `learn` may have read. It did not record its commit, and HEAD may be elsewhere now."""

    def __init__(self, checkout: Checkout) -> None:
        self._git = functools.cache(functools.partial(git.text, checkout.root))
        self._pages = functools.cache(lambda commit: list(_pages(checkout, commit)))
        self._commits = functools.cache(lambda commit: list(_commits(checkout, commit)))

    def states(self, moment: int) -> Iterator[list[_Item]]:
        """The likeliest first. Last come the pages on the disk, which may not be committed."""
        latest = "rev-list", "-1", f"--before=@{moment} +0000"
        asked: list[tuple[str, ...]] = [("rev-parse", "--verify", "-q", f"HEAD@{{{moment}}}")]
        asked += [(*latest, tip, "--") for tip in ("HEAD", "origin/HEAD", "--branches")]
        heads = list(dict.fromkeys(filter(None, (self._git(*one) for one in asked))))
        for head in heads:
            yield self._pages(head) + self._commits(head)
        yield self._pages("") + self._commits(next(iter(heads), ""))


def _between(gap: Gap, states: Iterable[list[_Item]]) -> list[_Item]:
    """What lies between its neighbours, in the state that has them most nearly as they were."""
    sides = [Neighbour(*one) if one else None for one in (gap["before"], gap["after"])]
    perfect, best, between = 2 * sum(map(bool, sides)), 0, list[_Item]()
    for items in states:
        (fit, before), (other, after) = (_place(one, items) for one in sides)
        if fit + other > best or not perfect:
            best, between = fit + other, items[before + 1 if fit else 0 : after if other else None]
        if best == perfect:
            break
    return between


def _place(copy: Neighbour | None, items: list[_Item]) -> tuple[int, int]:
    """How well an item fits it, and which: 2 for its text in its position, 1 for that elsewhere."""
    if copy is None:
        return 0, 0
    own = {copy.key: set(copy.marks.split())}
    same = (
        (1 + (item.spot.position == copy.position), at)
        for at, item in enumerate(items)
        if item.spot.key == copy.key and not _is_missing(item, own)
    )
    return max(same, default=(0, 0))


def _is_missing(item: _Item, held: dict[str, set[str]]) -> bool:
    own = set(marks.of(item.text).split())
    return 2 * len(own & held.get(item.spot.key, set())) <= len(own)


def _is_aside(checkout: Checkout, commit: str) -> bool:
    asked = "log", "-1", "-z", "--format=", "--name-only", "--diff-merges=first-parent", commit
    changed = git.fields(git.run(checkout.root, *asked, "--")) if commit else []
    return bool(changed) and all(map(_SIDE.search, changed))


def _pages(checkout: Checkout, commit: str) -> Iterator[_Item]:
    from forelore.guards import secrets
    from forelore.knowledge.kinds import is_named_like_clutter, kind_of
    from forelore.knowledge.pages import read_page

    paths: Sequence[str]
    if commit:
        paths = git.fields(git.run(checkout.root, "ls-tree", "-rz", "--name-only", commit))
    else:
        paths = files.list_files(checkout)
    # The first release read none of those, so they are not missing.
    paths = sorted(path for path in paths if not is_named_like_clutter(path))
    kinds = {p: kind for p in paths if (kind := kind_of(p)) and kind != "changelog"}
    blobs = files.read_objects(checkout, [f"{commit}:{path}" for path in kinds if commit])
    for at, (path, kind) in enumerate(kinds.items()):
        data = blobs[at] if commit else files.WorkTree(checkout.root).read(path)
        for position, part in enumerate(read_page(path, kind, _as_first_read(data or b"")).parts):
            yield _Item(Spot(path, position), "", secrets.redact(part.text))


def _as_first_read(page: bytes) -> bytes:
    """The first release dropped what defines a link, and left each other footnote where it was."""
    return re.sub(rb"(?m)^( {0,3})\[\^", rb"\1[ ^", _LINK_TARGET.sub(b"", page))


def _commits(checkout: Checkout, commit: str) -> Iterator[_Item]:
    listed = git.text(checkout.root, "rev-list", f"--max-count={_DEPTH}", commit) if commit else ""
    seen = set()
    for one in commits.read(checkout, (listed or "").split()[::-1]):
        if one.message.why and (said := one.message[2:4]) not in seen:
            seen.add(said)
            for position, part in enumerate(one.parts):
                yield _Item(Spot(one.key, position), one.message.id, part.text)
