"""The store's side of an import: each `Batch` is one transaction."""

import time
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NotRequired

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.place import Place
from forelore.access.receipts import Receipt
from forelore.access.scope import Destination, at_place, destination, fetch, find_workspace
from forelore.backend import Request
from forelore.context import Context
from forelore.documents import revisions, sources
from forelore.documents.passages import MAX_PASSAGES
from forelore.documents.revisions import CHANGED, MOVED, REMOVED, Erased, Revision
from forelore.documents.sources import Origin, SourceId, State
from forelore.errors import ScopeError, ValidationError
from forelore.guards import secrets
from forelore.limits import Between, Text
from forelore.memory import rows, succession
from forelore.memory.drafts import Checked, check, content_key
from forelore.memory.succession import strictest
from forelore.store import imports, links, memories, meta
from forelore.store.memories import Stored
from forelore.text import counted

OnConflict = Literal["error", "replace", "new"]
Status = Literal["imported", "updated", "unchanged", "conflict", "failed"]
Relation = Literal["links_to", "embeds", "references", "part_of"]

MAX_DOCUMENTS = 1_000

_LAYERS = {"references": "entity", "part_of": "entity"}
_CONFLICT = (
    "A passage changed in the file after it was corrected in memory. "
    "Choose with --on-conflict replace (the file wins) or new (keep both)."
)

_PATH = Text(4000)
_Path = Annotated[str, _PATH]
_Position = Annotated[int, Between(0, 2**31)]


class Document(TypedDict):
    path: _Path
    drafts: Sequence[Mapping[str, Any]]
    """They are checked as `Draft`s later, so that a bad one fails only its own document."""
    partial: NotRequired[bool]
    """Some of it could not be read, so a passage that it lacks may still be there."""


class DocumentOutcome(TypedDict):
    status: Status
    reason: str
    added: list[int]
    """The positions of the new passages."""
    ids: list[str]
    """Of all passages, in order, with "" for one that was erased. Empty in a dry run."""
    replaced: int
    removed: int
    approved: int
    pending: int
    quarantined: int
    redacted: int


class Link(TypedDict):
    path: _Path
    position: _Position
    to_path: _Path
    to_position: _Position
    relation: Relation


class Done(TypedDict):
    outcomes: list[DocumentOutcome]
    receipt: Receipt | None
    links: int
    """How many of those asked for there are now."""
    moved: dict[str, str]
    retired: list[str]


class Batch(Request[Done]):
    """A step of an import, in one transaction. Vectors follow later."""

    effect = "write"
    source_id: SourceId
    place: Place
    documents: Annotated[Sequence[Document], Between(0, MAX_DOCUMENTS)] = ()
    """The store's passages of these are brought level with their drafts."""
    on_conflict: OnConflict = "error"
    dry_run: bool = False
    """Only say what would become of the documents."""
    links: Annotated[Sequence[Link], Between(0, MAX_DOCUMENTS)] = ()
    missing: Annotated[Sequence[_Path], Between(0, MAX_DOCUMENTS)] = ()
    """Documents that are gone. Their passages end if they were only moved, or with `retire`."""
    retire: bool = False
    origin: Origin | None = None
    """With it, the source is recorded as being in this `state`."""
    state: State = "running"

    def answer(self, ctx: Context) -> Done:
        if sum(len(document["drafts"]) for document in self.documents) > 2 * MAX_PASSAGES:
            raise ValidationError("That is too much for one batch. Send fewer documents at a time.")
        if self.missing and not ctx.caller.may("owner"):
            raise ScopeError("Only the owner's import may end what an earlier one stored.")
        place = destination(ctx, self.place)
        changes = [_Change(ctx, place, self, document) for document in self.documents]
        if len({change.name for change in changes}) < len(changes):
            raise ValidationError("Two documents have the same path.")
        seen = meta.counter(ctx.db)
        _compare(ctx, place, changes)
        done = Done(outcomes=[], receipt=None, links=0, moved={}, retired=[])
        is_due = any(change.is_due for change in changes)
        if not self.dry_run and (is_due or self.links or self.missing or self.origin):
            for change in changes:
                change.prepare()
            with ctx.db.write(at_place(ctx, place)):
                if meta.counter(ctx.db) != seen:
                    _compare(ctx, place, changes)
                done["receipt"] = _apply(ctx, place, changes) if is_due else None
                if found := find_workspace(ctx, place.workspace):
                    done["links"] = _link(ctx, found.id, self)
                    done["moved"], done["retired"] = _settle_missing(ctx, found.id, self)
                if self.origin:
                    sources.note(ctx, place.workspace, self.origin, self.state)
        return done | {"outcomes": [change.outcome() for change in changes]}

    def name_of(self, path: str) -> str:
        """What its memories have as their `document`."""
        return f"{self.source_id}:{secrets.redact(_PATH.check('path', path))}"


