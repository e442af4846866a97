"""Remembering, from the caller's side: finding the repository and anchoring to its code."""

from collections import Counter
from dataclasses import replace
from typing import Annotated, Any, cast

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.repositories import checkout_of, name_of, sighting_of
from forelore.backend import send
from forelore.context import Context
from forelore.limits import Between, FilePath, Fraction, Label, Name, RepoName
from forelore.memory.anchors import CodeNames, make_anchors
from forelore.memory.drafts import Draft, Fact, Verbatim
from forelore.memory.writes import MAX_BATCH, Write, Written, check_all
from forelore.operation import operation
from forelore.records import ExactType, MemoryType, Scope, Sensitivity, When
from forelore.store.retention import RetentionClass


class AnchoredFact(Fact, total=False):
    files: CodeNames | None
    symbols: CodeNames | None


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
    content: Verbatim,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Label | None = None,
    files: CodeNames | None = None,
    symbols: CodeNames | None = None,
    mtype: MemoryType = "semantic",
    scope: Scope | None = None,
    title: str = "",
    importance: Fraction = 0.0,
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
    fact = AnchoredFact(
        content=content,
        files=files,
        symbols=symbols,
        mtype=mtype,
        scope=scope,
        title=title,
        importance=importance,
        pinned=pinned,
        keywords=keywords,
        metadata=metadata,
        source=source,
        trusted=trusted,
        citation=citation,
        kind=kind,
        sensitivity=sensitivity,
        retention_class=retention_class,
        retention_reason=retention_reason,
        valid_from=valid_from,
        subject_key=subject_key,
        claim_kind=claim_kind,
        exact_value=exact_value,
        exact_value_type=exact_value_type,
        exact_value_span=exact_value_span,
        replaces=replaces,
        keep_both=keep_both,
        resolve_conflicts=resolve_conflicts,
        redact_secrets=redact_secrets,
    )
    return _write(ctx, [fact], Place(workspace, repo, repo_root, session_id))[0]


@operation("write", local=True, words="save several batch bulk facts at once")
def remember_many(
    ctx: Context,
    facts: Annotated[list[AnchoredFact | Verbatim], Between(1, MAX_BATCH)],
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Label | None = None,
    mtype: MemoryType = "semantic",
    scope: Scope | None = None,
    source: str = "agent",
    trusted: bool | None = None,
) -> Remembered:
    """Save several facts in order, all or none.

    Each is a text, or an object with the arguments of `remember`.
    """
    shared = AnchoredFact(content="", mtype=mtype, scope=scope, source=source, trusted=trusted)
    given = [shared | (AnchoredFact(content=f) if isinstance(f, str) else f) for f in facts]
    results = _write(ctx, given, Place(workspace, repo, repo_root, session_id))
    return {
        "workspace": results[0]["workspace"],
        "repo": results[0]["repo"],
        "scope": results[0]["scope"],
        "stored": sum(result["op"] != "noop" for result in results),
        "total": len(results),
        "ops": dict(Counter(result["op"] for result in results)),
        "results": results,
    }


def _write(ctx: Context, facts: list[AnchoredFact], place: Place) -> list[Written]:
    code = [(fact.pop("files", None) or [], fact.pop("symbols", None) or []) for fact in facts]
    drafts = cast("list[Draft]", facts)
    checkout = checkout_of(ctx, place)
    if checkout or ctx.remote or any(map(any, code)):
        # Refuse a bad fact before anything is parsed, registered or sent.
        for draft, checked, given in zip(drafts, check_all(ctx, drafts), code, strict=True):
            draft["anchors"] = make_anchors(ctx, checkout, checked.values["content"], *given)
    if not (checkout and place.root):
        return send(ctx, Write(drafts, place))
    place = replace(place, repo=name_of(ctx, checkout, place.repo, register=True))
    return send(ctx, Write(drafts, place, sighting_of(ctx, checkout)))
