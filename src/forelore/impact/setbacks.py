"""Work like a task's that was tried before, and taken back."""

import re
from itertools import takewhile

from forelore.git.subjects import is_revert
from forelore.impact.history.likeness import Likeness, Match, terms_of
from forelore.impact.history.timeline import Timeline

_FOLLOWING, _FILES = 200, 3
_REPEATED = 0.75
_SAME, _AKIN = 0.5, 0.25
_RARE, _FEW_WORDS = 6.0, 3
"""A word that is in one subject out of 400 is less so."""
_CONSIDERED = 8
_NUMBER = re.compile(r"#\d+")
_TRIMMING = re.compile(r"(?i)\b\w++(?:\([^)]*+\))?!?: |\b(?:revert|reapply|re-?land)\w*")


def setbacks(likeness: Likeness) -> list[int]:
    """The reverts that still stand on the task's subject, the likest first."""
    timeline, found = likeness.timeline, []
    for match in likeness.best[:_CONSIDERED]:
        if _is_on_subject(likeness, match):
            is_own = is_revert(timeline.subjects[match.commit])
            revert = match.commit if is_own else revert_of(timeline, match.commit)
            if revert is not None and not _is_redone(timeline, revert):
                found.append(revert)
    return list(dict.fromkeys(found))


def revert_of(timeline: Timeline, commit: int) -> int | None:
    """A later revert in its files that names it by its subject, its id or its pull request."""
    subject = timeline.subjects[commit]
    number = _NUMBER.findall(subject)[-1:]
    for later in _following(timeline, commit):
        if is_revert(said := timeline.subjects[later]) and (
            timeline.ids[commit][:7] in said
            or any(one in _NUMBER.findall(said) for one in number)
            or _repeats(said, subject)
        ):
            return later
    return None


def _is_on_subject(likeness: Likeness, match: Match) -> bool:
    """Of a subject such as "revert: use chokidar v3", one rare word says it all."""
    own = set(terms_of(_TRIMMING.sub(" ", likeness.timeline.subjects[match.commit])))
    is_named = len(own) <= _FEW_WORDS and any(likeness.rarity.get(t, 0) >= _RARE for t in own)
    return match.likeness >= (_AKIN if is_named else _SAME)


def _is_redone(timeline: Timeline, revert: int) -> bool:
    subject = timeline.subjects[revert]
    return any(
        not is_revert(said := timeline.subjects[later]) and _repeats(said, subject)
        for later in _following(timeline, revert)
    )


def _following(timeline: Timeline, commit: int) -> list[int]:
    """The next commits to its least busy files, oldest first."""
    files = sorted(timeline.files_in(commit), key=timeline.counts.__getitem__)[:_FILES]
    later = {
        at for file in files for at in takewhile(lambda n: n > commit, timeline.commits_of(file))
    }
    return sorted(later)[:_FOLLOWING]


def _repeats(later: str, earlier: str) -> bool:
    wanted = set(terms_of(_TRIMMING.sub(" ", earlier)))
    return bool(wanted) and len(wanted.intersection(terms_of(later))) >= _REPEATED * len(wanted)
