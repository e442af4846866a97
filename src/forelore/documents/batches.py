"""The store's side of an import: each batch of documents is one transaction and one receipt."""

import time
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NotRequired

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.place import Place
from forelore.access.receipts import Receipt
from forelore.access.scope import Destination, destination, ensure_place, fetch, find_workspace
from forelore.context import Context
from forelore.documents import revisions
from forelore.documents.passages import MAX_PASSAGES
from forelore.documents.revisions import CHANGED, MOVED, REMOVED, Revision
from forelore.documents.sources import check_source_id
from forelore.errors import ScopeError, ValidationError
from forelore.guards import secrets
from forelore.limits import Distinct, Label, Name, RepoName, Text, check_choice, check_text
from forelore.memory import succession, writes
from forelore.memory.drafts import Checked, Draft, check, content_key
from forelore.memory.succession import strictest
from forelore.operation import operation
from forelore.store import erasure, imports, links, marks, memories, meta
from forelore.store.database import Database
from forelore.store.memories import Stored
from forelore.text import counted

OnConflict = Literal["error", "replace", "new"]
Status = Literal["imported", "updated", "unchanged", "conflict", "failed"]
Relation = Literal["links_to", "embeds", "references", "reverts", "part_of"]

MAX_DOCUMENTS = 1_000

_LAYERS = {"references": "entity", "part_of": "entity", "reverts": "causal"}
_CONFLICT = (
    "A passage changed in the file after it was corrected in memory. "
    "Choose with --on-conflict replace (the file wins) or new (keep both)."
)

# A shorter sentence, found in another document, is too likely to be there by chance.
_TELLING_WORDS = 6


class Document(TypedDict):
    path: str
    drafts: list[Draft]
    partial: NotRequired[bool]
    """Some of it could not be read, so a passage that it lacks may still be there."""


class Outcome(TypedDict):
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


class Outcomes(TypedDict):
    outcomes: list[Outcome]
    receipt: Receipt | None


class Link(TypedDict):
    path: str
    position: int
    to_path: str
    to_position: int
    relation: Relation


class Linked(TypedDict):
    links: int


class Settled(TypedDict):
    moved: dict[str, str]
    retired: list[str]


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


@operation("write", internal=True)
def write_documents(
    ctx: Context,
    source_id: str,
    documents: list[Document],
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    session_id: Label | None = None,
    on_conflict: OnConflict = "error",
    dry_run: bool = False,
) -> Outcomes:
    """Bring the store's passages of these documents level with the drafts. Vectors follow later."""
    check_source_id(source_id)
    if (
        len(documents) > MAX_DOCUMENTS
        or sum(len(d["drafts"]) for d in documents) > 2 * MAX_PASSAGES
    ):
        raise ValidationError("That is too much for one batch. Send fewer documents at a time.")
    place = destination(ctx, Place(workspace, repo, session_id=session_id))
    changes = [_Change(ctx, place, source_id, document) for document in documents]
    if len({change.name for change in changes}) < len(changes):
        raise ValidationError("Two documents have the same path.")
    seen = meta.counter(ctx.db)
    _compare(ctx, place, changes)
    receipt = None
    if not dry_run and any(change.is_due(on_conflict) for change in changes):
        for change in changes:
            change.prepare()
        with ctx.db.write():
            if meta.counter(ctx.db) != seen:
                _compare(ctx, place, changes)
            workspace_id, repo_id = ensure_place(ctx, place)
            where = {"workspace_id": workspace_id, "repo_id": repo_id}
            due = (change for change in changes if change.is_due(on_conflict))
            ids = [memory_id for change in due for memory_id in change.apply(where, on_conflict)]
            receipt = receipts.record(
                ctx, "import", workspace_id, repo_id=repo_id, targets=ids, audited=False
            )
    return {"outcomes": [change.outcome(on_conflict) for change in changes], "receipt": receipt}


@operation("write", internal=True)
def link_documents(
    ctx: Context, source_id: str, wanted: list[Link], *, workspace: Name | None = None
) -> Linked:
    """Link passages of one source, unless they are linked or someone took that link away."""
    if len(wanted) > 10 * MAX_DOCUMENTS:
        raise ValidationError("That is too many links for one batch.")
    found = find_workspace(ctx, destination(ctx, Place(workspace)).workspace)
    ends = [
        (
            (_name(source_id, link["path"]), link["position"]),
            (_name(source_id, link["to_path"]), link["to_position"]),
            check_choice("relation", link["relation"], Relation),
        )
        for link in wanted
    ]
    if not found:
        return {"links": 0}
    with ctx.db.write():
        ids = imports.live_ids(ctx.db, found.id, {end[0] for link in ends for end in link[:2]})
        pairs = {(ids[a], ids[b], how) for a, b, how in ends if a != b and a in ids and b in ids}
        fresh = sorted(pair for pair in pairs if not links.get(ctx.db, *pair))
        for a, b, relation in fresh:
            links.add(ctx.db, a, b, relation, _LAYERS.get(relation, "semantic"))
        if fresh:
            receipts.record(ctx, "link", found.id, targets=[p[0] for p in fresh], audited=False)
    return {"links": len(pairs)}


