"""Taking what was erased, or made secret, out of a folder's files, whoever wrote them."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from forelore.access.receipts import digest
from forelore.errors import UnavailableError
from forelore.store import erasure, links, memories
from forelore.store.database import Database
from forelore.store.erasure import Tombstone
from forelore.sync import folder, records
from forelore.sync.envelope import UnreadableError
from forelore.sync.records import fields
from forelore.sync.state import State


class Cleaner:
    """It knows every erasure in the store, since a memory may have left its shared workspace."""

    def __init__(self, db: Database, state: State) -> None:
        self._db, self._state = db, state
        self._load()

    @property
    def digest(self) -> str:
        return digest(" ".join([*sorted(self.erased), "|", *sorted(self._hidden)]), 16)

    @property
    def has_work(self) -> bool:
        return bool(self._gone)

    def finds_any(self, names: list[str]) -> bool:
        return any(map(self._is_dirty, folder.bodies(self._state, names)))

    def clean(self) -> list[str]:
        """Returns what may still hold the text."""
        left, root = [], Path(self._state.folder)
        merged = {
            n for n, stamp in folder.listing(root).items() if self._state.files.get(n) == stamp
        }
        for name in folder.every_file(root):
            try:
                if folder.is_draft(name):
                    folder.remove(self._state, name)
                elif self._is_dirty(body := folder.read(self._state, name)):
                    self._rewrite(name, body, known=name in merged)
            except UnreadableError as error:
                if Path(self._state.folder, name).exists():
                    left.append(f"{name} {error}, so it was not cleaned")
            except UnavailableError as error:
                left.append(str(error))
        return left

    def bury_unmerged_copies(self) -> int:
        """Those that only the files hold, as after their workspace was deleted here."""
        sources = {
            (record["a"], record["b"])
            for body in folder.bodies(self._state)
            for record in body["records"]
            if record["type"] == "link" and record["relation"] in links.COPIES
        }
        count = len(self.erased)
        while found := {a: b for a, b in sources if b in self.erased and a not in self.erased}:
            copies = [
                Tombstone(copy, *self.erased[source][1:4], copied=True)
                for copy, source in found.items()
            ]
            with self._db.write():
                erasure.bury(self._db, erasure.with_copies(self._db, copies))
            self._load()
        return len(self.erased) - count

    def _rewrite(self, name: str, body: dict[str, Any], *, known: bool) -> None:
        kept = list(self._cleaned(body))
        if body["version"] == 1 and (news := [r for r in kept if r["type"] == "secret"]):
            # The first format has no such record, and the file's device may know no other.
            folder.append(self._state, body["workspace"], news)
            kept = [record for record in kept if record["type"] != "secret"]
        folder.write(self._state, name, body | {"records": kept}, known=known)

    def _is_dirty(self, body: dict[str, Any]) -> bool:
        return bool(list(self._cleaned(body)) != body["records"])

    def _load(self) -> None:
        self.erased = {one.id: one for one in erasure.tombstones(self._db)}
        self._hidden = memories.hidden(self._db)
        self._gone = self.erased.keys() | self._hidden.keys()

    def _cleaned(self, body: dict[str, Any]) -> Iterator[Any]:
        """A record gives way to the news of its end, which thus reaches whoever had read it."""
        for record in body["records"]:
            record_id, place = record.get("id"), {"workspace": body["workspace"]}
            if record["type"] == "tombstone":
                yield record
            elif record_id in self.erased:
                erased = self.erased[record_id]._asdict() | place | {"type": "tombstone"}
                yield fields(records.TombstoneRecord, erased)
            elif record_id in self._hidden and record["type"] == "memory":
                yield secret_news(self._db, record_id, self._hidden[record_id]) | place
            else:
                yield from without_mention([record], self._gone)


def secret_news(db: Database, memory_id: str, clock: str) -> dict[str, Any]:
    """All that other devices may learn of a memory that has been made secret: how it has ended."""
    endings = [
        fields(records.EndingRecord, ending._replace(reason="")._asdict())
        for ending in memories.endings(db, [memory_id])
    ]
    return {"type": "secret", "id": memory_id, "clock": clock, "endings": endings}


def mentioned_in(record: Any) -> list[str]:
    if record["type"] == "link":
        return [record["a"], record["b"]]
    return [ending["successor"] for ending in record.get("endings", ()) if ending["successor"]]


def without_mention(given: Iterable[Any], gone: Collection[str]) -> Iterator[Any]:
    """Without the links to these memories, and the reasons why they replaced another."""
    for record in given:
        if not any(one in gone for one in mentioned_in(record)):
            yield record
        elif record["type"] != "link":
            endings = [
                e | {"reason": ""} if e["successor"] in gone else e for e in record["endings"]
            ]
            yield record | {"endings": endings}
