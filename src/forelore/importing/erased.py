"""Leaving out of a document what was erased, though its file still holds it."""

from collections.abc import Mapping

from forelore.memory.drafts import content_key
from forelore.store import erasure, imports, marks
from forelore.store.database import Database
from forelore.store.memories import Stored

# A shorter sentence, found in another document, is too likely to be there by chance.
_TELLING_WORDS = 6


class Erased:
    """The erased passages of a workspace."""

    def __init__(self, db: Database, workspace_id: str) -> None:
        self._db, self._workspace_id = db, workspace_id
        own, others = (
            erasure.passages(db, workspace_id),
            erasure.passages_elsewhere(db, workspace_id),
        )
        # A passage, or its repository, may have been moved. There only its own document counts.
        self._passages = [
            (one.origin.partition(":")[0], set(one.marks.split()), is_own)
            for some, is_own in ((own, True), (others, False))
            for one in some
        ]

    def remains(self, document: str, new: Mapping[int, str], had: list[Stored]) -> dict[int, str]:
        """What is left of those new passages that hold erased text, which may be nothing.

        In its own document each sentence counts, however the file has changed around it. Another
        document is taken for a moved or copied one if it holds much of the passage.
        """
        if not (self._passages and new):
            return {}
        pieces = {at: list(marks.pieces(text)) for at, text in new.items()}
        whole = [{piece.mark for piece in found} for found in pieces.values()]
        words = {piece.mark: piece.words for found in pieces.values() for piece in found}
        name = marks.name(document)
        own: set[str] = set()
        moved: set[str] = set()
        for source, wanted, is_own in self._passages:
            found = wanted & words.keys()
            if source == name:
                own |= found
                continue
            telling = sum(map(words.__getitem__, found)) >= _TELLING_WORDS
            if is_own and (wanted in whole or (3 * len(found) >= len(wanted) and telling)):
                moved |= found
        if not (own or moved):
            return {}
        # What the store holds from a document, and nobody erased, is not what was erased.
        live = (stored.row["content"] for stored in had if stored.row["valid_to"] is None)
        kept = {piece.mark for text in live for piece in marks.pieces(text)}
        left = {}
        for at, text in new.items():
            holders = imports.holders(self._db, self._workspace_id, [content_key(text)])
            gone = (own if any(holders) else own | moved) - kept
            if any(piece.mark in gone for piece in pieces[at]):
                left[at] = marks.without(text, gone)
        return left
