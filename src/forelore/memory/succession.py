"""What a new or newly approved memory does to the ones that were there."""

import functools
import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.scope import read_view
from forelore.context import Context
from forelore.errors import ScopeError
from forelore.memory.resolution import Verdict, compare
from forelore.records import Anchor, MemoryType, View
from forelore.store import anchors, links, memories, retention
from forelore.store.database import Database
from forelore.store.memories import Stored
from forelore.store.visibility import ALL_STATES
from forelore.text import shorten

if TYPE_CHECKING:
    from forelore.search.index import Prepared

NAMED = "was named in replaces"
MOST_CONFLICTS = 5
_MOST_RIVALS, _MOST_UNSEEN = 8, 30
_LASTING: tuple[MemoryType, ...] = ("working", "semantic", "procedural")

_MOST_RELATED = 3
_QUOTED = 400

# The same words about an event, written further apart than this, are another event.
_SAME_EPISODE_SECONDS = 3600
# A write that brings one of these is more than a repetition: it becomes the next version.
_FIXED = ("title", "subject_key", "claim_kind", "exact_value", "keywords", "metadata", "citation")
_CASE_MATTERS = re.compile(
    r"`[^`]*`|(?<!\w)--?\w+|\w*(?:_|\w[./]\w)[\w./]*|(?<=\d) ?[A-Za-z]{1,3}\b"
)


class Conflict(TypedDict):
    id: str
    content: str
    reason: str


class Outcome(NamedTuple):
    superseded: list[Conflict]
    conflicts: list[Conflict]
    related: list[str]

    @property
    def op(self) -> Literal["add", "invalidate", "relate"]:
        if self.superseded:
            return "invalidate"
        return "relate" if self.conflicts or self.related else "add"


def neighbourhood(workspace_id: str, repo_id: str | None, session_id: str | None) -> View:
    """The live memories that would be shown beside one written here."""
    return View((workspace_id,), repo_id or "", session_id)


def same_place(one: Mapping[str, object], other: Mapping[str, object]) -> bool:
    """Whether two rows are seen by exactly the same readers."""
    narrower = {"repo": "repo_id", "session": "session_id"}.get(str(one["scope"]), "scope")
    return all(one[column] == other[column] for column in ("workspace_id", "scope", narrower))


class Rivals:
    """The memories that a new one may contradict, by `seq`, with their similarity.

    Make it before taking the lock: it judges them at once, and under the lock only the verdicts on
    those that were written meanwhile are still to be worked out.
    """

    def __init__(self) -> None:
        self.similarity: dict[int, float | None] = {}
        self.compare = functools.cache(compare)

    @classmethod
    def of(
        cls, ctx: Context, new: Mapping[str, Any], prepared: "Prepared", place: Place
    ) -> "Rivals":
        from forelore.search.mirror import similar

        rivals, view = cls(), read_view(ctx, place)
        view = view._replace(repo_id=view.repo_id or "", mtypes=_LASTING)
        if view.workspace_ids:
            rivals.similarity = dict(similar(ctx, prepared, view, _MOST_RIVALS))
        found = memories.statements(ctx.db, rivals.similarity)
        # A repetition is not judged at all.
        if all(old["content"] != new["content"] for old in found.values()):
            for seq, old in found.items():
                if not _are_apart(old, new):
                    rivals.compare(*_in_order(old, new), rivals.similarity[seq])
        return rivals

    def add_written_since(self, db: Database, new: Stored, seen: int) -> None:
        """After that count of changes: by another process, or earlier in this batch."""
        unseen = {*memories.latest_changed(db, new.workspace_id, seen, _MOST_UNSEEN + 1)}
        self.similarity = dict.fromkeys(sorted(unseen - {new.seq})) | self.similarity


