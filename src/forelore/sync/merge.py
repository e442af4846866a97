"""Merging records into a store. The result is the same in any order, and on repetition."""

import functools
import hashlib
import json
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from forelore.access import receipts
from forelore.context import Context
from forelore.memory import rows
from forelore.memory.succession import strictest
from forelore.store import anchors, erasure, links, memories, meta, repos, sessions, workspaces
from forelore.store.erasure import Tombstone
from forelore.store.links import Link
from forelore.store.memories import MUTABLE, Ending, Stored
from forelore.store.receipts import AuditRow, add_audit, has_audit
from forelore.sync import records
from forelore.sync.records import GROWING, Record, RepoRef, fields
from forelore.text import id_at

_BATCH = 250

PAST = (
    *("valid_from", "valid_to", "ingested_at", "recorded_at", "created_at", "removed_at"),
    *("started_at", "active_at", "ended_at"),
)
# A time that is later than the one at which it was recorded is a plan, and not a fast clock.
_RECORDED = {"valid_from": "ingested_at", "valid_to": "recorded_at"}
# A device that is further behind than this has lost its clock, and must not redate the others.
_MOST_SKEW = 86_400


class Merger:
    def __init__(self, ctx: Context, action: str) -> None:
        self._ctx, self._db, self._action = ctx, ctx.db, action
        self._into: str | None = None
        self._now = time.time()
        self.changed: Counter[str] = Counter()
        self.unchanged = 0
        self.erased = 0
        """Records that had been erased here, and so were left out."""
        self.touched: set[str] = set()
        """Ids of the memories that arrived, even unchanged: a killed sync may have merged them."""
        self._indexed: dict[str, rows.Indexed] = {}
        self._targets: dict[str, list[str]] = {}
        self._repo_id = functools.cache(self._find_repo)

    def merge(self, incoming: Iterable[Record], into: str | None = None) -> None:
        """Each batch is a transaction with a receipt. Vectors are left for later.

        `into` is the id of a workspace that takes every record, whichever one it names.
        """
        stream, self._into = iter(incoming), into
        while batch := list(islice(stream, _BATCH)):
            self._prepare([record for record in batch if record["type"] == "memory"])
            with self._db.write():
                self._now = time.time()
                for record in batch:
                    merge = getattr(self, f"_{record['type']}")
                    changed = merge(arrived(record, self._now))
                    self.changed[record["type"]] += bool(changed)
                    self.unchanged += changed is False
                for workspace_id, ids in self._targets.items():
                    receipts.record(
                        self._ctx, self._action, workspace_id, targets=ids, audited=False
                    )
            self._targets.clear()
        self.changed = +self.changed

    def _prepare(self, incoming: Sequence[Any]) -> None:
        known = memories.by_ids(self._db, [record["id"] for record in incoming])
        self._indexed = {
            record["id"]: rows.index(self._ctx, record, embed=False)
            for record in incoming
            if record["id"] not in known
        }

    def _workspace(self, record: records.WorkspaceRecord) -> bool:
        is_new = not self._into and not workspaces.named(self._db, record["workspace"])
        workspace = workspaces.by_id(self._db, self._place(record)["workspace_id"])
        assert workspace is not None
        if not workspace.description:
            workspaces.save(self._db, workspace._replace(description=record["description"]))
        for reference in record["mapped_repos"]:
            repo = repos.by_id(self._db, self._repo(reference) or "")
            if repo and not repo.workspace_id:
                repos.map_to(self._db, repo.id, workspace.id)
        return is_new

    def _tombstone(self, record: records.TombstoneRecord) -> bool:
        own = erasure.tombstone(self._db, record["id"])
        if own and (own.copied or not record.get("copied")):
            return False
        place = {"workspace_id": self._place(record)["workspace_id"]}
        self._bury(
            own._replace(copied=True) if own else Tombstone(**fields(Tombstone, record) | place)
        )
        return True

    def _bury(self, first: Tombstone) -> None:
        """Copies that were made here before the erasure arrived go with it."""
        erased = erasure.with_copies(self._db, [first])
        erasure.bury(self._db, erased)
        for one in erased:
            if workspaces.by_id(self._db, one.workspace_id):
                self._note(one.workspace_id, one.id)

    def _secret(self, record: records.SecretRecord) -> bool:
        stored = memories.by_ids(self._db, [record["id"]]).get(record["id"])
        if stored is None:
            return False
        if is_news := stored.row["sensitivity"] != "secret":
            clocks = stored.row["clocks"] | {memories.HIDDEN: record["clock"]}
            memories.overwrite(self._db, stored.id, {"sensitivity": "secret", "clocks": clocks})
        if changed := self._add_endings(record) or is_news:
            self._note(stored.workspace_id, stored.id)
        return changed

    def _memory(self, record: records.MemoryRecord) -> bool | None:
        db, memory_id = self._db, record["id"]
        if self._is_erased(memory_id):
            return None
        values: dict[str, Any] = {
            name: value for name, value in record.items() if name in memories.COLUMNS
        } | self._place(record)
        stored = memories.by_ids(db, [memory_id]).get(memory_id)
        if not stored and (same := erasure.covering(db, values["workspace_id"], record)):
            self._bury(same._replace(id=memory_id, workspace_id=values["workspace_id"]))
            self.changed["tombstone"] += 1
            self.erased += 1
            return None
        self.touched.add(memory_id)
        changed = self._update(stored, values, record) if stored else self._insert(values, record)
        if self._add_endings(record) or changed:
            self._note(values["workspace_id"], memory_id)
            if record["clocks"]:
                meta.observe(db, max(record["clocks"].values()))
            return True
        return False

    def _is_erased(self, record_id: str) -> bool:
        erased = erasure.tombstone(self._db, record_id) is not None
        self.erased += erased
        return erased

    def _insert(self, values: dict[str, Any], record: records.MemoryRecord) -> bool:
        indexed = self._indexed.get(record["id"]) or rows.index(self._ctx, values, embed=False)
        rows.insert(self._ctx, values, indexed, record["anchors"])
        return True

    def _update(self, stored: Stored, values: dict[str, Any], record: records.MemoryRecord) -> bool:
        own = stored.row["clocks"]
        newer = {
            group: clock for group, clock in record["clocks"].items() if clock > own.get(group, "")
        }
        changes = {name: values[name] for group in newer for name in MUTABLE.get(group, ())}
        changes |= {name: values[name] for name in GROWING if values[name] > stored.row[name]}
        changes |= earlier(stored.row, values, self._now)
        sensitivity = strictest([stored.row["sensitivity"], values["sensitivity"]])
        if sensitivity != stored.row["sensitivity"]:
            changes["sensitivity"] = sensitivity
        if not (newer or changes):
            return False
        memories.overwrite(self._db, stored.id, changes | {"clocks": own | newer})
        if "anchors" in newer:
            anchors.put(self._db, stored.id, record["anchors"])
        if "title" in newer:
            rows.reindex(
                self._ctx, stored.seq, rows.index(self._ctx, stored.row | changes, embed=False)
            )
        return True

    def _add_endings(self, record: records.MemoryRecord | records.SecretRecord) -> bool:
        if not record["endings"]:
            return False
        db = self._db
        known = {ending.clock: ending for ending in memories.endings(db, [record["id"]])}
        erased = erasure.tombstones_among(db, [ending["successor"] for ending in record["endings"]])
        new = []
        for given in record["endings"]:
            ending = Ending(record["id"], **given)
            if any(ending.successor == one.id for one in erased):
                ending = ending._replace(reason="")
            if own := known.get(ending.clock):
                # A rule may have derived it on two devices, from what each of them knew.
                first, second = sorted((own, ending), key=_outcome)
                dates: Any = earlier(first._asdict(), second._asdict(), self._now)
                ending = first._replace(**dates)
            if ending != own:
                new.append(ending)
        if new:
            memories.add_endings(db, new)
            meta.observe(db, max(ending.clock for ending in new))
            erasure.spare_bystanders(db, erased)
        return bool(new)

    def _link(self, record: records.LinkRecord) -> bool:
        link = Link(**fields(Link, record))
        if erased := erasure.tombstones_among(self._db, [link.a, link.b]):
            if link.relation in links.COPIES and erased[0].id == link.b and len(erased) == 1:
                self._bury(Tombstone(link.a, *erased[0][1:4], copied=True))
                self.changed["tombstone"] += 1
            return False
        if link.relation in links.SUCCESSION:
            self.touched.add(link.a)
        own = links.get(self._db, link.a, link.b, link.relation)
        if own and own.clock >= link.clock:
            dates: Any = earlier(own._asdict(), record, self._now)
            if own.clock > link.clock or not dates:
                return False
            link = own._replace(**dates)
        links.put(self._db, link)
        meta.observe(self._db, link.clock)
        return True

    def _session(self, record: records.SessionRecord) -> bool | None:
        if self._is_erased(record["id"]):
            return None
        own = sessions.get(self._db, record["id"])
        session = sessions.Session(**fields(sessions.Session, record) | self._place(record))
        if own and own.handoff != session.handoff:
            self._keep_handoff(session if own.clock >= session.clock else own)
        # A thread that either device has closed is closed.
        same = own and own.handoff == session.handoff
        closed = sorted({*session.closed_threads, *own.closed_threads}) if own and same else None
        if own and own.clock >= session.clock:
            same_change = own.clock == session.clock
            dates: Any = earlier(own._asdict(), record, self._now) if same_change else {}
            if not dates and closed in (None, list(own.closed_threads)):
                return False
            session = own._replace(**dates)
        if own:
            closed = list(session.closed_threads) if closed is None else closed
            session = session._replace(
                host_key=own.host_key, worktree=own.worktree, closed_threads=closed
            )
        sessions.put(self._db, session)
        meta.observe(self._db, session.clock)
        self._note(session.workspace_id, session.id)
        return True

    def _keep_handoff(self, loser: sessions.Session) -> None:
        """Two devices have ended one session. Each derives the same record for the loser."""
        digest = hashlib.sha256(json.dumps([loser.id, *loser.handoff]).encode()).digest()
        kept = loser._replace(id=id_at("ses", 0, digest), host_key="", closed_threads=())
        if any(kept.handoff) and not (self._is_erased(kept.id) or sessions.get(self._db, kept.id)):
            sessions.put(self._db, kept)
            self._note(kept.workspace_id, kept.id)

    def _event(self, record: records.EventRecord) -> bool | None:
        if self._is_erased(record["id"]):
            return None
        if sessions.has_event(self._db, record["id"]):
            return False
        event = sessions.EventRow(**fields(sessions.EventRow, record) | self._place(record))
        sessions.add_event(self._db, event)
        self._note(event.workspace_id, event.id)
        return True

    def _audit(self, record: records.AuditRecord) -> bool:
        if has_audit(self._db, record["id"]):
            return False
        place = {"workspace_id": self._place(record)["workspace_id"]}
        row = AuditRow(**fields(AuditRow, record) | place)
        erased = erasure.tombstone(self._db, row.target)
        add_audit(self._db, [row._replace(detail="") if erased else row])
        return True

    def _note(self, workspace_id: str, target: str) -> None:
        self._targets.setdefault(workspace_id, []).append(target)

    def _place(self, record: Any) -> dict[str, Any]:
        workspace_id = self._into or workspaces.ensure(self._db, record["workspace"]).id
        return {"workspace_id": workspace_id, "repo_id": self._repo(record.get("repo"))}

    def _repo(self, reference: RepoRef | None) -> str | None:
        return self._repo_id(json.dumps(reference)) if reference else None

    def _find_repo(self, spelled: str) -> str:
        """The same id, a shared remote, or else the same name where no remote says otherwise."""
        db = self._db
        reference: RepoRef = json.loads(spelled)
        matches = (
            repos.by_id(db, reference["id"]),
            *(repos.by_remote(db, u) for u in reference["remotes"]),
        )
        repo = next(filter(None, matches), None)
        name, number = reference["name"], 1
        while repo is None:
            holder = repos.named(db, name)
            if holder is None or not (reference["remotes"] and repos.remotes(db, holder.id)):
                repo = repos.ensure(db, name, reference["id"])
            number += 1
            name = f"{reference['name']}-{number}"
        for url in reference["remotes"]:
            repos.add_remote(db, repo.id, url)
        return repo.id


def arrived(record: Mapping[str, Any], now: float) -> Any:
    result = dict(record)
    for name in PAST:
        moment = record.get(name)
        if moment is not None and now < moment <= record[_RECORDED.get(name, name)]:
            result[name] = now
    if "endings" in record:
        result["endings"] = [arrived(ending, now) for ending in record["endings"]]
    return result


def earlier(own: Mapping[str, Any], other: Mapping[str, Any], now: float) -> dict[str, float]:
    """The times at which another copy of the same record is earlier, and is believed."""
    return {
        name: other[name]
        for name in PAST
        if own.get(name) is not None and other.get(name) is not None and other[name] < own[name]
        if own[name] > now or own[name] - other[name] <= _MOST_SKEW
    }


def _outcome(ending: Ending) -> tuple[bool, str, str]:
    return ending.valid_to is None, ending.cause, ending.successor
