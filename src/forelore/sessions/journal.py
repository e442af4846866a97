"""What one host session has been told, where it has been and what it has edited.

It holds ids and paths, never memory text. Hooks run side by side, so it is only ever appended to,
a line at a time.
"""

import json
import math
import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from forelore import atomic
from forelore.text import session_key
from forelore.version import __version__

KEPT_DAYS = 30
_KEPT_SECONDS = KEPT_DAYS * 86_400
_MOST_VISITED = 10
# A question that was asked once is not asked again after a compaction.
_LASTING = ("forgotten", "stale", "untested")

Source = Literal[
    "partner", "long_shot", "test", "precedent", "commit", "reversal", "note", "stale",
    "forgotten", "no_test", "decision", "memory", "exchange", "rule", "fix",
]  # fmt: skip


class Told(NamedTuple):
    """One item of advice."""

    source: Source
    root: str
    """The checkout, if it is about one."""
    subject: str
    """A path, a commit's id or a memory's id; never text."""
    files: Sequence[str]
    """The paths that it names."""
    chance: float
    """That it helps, as estimated when it was chosen."""
    size: int
    """In bytes."""


class Journal:
    """One for each event. What it claims counts as told only until `deadline`, unless it is then
    marked as delivered, so a hook that is killed or late uses nothing up."""

    def __init__(self, path: Path, reader: str = "", deadline: float = math.inf) -> None:
        self.path = path
        self._unsaved = path.with_suffix(".unsaved")
        self._reader, self._deadline = reader, deadline
        self._mark, self._has_claims = os.urandom(6).hex(), False
        self._entries: dict[str, list[dict[str, Any]]] = {}
        self._count = self._position = 0
        self.started_at = self.active_at = time.time()
        self._read()

    @classmethod
    def of(cls, folder: Path, session: str, reader: str, deadline: float) -> Self:
        return cls(folder / f"{session_key(session)}.jsonl", reader, deadline)

    @property
    def key(self) -> str:
        return self.path.stem

    # What was told

    def told(self, kind: str) -> set[str]:
        """What is in the reader's context: since the last compaction, unless `kind` is lasting."""
        return set(self._owners(kind))

    def claim(self, kind: str, names: Iterable[str]) -> set[str]:
        """Note the names as told. Returns those that no other hook has claimed first."""
        if not (new := sorted(set(names) - self.told(kind))):
            return set()
        self._append(kind, names=new, reader=self._reader, mark=self._mark, until=self._deadline)
        self._has_claims, owners = True, self._owners(kind)
        # A hook that is past its deadline has no rival, and no reader either.
        return {name for name in new if owners.get(name, self._mark) == self._mark}

    def note_advice(self, moment: str, items: Sequence[Told]) -> None:
        if items:
            rows = [item._replace(files=list(item.files)) for item in items]
            self._append("advice", moment=moment, items=rows, mark=self._mark, release=__version__)
            self._has_claims = True

    def advice(self, release: str = "") -> Iterator[tuple[int, float, Told]]:
        """What has reached the agent, each with its place in the journal and its time."""
        delivered = {entry["mark"] for entry in self._of("settled") if entry["delivered"]}
        for entry in self._of("advice"):
            if entry["mark"] in delivered and release in ("", entry.get("release")):
                yield from ((entry["number"], entry["at"], Told(*row)) for row in entry["items"])

    def note_followed(self, items: Iterable[Told]) -> None:
        """For advice that the agent has acted on otherwise than by changing a file."""
        if new := sorted({item[:3] for item in items} - self.followed()):
            self._append("followed", items=new)

    def followed(self) -> set[tuple[str, ...]]:
        """The source, checkout and subject of each."""
        return {tuple(item) for entry in self._of("followed") for item in entry["items"]}

    def settle(self, *, delivered: bool) -> None:
        if self._has_claims:
            self._append("settled", mark=self._mark, delivered=delivered)

    def forget(self, compaction: str = "") -> None:
        self._append("compacted", reader=self._reader, which=compaction)

    def is_unseen(self, compaction: str) -> bool:
        return bool(compaction) and all(e.get("which") != compaction for e in self._of("compacted"))

    # Where the session is

    def recall_place(self, kind: str) -> Path | None:
        """The folder last noted as the session's `start`, or as its `cwd`."""
        entries = self._of(kind)
        return Path(entries[-1]["folder"]) if entries else None

    def note_place(self, kind: str, folder: Path) -> None:
        if self.recall_place(kind) != folder:
            self._append(kind, folder=str(folder))

    def visit(self, root: Path) -> None:
        self.note_place("visited", root)

    @property
    def visited(self) -> list[Path]:
        """The latest first."""
        roots = dict.fromkeys(entry["folder"] for entry in reversed(self._of("visited")))
        return [Path(root) for root in list(roots)[:_MOST_VISITED]]

    # Turns and edits

    def begin_turn(self, moment: float, transcript: int) -> None:
        self._append("turn", began=moment, transcript=transcript)

    @property
    def transcript_at_turn(self) -> int:
        """How long the host's transcript was when the turn began."""
        return int(self._of("turn")[-1].get("transcript", 0)) if self._of("turn") else 0

    def note_writer(self) -> None:
        """The turn has run something that can write files without naming them."""
        if not self.turn_ran_writer:
            self._append("writer")

    @property
    def turn_ran_writer(self) -> bool:
        return self._last("writer") > self._last("turn")

    def note_named(self, root: Path, paths: list[str]) -> None:
        self._append("named", root=str(root), names=paths)

    def named(self, root: Path, since: float) -> set[str]:
        """The files that the session's file tools have edited."""
        entries = (e for e in self._of("named") if e["root"] == str(root) and e["at"] >= since)
        return {name for entry in entries for name in entry["names"]}

    def ever_edited(self, root: Path) -> set[str]:
        """Also what was taken back, or put aside."""
        return {name for e in self._of("edited") if e["root"] == str(root) for name in e["names"]}

    def note_commits(self, root: Path, stamps: Iterable[str]) -> None:
        if new := sorted(set(stamps) - self.commits(root, unjudged=True)):
            self._append("committed", root=str(root), names=new)

    def commits(self, root: Path, *, unjudged: bool = False) -> set[str]:
        since = self._judged if unjudged else 0
        entries = (e for e in self._of("committed") if e["number"] > since)
        return {name for entry in entries if entry["root"] == str(root) for name in entry["names"]}

    def has_unjudged_edits(self, root: Path) -> bool:
        """Of this turn, or of those before it that were interrupted and so had no stop."""
        edits = self._edits().items()
        return any(paths for (at, _, own), paths in edits if at > self._judged and own == str(root))

    @property
    def _judged(self) -> int:
        """The last stop before this turn."""
        stops = (int(entry["number"]) for entry in self._of("stopped"))
        return max((stop for stop in stops if stop < self._last("turn")), default=0)

    def end_turn(self) -> None:
        self._append("stopped")

    @property
    def turn_began(self) -> float | None:
        return float(self._of("turn")[-1]["began"]) if self._of("turn") else None

    @property
    def in_turn(self) -> bool:
        return self._last("turn") > self._last("stopped")

    def turn_edits(self, root: Path) -> set[str]:
        turn = self._last("turn")
        return {
            path
            for (at, _, own), paths in self._edits().items()
            for path in paths
            if (at, own) == (turn, str(root))
        }

    def note_edits(
        self, host: str, root: Path, paths: Collection[str], *, undone: bool = False
    ) -> None:
        """`undone` takes back files that this turn has left as it found them."""
        if paths:
            turn = self._last("turn")
            self._append(
                "edited", host=host, root=str(root), names=sorted(paths), turn=turn, undone=undone
            )
            self._unsaved.touch(0o600)

    def edits(self) -> dict[tuple[str, str], list[str]]:
        """The edited files by host and checkout, in the order of their first edits."""
        found: dict[tuple[str, str], dict[str, None]] = {}
        for (_, host, root), paths in self._edits().items():
            found.setdefault((host, root), {}).update(paths)
        return {place: list(paths) for place, paths in found.items() if paths}

    def first_edits(self) -> dict[tuple[str, str], int]:
        """By checkout and path, the place in the journal of each file's first edit. Files that
        were put back as they had been are left out."""
        standing = {(root, path) for (_, root), paths in self.edits().items() for path in paths}
        edits = reversed(self._of("edited"))
        first = {(e["root"], name): e["number"] for e in edits for name in e["names"]}
        return {file: number for file, number in first.items() if file in standing}

    @property
    def is_saved(self) -> bool:
        """Whether the store knows of every edit."""
        return not self._unsaved.exists()

    def mark_saved(self) -> None:
        self._unsaved.unlink(missing_ok=True)

    def _edits(self) -> dict[tuple[int, str, str], dict[str, None]]:
        found: dict[tuple[int, str, str], dict[str, None]] = {}
        for entry in self._of("edited"):
            paths = found.setdefault((entry.get("turn", 0), entry["host"], entry["root"]), {})
            for name in entry["names"]:
                if entry.get("undone"):
                    paths.pop(name, None)
                else:
                    paths[name] = None
        return found

    def _of(self, kind: str) -> list[dict[str, Any]]:
        return self._entries.get(kind, [])

    def _last(self, kind: str) -> int:
        return int(self._of(kind)[-1]["number"]) if self._of(kind) else 0

    def _owners(self, kind: str) -> dict[str, str]:
        own = (e["number"] for e in self._of("compacted") if e["reader"] == self._reader)
        since = 0 if kind in _LASTING else max(own, default=0)
        settled = {entry["mark"]: entry["delivered"] for entry in self._of("settled")}
        owners: dict[str, str] = {}
        for entry in self._of(f"told {kind}"):
            holds = settled.get(entry["mark"], entry.get("until", math.inf) > time.time())
            if holds and entry["reader"] == self._reader and entry["number"] > since:
                for name in entry["names"]:
                    owners.setdefault(name, entry["mark"])
        return owners

    def _append(self, kind: str, **fields: object) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The break comes first, so that a line cut short by a crash spoils no other.
        line = json.dumps({"kind": kind, **fields, "at": time.time()})
        atomic.append(self.path, f"\n{line}".encode())
        self._read()

    def _read(self) -> None:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self._position)
            for line in file:
                with suppress(ValueError):
                    self._add(json.loads(line))
                    self._position = file.tell()

    def _add(self, entry: dict[str, Any]) -> None:
        self._count += 1
        # Callers name the kinds of claims, and may use one of the journal's own words.
        kind = f"told {entry['kind']}" if "mark" in entry and "names" in entry else entry["kind"]
        self._entries.setdefault(kind, []).append(entry | {"number": self._count})
        self.started_at, self.active_at = min(self.started_at, entry["at"]), entry["at"]


def unsaved(folder: Path) -> Iterator[Journal]:
    return (Journal(marker.with_suffix(".jsonl")) for marker in folder.glob("*.unsaved"))


def active_since(folder: Path, moment: float) -> Iterator[Journal]:
    for path in folder.glob("*.jsonl"):
        with suppress(OSError):
            # A file's time is coarser than the clock.
            if path.stat().st_mtime >= moment - 2:
                yield Journal(path)


def prune(folder: Path) -> None:
    for path in folder.glob("*"):
        with suppress(OSError):
            if path.suffix != ".ran" and path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()