class _Change:
    """One document on its way in."""

    def __init__(self, ctx: Context, place: Destination, batch: Batch, document: Document) -> None:
        self.ctx, self.place = ctx, place
        self.name, self._on_conflict = batch.name_of(document["path"]), batch.on_conflict
        self.failure = ""
        self.revision = Revision({}, [], {}, [], {})
        self._indexed: dict[int, rows.Indexed] = {}
        self._ids: dict[int, str] = {}
        self._drafts, self._partial = document["drafts"], document.get("partial", False)
        self.checked: list[Checked] = []
        self._remains: dict[int, str] = {}
        """What is left of the passages that hold erased or dismissed text."""
        self._erased: set[int] = set()
        # Only the owner's word may end an approved passage.
        self.vouched = ctx.caller.may("owner") and all(
            draft.get("trusted") for draft in document["drafts"]
        )

    def compare(self, had: list[Stored], erased: Erased) -> None:
        # The guards take most of an import's time, and what is stored has passed them.
        if not self.checked and (same := revisions.untouched(had, self._drafts)):
            self.revision = Revision(dict(enumerate(same)), [], {}, [], {})
            return
        try:
            self.checked = self.checked or [self._check(*one) for one in enumerate(self._drafts)]
        except ValidationError as error:
            self.failure, self.revision = str(error), Revision({}, [], {}, [], {})
            return
        # A document that was once marked as sensitive stays so, whatever a later run says.
        marks = {stored.row["sensitivity"] for stored in had if stored.row["valid_to"] is None}
        for one in self.checked:
            one.values["scope"] = rows.scope_in(self.place, one.values["scope"])
            one.values["sensitivity"] = strictest([one.values["sensitivity"], *marks])
        revision = revisions.revise(self.ctx.db, had, [one.values for one in self.checked])
        new = {at: text for at in revision.added if (text := self.checked[at].values["content"])}
        left = erased.remains(self.name, new, had)
        self._erased |= left.keys()
        if self._on_conflict == "error" or not revision.overruled:
            left |= revisions.without_dismissed(self.ctx.db, had, new | left)
        self._remains |= left
        if self._remains:
            revision = self._revise_remains(had)
        removed = [old for old in revision.removed if self._may_end(old) and not self._partial]
        self.revision = revision._replace(removed=removed)

    def _revise_remains(self, had: list[Stored]) -> Revision:
        for at, text in self._remains.items():
            left = {"content": text, "content_key": content_key(text), "exact_value": None}
            self.checked[at].values.update(left)
        self._indexed.clear()
        places = [at for at, one in enumerate(self.checked) if one.values["content"]]
        found = revisions.revise(self.ctx.db, had, [self.checked[at].values for at in places])
        kept, follows, overruled = (
            {places[at]: stored for at, stored in part.items()}
            for part in (found.kept, found.follows, found.overruled)
        )
        return Revision(kept, [places[at] for at in found.added], follows, found.removed, overruled)

    @property
    def is_due(self) -> bool:
        if self.revision.overruled and self._on_conflict == "error":
            return False
        return bool(self.revision.added or self.revision.removed or self._to_approve())

    def prepare(self) -> None:
        for at in self.revision.added:
            if at not in self._indexed:
                self._indexed[at] = rows.index(self.ctx, self.checked[at].values, embed=False)

    def apply(self, home: rows.Home) -> list[str]:
        ctx, revision, now = self.ctx, self.revision, time.time()
        self.prepare()
        follows = self._follows
        for at in revision.added:
            values = rows.placed(self.checked[at].values, home, now)
            values["valid_from"] = min(values["valid_from"] or now, now)
            memory_id = rows.insert(ctx, values, self._indexed[at], self.checked[at].anchors)
            self._ids[at] = memory_id
            if (old := follows.get(at)) and self._may_end(old):
                succession.replace(ctx.db, old, fetch(ctx, memory_id), CHANGED, now)
            elif old:
                links.add(ctx.db, memory_id, old.id, links.WOULD_REPLACE, "temporal")
        _end(ctx, revision.removed, now)
        for stored in self._to_approve():
            memories.change(ctx.db, stored.id, {"review_state": "approved", "review_reason": ""})
            succession.settle_later(ctx.db, fetch(ctx, stored.id))
        for at, stored in revision.kept.items():
            if stored.memory["position"] != at:
                memories.change(ctx.db, stored.id, {"position": at})
        return [*self._ids.values(), *(s.id for s in (*revision.removed, *self._to_approve()))]

    def outcome(self) -> DocumentOutcome:
        revision, due = self.revision, self.is_due
        status: Status = "conflict" if revision.overruled else "unchanged"
        if due:
            status = "imported" if not any([revision.kept, *revision[2:]]) else "updated"
        added = revision.added if due else []
        states = [self.checked[at].values["review_state"] for at in added]
        ids = dict.fromkeys((at for at, left in self._remains.items() if not left), "")
        ids |= self._ids | {at: stored.id for at, stored in revision.kept.items()}
        return {
            "status": "failed" if self.failure else status,
            "reason": self.failure or (_CONFLICT if status == "conflict" else self._held(added)),
            "added": added,
            "ids": [ids[at] for at in sorted(ids)] if len(ids) == len(self._drafts) else [],
            "replaced": due * sum(map(self._may_end, self._follows.values())),
            "removed": due * len(revision.removed),
            "approved": due * len(self._to_approve()),
            "pending": states.count("pending"),
            "quarantined": states.count("quarantined"),
            "redacted": sum(self.checked[at].redacted for at in added),
        }

    def _check(self, at: int, draft: Any) -> Checked:
        return check(self.ctx, draft | {"document": self.name, "position": at})

    @property
    def _follows(self) -> dict[int, Stored]:
        overruled = self.revision.overruled if self._on_conflict == "replace" else {}
        return self.revision.follows | overruled

    def _held(self, added: list[int]) -> str:
        held = (self.checked[at].values for at in added)
        first = next((v for v in held if v["review_state"] == "quarantined"), None)
        notes = [f"Held for review: {first['citation']} {first['review_reason']}."] if first else []
        if self._erased:
            notes.append(f"Erased text was left out of {counted(len(self._erased), 'passage')}.")
        return " ".join(notes)

    def _may_end(self, old: Stored) -> bool:
        return self.vouched or old.memory["provenance"]["review_state"] != "approved"

    def _to_approve(self) -> list[Stored]:
        """What an agent imported earlier, and the owner now confirms."""
        return [
            stored
            for at, stored in self.revision.kept.items()
            if stored.row["review_state"] == "pending"
            and stored.memory["valid_to"] is None
            and self.vouched
            and self.checked[at].values["review_state"] == "approved"
        ]


