"""What a reviewer should hear of a check, each at the changed lines that it is about."""

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from typing_extensions import TypedDict

from forelore.advice.text import evidence
from forelore.code.anchors.patterns import covers
from forelore.code.anchors.versions import Versions
from forelore.context import Context
from forelore.git import patches
from forelore.git.changes import ChangeSet
from forelore.git.checkout import Checkout
from forelore.git.ignore import is_note_path
from forelore.git.patches import Hunk, Lines
from forelore.impact.radius import is_imported
from forelore.memory.anchors import describe, location, open_checker
from forelore.memory.shared.folder import Folder, open_folder
from forelore.records import Anchor, AnchorState, Memory
from forelore.text import shorten

if TYPE_CHECKING:
    from forelore.advice.check import Check

Kind = Literal["forgotten", "reversal", "stale", "rule", "malformed", "note"]

_MOST_COMPARED = 300
_DIFF_SECONDS = 10.0
_OF_ONE_RULE = 3
_QUOTED = 500


class Finding(TypedDict):
    kind: Kind
    """All but a `note`, which only bears on the change, are warnings."""
    path: str
    line: int
    end_line: int
    """In the file as the change leaves it."""
    subject: str
    """The forgotten file, the commit, or the note's id."""
    message: str
    quote: str
    """The note's text, unless it is sensitive, or the commit's subject."""


def findings_of(
    ctx: Context, checkout: Checkout, change: ChangeSet, result: "Check"
) -> list[Finding]:
    with open_checker(ctx, checkout) as checker, open_folder(ctx, checkout) as folder:
        diff = _Diff(checker.versions, change, result["changed"])
        return [
            *_of_history(diff, result),
            *(_stale(diff, note) for note in result["stale"]),
            *(_broken_rules(diff, folder) if folder else ()),
            *(_malformed(diff, folder) if folder else ()),
            *filter(None, (_bearing(diff, note) for note in result["notes"])),
        ]


class _Diff:
    def __init__(self, versions: Versions, change: ChangeSet, paths: list[str]) -> None:
        self._versions, self._change, self.paths = versions, change, paths
        self._earlier = {path: earlier or path for _, path, earlier in change.changes}
        self.names = {earlier: path for path, earlier in self._earlier.items()}
        """By a file's earlier name, its present one."""

    @functools.cached_property
    def _hunks(self) -> dict[str, list[Hunk]]:
        (_, before, after), paths = self._change, self.paths[:_MOST_COMPARED]
        both = sorted({*paths, *(self._earlier.get(path, path) for path in paths)})
        root = self._versions.checkout.root
        return patches.of_change(root, before, after, both, _DIFF_SECONDS) if before else {}

    def hunks(self, path: str) -> list[Hunk]:
        """What only reformats comes last."""
        found = self._hunks.get(self._earlier.get(path, path))
        # Git compares no untracked file.
        if found is None and self._change.after is None and ("A", path, "") in self._change.changes:
            version = self._versions.now(path)
            lines = version.data.decode(errors="replace").split("\n") if version else []
            found = [Hunk(1, 1, [], lines[: patches.MOST_LINES], [], [])] if lines else []
        return sorted(found or [], key=lambda hunk: hunk.is_cosmetic)

    def first(self, path: str) -> Lines:
        return next((_lines_of(hunk) for hunk in self.hunks(path)), (1, 1))

    def within(self, state: AnchorState) -> Lines | None:
        """The first changed lines of a symbol."""
        path = state["path"]
        version = self._versions.at(self._change.after, path) if path in self.paths else None
        shape = version.shapes.get(state["symbol"]) if version else None
        for first, last in shape.spans if shape else ():
            for hunk in self.hunks(path):
                start, end = _lines_of(hunk)
                if start <= last and end >= first:
                    return max(start, first), min(end, last)
        return None


def _lines_of(hunk: Hunk) -> Lines:
    """Lines that were only removed are shown at the one above them."""
    start = max(hunk.new_start - (not hunk.added), 1)
    return start, start + max(len(hunk.added) - 1, 0)


def _finding(
    kind: Kind, path: str, at: Lines, subject: str, message: str, quote: str = ""
) -> Finding:
    return Finding(
        kind=kind,
        path=path,
        line=at[0],
        end_line=at[1],
        subject=subject,
        message=message,
        quote=quote,
    )


