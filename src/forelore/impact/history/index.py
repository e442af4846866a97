"""Getting from a checkout to its timeline quickly, through the repository's cache.

Commits are stored by id. A *base* is the stored timeline of a commit some way behind HEAD, and the
commits from there to HEAD are added on each load. A new commit, an amend or a short branch
therefore costs only itself, and nothing that HEAD cannot reach is ever counted.
"""

import hashlib
import json
import re
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

import apsw

from forelore import git, sqlite_file
from forelore.code import tests
from forelore.context import Context
from forelore.errors import UnavailableError
from forelore.git import log
from forelore.git.cache import DAMAGE, discard, open_cache
from forelore.git.checkout import Checkout, is_partial, shared_file
from forelore.git.damage import was_reset
from forelore.impact.history.timeline import BULK, Timeline, ignored_commits

WINDOW = 16_000
"""The commits that are read for all files. Older ones are searched for one file at a time."""

# The comment is part of the cache's name: change it when `Timeline` stores something else.
SCHEMA = """
    -- timeline format 3
    CREATE TABLE commits (id TEXT PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE bases (
        id INTEGER PRIMARY KEY AUTOINCREMENT, rules TEXT NOT NULL, tip TEXT NOT NULL,
        frontier TEXT NOT NULL, timeline BLOB NOT NULL
    );
    CREATE TABLE heads (id TEXT PRIMARY KEY, base INTEGER NOT NULL, commits TEXT NOT NULL);
    CREATE TABLE searches (key TEXT PRIMARY KEY, state TEXT NOT NULL);
    CREATE TABLE patches (file TEXT, id TEXT, hunks BLOB NOT NULL, PRIMARY KEY (file, id))
"""
_LEAST_LISTING = 0.3
_BEHIND = 20
_MOST_AHEAD = 400
_ADVANCE = 80
"""When HEAD is this far ahead, a newer base is stored."""
_BASES = """
    SELECT bases.id, tip, frontier, commits FROM bases
    LEFT JOIN heads ON base = bases.id AND heads.id = ?
    WHERE rules = ? ORDER BY commits IS NULL, bases.id DESC
"""
_SAVE_HEAD = """
    INSERT OR REPLACE INTO heads VALUES (?, {}, ?);
    DELETE FROM heads WHERE rowid <= last_insert_rowid() - 64
"""
_SAVE_BASE = f"""
    INSERT INTO bases VALUES (NULL, ?, ?, ?, ?);
    DELETE FROM bases WHERE id <= last_insert_rowid() - 4;
    {_SAVE_HEAD.format("last_insert_rowid()")}
"""
# A server is asked about one repository again and again, and copying is faster than loading.
_last_loaded: dict[tuple[str, str, int, str], Timeline] = {}

ENOUGH = 8
"""With this many commits of a file, older ones are not looked for."""
_MOST = 200
# Git's memory grows with each commit it visits, so a long search is made of several short ones.
_LONGEST_RUN = 1.0
_TOP_UP = 0.03


class History(NamedTuple):
    timeline: Timeline
    frontier: list[str]
    """The newest commits that the timeline does not reach; none if it reaches the first."""
    finished: bool
    """False while time ran out before the window was read. The next load carries on."""


