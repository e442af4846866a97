"""Patterns that cost nothing until they are used, since every hook is a new process."""

import functools
import re


class Phrase:
    """A pattern for lower-case text, compiled on first use. A line break in it is only layout."""

    def __init__(self, source: str) -> None:
        self._source = source

    @functools.cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self._source.replace("\n    ", ""))

    def search(self, text: str) -> re.Match[str] | None:
        return self.pattern.search(text)

    def match(self, text: str) -> re.Match[str] | None:
        return self.pattern.match(text)

    def sub(self, replacement: str, text: str) -> str:
        return self.pattern.sub(replacement, text)


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
