"""Engram's four MCP tools."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from forelore import arguments
from forelore.access.place import Place
from forelore.access.receipts import Deliveries, Delivery
from forelore.access.repositories import checkout_of, named
from forelore.access.scope import DEFAULT_WORKSPACE
from forelore.admin.workspaces import create_workspace, list_workspaces
from forelore.backend import send
from forelore.compat.engram.database import ORIGINAL_ID, lenient_anchors
from forelore.context import Context
from forelore.errors import ForeloreError
from forelore.git import patterns
from forelore.impact.radius import Partner
from forelore.impact.report import impact
from forelore.limits import MAX_PATH, FilePath, Text, storable
from forelore.memory.drafts import Draft
from forelore.memory.inspection import list_memories
from forelore.memory.intake import Write, check_all
from forelore.recall.budget import outdating
from forelore.records import Effect, Memory
from forelore.text import ID_LETTERS, counted
from forelore.tools import Desk, Profile, Reply, Tool

Result = dict[str, Any]
_AnchorPath = Annotated[str, Text(MAX_PATH, required=True, trimmed=False, guard=storable)]

_LEVELS = {"Critical": "⚠️", "High": "⚠", "Medium": "⚠", "Low": "ℹ️"}
_SHOWN = 5
_COUNTED = (
    "total_coupled_files",
    *(f"{level.lower()}_risk_count" for level in _LEVELS),
    "test_files_found",
    "test_intents_extracted",
)


def get_impact_analysis(ctx: Context, file_path: FilePath, repo_root: FilePath) -> Result:
    """Before editing a file: which files usually change with it, their notes and its tests."""
    started = time.perf_counter()
    found = impact(ctx, [file_path], repo_root=repo_root, dependents=False)
    tests = [
        {
            "path": test["path"],
            "test_intents": _titled(test["intents"]),
            "test_count": test["count"],
        }
        for test in found["tests"]
    ]
    shown = [_formatted(partner) for partner in found["files"][:_SHOWN]]
    history = found["history"]
    result = {
        "summary": "\n".join(_summary(file_path, shown, tests, found["notes"], found["warnings"])),
        "formatted_files": shown,
        "file_path": file_path,
        "repo_root": repo_root,
        "coupled_files": [_coupled(partner) for partner in found["files"]],
        "commit_count": sum(asked["commits"] for asked in found["asked"]),
        "analysis_time_ms": round(1000 * (time.perf_counter() - started)),
        **_unless_empty(
            test_info=tests and {"test_files": tests}, memories=list(map(_note, found["notes"]))
        ),
        "indexing_status": {
            "strategy": "complete" if history["complete"] else "continue_global",
            "commits_indexed": history["commits"],
            "is_complete": history["complete"] and not history["shallow"],
        },
    }
    levels: Counter[str] = Counter(partner["level"] for partner in found["files"])
    counts = (
        len(found["files"]),
        *(levels[level] for level in _LEVELS),
        len(tests),
        sum(len(t["intents"]) for t in found["tests"]),
    )
    _count(
        ctx,
        "engram_analysis",
        Place(root=repo_root),
        dict(zip(_COUNTED, counts, strict=True)) | {"ms": result["analysis_time_ms"]},
    )
    return result


def save_project_note(
    ctx: Context, file_path: _AnchorPath, note: str, repo_root: FilePath, symbol_name: str = ""
) -> Result:
    """Save a note on a file, or on one symbol in it."""
    place, draft = Place(root=repo_root), Draft(content=note, keep_both=True)
    check_all(ctx, [draft])
    draft["anchors"] = lenient_anchors(ctx, checkout_of(ctx, place), file_path, symbol_name)
    (written,) = send(ctx, Write([draft], named(ctx, place, register=True)))
    held = {} if written["prompt_eligible"] else {"warning": written["resolution"]}
    return {
        "id": _number(written["id"]),
        "file_path": file_path,
        "content": note,
        "memory_id": written["id"],
    } | held


def read_project_notes(
    ctx: Context, repo_root: FilePath, query: str = "", file_path: FilePath | None = None
) -> Result:
    """List the notes on a file or on all files, or those whose text or path holds `query`."""
    place = Place(root=repo_root)
    notes = _notes(ctx, place)
    _count(ctx, "engram_search" if query else "engram_list", place, {})
    if query:
        found = [
            n for n in notes if query.casefold() in f"{n['content']}\n{n['file_path']}".casefold()
        ]
        return {"query": query, "memories": list({n["memory_id"]: n for n in found}.values())}
    checkout = checkout_of(ctx, place)
    wanted = checkout.relative(file_path) if checkout and file_path else None
    return {
        "file_path": file_path,
        "memories": [n for n in notes if wanted is None or _is_on(n["file_path"], wanted)],
    }


def get_usage_metrics(ctx: Context, repo_root: FilePath) -> Result:
    """Count the analyses, notes and searches in a repository."""
    place = Place(root=repo_root)
    used = send(ctx, Deliveries(named(ctx, place)))
    calls = Counter(one["operation"] for one in used)
    analyses = [one["usage"] for one in used if one["operation"] == "engram_analysis"]
    summary = {
        "total_analyses": len(analyses),
        "notes_created": len({note["memory_id"] for note in _notes(ctx, place)}),
        "searches_performed": calls["engram_search"],
        "lists_performed": calls["engram_list"],
        **{name: sum(usage[name] for usage in analyses) for name in _COUNTED},
        "avg_analysis_time_ms": sum(usage["ms"] for usage in analyses) // max(1, len(analyses)),
    }
    return {"repo_root": repo_root, "summary": summary}


def profile() -> Profile:
    tools = [
        _tool(get_impact_analysis, "read"),
        _tool(save_project_note, "write"),
        _tool(read_project_notes, "read"),
        _tool(get_usage_metrics, "read"),
    ]
    return Profile("engram", "", tools)


def _tool(function: Callable[..., Result], effect: Effect) -> Tool:
    def call(desk: Desk, given: dict[str, Any]) -> Reply:
        # As in Engram, unknown arguments are ignored.
        known = {name: given[name] for name in arguments.parameters(function) if name in given}
        try:
            return Reply(json.dumps(function(desk.ctx, **arguments.checked(function, known))))
        except ForeloreError as error:
            return Reply(json.dumps({"error": str(error)}), is_error=True)

    return Tool(
        function.__name__, function.__doc__ or "", arguments.brief_schema(function), effect, call
    )


def _count(ctx: Context, operation: str, place: Place, usage: dict[str, Any]) -> None:
    if ctx.caller.may("write"):
        place = named(ctx, place, register=True)
        if not list_workspaces(ctx)["workspaces"]:
            create_workspace(ctx, DEFAULT_WORKSPACE)  # Receipts need one to belong to.
        send(ctx, Delivery(operation, place, [], usage))


def _notes(ctx: Context, place: Place) -> list[Result]:
    """One for each anchor, newest first."""
    repo, cursor = named(ctx, place).repo, ""
    notes: list[Result] = []
    while True:
        page = list_memories(ctx, repo=repo, anchored=True, limit=1000, cursor=cursor)
        notes += [_note(m, at) for m in page["memories"] for at in range(len(m["anchors"]))]
        if not (cursor := page["next_cursor"]):
            return notes


def _is_on(anchored: str, path: str) -> bool:
    pattern = patterns.parse(anchored)
    return anchored == path or (pattern is not None and pattern.covers(path))


def _marked(note: Memory) -> str:
    return note["content"] + (f" [{said}]" if (said := outdating(note)) else "")


def _note(memory: Memory, at: int = 0) -> Result:
    anchor = memory["anchors"][at]
    return {
        "id": memory["metadata"].get(ORIGINAL_ID) or _number(memory["id"]),
        "file_path": anchor["path"],
        "symbol_name": anchor["symbol"] or None,
        "content": memory["content"],
        "created_at": time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(max(0, memory["valid_from"]))),
        "memory_id": memory["id"],
    } | _unless_empty(followed_by=memory.get("followed_by", []))


def _number(memory_id: str) -> int:
    """Engram's ids are integers. An id's time, to a thirty-second of a millisecond, is one."""
    digits = [max(0, ID_LETTERS.find(letter)) for letter in memory_id[4:15]]
    return sum(digit << 5 * place for place, digit in enumerate(reversed(digits)))


def _titled(intents: list[str]) -> list[Result]:
    return [{"title": title} for title in intents[:_SHOWN]]


def _unless_empty(**values: Any) -> Result:
    return {name: value for name, value in values.items() if value}


def _coupled(partner: Partner) -> Result:
    return {
        "path": partner["path"],
        "coupling_score": partner["together"] / max(1, partner["of"]),
        "co_change_count": partner["together"],
        "risk_score": partner["probability"],
    } | _unless_empty(
        memories=list(map(_note, partner["notes"])), test_intents=_titled(partner["tests"])
    )


def _formatted(partner: Partner) -> Result:
    together, of = partner["together"], partner["of"]
    counts = f"Changed {partner['reason']} ({together / max(1, of):.0%})"
    return {
        "path": partner["path"],
        "risk_level": partner["level"],
        "risk_score": partner["probability"],
        "description": counts if together else partner["reason"],
    } | _unless_empty(
        memories=list(map(_marked, partner["notes"])),
        test_intents=partner["tests"][:_SHOWN],
    )


def _summary(
    path: str, shown: list[Result], tests: list[Result], notes: list[Memory], warnings: list[str]
) -> Iterator[str]:
    levels = Counter(file["risk_level"] for file in shown)
    risks = ", ".join(f"{levels[level]} {level.lower()} risk" for level in _LEVELS if levels[level])
    yield f"Changing {path} " + (
        f"may affect {counted(len(shown), 'file')}. {risks}." if shown else "has no coupled files."
    )
    for file in shown:
        yield (
            f"\n{_LEVELS[file['risk_level']]} {file['risk_level']} Risk "
            f"({file['risk_score']:.2f}): {file['path']}"
        )
        yield f"   {file['description']}"
        if "memories" in file:
            yield f"   Notes: {'; '.join(file['memories'])}"
        if "test_intents" in file:
            yield "   Current test behavior (may need updating):"
            yield from (f"     - {title}" for title in file["test_intents"])
    if notes:
        yield f"\nNotes on {path}: {'; '.join(note['content'] for note in notes)}"
    yield from [""] if tests else []
    for test in tests:
        yield f"  {test['path']} ({counted(test['test_count'], 'test')}):"
        yield from (f"    - {intent['title']}" for intent in test["test_intents"])
    yield from (f"\n{warning}" for warning in warnings)
