"""What an item of advice is the same as, and where it is not to be said again."""

import re

from forelore.store.captured import advice
from forelore.store.captured.origins import Project

PREFIX = "adv_"
START, PROMPT, COMMAND, FAILURE, STOP = "@start", "@prompt", "@command", "@failure", "@stop"
MOMENTS = {
    START: "at a session's start",
    PROMPT: "at prompts",
    COMMAND: "at commands",
    FAILURE: "when a command fails",
    STOP: "when the agent stops",
}
"""The places that are no file."""

# These say one thing in different words, or at different times.
_SAME_AS = {"test": "partner", "forgotten": "partner", "precedent": "commit", "note": "memory"}
_SCREENED = re.compile(r"\[(?:private|REDACTED)]")

Key = tuple[str, str, str]


def key_of(source: str, subject: str, place: str) -> Key:
    # A line of less likely files names other ones each time.
    return _SAME_AS.get(source, source), "" if source == "long_shot" else subject, place


def can_be_muted(source: str, subject: str, place: str) -> bool:
    """The rules that open a session are the user's to drop. A path that has lost a word to the
    screen would never match."""
    is_whole = not _SCREENED.search(" ".join(key_of(source, subject, place)))
    return is_whole and source not in ("rules", "notice") and bool(subject or source == "no_test")


def where(place: str) -> str:
    return MOMENTS.get(place, f"on {place}")


class Mutes:
    """Those of one project."""

    def __init__(self, own: Project | None) -> None:
        self._keys = {
            key_of(one.source, one.subject, one.place) for one in (advice.mutes(own) if own else ())
        }

    def has(self, source: str, subject: str, place: str) -> bool:
        return key_of(source, subject, place) in self._keys

    def subjects(self, source: str, place: str) -> list[str]:
        return sorted(subject for _, subject, _ in self._keys if self.has(source, subject, place))