def settle(db: Database, new: Stored, rivals: Rivals | None, now: float) -> Outcome:
    """Apply the key's chain, then the verdicts on the rivals."""
    outcome = Outcome([], [], [])
    if new.memory["mtype"] == "episodic":
        return outcome
    view = neighbourhood(new.workspace_id, new.repo_id, new.memory["session_id"])
    if new.memory["subject_key"]:
        _take_place_in_chain(db, new, view, now, outcome)
    if not (rivals and rivals.similarity):
        return outcome
    settled = {new.id, *(c["id"] for c in (*outcome.superseded, *outcome.conflicts))}
    others = memories.with_seqs(db, view, rivals.similarity)
    verdicts = [
        (other, _judge(other, new, rivals))
        for other in sorted(others, key=lambda other: -(rivals.similarity[other.seq] or 0))
        if other.id not in settled
    ]
    # Two statements that it would replace were true side by side, so the subject takes several.
    sure = sum(verdict.kind == "replaces" for _, verdict in verdicts) == 1
    for other, verdict in verdicts:
        _apply(db, other, new, verdict, now, outcome, sure=sure)
    return outcome


def settle_later(db: Database, stored: Stored, rivals: Rivals | None = None) -> Outcome:
    """For a memory that has only now reached its readers, by approval or promotion."""
    now = time.time()
    if stored.memory["valid_to"] is not None:
        return Outcome([], [], [])
    outcome = settle(db, stored, rivals, now)
    for link in links.around(db, [stored.id]):
        if link.relation == links.WOULD_REPLACE and link.a == stored.id:
            links.remove(db, link)
            old = memories.by_ids(db, [link.b])[link.b]
            if old.memory["valid_to"] is None and old.workspace_id == stored.workspace_id:
                replace(db, old, stored, NAMED, now)
                outcome.superseded.append(quoted(old, NAMED))
    return outcome


def outcome_of(db: Database, stored: Stored, replaced: list[str]) -> Outcome:
    """What a write that replaced these came to, as its links tell."""
    own = {
        (one.b, one.relation): one for one in links.around(db, [stored.id]) if one.a == stored.id
    }
    others = memories.by_ids(db, [other for other, _ in own])

    def by(relation: str, ids: list[str]) -> list[Conflict]:
        linked = (one for one in ids if (one, relation) in own and one in others)
        return [quoted(others[one], own[one, relation].reason) for one in linked]

    return Outcome(by("replaces", replaced), by(links.CONFLICTS, list(others)), [])


def replace(
    db: Database, old: Stored, new: Stored, reason: str, now: float, cause: str = "replaced"
) -> None:
    """End `old` where `new` begins. Its pin, sensitivity, key and anchors carry on."""
    end = max(new.memory["valid_from"], old.memory["valid_from"])
    memories.end(db, old.id, end, cause, now=now, successor=new.id, reason=reason)
    links.add(db, new.id, old.id, "replaces", "temporal", reason)
    carry_on(db, old, new)
    if new.memory["sensitivity"] == "secret" and old.row["content_key"] == new.row["content_key"]:
        # It is the text that was made secret, so sync takes back the versions that it has sent.
        for version in memories.by_ids(db, links.chain_of(db, [new.id])).values():
            if version.row["content_key"] == new.row["content_key"]:
                _restrict(db, version, "secret")


def carry_on(db: Database, old: Stored, new: Stored) -> None:
    if old.memory["pinned"] and not new.memory["pinned"]:
        memories.change(db, new.id, {"pinned": True})
    _restrict(db, new, old.memory["sensitivity"])
    if old.memory["subject_key"] and not new.memory["subject_key"]:
        memories.change(db, new.id, {key: old.row[key] for key in ("subject_key", "claim_kind")})
    if old.memory["anchors"] and not new.memory["anchors"] and old.repo_id == new.repo_id:
        anchors.put(db, new.id, anchors.of(db, [old.id])[old.id])
        memories.change(db, new.id, {}, "anchors")


def replace_as_told(db: Database, old: Stored, new: Stored, reason: str, now: float) -> None:
    """Whoever could read `old` must get `new`, or the fact would simply vanish for them."""
    scope = new.memory["scope"]
    if scope == "repo" and old.memory["scope"] == "workspace":
        memories.change(db, new.id, {"scope": "workspace"})
    elif (scope != "workspace" and not same_place(old.row | {"scope": scope}, new.row)) or (
        scope == "session" != old.memory["scope"]
    ):
        raise ScopeError(
            f"{old.id} has readers that its replacement would not have. Write the new one in its "
            f"scope ('{old.memory['scope']}'), or keep both."
        )
    replace(db, old, new, reason, now)


