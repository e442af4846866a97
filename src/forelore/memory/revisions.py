"""Changing what is remembered: correct, merge and promote. The old text stays as history."""

import time
from collections.abc import Sequence
from typing import Annotated, Any, get_args

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.place import Place
from forelore.access.receipts import Receipt
from forelore.access.repositories import checkout_of, name_of
from forelore.access.scope import at_memory, fetch
from forelore.backend import Request, send
from forelore.context import Context
from forelore.errors import ScopeError, ValidationError
from forelore.limits import Distinct, FilePath, Id, Label, Name, Reason, RepoName
from forelore.memory import disputes, drafts, rows, succession
from forelore.memory.anchors import renew_anchors
from forelore.memory.drafts import MAX_KEYWORDS, Draft, Verbatim
from forelore.memory.inspection import get_memory
from forelore.memory.notes import anchors_of
from forelore.memory.reversals import Recording
from forelore.memory.rivals import Rivals, of_stored
from forelore.memory.succession import strictest
from forelore.operation import operation
from forelore.records import Anchor, ExactType, MemoryType, Scope, Sensitivity
from forelore.store import anchors, links, memories
from forelore.store.memories import Stored
from forelore.store.visibility import ALL_STATES

MAX_MERGED = 100

CAUSES = {"corrects": "corrected", "merges": "merged", "promotes": "promoted"}

# All else that a revision does not give anew, it takes from its first source.
_OF_THE_TEXT = ("content", "content_key", "exact_value", "valid_from")


class Corrected(TypedDict):
    id: str
    superseded: list[str]
    reason: str
    receipt: Receipt


class Merged(TypedDict):
    id: str
    merged: list[str]
    kept: list[str]
    """Those of them that stay live, since their scope is wider."""
    count: int
    workspace: str
    sensitivity: Sensitivity
    trusted: bool
    pinned: bool
    reason: str
    receipt: Receipt


class Promoted(TypedDict):
    id: str
    promoted_from: str
    from_scope: Scope
    scope: Scope
    op: str
    reason: str
    receipt: Receipt


@operation(
    "write", reads_files=True, words="fix incorrect wrong mistaken outdated fact edit text revise"
)
def correct(
    ctx: Context,
    memory_id: Id,
    new_content: Verbatim,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    reason: Reason = "",
    exact_value: str | None = None,
    exact_value_type: ExactType = "literal",
    exact_value_span: list[int] | None = None,
    clear_exact_value: bool = False,
    redact_secrets: bool = False,
) -> Corrected:
    """Replace a memory's text. The old text stays as history.

    Its anchors move to the code as it is now. A changed text loses its exact value, unless one
    is given again.
    """
    if clear_exact_value and exact_value is not None:
        raise ValidationError("Give exact_value or clear_exact_value, not both.")
    old = get_memory(ctx, memory_id, workspace=workspace, repo=repo)
    draft = Draft(
        content=new_content,
        exact_value=exact_value,
        exact_value_type=exact_value_type,
        exact_value_span=exact_value_span,
        redact_secrets=redact_secrets,
    )
    text = drafts.check(ctx, draft).values["content"]
    if (
        (bound := old["exact_value"])
        and text == old["content"]
        and not (clear_exact_value or exact_value)
    ):
        draft |= {"content": text, "exact_value": bound["value"], "exact_value_type": bound["type"]}
        draft["exact_value_span"] = [bound["start"], bound["end"]]
    checkout = checkout_of(ctx, Place(repo=old["repo"], root=repo_root))
    if checkout and repo_root and name_of(ctx, checkout) != old["repo"]:
        checkout = checkout_of(ctx, Place(repo=old["repo"]))
    before = anchors_of(ctx, old["id"]) if old["anchors"] else []
    anchors = renew_anchors(ctx, checkout, before, text)
    return send(ctx, Correction(old["id"], draft, anchors, reason))


class Correction(Request[Corrected]):
    """Store a correction whose anchors have been made already."""

    effect = "write"
    memory_id: Id
    draft: Draft
    anchors: list[Anchor]
    reason: Reason = ""

    def answer(self, ctx: Context) -> Corrected:
        old, tied = fetch(ctx, self.memory_id), drafts.checked_anchors(self.anchors)
        new, receipt = _rewrite(ctx, "correct", [old], "corrects", self.draft, self.reason, tied)
        return {"id": new.id, "superseded": [old.id], "reason": self.reason, "receipt": receipt}


