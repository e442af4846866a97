"""What kind of change a commit's subject, or a task, describes."""

import re
from typing import Literal

Kind = Literal["", "fix", "feature", "tidying", "removal", "aside"]
"""`aside` is work on docs, tests or the build."""

WORK, RELEASE, DEPENDENCIES = range(3)

_READ = 300
_VERSION = r"(?:version |v)?\d++\.\d"
_RELEASE = re.compile(
    rf"^(?:(?:chore|build)(?:\([^)]*+\))?: )?(?:(?:release|publish|version|start version"
    rf"|prepare(?: for)?(?: release)?)(?:$|:| (?:[\w@/-]++[ @])?{_VERSION})|{_VERSION}\S*+$"
    r"|bump (?:the )?version|version bump)|^\w++\(release\)|^\[maven-release-plugin\]"
)
_DEPENDENCIES = re.compile(
    r"^\w++\(deps[\w-]*+\)|^deps?:|^\[pre-commit|^(?:[\w.()-]++: )?(?:bump|update|upgrade) "
    r"(?:(?:[\w-]++ ){0,3}?(?:deps|dependenc(?:y|ies)|requirements)\b|\S++ from v?\d"
    r"|the \S++ group|\S++ to v?\d++\.\d)"
)
_WORDS: dict[Kind, str] = {
    "fix": r"(?:bug|hot)?fix(?:es|ing|up)?|(?<![a-z] )fixed(?!-)|bugs?|avoid|prevent|handle"
    r"|correct|ensure|don't|do not|guard|revert|crash\w*|broken|regression|fail\w*|wrong\w*"
    r"|incorrect\w*",
    "feature": r"feat\w*|add(?:s|ed|ing)?|support|implement|allow|introduce|expose|enable|new",
    "tidying": r"refactor\w*|chore|style|perf|clean\w*|simplif\w+|rename|move|extract|inline|tidy"
    r"|optimi[sz]e|lint\w*|typos?|types?|typing",
    "removal": r"remove|drop|delete|deprecate",
    "aside": r"docs?|document\w*|tests?|ci|build|comments?",
}
_KIND = re.compile("|".join(rf"(?P<{kind}>\b(?:{words})\b)" for kind, words in _WORDS.items()))

_REVERT = re.compile(
    r"(?!feat)(?:\S{1,60}: )?(?:partial(?:ly)? )?(?:revert(?:s|ed|ing)?\b(?!\W+revert)"
    # Editors undo and databases roll back, so these must say what they take back.
    r"|(?:roll(?:ed)? ?back|back(?:ed)? ?out|undo)\b(?=:| \"| #\d|.*\b(?:changes?|changeset"
    r"|commits?|previous|upgrade|update|bump|fix|to v?\d|(?=[a-f]*\d)[0-9a-f]{7,40})\b))"
)


def is_revert(subject: str) -> bool:
    """Other than of a revert, which applies the change again."""
    return bool(_REVERT.match(subject[:_READ].lower()))


def routine_of(subject: str) -> int:
    """Whether a commit only makes a release, or raises dependencies."""
    text = subject[:_READ].lower()
    return (
        DEPENDENCIES if _DEPENDENCIES.search(text) else RELEASE if _RELEASE.search(text) else WORK
    )


def kind_of(text: str) -> Kind:
    """By the first word that tells."""
    found = _KIND.search(text[:_READ].lower())
    return next((kind for kind in _WORDS if found and found.lastgroup == kind), "")