class Index:
    def __init__(self, checkout: Checkout, cache: apsw.Connection) -> None:
        self.checkout = checkout
        self.cache = cache
        self.cut = frozenset(shared_file(checkout, "shallow").split())
        """Where a shallow clone's history ends. These commits seem to add every file."""
        config = shared_file(checkout, "config")
        self.partial = is_partial(checkout)
        self.sparse = bool(re.search(r"(?i)(sparsecheckout|worktreeconfig)\s*=\s*true", config))
        """Whether some files may exist without being in the work tree."""
        self.ignored = ignored_commits(checkout.root) | self.cut
        rules = json.dumps([sorted(self.ignored), sorted(self.cut), self.partial])
        self.rules = hashlib.sha256(rules.encode()).hexdigest()

    def load(self, head: str | None, deadline: float) -> History:
        """The history up to `head`, or as much of it as can be read by the deadline."""
        if head is None:
            return History(Timeline(), [], True)
        base, ahead = self._stored_base(head) or self._new_base(head, deadline)
        for commit in reversed(self.commits(ahead)):
            self.extend(base.timeline, commit)
        return base

    def extend(self, timeline: Timeline, commit: log.Commit) -> None:
        timeline.add(commit, evidence=commit.id not in self.ignored)

    def commits(self, ids: Sequence[str]) -> list[log.Commit]:
        records = self._records(ids, float("inf"))
        return [log.parse(records[commit_id]) for commit_id in ids if commit_id in records]

    def _records(self, ids: Sequence[str], deadline: float) -> dict[str, bytes]:
        query = "SELECT id, record FROM commits WHERE id IN (SELECT value FROM json_each(?))"
        records: dict[str, bytes] = dict(self.rows(query, json.dumps(ids)))
        if missing := [commit_id for commit_id in ids if commit_id not in records]:
            new = self._read(missing, deadline)
            lasting = sorted(row for row in new.items() if row[0] not in self.cut)
            self.save("INSERT OR IGNORE INTO commits VALUES (?, ?)", *lasting)
            records |= new
        return records

    def _read(self, ids: Sequence[str], deadline: float) -> dict[str, bytes]:
        try:
            return log.read(self.checkout.root, ids, deadline=deadline, blobs=not self.partial)
        except git.GitError as error:
            if not self.partial:
                raise
            raise UnavailableError(
                "This partial clone lacks the trees of earlier commits, and Forelore never "
                "fetches. Run: git fetch --refetch --filter=blob:none"
            ) from error

    def _stored_base(self, head: str) -> tuple[History, list[str]] | None:
        """A base that `head` descends from, and the commits in between, newest first."""
        for base, tip, frontier, known in self.rows(_BASES, head, self.rules):
            ahead = self._ahead(tip, head) if known is None else known.split()
            if ahead is None:
                continue
            if (timeline := self._timeline(base, tip)) is None:
                continue
            history = History(timeline, frontier.split(), True)
            if known is None and len(ahead) > _ADVANCE:
                return history, self._advance(history, tip, head, ahead)
            if known is None:
                self.save(_SAVE_HEAD.format("?"), (head, base, " ".join(ahead)))
            return history, ahead
        return None

    def _timeline(self, base: int, tip: str) -> Timeline | None:
        """A base's timeline, unless another process has just dropped it."""
        key = self.cache.filename, self.rules, base, tip
        if (timeline := _last_loaded.get(key)) is None:
            if not (stored := self.rows("SELECT timeline FROM bases WHERE id = ?", base)):
                return None
            timeline = Timeline.load(zlib.decompress(stored[0][0]))
            _last_loaded.clear()
            _last_loaded[key] = timeline
        return timeline.copy()

    def _advance(self, history: History, tip: str, head: str, ahead: list[str]) -> list[str]:
        """Move a base closer to `head`, and return the commits that are then still between."""
        new_tip, rest = self._tip_for(head)
        if not (between := self._ahead(tip, new_tip)):
            new_tip, rest, between = head, [], ahead
        for commit in reversed(self.commits(between)):
            self.extend(history.timeline, commit)
        self._store(history, new_tip, head, rest)
        return rest

    def _tip_for(self, head: str) -> tuple[str, list[str]]:
        """Far enough back that amends and short branches still descend from it."""
        behind = f"{head}~{_BEHIND}"
        tip = git.text(self.checkout.root, "rev-parse", "--verify", "--quiet", behind) or head
        ahead = self._ahead(tip, head)
        return (head, []) if ahead is None else (tip, ahead)

    def _ahead(self, tip: str, head: str) -> list[str] | None:
        """The commits that `head` adds to `tip`, if it descends from it and they are few."""
        if tip == head:
            return []
        try:
            rows = log.ancestry(self.checkout.root, [head, f"^{tip}"], _MOST_AHEAD)
        except git.GitError:  # The tip was rewritten, and git has since discarded it.
            return None
        if len(rows) == _MOST_AHEAD or not any(tip in row[1:] for row in rows):
            return None
        return log.walk(rows, [head]).ids

    def _new_base(self, head: str, deadline: float) -> tuple[History, list[str]]:
        tip, ahead = self._tip_for(head)
        # On a cold disk even listing is slow. Only the first call hurries, so that one finishes it.
        hurry = not self.rows("SELECT 1 FROM commits LIMIT 1")
        seconds = max(deadline - time.monotonic(), _LEAST_LISTING) if hurry else git.TIME_LIMIT
        rows, listed = log.ancestry_briefly(
            self.checkout.root, tip, WINDOW, min(seconds, git.TIME_LIMIT)
        )
        records = self._records([*ahead, *(row[0] for row in rows if len(row) <= 2)], deadline)
        unread = (at for at, row in enumerate(rows) if len(row) <= 2 and row[0] not in records)
        reached = next(unread, len(rows))
        ids, frontier = log.walk(rows[:reached], [tip])
        timeline = Timeline()
        for commit_id in reversed(ids):
            self.extend(timeline, log.parse(records[commit_id]))
        history = History(timeline, frontier, finished=listed and reached == len(rows))
        if history.finished:
            self._store(history, tip, head, ahead)
        return history, ahead

    def _store(self, history: History, tip: str, head: str, ahead: list[str]) -> None:
        # Not to shrink it, but for the checksum: any bytes would pass for its numbers.
        packed = zlib.compress(history.timeline.dump(), 0)
        base = self.rules, tip, " ".join(history.frontier), packed
        self.save(_SAVE_BASE, (*base, head, " ".join(ahead)))

    def rows(self, query: str, *values: str | int) -> list[Any]:
        return self.cache.execute(query, values).fetchall()

    def save(self, statement: str, *rows: tuple[str | int | bytes, ...]) -> None:
        """Write to the cache if that is possible. An answer never depends on it."""
        with suppress(apsw.BusyError, apsw.FullError, apsw.IOError, apsw.ReadOnlyError), self.cache:
            self.cache.executemany(statement, rows)


