"""Results as short text for agents. Stored text is always quoted."""

import json
from typing import Any

from forelore.capture.digest import spoken
from forelore.capture.exchanges import ExchangeInfo
from forelore.git.ignore import is_note_path
from forelore.memory.inspection import Inspection
from forelore.memory.intake import Written
from forelore.memory.review import Inbox
from forelore.memory.shared.problems import outdated
from forelore.recall.budget import outdating, quote
from forelore.records import Memory
from forelore.text import counted, day, shorten
from forelore.tools import fitted

_EXCERPT = 200
_LISTED = 10
# Bookkeeping that costs an agent tokens and tells it nothing.
_NOISE = frozenset({"receipt", "tokens", "retention", "position", "valid_to_recorded_at", "usage"})


def written(result: Written) -> str:
    if not result["stored"]:
        return result["resolution"]
    if not result["prompt_eligible"]:
        return f"Saved {result['id']}. {result['resolution']}"
    places = ", ".join(
        filter(None, (a["symbol"] or a["path"] for a in result["anchors"][:_LISTED]))
    )
    known = result["op"] == "noop"
    lines = [
        f"{'Already known as' if known else 'Saved'} {result['id']}{places and f' on {places}'}."
    ]
    if known and places:
        lines.append("It now counts as true of that code as it is today.")
    lines += [
        f"It replaces {old['id']} {_excerpt(old['content'])}" for old in result["superseded_detail"]
    ]
    lines += filter(None, [outdated(result.get("outdated_note", "")), result.get("unused")])
    for old in result["conflicts"]:
        lines.append(f"Same subject: {old['id']} {_excerpt(old['content'] or '(withheld)')}")
    ids = [old["id"] for old in result["conflicts"]]
    stored = [one for one in ids if not is_note_path(one)]
    if stored:
        named = stored[0] if len(ids) == 1 else "ID"
        lines.append(f'If that is no longer true: update_memory(memory_id="{named}", retire=true)')
    if stored != ids:
        lines.append("If a shared note is no longer true, edit or delete its file.")
    return "\n".join(lines)


def inspection(result: Inspection) -> str:
    memory = result["memory"]
    title = f"{shorten(memory['title'], _EXCERPT)}: " if memory["title"] else ""
    lines = [f"{memory['id']} ({_label(memory)}) {title}{quote(memory['content'])}"]
    lines += [f"  Warning: {said}" for said in filter(None, [outdating(memory)])]
    lines += [f"On {a['path']} {a['symbol']}".rstrip() for a in memory["anchors"][:_LISTED]]
    for version in result["chain"][-_LISTED:] if result["chain"][1:] or memory["valid_to"] else ():
        why = f" {_excerpt(version['ended_reason'])}" if version["ended_reason"] else ""
        end = (
            f"{version['ended_by']} {day(version['valid_to'])}{why}"
            if version["valid_to"]
            else "live"
        )
        text = (
            "this one"
            if version["id"] == memory["id"]
            else f"{version['id']} {_excerpt(version['content'])}"
        )
        lines.append(f"Version ({day(version['valid_from'])}, {end}): {text}")
    for link in result["links"][:_LISTED]:
        arrow = "->" if link["direction"] == "out" else "<-"
        lines.append(f"{link['relation']} {arrow} {link['id']} {_excerpt(link['excerpt'])}")
    return "\n".join(lines)


def exchange(result: ExchangeInfo) -> str:
    said = spoken(result["kind"], result["prompt"], result["answer"])
    lines = [f"Earlier session ({day(result['at'])}, {result['host']}, {result['id']}):"]
    lines += [f"  {speaker}: {quote(text)}" for speaker, text in said]
    near = (("Before", result["before"]), ("After", result["after"]))
    return "\n".join([*lines, *(f"{name}: {one}" for name, one in near if one)])


def inbox(result: Inbox) -> str:
    lines = [
        f"{word} {side['id']} ({day(side['valid_from'])}) {_excerpt(side['content'])}"
        for dispute in result["conflicts"]
        for word, side in (("-", dispute["newer"]), ("  against", dispute["older"]))
    ]
    if more := result["conflict_count"] - len(result["conflicts"]):
        lines.append(f"And {more} more.")
    lines = lines or ["No open conflicts."]
    if waiting := result["pending_count"] + result["quarantined_count"]:
        lines.append(
            "Awaiting the owner ('forelore review list'): "
            f"{counted(waiting, 'memory', 'memories')}."
        )
    return "\n".join(lines)


def as_json(result: Any, budget: int) -> str:
    """Compact JSON within a budget. Where it does not fit, lists and texts are cut, and say so."""
    return fitted(result, budget, _compact) or "Done, but the result is over token_budget."


def _compact(result: Any, items: int) -> str:
    return json.dumps(_lean(result, max(1, items)), ensure_ascii=False, separators=(",", ":"))


def _lean(value: Any, items: int) -> Any:
    if isinstance(value, dict):
        return {
            key: _lean(item, items)
            for key, item in value.items()
            if key not in _NOISE and item not in (None, "", [], {})
        }
    if isinstance(value, list):
        more = [f"... {len(value) - items} more"] if len(value) > items else []
        return [_lean(item, items) for item in value[:items]] + more
    if isinstance(value, str) and len(value) > 100 + 40 * items:
        return f"{value[: 100 + 40 * items]}... (cut)"
    return round(value, 3) if isinstance(value, float) else value


def _label(memory: Memory) -> str:
    provenance = memory["provenance"]
    flags = [
        "pinned" if memory["pinned"] else "",
        "" if provenance["trusted"] else provenance["review_state"],
    ]
    parts = [
        day(memory["valid_from"]),
        provenance["citation"] or provenance["source"],
        memory["mtype"],
    ]
    return shorten(
        ", ".join(filter(None, [*parts, memory["repo"] or memory["workspace"], *flags])), 300
    )


def _excerpt(text: str) -> str:
    return quote(shorten(text, _EXCERPT))
