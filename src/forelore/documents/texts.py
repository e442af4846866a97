"""Importing a string."""

from typing import Annotated, Any, Literal, NamedTuple

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.receipts import Receipt
from forelore.access.scope import destination, find_workspace
from forelore.context import Context
from forelore.documents import files, formats
from forelore.documents.batches import Batch
from forelore.documents.passages import cut
from forelore.documents.sources import source_id_of
from forelore.errors import ValidationError
from forelore.guards import secrets
from forelore.guards.echo import without_echo
from forelore.limits import Filter, Label, Name, RepoName, Text
from forelore.llm.assistant import NOT_SENT, consult
from forelore.llm.claims import is_backed, safe_reason
from forelore.memory.drafts import Draft, content_key
from forelore.memory.intake import MAX_BATCH, Write
from forelore.operation import operation
from forelore.records import MemoryType, ReviewState, Scope, Sensitivity
from forelore.store import imports, memories
from forelore.text import counted, new_id

TextFormat = Literal["markdown", "text", "rst", "html", "json", "jsonl", "table", "xml", "code"]

MAX_TEXT = 1_000_000

_EMBEDDED_AT_ONCE = 50

MAX_PASSAGES = 40

_PER_CALL, _FACTS_PER_PASSAGE = 4, 12
_TASK = (
    "Extract what a software team should remember from the numbered passages: decisions with their"
    " reasons, constraints, procedures and events. Each fact is one sentence that stands alone, in"
    " the passage's own words and language, with that passage's number. Its type is semantic (a"
    " fact), procedural (how to do something) or episodic (an event); its retention is ephemeral if"
    " it will not matter in a week."
)


class _Fact(TypedDict):
    text: str
    passage: int
    type: Literal["semantic", "procedural", "episodic"]
    retention: Literal["normal", "ephemeral"]
    keywords: list[str]


class _Facts(TypedDict):
    facts: list[_Fact]


class IngestedFact(TypedDict):
    id: str
    op: str
    review_state: ReviewState


class Ingested(TypedDict):
    workspace: str
    repo: str | None
    count: int
    extracted: bool
    """Whether an LLM turned the text into facts."""
    note: str
    redacted: bool
    facts: list[IngestedFact]
    receipt: Receipt | None


class Extraction(NamedTuple):
    drafts: list[Draft]
    """Facts, and each passage that gave none, so that no part of the text is lost."""
    facts: int
    note: str


@operation("write", words="import paste long text transcript page split chunk extract facts")
def ingest(
    ctx: Context,
    content: Annotated[str, Text(MAX_TEXT, required=True)],
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    session_id: Filter | None = None,
    mtype: MemoryType = "semantic",
    scope: Scope | None = None,
    name: Label = "",
    text_format: TextFormat = "markdown",
    extract: bool = False,
    metadata: dict[str, Any] | None = None,
    source: str = "import",
    trusted: bool | None = None,
    kind: str | None = None,
    sensitivity: Sensitivity = "normal",
    resolve_conflicts: bool = True,
    redact_secrets: bool = True,
) -> Ingested:
    """Split a long text into passages and store them. An agent's wait for the owner's review.

    Ingesting under the same `name` again replaces what has changed. With `extract`, the LLM
    provider turns the text into single facts, which wait for review unless `trusted`.
    """
    safe = secrets.screen("content", content, redacting=redact_secrets)
    place = destination(ctx, Place(workspace, repo, session_id=session_id))
    found = find_workspace(ctx, place.workspace)
    drafts, extracted, note = _passages(name, without_echo(safe), text_format), 0, ""
    if len(drafts) > 1:
        # The same text gets the same name again, and its passages are then known as duplicates.
        known = found and imports.text_holding(ctx.db, found.id, content_key(drafts[0]["content"]))
        document = known or new_id("txt")
        drafts = [one | {"document": document, "position": at} for at, one in enumerate(drafts)]
    if extract and drafts:
        drafts, extracted, note = extract_facts(ctx, drafts, sensitivity)
    shared: Draft = {
        "content": "",
        "mtype": mtype,
        "scope": scope,
        "source": source,
        "trusted": not extracted if trusted is None else trusted,
        "sensitivity": sensitivity,
        "resolve_conflicts": resolve_conflicts,
        "redact_secrets": redact_secrets,
    }
    own: Any = {"metadata": metadata} | ({"kind": kind} if kind else {})
    drafts = [shared | draft | own for draft in drafts]
    facts, receipt = _store(ctx, name, drafts, place) if drafts else ([], None)
    return {
        "workspace": place.workspace,
        "repo": place.repo,
        "count": len(facts),
        "extracted": bool(extracted),
        "note": note,
        "redacted": safe != content,
        "facts": facts,
        "receipt": receipt,
    }