@operation("write", words="combine join unify duplicate memories into one")
def merge(
    ctx: Context,
    source_ids: Annotated[list[Label], Distinct(MAX_MERGED)],
    merged_content: Verbatim,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    title: str | None = None,
    mtype: MemoryType | None = None,
    scope: Scope | None = None,
    reason: Reason = "",
) -> Merged:
    """Replace several memories with one.

    It has the widest scope and the strictest sensitivity among them, any distrust and any pin. A
    session's note or a sensitive one is widened only by `scope`; else wider memories stay live.
    """
    if len(source_ids) < 2:
        raise ValidationError("A merge needs at least two different memories.")
    # The narrowest comes first and gives the repository, in which the anchors are checked.
    sources = [fetch(ctx, memory_id, Place(workspace, repo)) for memory_id in source_ids]
    sources.sort(key=lambda source: width(source.memory["scope"]))
    keys = {(s.memory["subject_key"], s.memory["claim_kind"]) for s in sources} - {("", "")}
    key, kind = keys.pop() if len(keys) == 1 else ("", "")
    draft = Draft(
        content=merged_content, scope=_merged_scope(sources, scope), document="", position=0
    )
    draft |= {"subject_key": key, "claim_kind": kind}
    if title is not None:
        draft["title"] = title
    if mtype:
        draft["mtype"] = mtype
    new, receipt = _rewrite(ctx, "merge", sources, "merges", draft, reason)
    return {
        "id": new.id,
        "merged": source_ids,
        "kept": [s.id for s in sources if width(s.memory["scope"]) > width(new.memory["scope"])],
        "count": len(source_ids),
        "workspace": new.memory["workspace"],
        "sensitivity": new.memory["sensitivity"],
        "trusted": new.memory["provenance"]["trusted"],
        "pinned": new.memory["pinned"],
        "reason": reason,
        "receipt": receipt,
    }


@operation("write", words="widen scope share with every repository keep beyond session")
def promote(
    ctx: Context,
    memory_id: Id,
    target_scope: Scope,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    reason: Reason = "",
) -> Promoted:
    """Widen a memory's scope: from session to repo, or on to workspace."""
    old, scope = fetch(ctx, memory_id, Place(workspace, repo)), target_scope
    memory = old.memory
    if width(scope) <= width(memory["scope"]):
        raise ValidationError(f"{old.id} has the scope '{memory['scope']}'. Name a wider one.")
    if not memory["provenance"]["trusted"]:
        raise ValidationError(f"{old.id} has not been approved, so it cannot be promoted.")
    same = {name: old.row[name] for name in ("content", "content_key", "exact_value")}
    values = inherit(ctx, [old], Draft(content="-", scope=scope)) | same
    indexed = rows.index(ctx, values)
    with ctx.db.write(at_memory(ctx, memory_id)):
        new = derive(ctx, [old], "promotes", values, indexed, reason)
        if twin := succession.find_twin(ctx.db, new.row, besides=new.id):
            succession.replace(ctx.db, twin, new, "says the same", new.memory["ingested_at"])
        outcome = succession.settle_later(ctx.db, new)
        receipt = _receipt(ctx, "promote", new, [old], reason)
    return {
        "id": new.id,
        "promoted_from": old.id,
        "from_scope": memory["scope"],
        "scope": scope,
        "op": outcome.op,
        "reason": reason,
        "receipt": receipt,
    }


def inherit(ctx: Context, sources: Sequence[Stored], draft: Draft) -> dict[str, Any]:
    """Values for a new text: those of the first source, and the strictest or strongest of all."""
    own = drafts.check(ctx, draft).values
    if own["review_state"] == "quarantined":
        raise ValidationError(f"The new text {own['review_reason']}, so nothing was changed.")
    if not own["content"]:
        raise ValidationError("The new text is only context that Forelore itself supplied.")
    first, every = sources[0], [source.row for source in sources]
    place = Place(repo=first.memory["repo"], session_id=first.memory["session_id"])
    scope = rows.scope_in(place, own["scope"], of=first.id) if own["scope"] else first.row["scope"]
    least_trusted = max(every, key=lambda row: ALL_STATES.index(row["review_state"]))
    keywords = dict.fromkeys(word for row in every for word in row["keywords"])
    return (
        own
        | {name: first.row[name] for name in own if name not in (*draft, *_OF_THE_TEXT)}
        | {name: least_trusted[name] for name in ("review_state", "review_reason")}
        | {name: max(row[name] for row in every) for name in ("importance", "pinned", "stability")}
        | {
            "scope": scope,
            "sensitivity": strictest([row["sensitivity"] for row in every]),
            "keywords": list(keywords)[:MAX_KEYWORDS],
        }
    )


