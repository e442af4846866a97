"""From what a caller gives to a row that may be stored: limits, guards and trust."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Required

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.errors import ValidationError
from forelore.guards import injection, secrets
from forelore.guards.echo import without_echo
from forelore.records import Anchor, ExactType, ExactValue, MemoryType, Scope, Sensitivity, When
from forelore.store import retention
from forelore.text import (
    MAX_CONTENT,
    MAX_NAME,
    MAX_REASON,
    MAX_TITLE,
    check_choice,
    check_range,
    check_text,
    check_texts,
    parse_time,
)

MAX_KEYWORDS = 64
MAX_ANCHORS = 200
MAX_METADATA_BYTES = 16_384
MAX_METADATA_DEPTH = 16
LOCAL_SOURCES = ("agent", "user", "human", "owner", "cli", "intent_api")

MAX_VALUE = 4096


class Fact(TypedDict, total=False):
    """One memory to write. `remember` describes the fields."""

    content: Required[str]
    title: str
    mtype: MemoryType
    scope: Scope | None
    importance: float
    pinned: bool
    keywords: list[str] | None
    metadata: dict[str, Any] | None
    source: str
    trusted: bool | None
    citation: str
    kind: str | None
    sensitivity: Sensitivity
    retention_class: retention.RetentionClass | None
    retention_reason: str
    valid_from: When
    subject_key: str
    claim_kind: str
    exact_value: str | None
    exact_value_type: ExactType
    exact_value_span: list[int] | None
    replaces: str | None
    keep_both: bool
    resolve_conflicts: bool
    redact_secrets: bool


class Draft(Fact, total=False):
    """A fact with what only Forelore's own callers add."""

    anchors: list[Anchor]
    document: str
    position: int


class Checked(NamedTuple):
    values: dict[str, Any]
    """Columns of `memories`, but for the id, place and times. An echo has no `content` left."""
    anchors: list[Anchor]
    redacted: bool


def check(ctx: Context, draft: Draft) -> Checked:
    if unknown := draft.keys() - Draft.__annotations__.keys():
        raise ValidationError(f"A fact has no field {secrets.redact(min(map(str, unknown)))!r}.")
    given = _texts(draft)
    # An import copies a file as it is, even one that shows what Forelore's context looks like.
    if not given["document"]:
        given["content"] = without_echo(given["content"]).strip()
    redacting = bool(draft.get("redact_secrets"))
    texts = {
        field: secrets.screen_json(field, value, redacting=redacting)
        for field, value in given.items()
    }
    if reason := texts.pop("retention_reason"):
        texts["metadata"] = texts["metadata"] | {"retention_reason": reason}
    values = texts | _settings(draft) | _trust(ctx, draft, texts)
    values["content_key"] = content_key(texts["content"])
    values["exact_value"] = bind(
        texts["content"],
        draft.get("exact_value"),
        draft.get("exact_value_type", "literal"),
        _span(draft),
    )
    return Checked(values, _anchors(draft), any(given[f] != texts[f] for f in ("content", "title")))


def content_key(content: str) -> str:
    """Equal for texts that differ only in letter case, spacing or the final stop."""
    folded = " ".join(unicodedata.normalize("NFC", content).casefold().split()).rstrip(".。! ")
    return hashlib.sha256(folded.encode()).hexdigest()[:24]


def bind(
    content: str, value: str | None, kind: str, span: Sequence[int] | None
) -> ExactValue | None:
    if value is None:
        if span is not None:
            raise ValidationError("exact_value_span needs an exact_value.")
        return None
    check_text("exact_value", value, MAX_VALUE, required=True)
    exact_type: ExactType = check_choice("exact_value_type", kind, ExactType)
    if not _has_type(value, exact_type):
        raise ValidationError(f"exact_value is not a valid {exact_type}.")
    start, end = span or _only_span(content, value)
    if start < 0 or content[start:end] != value or end - start != len(value):
        raise ValidationError("The text at exact_value_span is not exact_value.")
    return {"value": value, "type": exact_type, "start": start, "end": end}


def _texts(draft: Mapping[str, Any]) -> dict[str, Any]:
    limits = {"title": MAX_TITLE, "citation": MAX_TITLE, "document": 4096}
    limits |= {"subject_key": MAX_TITLE, "retention_reason": MAX_REASON}
    limits |= dict.fromkeys(("source", "kind", "claim_kind"), MAX_NAME)
    texts: dict[str, Any] = {
        field: check_text(field, draft.get(field), limit) for field, limit in limits.items()
    }
    return texts | {
        "content": check_text("content", draft.get("content", ""), MAX_CONTENT, required=True),
        "source": texts["source"] or "agent",
        "keywords": check_texts("keywords", draft.get("keywords"), MAX_KEYWORDS, 128),
        "metadata": _metadata(draft.get("metadata") or {}),
    }


