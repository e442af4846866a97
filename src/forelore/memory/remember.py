"""Remembering, from the caller's side: finding the repository and anchoring to its code."""

from collections import Counter
from typing import Any, cast

from typing_extensions import TypedDict

from forelore.access.repositories import checkout_of, name_of, note_origin
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.guards import secrets
from forelore.memory.anchors import make_anchors
from forelore.memory.drafts import MAX_ANCHORS, Draft, Fact
from forelore.memory.writes import Written, check_all, write_memories
from forelore.operation import operation
from forelore.records import ExactType, MemoryType, Scope, Sensitivity, When
from forelore.store.retention import RetentionClass
from forelore.text import check_texts


class AnchoredFact(Fact, total=False):
    files: list[str] | None
    symbols: list[str] | None


class Remembered(TypedDict):
    workspace: str
    repo: str | None
    scope: Scope
    stored: int
    total: int
    ops: dict[str, int]
    results: list[Written]


@operation("write", local=True, words="save store note add record write down decision fact")
def remember(
    ctx: Context,
    content: str,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    repo_root: str | None = None,
    session_id: str | None = None,
    files: list[str] | None = None,
    symbols: list[str] | None = None,
    mtype: MemoryType = "semantic",
    scope: Scope | None = None,
    title: str = "",
    importance: float = 0.0,
    pinned: bool = False,
    keywords: list[str] | None = None,
    metadata: dict[str, Any] | None = None,
    source: str = "agent",
    trusted: bool | None = None,
    citation: str = "",
    kind: str | None = None,
    sensitivity: Sensitivity = "normal",
    retention_class: RetentionClass | None = None,
    retention_reason: str = "",
    valid_from: When = None,
    subject_key: str = "",
    claim_kind: str = "",
    exact_value: str | None = None,
    exact_value_type: ExactType = "literal",
    exact_value_span: list[int] | None = None,
    replaces: str | None = None,
    keep_both: bool = False,
    resolve_conflicts: bool = True,
    redact_secrets: bool = False,
) -> Written:
    """Save a fact, decision or note.

    `files` and `symbols` anchor it to code. A `subject_key` names what it is about, so that the
    next write with that key replaces it. Where it may contradict an older memory, both are kept
    and `conflicts` lists the older one: repeat the call with `replaces=ID` or `keep_both`.
    A `source` other than `agent` or `user` is outside content, which waits for review.
    """
    given = dict(locals())
    fact = {name: given[name] for name in AnchoredFact.__annotations__}
    facts = [cast("AnchoredFact", fact)]
    return _write(ctx, facts, workspace, repo, repo_root, session_id)[0]


@operation("write", local=True, words="save several batch bulk facts at once")
def remember_many(
    ctx: Context,
    facts: list[AnchoredFact | str],
    *,
    workspace: str | None = None,
    repo: str | None = None,
    repo_root: str | None = None,
    session_id: str | None = None,
    mtype: MemoryType = "semantic",
    scope: Scope | None = None,
    source: str = "agent",
    trusted: bool | None = None,
) -> Remembered:
    """Save several facts in order, all or none.

    Each is a text, or an object with the arguments of `remember`.
    """
    if not isinstance(facts, list | tuple) or not all(isinstance(f, str | dict) for f in facts):
        raise ValidationError("facts must be a list of texts or objects.")
    shared = AnchoredFact(content="", mtype=mtype, scope=scope, source=source, trusted=trusted)
    given = [shared | (AnchoredFact(content=f) if isinstance(f, str) else f) for f in facts]
    results = _write(ctx, given, workspace, repo, repo_root, session_id)
    return {
        "workspace": results[0]["workspace"],
        "repo": results[0]["repo"],
        "scope": results[0]["scope"],
        "stored": sum(result["op"] != "noop" for result in results),
        "total": len(results),
        "ops": dict(Counter(result["op"] for result in results)),
        "results": results,
    }


def code_places(field: str, given: object) -> list[str]:
    """The paths or symbols that a caller named."""
    if isinstance(given, list | tuple):
        given = [item.__fspath__() if hasattr(item, "__fspath__") else item for item in given]
    return [secrets.screen(field, name) for name in check_texts(field, given, MAX_ANCHORS, 4096)]


def _write(
    ctx: Context,
    facts: list[AnchoredFact],
    workspace: str | None,
    repo: str | None,
    repo_root: str | None,
    session_id: str | None,
) -> list[Written]:
    named = [
        (
            code_places("files", fact.pop("files", None)),
            code_places("symbols", fact.pop("symbols", None)),
        )
        for fact in facts
    ]
    drafts = cast("list[Draft]", facts)
    checkout = checkout_of(ctx, repo, repo_root)
    if checkout or ctx.remote or any(map(any, named)):
        # Refuse a bad fact before anything is parsed, registered or sent.
        for draft, checked, (files, symbols) in zip(
            drafts, check_all(ctx, drafts), named, strict=True
        ):
            draft["anchors"] = make_anchors(
                ctx, checkout, checked.values["content"], files, symbols
            )
    name = name_of(ctx, checkout, repo, register=True) if checkout and repo_root else repo
    batch = write_memories(ctx, drafts, workspace=workspace, repo=name, session_id=session_id)
    if checkout and repo_root:
        note_origin(ctx, checkout, [one["id"] for one in batch["results"] if one["op"] != "noop"])
    return batch["results"]
