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
    "fix": r"(?:bug|hot)?fix\w*|bugs?|avoid|prevent|handle|correct|ensure|don't|do not|guard|revert"
    r"|crash\w*|broken|regression|fail\w*|wrong\w*|incorrect\w*",
    "feature": r"feat\w*|add\w*|support|implement|allow|introduce|expose|enable|new",
    "tidying": r"refactor\w*|chore|style|perf|clean\w*|simplif\w+|rename|move|extract|inline|tidy"
    r"|optimi[sz]e|lint\w*|typos?|types?|typing",
    "removal": r"remove|drop|delete|deprecate",
    "aside": r"docs?|document\w*|tests?|ci|build|comments?",
}
_KIND = re.compile("|".join(rf"(?P<{kind}>\b(?:{words})\b)" for kind, words in _WORDS.items()))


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
