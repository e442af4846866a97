"""Turning a workspace, or what has changed in it, into records."""

import functools
from collections.abc import Iterator
from typing import Any

from forelore.records import View
from forelore.store import anchors, erasure, links, memories, receipts, repos, sessions
from forelore.store.database import Database
from forelore.store.workspaces import Workspace
from forelore.sync import records
from forelore.sync.records import Record, RepoRef, fields

_PAGE = 500


class Reader:
    """Use it within one snapshot. `since` is a value of the change counter."""

    def __init__(self, db: Database, workspace: Workspace, since: int = 0) -> None:
        self._db, self.workspace, self._since = db, workspace, since
        self._view = View((workspace.id,))
        self._repo = functools.cache(self._find_repo)

    def changes(self) -> Iterator[Record]:
        """Erasures first, so that a reader never stores what it would have to erase."""
        db, since = self._db, self._since
        yield from self.erasures()
        yield from self._memories()
        for link in links.changed_since(db, self.workspace.id, since):
            yield self._record("link", records.LinkRecord, link._asdict())
        for session in sessions.find(db, self._view, "changed > ?", (since,)):
            yield self._record("session", records.SessionRecord, session._asdict())
        for event in sessions.events(db, self._view, "changed > ?", (since,)):
            yield self._record("event", records.EventRecord, event._asdict())

    def erasures(self) -> Iterator[Record]:
        for tombstone in erasure.tombstones(self._db, self._since):
            if tombstone.workspace_id == self.workspace.id:
                yield self._record("tombstone", records.TombstoneRecord, tombstone._asdict())

    def about(self) -> Record:
        mapped = [
            self._repo(r.id) for r in repos.every(self._db) if r.workspace_id == self.workspace.id
        ]
        about = {"description": self.workspace.description, "mapped_repos": mapped}
        record: Record = self._record("workspace", records.WorkspaceRecord, about)
        return record

    def everything(self) -> Iterator[Record]:
        yield self.about()
        yield from self.changes()
        for row in reversed(receipts.audit(self._db, self._view)):
            yield self._record("audit", records.AuditRecord, row._asdict())

    def _memories(self) -> Iterator[Record]:
        ids = memories.changed_since(self._db, self.workspace.id, self._since)
        for start in range(0, len(ids), _PAGE):
            page = ids[start : start + _PAGE]
            found, tied = memories.by_ids(self._db, page), anchors.of(self._db, page)
            ended: dict[str, list[dict[str, Any]]] = {memory_id: [] for memory_id in page}
            for ending in memories.endings(self._db, page):
                ended[ending.memory_id].append(fields(records.EndingRecord, ending._asdict()))
            for memory_id in page:
                more = {"endings": ended[memory_id], "anchors": tied.get(memory_id, [])}
                yield self._record("memory", records.MemoryRecord, found[memory_id].row | more)

    def _record(self, kind: str, record_type: Any, row: dict[str, Any]) -> Any:
        place = {
            "type": kind,
            "workspace": self.workspace.name,
            "repo": self._repo(row.get("repo_id")),
        }
        return fields(record_type, row | place)

    def _find_repo(self, repo_id: str | None) -> RepoRef | None:
        repo = repos.by_id(self._db, repo_id) if repo_id else None
        return repo and {
            "id": repo.id,
            "name": repo.name,
            "remotes": repos.remotes(self._db, repo.id),
        }
