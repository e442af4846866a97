"""Remembering, on the caller's side: find the repository, anchor to its code, and send it."""

import functools
from collections import Counter
from dataclasses import replace
from typing import Annotated, Any, cast

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.repositories import checkout_of, name_of, sighting_of
from forelore.backend import send
from forelore.context import Context
from forelore.git.checkout import Checkout
from forelore.limits import Between, FilePath, Filter, Fraction, Label, Name, RepoName
from forelore.membership import server_of
from forelore.memory.anchors import CodeNames, make_anchors
from forelore.memory.drafts import Draft, Fact, Keywords, Verbatim
from forelore.memory.edits import retire
from forelore.memory.intake import MAX_BATCH, Write, Written, check_all, is_judged
from forelore.memory.resolution import MOST_NAMED
from forelore.memory.shared.folder import open_folder
from forelore.memory.shared.rivals import SharedRivals
from forelore.operation import operation
from forelore.records import (
    ExactType,
    MemoryType,
    Scope,
    Sensitivity,
    When,
)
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


@operation("write", reads_files=True, words="save store note add record write down decision fact")
def remember(
    ctx: Context,
    content: Verbatim,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Filter | None = None,
    files: CodeNames | None = None,
    symbols: CodeNames | None = None,
    mtype: MemoryType = "semantic",
    scope: Scope | None = None,
    title: str = "",
    importance: Fraction = 0.0,
    pinned: bool = False,
    keywords: Keywords | None = None,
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
    replaces: Label | None = None,
    keep_both: bool = False,
    resolve_conflicts: bool = True,
    redact_secrets: bool = False,
) -> Written:
    """Save a fact, decision or note.

    `files` and `symbols` anchor it to code. A `subject_key` names what it is about, so that the
    next write with that key replaces it. `conflicts` lists the one or two live memories on the same
    subject. Retire one that is no longer true, or repeat the call with `replaces=ID` or
    `keep_both`. A `source` other than `agent` or `user` is outside content, which waits for
    review.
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
    return _send(ctx, [fact], Place(workspace, repo, repo_root, session_id))[0]


@operation("write", reads_files=True, words="save several batch bulk facts at once")
def remember_many(
    ctx: Context,
    facts: Annotated[list[AnchoredFact | Verbatim], Between(1, MAX_BATCH)],
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Filter | None = None,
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
    results = _send(ctx, given, Place(workspace, repo, repo_root, session_id))
    return {
        "workspace": results[0]["workspace"],
        "repo": results[0]["repo"],
        "scope": results[0]["scope"],
        "stored": sum(result["op"] != "noop" for result in results),
        "total": len(results),
        "ops": dict(Counter(result["op"] for result in results)),
        "results": results,
    }


def _send(ctx: Context, facts: list[AnchoredFact], place: Place) -> list[Written]:
    code = [(fact.pop("files", None) or [], fact.pop("symbols", None) or []) for fact in facts]
    drafts = cast("list[Draft]", facts)
    checkout = checkout_of(ctx, place)
    if checkout or ctx.remote or any(map(any, code)):
        # Refuse a bad fact before anything is parsed, registered or sent.
        for draft, checked, given in zip(drafts, check_all(ctx, drafts), code, strict=True):
            draft["anchors"] = make_anchors(ctx, checkout, checked.values["content"], *given)
    if not (checkout and place.root):
        return _beside_team(ctx, checkout, send(ctx, Write(drafts, place)))
    place = replace(place, repo=name_of(ctx, checkout, place.repo, register=True))
    write = Write(drafts, place, sighting_of(ctx, checkout))
    return _beside_team(ctx, checkout, _beside_notes(ctx, checkout, write, send(ctx, write)))


def _beside_team(ctx: Context, checkout: Checkout | None, results: list[Written]) -> list[Written]:
    """Work that began outside a joined repository keeps to the user's own store."""
    settings = ctx.settings
    is_own = not (settings.joined or settings.is_store_given) and ctx.caller.roots is None
    if checkout and is_own and (url := server_of(settings, checkout.root)):
        for result in results:
            result["unused"] = (
                f"It is in your own store, but sessions in {checkout.root} use {url}. "
                "For them and the team, save it from that folder."
            )
    return results


def _beside_notes(
    ctx: Context, checkout: Checkout, write: Write, results: list[Written]
) -> list[Written]:
    """A memory that was shared is no longer told, so a repeat must not be taken for it once its
    note says something else."""
    with open_folder(ctx, checkout) as folder:
        if folder is None:
            return results
        for at, draft in enumerate(write.drafts):
            if results[at]["op"] == "noop" and folder.has_overruled(
                results[at]["id"], draft["content"]
            ):
                retire(ctx, results[at]["id"], reason="Its shared note was changed or deleted.")
                results[at] = send(ctx, replace(write, drafts=[draft]))[0]
            if path := folder.shared_from(results[at]["superseded"]):
                results[at]["outdated_note"] = path
        rivals = functools.cache(lambda: SharedRivals(ctx, folder))
        for result, draft in zip(results, write.drafts, strict=True):
            # What has been shared is known by its note.
            named = [one for one in result["conflicts"] if not folder.stands_for(one["id"])]
            if result["op"] != "noop" and result["prompt_eligible"] and is_judged(draft):
                shared = [folder.shared_from([one["id"]]) for one in result["conflicts"]]
                found = rivals().of(result["id"], draft, shared) if folder.entries else []
                named[:0] = [one for one in found if one["id"] != result.get("outdated_note")]
            result["conflicts"] = named[: max(len(result["conflicts"]), MOST_NAMED)]
    return results