def extract_facts(ctx: Context, passages: list[Draft], sensitivity: str) -> Extraction:
    if sensitivity != "normal":
        return _unchanged(passages, NOT_SENT)
    if len(passages) > MAX_PASSAGES:
        return _unchanged(passages, f"the text has over {MAX_PASSAGES} passages")
    facts: dict[int, dict[str, Draft]] = {at: {} for at in range(len(passages))}
    dropped = 0
    for start in range(0, len(passages), _PER_CALL):
        shown = dict(enumerate(passages[start : start + _PER_CALL], 1))
        data = [{"n": n, "title": one["title"], "text": one["content"]} for n, one in shown.items()]
        reply = consult(ctx, "extraction", _TASK, {"passages": data}, _Facts)
        if reply.value is None:
            return _unchanged(passages, reply.problem)
        for fact in reply.value["facts"][: _PER_CALL * _FACTS_PER_PASSAGE]:
            origin = shown.get(fact["passage"])
            if not origin or not is_backed(fact["text"], f"{origin['title']}\n{origin['content']}"):
                dropped += 1
                continue
            facts[start + fact["passage"] - 1][fact["text"]] = {
                "content": fact["text"],
                "citation": origin["citation"],
                "kind": "extracted",
                "mtype": fact["type"],
                "retention_class": fact["retention"],
                "keywords": [safe_reason(word)[:128] for word in fact["keywords"][:8]],
            }
    count = sum(map(len, facts.values()))
    if not count:
        return _unchanged(passages, "the LLM gave no fact that the text backs")
    drafts = [one for at, found in facts.items() for one in found.values() or [passages[at]]]
    note = f"Dropped {counted(dropped, 'fact')} that the text does not back." if dropped else ""
    return Extraction(drafts, count, note)


def _passages(name: str, text: str, text_format: str) -> list[Draft]:
    try:
        parsed = formats.read_text(text, text_format)
    except RecursionError as error:
        raise ValidationError("content is nested too deeply.") from error
    passages = cut(parsed.sections)
    if len(passages) > MAX_BATCH:
        raise ValidationError(f"content has over {MAX_BATCH:,} passages. Import it as a file.")
    drafts = files.drafts_of(name, parsed._replace(title=parsed.title or name), passages)
    return [draft | {"citation": draft["citation"].lstrip("§, ")} for draft in drafts]


def _store(
    ctx: Context, name: str, drafts: list[Draft], place: Place
) -> tuple[list[IngestedFact], Receipt | None]:
    if not name:
        from forelore.search.index import models

        embed = len(drafts) <= _EMBEDDED_AT_ONCE and bool(models(ctx).embedder(download=False))
        results = Write(drafts, place, embed=embed).answer(ctx)
        facts = [
            IngestedFact(id=r["id"], op=r["op"], review_state=r["review_state"]) for r in results
        ]
        return facts, results[-1]["receipt"]
    own = place.session_id if drafts[0]["scope"] == "session" else None
    about = {"importer": "text", "source": "Ingested text"}
    for draft in drafts:
        draft["metadata"] = (draft["metadata"] or {}) | about
    source_id = source_id_of("text", place.repo, own)
    done = Batch(source_id, place, [{"path": name, "drafts": drafts}]).answer(ctx)
    outcome = done["outcomes"][0]
    if outcome["status"] == "failed":
        raise ValidationError(outcome["reason"])
    if outcome["status"] == "conflict":
        raise ValidationError("A passage that has changed was corrected in memory. Use a new name.")
    stored = memories.by_ids(ctx.db, outcome["ids"])
    return [
        IngestedFact(
            id=memory_id,
            op="add" if at in outcome["added"] else "noop",
            review_state=stored[memory_id].row["review_state"],
        )
        for at, memory_id in enumerate(outcome["ids"])
        if memory_id
    ], done["receipt"]


def _unchanged(passages: list[Draft], why: str) -> Extraction:
    return Extraction(passages, 0, f"Stored as passages, not as facts: {why}.")