def _of_history(diff: _Diff, result: "Check") -> Iterator[Finding]:
    for file in (one for one in result["files"] if one["level"] != "Low"):
        path = diff.names.get(file["via"], file["via"])
        path = path if path in diff.paths else diff.paths[0]
        why = f"{file['level']} {file['probability']:.0%}, {evidence(file, several=False)}"
        message = f"{file['path']} usually changes with this file, but was left alone ({why})."
        yield _finding("forgotten", path, diff.first(path), file["path"], message)
    for one in result["reversals"]:
        message = f"This {one['description']} {one['commit'][:8]} ({one['date']}):"
        at = diff.first(one["path"])
        yield _finding("reversal", one["path"], at, one["commit"], message, one["subject"])


def _stale(diff: _Diff, note: Memory) -> Finding:
    state = note["anchors"][0]
    path, at = state["path"], diff.within(state) or diff.first(state["path"])
    # There is no line to point at in a file that is gone.
    if not state["symbol"] and is_note_path(note["id"]):
        path, at = note["id"], (1, 1)
    what = "is gone" if state["state"] == "gone" else "has changed"
    message = f"{location(state)} {what}, so this note may be untrue now:"
    return _finding("stale", path, at, note["id"], message, _quoted(note))


def _bearing(diff: _Diff, note: Memory) -> Finding | None:
    """Whoever has just written or confirmed a note knows what it says."""
    if is_imported(note) or note["id"] in diff.paths:
        return None
    for state in sorted(note["anchors"], key=lambda one: not one["symbol"]):
        anchor = Anchor(path=state["path"], symbol="", baseline={})
        if state["symbol"]:
            path, at = state["path"], diff.within(state)
        else:
            path = next((one for one in diff.paths if covers(anchor, one)), "")
            at = diff.first(path) if path else None
        if at:
            doubts = "; ".join(filter(None, map(describe, note["anchors"])))
            kind = "rule" if note["provenance"]["kind"] == "rule" else "note"
            message = f"A {kind} on {location(state)}{doubts and f', though {doubts}'}:"
            return _finding("note", path, at, note["id"], message, _quoted(note))
    return None


def _broken_rules(diff: _Diff, folder: Folder) -> Iterator[Finding]:
    rules = [rule for rule in folder.rules() if rule["id"] not in diff.paths]
    paths = [path for path in diff.paths[:_MOST_COMPARED] if rules and not is_note_path(path)]
    counts = dict.fromkeys((rule["id"] for rule in rules), 0)
    for path in paths:
        added = [line for hunk in diff.hunks(path) for line in hunk.added]
        for rule in [one for one in rules if _breaks(one, path, added)]:
            counts[rule["id"]] += 1
            if counts[rule["id"]] <= _OF_ONE_RULE:
                at = next(_lines_breaking(rule, path, diff.hunks(path)), diff.first(path))
                yield _finding(
                    "rule", path, at, rule["id"], "This may break a rule:", _quoted(rule)
                )


def _lines_breaking(rule: Memory, path: str, hunks: Sequence[Hunk]) -> Iterator[Lines]:
    for hunk in hunks:
        for number, line in enumerate(hunk.added, hunk.new_start):
            if _breaks(rule, path, [line]):
                yield number, number


def _breaks(rule: Memory, path: str, added: list[str]) -> bool:
    from forelore.capture.dialogue.topics import concern

    return concern(rule["content"], paths=[path], written="\n".join(added)) == "breaks"


def _malformed(diff: _Diff, folder: Folder) -> Iterator[Finding]:
    """One that was there before must not make every change speak."""
    touched = [path for path in diff.paths if is_note_path(path)]
    for problem in folder.problems(touched) if touched else ():
        if (path := problem["path"]) in touched:
            message = problem["message"][:1].upper() + problem["message"][1:]
            yield _finding("malformed", path, (problem["line"], problem["line"]), path, message)


def _quoted(note: Memory) -> str:
    """A pull request is read by more people than the store is."""
    is_open = note["sensitivity"] == "normal"
    return shorten(note["content"], _QUOTED) if is_open else f"a {note['sensitivity']} note"