def strictest(sensitivities: list[str]) -> str:
    return max(sensitivities, key=("normal", "sensitive", "secret").index)


def quoted(stored: Stored, reason: str) -> Conflict:
    return {
        "id": stored.id,
        "content": shorten(stored.memory["content"], _QUOTED),
        "reason": reason,
    }


def find_twin(db: Database, values: Mapping[str, Any], besides: str = "") -> Stored | None:
    """A memory in the same place with the same words, which holds at the same time."""
    view = neighbourhood(values["workspace_id"], values["repo_id"], values["session_id"])
    view = view._replace(states=ALL_STATES, history=True)
    found = memories.with_content(db, view, values["content_key"])
    return next((twin for twin in found if twin.id != besides and is_twin(twin.row, values)), None)


def adds_to(twin: Stored, values: Mapping[str, Any]) -> bool:
    stricter = values["sensitivity"] not in ("normal", twin.row["sensitivity"])
    lasting = twin.row["mtype"] == "working" != values["mtype"]
    return (
        stricter
        or lasting
        or any(values[name] and values[name] != twin.row[name] for name in _FIXED)
    )


def combined(twin: Stored, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values of a write that `adds_to` its twin, with what only the twin had."""
    row = twin.row
    return {
        **values,
        **{name: values[name] or row[name] for name in (*_FIXED, "importance")},
        "content": row["content"] if values["exact_value"] is None else values["content"],
        "mtype": row["mtype"] if values["mtype"] == "working" else values["mtype"],
        "stability": max(row["stability"], values["stability"]),
        "keywords": list(dict.fromkeys(row["keywords"] + values["keywords"])),
        "metadata": row["metadata"] | values["metadata"],
        "sensitivity": strictest([row["sensitivity"], values["sensitivity"]]),
    }


def reinforce(db: Database, twin: Stored, values: Mapping[str, Any], added: list[Anchor]) -> None:
    retention.reinforce(db, twin, retention.RESTATED)
    raised = {
        name: values[name]
        for name in ("importance", "pinned", "stability")
        if values[name] > twin.row[name]
    }
    if raised:
        memories.change(db, twin.id, raised)
    if added:
        anchors.put(db, twin.id, [*anchors.of(db, [twin.id]).get(twin.id, []), *added])
        memories.change(db, twin.id, {}, "anchors")


def is_twin(row: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
    start = values["valid_from"]
    if not same_place(row, values) or (row["valid_to"] is not None and row["valid_to"] <= start):
        return False
    if values["review_state"] == "approved" != row["review_state"]:
        return False
    # A passage ends when its file changes, so it cannot stand in for what someone wrote.
    labels = ("title", "subject_key", "claim_kind")
    if row["document"] != values["document"] or any(
        row[name] and values[name] and row[name] != values[name] for name in labels
    ):
        return False
    if _CASE_MATTERS.findall(row["content"]) != _CASE_MATTERS.findall(values["content"]):
        return False
    if "episodic" not in (row["mtype"], values["mtype"]):
        return bool(row["valid_from"] <= start)
    stated = values["valid_from"] != values["ingested_at"]
    together = abs(row["valid_from"] - start) <= (0 if stated else _SAME_EPISODE_SECONDS)
    return together and all(row[name] == values[name] for name in ("mtype", "session_id"))


def _restrict(db: Database, stored: Stored, sensitivity: str) -> None:
    if strictest([stored.row["sensitivity"], sensitivity]) != stored.row["sensitivity"]:
        also = [memories.HIDDEN] if sensitivity == "secret" else []
        memories.change(db, stored.id, {"sensitivity": sensitivity}, *also)


def _take_place_in_chain(
    db: Database, new: Stored, view: View, now: float, outcome: Outcome
) -> None:
    start, kind = new.memory["valid_from"], new.memory["claim_kind"]
    keyed = memories.claims_about(db, view._replace(history=True), new.memory["subject_key"], start)
    keyed = [other for other in keyed if other.id != new.id]
    chain = [s for s in keyed if s.memory["claim_kind"] == kind and same_place(s.row, new.row)]
    reason = "has the same subject_key"
    for earlier in (s for s in chain if s.memory["valid_from"] <= start):
        replace(db, earlier, new, reason, now)
        outcome.superseded.append(quoted(earlier, reason))
    if later := next((s for s in chain if s.memory["valid_from"] > start), None):
        replace(db, new, later, reason, now)
        return
    for other in keyed:
        other_kind = other.memory["claim_kind"]
        if (
            other not in chain
            and other.memory["valid_to"] is None
            and (other_kind == kind or not (kind and other_kind))
        ):
            differs = "in another scope" if other_kind == kind else "and only one has a claim_kind"
            _flag(db, other, new, f"{reason}, {differs}", outcome)


def _are_apart(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    ours, theirs = _paths(old), _paths(new)
    return bool(
        old["mtype"] == "episodic"
        or (old["subject_key"] and new["subject_key"])
        or (old["document"] and new["document"])
        or (ours and theirs and ours.isdisjoint(theirs))
    )


def _paths(memory: Mapping[str, Any]) -> set[str]:
    return {anchor["path"] for anchor in memory["anchors"]}


def _in_order(old: Mapping[str, Any], new: Mapping[str, Any]) -> tuple[str, str]:
    """Their texts, the one that held first before the other."""
    backdated = new["valid_from"] is not None and new["valid_from"] < old["valid_from"]
    return (new["content"], old["content"]) if backdated else (old["content"], new["content"])


def _judge(old: Stored, new: Stored, rivals: Rivals) -> Verdict:
    a, b = old.memory, new.memory
    if _are_apart(a, b):
        return Verdict("unrelated")
    if old.row["content_key"] == new.row["content_key"]:
        backdated = b["valid_from"] < a["valid_from"] and a["content"] == b["content"]
        verdict = Verdict("replaces", "says the same") if backdated else Verdict("related")
    else:
        verdict = rivals.compare(*_in_order(a, b), rivals.similarity[old.seq])
    # The words may be the same while a title, file, scope or type says that the subject is not.
    plain = same_place(old.row, new.row) and _paths(a) == _paths(b) and not a["document"]
    plain = plain and (a["mtype"] == "working") == (b["mtype"] == "working")
    titled_apart = a["title"] and b["title"] and a["title"].casefold() != b["title"].casefold()
    if verdict.kind == "replaces" and (
        not plain
        or titled_apart
        or a["pinned"]
        or (a["keywords"] and b["keywords"] and a["keywords"] != b["keywords"])
    ):
        return Verdict("conflicts", verdict.reason)
    return verdict


def _apply(
    db: Database,
    other: Stored,
    new: Stored,
    verdict: Verdict,
    now: float,
    outcome: Outcome,
    *,
    sure: bool,
) -> None:
    if verdict.kind == "replaces" and sure:
        if new.memory["valid_from"] < other.memory["valid_from"]:
            replace(db, new, other, verdict.reason, now)
            outcome.related.append(other.id)
        else:
            replace(db, other, new, verdict.reason, now)
            outcome.superseded.append(quoted(other, verdict.reason))
    elif verdict.kind in ("replaces", "conflicts"):
        _flag(db, other, new, verdict.reason, outcome)
    elif verdict.kind == "related" and len(outcome.related) < _MOST_RELATED:
        links.add(db, new.id, other.id, "related", "semantic")
        outcome.related.append(other.id)


def _flag(db: Database, other: Stored, new: Stored, reason: str, outcome: Outcome) -> None:
    if len(outcome.conflicts) < MOST_CONFLICTS:
        links.add(db, new.id, other.id, links.CONFLICTS, "semantic", reason)
        outcome.conflicts.append(quoted(other, reason))