def derive(
    ctx: Context,
    sources: Sequence[Stored],
    relation: str,
    values: dict[str, Any],
    indexed: rows.Indexed,
    reason: str,
    tied: list[Anchor] | None = None,
) -> Stored:
    """Write the new memory and link it. Unless it is a digest, its sources end where it begins.

    A source with readers that the new memory lacks stays, or they would lose the fact.
    """
    db, now = ctx.db, time.time()
    for source in sources:
        current = require_live(fetch(ctx, source.id))
        if current.row["clocks"] != source.row["clocks"]:
            raise ValidationError(f"{source.id} was changed just now. Look at it, and try again.")
    ids = [source.id for source in sources]
    if tied is None:
        tied = [anchor for found in anchors.of(db, ids).values() for anchor in found]
    start = max(now, *(source.memory["valid_from"] for source in sources))
    first = sources[0]
    session_id = first.memory["session_id"] if relation in CAUSES else None
    home = rows.Home(first.workspace_id, first.repo_id, session_id)
    values = rows.placed(values | {"valid_from": start}, home, now)
    new = fetch(ctx, rows.insert(ctx, values, indexed, tied))
    for source in sources:
        links.add(db, new.id, source.id, relation, "temporal", reason)
        if relation in CAUSES and width(source.memory["scope"]) <= width(new.memory["scope"]):
            memories.end(
                db, source.id, start, CAUSES[relation], now=now, successor=new.id, reason=reason
            )
    for source in sources if relation in CAUSES else ():
        disputes.hand_on(db, source, new)
    return new


def width(scope: Scope) -> int:
    return get_args(Scope).index(scope)


def require_live(stored: Stored) -> Stored:
    end = stored.memory["valid_to"]
    if end is not None and end <= time.time():
        raise ValidationError(
            f"{stored.id} is history already. Use the memory that followed it, or undo its ending."
        )
    return stored


def _rewrite(
    ctx: Context,
    action: str,
    sources: list[Stored],
    relation: str,
    draft: Draft,
    reason: str,
    tied: list[Anchor] | None = None,
) -> tuple[Stored, Receipt]:
    values = inherit(ctx, sources, draft)
    indexed = rows.index(ctx, values)
    old, rivals = sources[0], Rivals()
    is_new = relation == "corrects" and old.memory["provenance"]["trusted"]
    if is_new and not disputes.is_respelled(old.memory["content"], values["content"]):
        said = {**old.memory, "content": values["content"], "valid_from": None}
        rivals = of_stored(ctx, said, indexed.prepared)
    with ctx.db.write(at_memory(ctx, old.id)), Recording(ctx.db) as recording:
        new = derive(ctx, sources, relation, values, indexed, reason, tied)
        if rivals and new.memory["provenance"]["trusted"]:
            succession.settle_rewritten(ctx.db, old, new, rivals)
        return new, recording.keep(_receipt(ctx, action, new, sources, reason), [new.id])


def _receipt(ctx: Context, action: str, new: Stored, sources: list[Stored], reason: str) -> Receipt:
    targets = [new.id, *(source.id for source in sources)]
    return receipts.record(
        ctx, action, new.workspace_id, repo_id=new.repo_id, targets=targets, detail=reason
    )


def _merged_scope(sources: list[Stored], asked: Scope | None) -> Scope:
    if len({source.workspace_id for source in sources}) > 1:
        raise ScopeError("These memories are in different workspaces. Move them together first.")
    private = (
        source
        for source in sources
        if source.memory["scope"] == "session" or source.memory["sensitivity"] != "normal"
    )
    usual = next(private, sources[-1]).memory["scope"]
    scope = asked or usual
    narrow = [source for source in sources if source.memory["scope"] != "workspace"]
    column = {"session": "session_id", "repo": "repo_id"}.get(scope)
    if column and len({s.row[column] for s in narrow if s.row[column]}) > 1:
        raise ScopeError(f"These memories are from more than one {scope}. Give a wider scope.")
    return scope