def older_commits(
    index: Index, history: History, file: int, deadline: float, *, patient: bool = False
) -> tuple[list[log.Commit], bool]:
    """A file's commits from before the timeline, newest first, and whether the search is over.

    Each call carries on where the last one stopped. Once there is something to answer from, a
    later call that is not `patient` adds only a moment of searching.
    """
    timeline = history.timeline
    known = timeline.counts[file]
    if not history.frontier or known >= ENOUGH or timeline.is_whole(file):
        return [], True
    names = sorted(name for name, number in timeline.numbers.items() if number == file)
    key = hashlib.sha256(json.dumps([index.rules, history.frontier, names]).encode()).hexdigest()
    found: list[str] = []
    frontier = history.frontier
    for (state,) in index.rows("SELECT state FROM searches WHERE key = ?", key):
        found, frontier, names = json.loads(state)
        if known + len(found) >= 2 and not patient:
            deadline = min(deadline, time.monotonic() + _TOP_UP)
    while frontier and known + len(found) < ENOUGH and (left := deadline - time.monotonic()) > 0:
        touched, frontier = log.search(
            index.checkout.root, frontier, names, min(left, _LONGEST_RUN)
        )
        for commit in index.commits([new for new in touched if new not in found][:_MOST]):
            if commit.id not in index.ignored and len(commit.changes) <= BULK:
                found.append(commit.id)
            change = next((change for change in commit.changes if change[1] in names), None)
            if change and change[0] in "AR":
                frontier, names = ([commit.id], [change[2]]) if change[2] else ([], names)
                break
        state = json.dumps([found, frontier, names])
        index.save("INSERT OR REPLACE INTO searches VALUES (?, ?)", (key, state))
    return index.commits(found), not frontier or known + len(found) >= ENOUGH


@contextmanager
def open_index(ctx: Context, checkout: Checkout) -> Iterator[Index]:
    schema = f"{SCHEMA}; {tests.SCHEMA}"
    cache = open_cache(checkout, ctx.settings.cache_dir, ctx.cache_key, "history", schema)
    path = cache.filename
    try:
        with closing(cache):
            yield Index(checkout, cache)
    except DAMAGE as error:
        with suppress(OSError):
            discard(path)
        raise was_reset() from error
    except apsw.Error as error:
        raise sqlite_file.explain(error, path) or error from error


def read_history(ctx: Context, checkout: Checkout, *, seconds: float) -> bool:
    """Read for about `seconds`, carrying on from earlier calls. True once nothing is left to read.

    Raises `UnavailableError` where git cannot give the history, as in a clone without trees.
    """
    if checkout.common_dir is None or checkout.head is None:
        return True
    deadline, reached = time.monotonic() + seconds, -1
    with open_index(ctx, checkout) as index:
        while not (history := index.load(checkout.head, deadline)).finished:
            # Where the cache cannot be written, another round would get no further.
            if time.monotonic() >= deadline or len(history.timeline) <= reached:
                return False
            reached = len(history.timeline)
    return True