def _metadata(given: object) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise ValidationError(f"metadata must be an object, not {type(given).__name__}.")
    try:
        text = json.dumps(given, ensure_ascii=False, allow_nan=False)
        size = len(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise ValidationError("metadata must hold only JSON values and valid Unicode.") from error
    if size > MAX_METADATA_BYTES:
        raise ValidationError(f"metadata has {size:,} bytes; the limit is {MAX_METADATA_BYTES:,}.")
    level: list[Any] = [given]
    for _ in range(MAX_METADATA_DEPTH):
        nested = (v.values() if isinstance(v, dict) else v for v in level)
        level = [
            item for items in nested for item in items if isinstance(item, dict | list | tuple)
        ]
    if level:
        raise ValidationError(f"metadata is nested deeper than {MAX_METADATA_DEPTH} levels.")
    plain: dict[str, Any] = json.loads(text)
    return plain


def _settings(draft: Draft) -> dict[str, Any]:
    scope = draft.get("scope")
    if str(scope).lower() == "user":
        raise ValidationError("The scope 'user' is not supported. Use 'workspace' instead.")
    mtype = check_choice("mtype", draft.get("mtype", "semantic"), MemoryType)
    lasting = draft.get("retention_class") or "normal"
    lasting = check_choice("retention_class", lasting, retention.RetentionClass)
    importance = check_range("importance", draft.get("importance", 0.0), 0.0, 1.0)
    return {
        "scope": check_choice("scope", scope, Scope) if scope else None,
        "mtype": mtype,
        "importance": importance or retention.IMPORTANCE[lasting],
        "pinned": bool(draft.get("pinned")),
        "sensitivity": check_choice("sensitivity", draft.get("sensitivity", "normal"), Sensitivity),
        "stability": retention.initial_stability(mtype, lasting),
        "valid_from": parse_time("valid_from", draft.get("valid_from")),
        "position": check_range("position", draft.get("position", 0), 0, 2**31),
    }


def _trust(ctx: Context, draft: Draft, texts: Mapping[str, Any]) -> dict[str, str]:
    shown = [texts[field] for field in ("title", "content", "source", "citation")]
    if why := injection.objection("\n".join([*shown, *texts["keywords"]])):
        return {"review_state": "quarantined", "review_reason": why}
    trusted = draft.get("trusted")
    local = texts["source"].lower() in LOCAL_SOURCES
    # Only the owner can vouch for outside content.
    if trusted is not False and (local or (trusted and ctx.caller.role == "owner")):
        return {"review_state": "approved", "review_reason": ""}
    why = "was marked as untrusted" if local else "comes from outside"
    return {"review_state": "pending", "review_reason": why}


def _span(draft: Draft) -> list[int] | None:
    """The span within the text as stored, which has lost its leading space."""
    span, content = draft.get("exact_value_span"), draft["content"]
    if span is None:
        return None
    if not isinstance(span, list | tuple) or len(span) != 2:
        raise ValidationError("exact_value_span must be [start, end].")
    shift = len(content) - len(content.lstrip())
    return [check_range("exact_value_span", edge, 0, MAX_CONTENT) - shift for edge in span]


def _anchors(draft: Draft) -> list[Anchor]:
    anchors = draft.get("anchors", [])
    if len(anchors) > MAX_ANCHORS:
        raise ValidationError(f"A memory can be anchored to at most {MAX_ANCHORS} places.")
    for anchor in anchors:
        secrets.screen("files", check_text("A file's path", anchor["path"], 4096, required=True))
        secrets.screen("symbols", check_text("A symbol", anchor["symbol"], MAX_TITLE))
        _metadata(anchor["baseline"])
    return anchors


def _only_span(content: str, value: str) -> tuple[int, int]:
    literal = re.escape(value)
    # 100 is not found inside 1000 while it also stands alone.
    found = list(re.finditer(rf"(?<!\w){literal}(?!\w)", content)) or list(
        re.finditer(literal, content)
    )
    if not found:
        raise ValidationError("exact_value does not occur in the content. Copy it exactly.")
    if len(found) > 1:
        raise ValidationError(
            f"exact_value occurs {len(found)} times in the content. Give exact_value_span."
        )
    return found[0].span()


def _has_type(value: str, exact_type: ExactType) -> bool:
    if exact_type in ("number", "date"):
        return any(map(str.isdigit, value))
    if exact_type == "json":
        try:
            json.loads(value)
        except (ValueError, RecursionError):
            return False
    return True
