"""Holding back what was learned from a file that `.foreloreignore` has listed since."""

import os
from collections.abc import Iterable

from forelore.records import Memory
from forelore.repo.checkout import Checkout


def source_path(memory: Memory) -> str:
    """The file that a repository's passage was read from, if it is one."""
    is_passage = memory["repo"] and memory["metadata"].get("importer") == "documents"
    return memory["document"].partition(":")[2] if is_passage else ""


def without_ignored(checkout: Checkout | None, memories: Iterable[Memory]) -> list[Memory]:
    """The next import ends these passages. Until then they must not be served."""
    found = list(memories)
    if checkout is None or not any(map(source_path, found)):
        return found
    from forelore.repo.ignore import IGNORE_FILE, IgnoreRules

    rules = IgnoreRules(checkout.root, IGNORE_FILE)

    def is_ignored(path: str) -> bool:
        # A folder that was imported from elsewhere has paths of its own.
        inside = bool(path) and not {"", ".."}.intersection(path.split("/"))
        return inside and rules.ignores(path) and os.path.lexists(checkout.root / path)

    return [memory for memory in found if not is_ignored(source_path(memory))]
