"""Edits that go back on a decision: they redo what was reverted, or undo a fix.

Code is compared as a run of tokens without comments, brackets or line breaks, so it is the same
code however it has been laid out, and wherever in the file it has been moved.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from forelore.code.paths import is_code, is_prose, name_of
from forelore.git import files
from forelore.git.checkout import git_dirs
from forelore.git.patches import Hunk
from forelore.git.subjects import WORK, is_revert, kind_of, routine_of
from forelore.impact.lines import LineHistory, Patch

_MOST_LINES = 20_000
_MOST_EDITED = 2_000
"""Lines. A larger edit is a rewrite, which undoes everything and nothing."""
_LONGEST_LINE = 300
_TELLING = 16
"""Characters of code. Less than that is written again by chance."""
_MOSTLY = 0.5
_SHARE = 0.5
"""Of what a commit did to the file. A smaller part may have been incidental to it."""

_TOKEN = re.compile(r"\w+|[^\w\s(){},;'\"`\\]")
_IDLE = re.compile(
    r"\s*+(?:#(?![\[!]|define|if|else|endif)|//|/\*|\*(?:\s|/|$)|--\s|<!--"
    r"|(?:import|use|using|package)\s|from \S+ import\b|(?:\} )?from ['\"]|(?:\w+ )?\"[\w./-]+\"$)"
)
_REMARK = re.compile(r"\s(?:#|//) .*")
# What is put right here is not the program's behaviour.
_SLIGHT = re.compile(
    r"(?i)\b(?:typos?|spelling|grammar|lint\w*|clippy|flake8|mypy|pyright|pep ?8|typing|fixup"
    r"|rename|nits?|revert\W+revert"
    r"|type (?:hints?|annotations?|errors?)|(?:code )?review|rebase|merge conflicts?|coverage)\b"
    r"|\bfix\w*\W+(?:the |some )?(?:ci|tests?|docs?|types|style|formatting|warnings?)\b"
)

Kind = Literal["revert", "fix"]


class Reversal(NamedTuple):
    commit: str
    time: int
    subject: str
    kind: Kind
    """What that commit was."""
    restores: bool
    """Whether code that it took out is back. If not, code that it added is gone."""

    @property
    def description(self) -> str:
        """What the edit does, to be followed by the commit."""
        if self.kind == "revert":
            return (
                "puts back code that was reverted in"
                if self.restores
                else "redoes what was reverted in"
            )
        return (
            "puts back code that was fixed in"
            if self.restores
            else "takes out a fix that was made in"
        )


def reversals(
    history: LineHistory, after: bytes, before: bytes | None = None, others: Iterable[bytes] = ()
) -> list[Reversal]:
    """The commits that an edit of the history's file goes back on, newest first.

    `before` is by default the file as committed. `others` are the change's other files as they are
    now, to which code may have been moved; they are only read if some code is gone.
    """
    before = history.content if before is None else before
    path, index = history.path, history.predictor.index
    if is_prose(path) or not (after and before and files.is_source(after)):
        return []
    # Whoever runs `git revert` knows what it does.
    if (git_dirs(index.checkout.root)[0] / "REVERT_HEAD").exists():
        return []
    edit = _Edit(before, after, others)
    if not 0 < edit.size <= _MOST_EDITED:
        return []
    subjects = {c.id: c.subject for c in index.commits([one.commit for one in history.patches])}
    return [
        Reversal(patch.commit, patch.time, subject, kind, restores)
        for patch in history.patches
        if (kind := decision_of(subject := subjects.get(patch.commit, "")))
        and (kind == "revert" or (is_code(path) and not name_of(path).is_test))
        and (restores := edit.undoes(patch)) is not None
    ]


def decision_of(subject: str) -> Kind | None:
    """Whether a commit is a revert, or a fix of what the program does."""
    if is_revert(subject):
        return "revert"
    is_fix = kind_of(subject) == "fix" and routine_of(subject) == WORK
    return "fix" if is_fix and not _SLIGHT.search(subject[:200]) else None


class _Code:
    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = [form for line in lines if (form := _form(line[:_LONGEST_LINE]))]
        self.text = f" {' '.join(self.lines)} "

    @classmethod
    def of(cls, content: bytes) -> "_Code":
        return cls(content.decode("utf-8-sig", "replace").split("\n")[:_MOST_LINES])

    def count(self, *forms: str) -> int:
        return self.text.count(f" {' '.join(forms)} ")


class _Edit:
    def __init__(self, before: bytes, after: bytes, others: Iterable[bytes]) -> None:
        self._before, self._after, self._others = _Code.of(before), _Code.of(after), others
        old, new = Counter(self._before.lines), Counter(self._after.lines)
        self._lost, self._gained = old - new, new - old
        self._removed, self._added = _words(self._lost), _words(self._gained)
        is_same = self._before.text == self._after.text
        self.size = 0 if is_same else max(self._lost.total() + self._gained.total(), 1)

    def undoes(self, patch: Patch) -> bool | None:
        """Whether it does so by restoring code. `None` if it does not undo the commit."""
        whole = undone = 0
        restores = False
        moved = {*_Code(line for hunk in patch.hunks for line in hunk.removed).lines} & {
            *_Code(line for hunk in patch.hunks for line in hunk.added).lines
        }
        for hunk in patch.hunks:
            old, new = _Code(hunk.removed).lines, _Code(hunk.added).lines
            if " ".join(old) == " ".join(new):
                continue
            weight = max(_weight(old), _weight(new))
            whole += weight
            is_back = self._is_back(hunk, old, new, moved)
            if is_back or self._is_gone(hunk, old, new, moved):
                undone += weight
                restores |= is_back
        return restores if undone >= max(_TELLING, _SHARE * whole) else None

    def _is_back(self, hunk: Hunk, old: list[str], new: list[str], moved: set[str]) -> bool:
        if not old or not self._added.keys() & _words(old).keys():
            return False
        above, below = _Code(hunk.above).lines[-1:], _Code(hunk.below).lines[:1]
        if self._appears(*above, *old, *below) and (
            not new or self._vanishes(*above, *new, *below)
        ):
            return True
        if new and {*old} <= self._gained.keys() and {*new} <= self._lost.keys():
            return True
        own = [line for line in old if line not in moved and _weight([line]) >= _TELLING]
        back = [line for line in own if self._after.count(line) and not self._before.count(line)]
        return _weight(back) >= max(2 * _TELLING, _MOSTLY * _weight(own))

    def _is_gone(self, hunk: Hunk, old: list[str], new: list[str], moved: set[str]) -> bool:
        """Only where the code around it stays, and nothing like it takes its place."""
        own = {word for word in _words(set(new) - moved) if word not in _words(old)}
        if old or not own or not own <= self._removed.keys():
            return False
        above, below = _Code(hunk.above).lines, _Code(hunk.below).lines
        around = [line for line in (*above, *below) if self._before.count(line)]
        if not around or any(map(self._vanishes, around)):
            return False
        if not self._vanishes(*new) or len(own & self._added.keys()) > len(own) / 2:
            return False
        telling = [line for line in new if _weight([line]) >= _TELLING] or [" ".join(new)]
        return not any(other.count(line) for other in self._elsewhere for line in telling)

    def _appears(self, *forms: str) -> bool:
        return self._after.count(*forms) > self._before.count(*forms)

    def _vanishes(self, *forms: str) -> bool:
        return self._after.count(*forms) < self._before.count(*forms)

    @cached_property
    def _elsewhere(self) -> list[_Code]:
        return [_Code.of(content) for content in self._others]


@lru_cache(maxsize=_MOST_LINES)
def _form(line: str) -> str:
    line = line.rstrip()
    return "" if _IDLE.match(line) else " ".join(_TOKEN.findall(_REMARK.sub("", line)))


def _words(forms: Iterable[str]) -> Counter[str]:
    return Counter(
        word for form in forms for word in form.split() if word[0].isalnum() or word[0] == "_"
    )


def _weight(forms: Sequence[str]) -> int:
    return sum(len(form) - form.count(" ") for form in forms)
