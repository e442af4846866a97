"""Recognising a write that adds nothing new, and reinforcing the memory that has it already."""

import re
from collections.abc import Mapping
from typing import Any

from forelore.memory import retention
from forelore.memory.scope import ALL_STATES
from forelore.memory.succession import neighbourhood, same_place, strictest
from forelore.records import Anchor
from forelore.store import anchors, memories
from forelore.store.database import Database
from forelore.store.memories import Stored

# The same words about an event, written further apart than this, are another event.
_SAME_EPISODE_SECONDS = 3600
# A write that brings one of these is more than a repetition: it becomes the next version.
_FIXED = ("title", "subject_key", "claim_kind", "exact_value", "keywords", "metadata", "citation")
_CASE_MATTERS = re.compile(
    r"`[^`]*`|(?<!\w)--?\w+|\w*(?:_|\w[./]\w)[\w./]*|(?<=\d) ?[A-Za-z]{1,3}\b"
)


def find_twin(db: Database, values: Mapping[str, Any], besides: str = "") -> Stored | None:
    """A memory in the same place with the same words, which holds at the same time."""
    view = neighbourhood(values["workspace_id"], values["repo_id"], values["session_id"])
    view = view._replace(states=ALL_STATES, history=True)
    found = memories.find(
        db, view, "m.content_key = ? AND m.id <> ?", (values["content_key"], besides)
    )
    return next((twin for twin in found if is_twin(twin.row, values)), None)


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