def _compare(ctx: Context, place: Destination, changes: list[_Change]) -> None:
    if not changes:
        return
    found = find_workspace(ctx, place.workspace)
    had = imports.passages(ctx.db, found.id, [change.name for change in changes]) if found else {}
    erased = Erased(ctx.db, found.id if found else "")
    for change in changes:
        change.compare(had.get(change.name, []), erased)


def _apply(ctx: Context, place: Destination, changes: list[_Change]) -> Receipt:
    home = rows.home_in(ctx, place)
    ids = [memory_id for change in changes if change.is_due for memory_id in change.apply(home)]
    return receipts.record(
        ctx, "import", home.workspace_id, repo_id=home.repo_id, targets=ids, audited=False
    )


def _link(ctx: Context, workspace_id: str, batch: Batch) -> int:
    """Link passages, unless they are linked or someone took that link away."""
    ends = [
        (
            (batch.name_of(link["path"]), link["position"]),
            (batch.name_of(link["to_path"]), link["to_position"]),
            link["relation"],
        )
        for link in batch.links
    ]
    ids = imports.live_ids(ctx.db, workspace_id, {end[0] for link in ends for end in link[:2]})
    pairs = {(ids[a], ids[b], how) for a, b, how in ends if a != b and a in ids and b in ids}
    fresh = sorted(pair for pair in pairs if not links.get(ctx.db, *pair))
    for a, b, relation in fresh:
        links.add(ctx.db, a, b, relation, _LAYERS.get(relation, "semantic"))
    if fresh:
        receipts.record(ctx, "link", workspace_id, targets=[p[0] for p in fresh], audited=False)
    return len(pairs)


def _settle_missing(
    ctx: Context, workspace_id: str, batch: Batch
) -> tuple[dict[str, str], list[str]]:
    """Where documents have moved to, and which were retired."""
    paths, now = {batch.name_of(path): path for path in batch.missing}, time.time()
    moved, retired, ended = {}, [], []
    for name, had in imports.passages(ctx.db, workspace_id, paths).items():
        live = revisions.revise(ctx.db, had, []).removed
        if target := _move(ctx, batch.source_id, live, set(paths), now):
            moved[paths[name]] = target
        elif batch.retire:
            _end(ctx, live, now)
            retired.append(paths[name])
        ended += [stored.id for stored in live] if target or batch.retire else []
    if ended:
        receipts.record(ctx, "import", workspace_id, targets=ended, audited=False)
    return moved, retired


def _end(ctx: Context, gone: list[Stored], now: float) -> None:
    for stored in gone:
        moment = max(now, stored.memory["valid_from"])
        memories.end(ctx.db, stored.id, moment, "retired", now=now, reason=REMOVED)


def _move(ctx: Context, source_id: str, live: list[Stored], gone: set[str], now: float) -> str:
    """Let another document of the source take over, if it holds all of these passages."""
    keys = {stored.row["content_key"] for stored in live}
    holders = imports.holders(ctx.db, live[0].workspace_id, keys) if live else {}
    for name, ids in sorted(holders.items()):
        if name.startswith(source_id) and name not in gone and ids.keys() == keys:
            for stored in live:
                new = fetch(ctx, ids[stored.row["content_key"]])
                succession.replace(ctx.db, stored, new, MOVED, now)
            return name[imports.ID_LENGTH + 1 :]
    return ""
