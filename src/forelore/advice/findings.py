"""What a reviewer should hear of a check, each at the changed lines that it is about."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from typing_extensions import TypedDict

from forelore.advice.text import evidence
from forelore.code.anchors.patterns import covers
from forelore.code.anchors.versions import Versions
from forelore.context import Context
from forelore.git import patches
from forelore.git.changes import ChangeSet
from forelore.git.checkout import Checkout
from forelore.git.files import WorkTree
from forelore.git.ignore import is_note_path
from forelore.git.patches import Hunk, Lines
from forelore.impact.radius import is_imported
from forelore.memory.anchors import check_anchors, describe, is_stale, location, open_checker
from forelore.memory.shared.folder import Folder, open_folder
from forelore.memory.shared.problems import misplaced
from forelore.records import Anchor, AnchorState, Memory
from forelore.text import shorten

if TYPE_CHECKING:
    from forelore.advice.check import Check

Kind = Literal["forgotten", "reversal", "stale", "rule", "malformed", "possible", "note"]
NOTICES = ("possible", "note")
"""The other kinds are warnings."""

_POSSIBLE = 0.7
"""A file this likely is worth a glance, even where too few commits bear out a warning."""
_MOST_COMPARED = 300
_DIFF_SECONDS = 10.0
_OF_ONE_RULE = 3
_QUOTED = 500


class Finding(TypedDict):
    kind: Kind
    """A `possible` file and a `note` that only bears on the change are no warnings."""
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
        rules = list(_of_rules(diff, folder)) if folder else []
        said = {finding["subject"] for finding in rules}
        return [
            *_of_history(diff, result),
            *(_stale(diff, note) for note in result["stale"]),
            *rules,
            *_malformed(diff, folder, checkout),
            *filter(
                None, (_bearing(diff, one) for one in result["notes"] if one["id"] not in said)
            ),
        ]


def already_stale(ctx: Context, checkout: Checkout, paths: list[str]) -> list[Memory]:
    """The notes that a change writes or confirms, although their code has changed since, as when
    its base has moved on. After a squash or a rebase, nothing would show that any more."""
    with open_folder(ctx, checkout) as folder:
        if not (folder and (notes := folder.memories(paths))):
            return []
        check_anchors(ctx, checkout, notes, folder.anchors(one["id"] for one in notes))
    for note in notes:
        note["anchors"] = list(filter(is_stale, note["anchors"]))
    return [note for note in notes if note["anchors"]]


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
    for file in result["files"]:
        is_sure = file["level"] != "Low"
        if is_sure or file["probability"] >= _POSSIBLE:
            path = diff.names.get(file["via"], file["via"])
            path = path if path in diff.paths else diff.paths[0]
            verb = "usually changes" if is_sure else "may have to change"
            why = f"{file['probability']:.0%}, {evidence(file, several=False)}"
            message = f"{file['path']} {verb} with this file, but was left alone ({why})."
            kind: Kind = "forgotten" if is_sure else "possible"
            yield _finding(kind, path, diff.first(path), file["path"], message)
    for one in result["reversals"]:
        message = f"This {one['description']} {one['commit'][:8]} ({one['date']}):"
        at = diff.first(one["path"])
        yield _finding("reversal", one["path"], at, one["commit"], message, one["subject"])


def _stale(diff: _Diff, note: Memory) -> Finding:
    state = note["anchors"][0]
    path, at = state["path"], diff.within(state) or diff.first(state["path"])
    # There is no line to point at in a file that is gone, or that the change leaves alone.
    if is_note_path(note["id"]) and not (state["symbol"] and path in diff.paths):
        path, at = note["id"], (1, 1)
    what = "is gone" if state["state"] == "gone" else "has changed"
    message = f"This note may be untrue now that {_name(state, path)} {what}:"
    return _finding("stale", path, at, note["id"], message, _quoted(note))


def _bearing(diff: _Diff, note: Memory) -> Finding | None:
    """Whoever has just written or confirmed a note knows what it says."""
    if is_imported(note) or note["id"] in diff.paths:
        return None
    kind = "rule" if note["provenance"]["kind"] == "rule" else "note"
    for state in sorted(note["anchors"], key=lambda one: not one["symbol"]):
        anchor = Anchor(path=state["path"], symbol="", baseline={})
        if state["symbol"]:
            path, at = state["path"], diff.within(state)
        else:
            path = next((one for one in diff.paths if covers(anchor, one)), "")
            # A rule for a whole folder would be said of every change.
            is_wide = kind == "rule" and path != state["path"]
            at = diff.first(path) if path and not is_wide else None
        if at:
            doubts = "; ".join(map(describe, filter(is_stale, note["anchors"])))
            message = f"A {kind} on {_name(state, path)}{doubts and f', though {doubts}'}:"
            return _finding("note", path, at, note["id"], message, _quoted(note))
    return None


def _of_rules(diff: _Diff, folder: Folder) -> Iterator[Finding]:
    from forelore.advice.breaches import breach_of

    paths = [path for path in diff.paths[:_MOST_COMPARED] if not is_note_path(path)]
    found: dict[str, list[Finding]] = {}
    placed = folder.rules_on(paths)
    rules = [*((rule, paths, False) for rule in folder.rules()), *((*one, True) for one in placed)]
    # File by file, since each one's lines are read once for all rules.
    for path in paths if rules else ():
        added = {n: line for h in diff.hunks(path) for n, line in enumerate(h.added, h.new_start)}
        for rule, on, is_placed in rules:
            said = found.setdefault(rule["id"], [])
            if path not in on or rule["id"] in diff.paths or len(said) == _OF_ONE_RULE:
                continue
            if breach := breach_of(rule["content"], path, added, is_placed=is_placed):
                at = (breach.line, breach.line) if breach.line else diff.first(path)
                kind: Kind = "rule" if breach.is_plain else "note"
                message = "This may break a rule:" if breach.is_plain else "A rule on this:"
                said.append(_finding(kind, path, at, rule["id"], message, _quoted(rule)))
    yield from (finding for some in found.values() for finding in some)


def _malformed(diff: _Diff, folder: Folder | None, checkout: Checkout) -> Iterator[Finding]:
    """One that was there before must not make every change speak."""
    touched = [path for path in diff.paths if is_note_path(path)]
    problems = folder.problems(touched) if folder and touched else []
    strays = misplaced(filter(WorkTree(checkout.root).status, diff.paths))
    for problem in (*(one for one in problems if one["path"] in touched), *strays):
        path, message = problem["path"], problem["message"][:1].upper() + problem["message"][1:]
        yield _finding("malformed", path, (problem["line"], problem["line"]), path, message)


def _name(state: AnchorState, path: str) -> str:
    """Without the path that the finding stands at."""
    return (state["symbol"] or "this file") if state["path"] == path else location(state)


def _quoted(note: Memory) -> str:
    """A pull request is read by more people than the store is."""
    is_open = note["sensitivity"] == "normal"
    return shorten(note["content"], _QUOTED) if is_open else f"a {note['sensitivity']} note"