@operation("write", internal=True)
def settle_missing(
    ctx: Context,
    source_id: str,
    paths: Annotated[list[Annotated[str, Text(4000)]], Distinct(MAX_DOCUMENTS)],
    *,
    workspace: Name | None = None,
    retire: bool = False,
) -> Settled:
    """End the passages of documents that were only moved and, with `retire`, of the others too."""
    if ctx.caller.role != "owner":
        raise ScopeError("Only the owner's import may end what an earlier one stored.")
    names = {_name(source_id, p): p for p in paths}
    found = find_workspace(ctx, destination(ctx, Place(workspace)).workspace)
    settled: Settled = {"moved": {}, "retired": []}
    if not found:
        return settled
    with ctx.db.write():
        ended, now = [], time.time()
        for name, had in imports.passages(ctx.db, found.id, names).items():
            live = revisions.revise(ctx.db, had, []).removed
            if target := _move(ctx, source_id, live, set(names), now):
                settled["moved"][names[name]] = target
            elif retire:
                _end(ctx, live, now)
                settled["retired"].append(names[name])
            ended += [stored.id for stored in live] if target or retire else []
        if ended:
            receipts.record(ctx, "import", found.id, targets=ended, audited=False)
    return settled


class _Change:
    """One document on its way in."""

    def __init__(
        self, ctx: Context, place: Destination, source_id: str, document: Document
    ) -> None:
        self.ctx, self.place = ctx, place
        self.name = _name(source_id, document["path"])
        self.failure = ""
        self.revision = Revision({}, [], {}, [], {})
        self._indexed: dict[int, writes.Indexed] = {}
        self._ids: dict[int, str] = {}
        self._drafts, self._partial = document["drafts"], document.get("partial", False)
        self.checked: list[Checked] = []
        self._remains: dict[int, str] = {}
        """What is left of the passages that hold erased text."""
        # Only the owner's word may end an approved passage.
        self.vouched = ctx.caller.role == "owner" and all(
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
            one.values["sensitivity"] = strictest([one.values["sensitivity"], *marks])
        revision = revisions.revise(self.ctx.db, had, [one.values for one in self.checked])
        new = {at: text for at in revision.added if (text := self.checked[at].values["content"])}
        self._remains |= erased.remains(self.name, new, had)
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

    def is_due(self, on_conflict: str) -> bool:
        if self.revision.overruled and on_conflict == "error":
            return False
        return bool(self.revision.added or self.revision.removed or self._to_approve())

    def prepare(self) -> None:
        for at in self.revision.added:
            if at not in self._indexed:
                self._indexed[at] = writes.index(self.ctx, self.checked[at].values, embed=False)

    def apply(self, where: dict[str, Any], on_conflict: str) -> list[str]:
        ctx, revision, now = self.ctx, self.revision, time.time()
        self.prepare()
        follows = self._follows(on_conflict)
        for at in revision.added:
            values = self.checked[at].values | where | {"session_id": self.place.session_id}
            values |= {"ingested_at": now, "valid_from": min(values["valid_from"] or now, now)}
            new = writes.insert(ctx, values, self._indexed[at], self.checked[at].anchors)
            self._ids[at] = new.id
            if (old := follows.get(at)) and self._may_end(old):
                succession.replace(ctx.db, old, new, CHANGED, now)
            elif old:
                links.add(ctx.db, new.id, old.id, links.WOULD_REPLACE, "temporal")
        _end(ctx, revision.removed, now)
        for stored in self._to_approve():
            memories.change(ctx.db, stored.id, {"review_state": "approved", "review_reason": ""})
            writes.settle_later(ctx, fetch(ctx, stored.id), {})
        for at, stored in revision.kept.items():
            if stored.memory["position"] != at:
                memories.change(ctx.db, stored.id, {"position": at})
        return [*self._ids.values(), *(s.id for s in (*revision.removed, *self._to_approve()))]

    def outcome(self, on_conflict: str) -> Outcome:
        revision, due = self.revision, self.is_due(on_conflict)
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
            "replaced": due * sum(map(self._may_end, self._follows(on_conflict).values())),
            "removed": due * len(revision.removed),
            "approved": due * len(self._to_approve()),
            "pending": states.count("pending"),
            "quarantined": states.count("quarantined"),
            "redacted": sum(self.checked[at].redacted for at in added),
        }

    def _check(self, at: int, draft: Draft) -> Checked:
        checked = check(self.ctx, draft | {"document": self.name, "position": at})
        values = checked.values
        values["scope"] = values["scope"] or ("repo" if self.place.repo else "workspace")
        return checked

    def _follows(self, on_conflict: str) -> dict[int, Stored]:
        return self.revision.follows | (self.revision.overruled if on_conflict == "replace" else {})

    def _held(self, added: list[int]) -> str:
        held = (self.checked[at].values for at in added)
        first = next((v for v in held if v["review_state"] == "quarantined"), None)
        notes = [f"Held for review: {first['citation']} {first['review_reason']}."] if first else []
        if self._remains:
            notes.append(f"Erased text was left out of {counted(len(self._remains), 'passage')}.")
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
    scopes = {one.values["scope"] for change in changes for one in change.checked}
    if "repo" in scopes and not place.repo:
        raise ValidationError("The scope 'repo' needs a repository. Name one, or use 'workspace'.")
    if "session" in scopes and not place.session_id:
        raise ValidationError("The scope 'session' needs the session_id of a session here.")
    found = find_workspace(ctx, place.workspace)
    had = imports.passages(ctx.db, found.id, [change.name for change in changes]) if found else {}
    erased = Erased(ctx.db, found.id if found else "")
    for change in changes:
        change.compare(had.get(change.name, []), erased)


def _name(source_id: str, path: str) -> str:
    return f"{check_source_id(source_id)}:{secrets.redact(check_text('path', path, 4000))}"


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
