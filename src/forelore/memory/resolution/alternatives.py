"""What a project might use in place of the tools that a text names. The embedder cannot tell."""

import functools
from importlib import resources

from forelore import terms

_MOST = 40


def names_in(text: str) -> set[str]:
    return _table().keys() & (text[term.start : term.end].lower() for term in terms.split(text))


def alternatives_to(names: set[str]) -> set[str]:
    return {other for name in names for other in _table()[name] if other != name}


def terms_for(text: str) -> list[str]:
    """The index's terms for the alternatives to what it names."""
    others = sorted(alternatives_to(names_in(text)))[:_MOST]
    return [next(terms.split(name)).text for name in others]


@functools.cache
def _table() -> dict[str, set[str]]:
    text = resources.files(__package__).joinpath("alternatives.txt").read_text(encoding="utf-8")
    table: dict[str, set[str]] = {}
    for line in text.splitlines():
        names = [] if line.startswith("#") else line.partition(":")[2].split()
        for name in names:
            table.setdefault(name, set()).update(names)
    return table
