"""The shared notes that a new memory may outdate.

No store has them, so they are judged beside the checkout. The store links the memory to a digest
of the note's words, which ends the doubt as soon as somebody rewrites the note.
"""

import hashlib
import time
from collections.abc import Sequence
from typing import Annotated, Any

from forelore.access.place import Place, Times
from forelore.access.scope import at_memory, fetch, read_view
from forelore.backend import Request, if_reachable, send
from forelore.context import Context
from forelore.limits import Distinct, Id
from forelore.memory import disputes
from forelore.memory.drafts import Draft
from forelore.memory.resolution import MOST_NAMED, SAME_SUBJECT
from forelore.memory.rivals import Batch
from forelore.memory.shared.folder import Folder, wording
from forelore.memory.shared.listing import MAX_NOTES
from forelore.memory.succession import QUOTED, Conflict
from forelore.records import Follower, Memory
from forelore.store import links
from forelore.text import shorten

_EMBEDDING_SECONDS = 2.0

_Keys = Annotated[list[Id], Distinct(MAX_NOTES)]


class FollowNotes(Request[None]):
    effect = "write"
    memory_id: Id
    keys: _Keys

    def answer(self, ctx: Context) -> None:
        with ctx.db.write(at_memory(ctx, self.memory_id)):
            own = fetch(ctx, self.memory_id).id
            for key in filter(lambda key: key.startswith("note_"), self.keys):
                links.add(ctx.db, own, key, links.SAME_SUBJECT, "temporal")


class ReadFollowers(Request[dict[str, list[Follower]]]):
    effect = "read"
    place: Place
    times: Times
    keys: _Keys

    def answer(self, ctx: Context) -> dict[str, list[Follower]]:
        view = read_view(ctx, self.place, self.times)._replace(secrets=False)
        return disputes.followers(ctx.db, view, dict.fromkeys(self.keys, 0.0))


class SharedRivals:
    def __init__(self, ctx: Context, folder: Folder) -> None:
        from forelore.memory.shared.vectors import prepared
        from forelore.search.index import current_space

        self._ctx, self._batch = ctx, Batch(ctx, None)
        self._notes = {note["id"]: note for note in folder.memories()}
        space, deadline = current_space(ctx), time.monotonic() + _EMBEDDING_SECONDS
        for path, note in self._notes.items():
            self._batch.add(path, note, prepared(ctx, folder, note, space, deadline))

    def of(self, memory_id: str, draft: Draft, known: Sequence[str]) -> list[Conflict]:
        """`known` are paths of notes whose stored copies have been found to be its rivals."""
        from forelore.search.index import prepare

        if _key(draft) in map(_key, self._notes.values()):
            return []
        new = _BLANK | {"content": draft["content"], "title": draft.get("title", "")}
        rivals = self._batch.rivals(new, prepare(self._ctx, new["title"], new["content"], []))
        reasons = dict.fromkeys(filter(self._notes.__contains__, known), SAME_SUBJECT.reason)
        reasons |= {str(path): verdict.reason for path, verdict in rivals.items()}
        notes = [self._notes[path] for path in reasons][:MOST_NAMED]
        if notes:
            # The memory has been stored, so the call must not fail now.
            with if_reachable():
                send(self._ctx, FollowNotes(memory_id, list(set(map(_key, notes)))))
        return [
            Conflict(
                id=one["id"], content=shorten(one["content"], QUOTED), reason=reasons[one["id"]]
            )
            for one in notes
        ]


_BLANK: dict[str, Any] = {
    **dict.fromkeys(("subject_key", "document"), ""),
    **dict.fromkeys(("keywords", "anchors"), ()),
    "valid_from": None,
}


def mark_notes(ctx: Context, place: Place, times: Times, notes: Sequence[Memory]) -> None:
    """Give each the stored memories that may have outdated it."""
    if notes and ctx.has_store:
        with if_reachable():
            keys = list(map(_key, notes))
            newer = send(ctx, ReadFollowers(place, times, list(set(keys))))
            for note, key in zip(notes, keys, strict=True):
                if key in newer:
                    note["followed_by"] = newer[key]


def _key(note: Memory | Draft) -> str:
    return f"note_{hashlib.sha256(wording(note['content']).encode()).hexdigest()[:26]}"
