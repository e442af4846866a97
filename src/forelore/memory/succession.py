"""What a new or newly approved memory does to the ones that were there."""

import re
import time
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from typing_extensions import TypedDict

from forelore.errors import ScopeError
from forelore.memory import disputes
from forelore.memory.resolution import MOST_NAMED, UNRELATED, Verdict
from forelore.memory.rivals import Rivals
from forelore.records import Anchor, Memory, View
from forelore.store import anchors, links, memories, retention
from forelore.store.database import Database
from forelore.store.memories import Stored
from forelore.store.visibility import ALL_STATES
from forelore.text import shorten

NAMED = "was named in replaces"
_UNQUOTED = "says something else on the same subject"
_MOST_KEYED = 5
QUOTED = 400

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
    """Those that it may outdate or contradict."""

    @property
    def op(self) -> Literal["add", "invalidate", "relate"]:
        return "invalidate" if self.superseded else "relate" if self.conflicts else "add"


def neighbourhood(workspace_id: str, repo_id: str | None, session_id: str | None) -> View:
    """The live memories that would be shown beside one written here."""
    return View((workspace_id,), repo_id or "", session_id)


def same_place(one: Mapping[str, object], other: Mapping[str, object]) -> bool:
    """Whether two rows are seen by exactly the same readers."""
    narrower = {"repo": "repo_id", "session": "session_id"}.get(str(one["scope"]), "scope")
    return all(one[column] == other[column] for column in ("workspace_id", "scope", narrower))


def settle(db: Database, new: Stored, rivals: Rivals, now: float) -> Outcome:
    """Apply the key's chain, then the verdicts on those of the rivals that are still live."""
    outcome = Outcome([], [])
    if new.memory["mtype"] == "episodic":
        return outcome
    if new.memory["subject_key"]:
        view = neighbourhood(new.workspace_id, new.repo_id, new.memory["session_id"])
        _take_place_in_chain(db, new, view, now, outcome)
    if rivals:
        _apply(db, new, rivals, now, outcome)
    return outcome


def _apply(db: Database, new: Stored, rivals: Rivals, now: float, outcome: Outcome) -> None:
    view = neighbourhood(new.workspace_id, new.repo_id, new.memory["session_id"])
    settled = {new.id, *(c["id"] for c in (*outcome.superseded, *outcome.conflicts))}
    live = {s.seq: s for s in memories.with_seqs(db, view, rivals) if s.id not in settled}
    verdicts = [(live[s], _in_place(live[s], new, one)) for s, one in rivals.items() if s in live]
    # Of a row of disputing notes, it is the last that nothing marks yet.
    others = [other for other, _ in verdicts]
    verdicts.sort(key=lambda pair: _is_overtaken(pair[0], others))
    # Two statements that it would replace were true side by side, so the subject takes several.
    is_sure = sum(verdict.kind == "replaces" for _, verdict in verdicts) == 1
    for other, verdict in verdicts:
        if verdict.kind == "replaces" and is_sure:
            _replace_earlier(db, other, new, verdict.reason, now, outcome)
        elif verdict != UNRELATED and len(outcome.conflicts) < MOST_NAMED:
            relation = links.SAME_SUBJECT if verdict.kind == "related" else links.CONFLICTS
            _flag(db, other, new, verdict.reason, outcome, relation)


def settle_later(db: Database, stored: Stored, rivals: Rivals | None = None) -> Outcome:
    """For a memory that has only now reached its readers, by approval or promotion."""
    now = time.time()
    if stored.memory["valid_to"] is not None:
        return Outcome([], [])
    outcome = settle(db, stored, rivals or {}, now)
    for link in links.around(db, [stored.id]):
        if link.relation == links.WOULD_REPLACE and link.a == stored.id:
            links.remove(db, link)
            old = memories.by_ids(db, [link.b])[link.b]
            if old.memory["valid_to"] is None and old.workspace_id == stored.workspace_id:
                replace(db, old, stored, NAMED, now)
                outcome.superseded.append(quoted(old, NAMED))
    return outcome


def settle_rewritten(db: Database, old: Stored, new: Stored, rivals: Rivals) -> None:
    """A correction says something new too. It ends no other memory, and reopens no doubt."""
    known = links.ever_around(db, [old.id, new.id])
    linked = memories.by_ids(db, {end for link in known for end in link[:2]})
    seen = {stored.seq for stored in linked.values()}
    doubts: Rivals = {
        seq: verdict._replace(kind="conflicts") if verdict.kind == "replaces" else verdict
        for seq, verdict in rivals.items()
        if seq not in seen
    }
    _apply(db, new, doubts, time.time(), Outcome([], []))


def restate(db: Database, twin: Stored, values: Mapping[str, Any]) -> Outcome:
    """Said again, it is the last word, and what may have outdated it is the one in doubt."""
    view = neighbourhood(values["workspace_id"], values["repo_id"], values["session_id"])
    turned = disputes.turn_round(db, twin, view, values["valid_from"])
    return Outcome([], [quoted(other, disputes.RESTATED) for other in turned[:MOST_NAMED]])


def outcome_of(db: Database, stored: Stored, replaced: list[str]) -> Outcome:
    """What a write that replaced these came to, as its links tell."""
    own = {
        (one.b if one.a == stored.id else one.a, one.relation): one
        for one in links.around(db, [stored.id])
    }
    others = memories.by_ids(db, [other for other, _ in own])
    earlier = [one for one in others.values() if one.seq < stored.seq]
    return Outcome(
        [
            quoted(others[i], own[i, "replaces"].reason)
            for i in replaced
            if (i, "replaces") in own and i in others
        ],
        [
            quoted(others[other], link.reason)
            for (other, relation), link in own.items()
            if relation in links.DOUBTS and others.get(other) in earlier
        ],
    )


def replace(
    db: Database, old: Stored, new: Stored, reason: str, now: float, cause: str = "replaced"
) -> None:
    """End `old` where `new` begins. Its pin, sensitivity, key and anchors carry on."""
    end = max(new.memory["valid_from"], old.memory["valid_from"])
    memories.end(db, old.id, end, cause, now=now, successor=new.id, reason=reason)
    links.add(db, new.id, old.id, "replaces", "temporal", reason)
    carry_on(db, old, new)
    disputes.hand_on(db, old, new)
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
    """Nobody asked for its text, so that of a sensitive or secret one is withheld."""
    is_open = stored.memory["sensitivity"] == "normal"
    content = shorten(stored.memory["content"], QUOTED) if is_open else ""
    return {"id": stored.id, "content": content, "reason": reason}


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
            and len(outcome.conflicts) < _MOST_KEYED
        ):
            differs = "in another scope" if other_kind == kind else "and only one has a claim_kind"
            _flag(db, other, new, f"{reason}, {differs}", outcome, links.CONFLICTS)


def _is_overtaken(one: Stored, others: list[Stored]) -> bool:
    disputing = (other for other in others if other.id in one.memory["conflict_with"])
    return any(disputes.age(other) > disputes.age(one) for other in disputing)


def _in_place(old: Stored, new: Stored, verdict: Verdict) -> Verdict:
    """The words may be the same while a title, file, scope or type says that the subject is not."""
    a, b = old.memory, new.memory
    if old.row["content_key"] == new.row["content_key"]:
        if not (b["valid_from"] < a["valid_from"] and a["content"] == b["content"]):
            return UNRELATED
        verdict = Verdict("replaces", "says the same")
    plain = same_place(old.row, new.row) and _about(a) == _about(b) and not a["document"]
    if verdict.kind == "replaces" and (not plain or a["pinned"]):
        verdict = Verdict("conflicts", verdict.reason)
    if {a["sensitivity"], b["sensitivity"]} != {"normal"} and verdict.kind != "related":
        # A reason quotes both texts, and is shown with either.
        return verdict._replace(reason=_UNQUOTED) if verdict != UNRELATED else verdict
    return verdict


def _about(memory: Memory) -> tuple[object, ...]:
    """All that can narrow what its words are about."""
    return (
        {(anchor["path"], anchor["symbol"]) for anchor in memory["anchors"]},
        memory["title"].casefold(),
        set(memory["keywords"]),
        memory["metadata"],
        memory["subject_key"],
        memory["mtype"] == "working",
    )


def _replace_earlier(
    db: Database, other: Stored, new: Stored, reason: str, now: float, outcome: Outcome
) -> None:
    if new.memory["valid_from"] < other.memory["valid_from"]:
        replace(db, new, other, reason, now)
    else:
        replace(db, other, new, reason, now)
        outcome.superseded.append(quoted(other, reason))


def _flag(
    db: Database, other: Stored, new: Stored, reason: str, outcome: Outcome, relation: str
) -> None:
    disputes.raise_between(db, other, new, relation, reason)
    outcome.conflicts.append(quoted(other, reason))
