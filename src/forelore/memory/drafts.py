"""From what a caller gives to a row that may be stored: limits, guards and trust."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Required, cast

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.errors import ValidationError
from forelore.guards import injection, secrets
from forelore.guards.echo import without_echo
from forelore.limits import (
    MAX_ANCHORS,
    MAX_CONTENT,
    MAX_PATH,
    MAX_REASON,
    MAX_TITLE,
    Between,
    Distinct,
    Fraction,
    Label,
    Text,
    storable,
)
from forelore.records import Anchor, ExactType, ExactValue, MemoryType, Scope, Sensitivity, When
from forelore.store import retention
from forelore.text import parse_time

MAX_KEYWORDS = 64
MAX_METADATA_BYTES = 16_384
MAX_METADATA_DEPTH = 16
LOCAL_SOURCES = ("agent", "user", "human", "owner", "cli", "intent_api")

MAX_VALUE = 4096


Keywords = Annotated[list[Annotated[str, Text(128)]], Distinct(MAX_KEYWORDS)]
Title = Annotated[str, Text(MAX_TITLE)]
Verbatim = Annotated[str, Text(MAX_CONTENT, required=True, trimmed=False)]
"""A memory's text as it was given, which is what `exact_value_span` counts in."""
Literally = Annotated[str, Text(MAX_VALUE, required=True, trimmed=False)]
Span = Annotated[list[Annotated[int, Between(0, MAX_CONTENT)]], Between(2, 2)]


class Fact(TypedDict, total=False):
    """One memory to write, and how. These are the arguments of `remember`."""

    content: Required[Verbatim]
    title: Title
    mtype: MemoryType
    scope: Scope | None
    importance: Fraction
    pinned: bool
    keywords: Keywords | None
    metadata: dict[str, Any] | None
    source: Label
    trusted: bool | None
    citation: Title
    kind: Label | None
    sensitivity: Sensitivity
    retention_class: retention.RetentionClass | None
    retention_reason: Annotated[str, Text(MAX_REASON)]
    valid_from: When
    subject_key: Title
    claim_kind: Label
    exact_value: Literally | None
    exact_value_type: ExactType
    exact_value_span: Span | None
    replaces: Label | None
    keep_both: bool
    resolve_conflicts: bool
    redact_secrets: bool


class Draft(Fact, total=False):
    """A fact with what only Forelore's own callers add."""

    anchors: list[Anchor]
    document: Annotated[str, Text(MAX_PATH)]
    position: Annotated[int, Between(0, 2**31)]


# Each field of a draft that becomes a column is in one of these two.
TEXTS: dict[str, type] = {
    **dict.fromkeys(("content", "title", "citation", "document", "source", "kind"), str),
    **dict.fromkeys(("subject_key", "claim_kind", "retention_reason"), str),
    "keywords": list,
    "metadata": dict,
}
"""Someone's words: screened for secrets, and withheld until they are approved."""
_SETTINGS: dict[str, Any] = {
    "scope": None,
    "mtype": "semantic",
    "importance": 0.0,
    "pinned": False,
    "sensitivity": "normal",
    "valid_from": None,
    "position": 0,
}


class Checked(NamedTuple):
    values: dict[str, Any]
    """Columns of `memories`, but for the id, place and times. An echo has no `content` left."""
    anchors: list[Anchor]
    redacted: bool


def check(ctx: Context, draft: Draft) -> Checked:
    # Most drafts are made by importers, and have passed through no operation.
    from forelore.arguments import checked

    draft = cast("Draft", checked(Draft, draft))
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
    anchors = checked_anchors(draft.get("anchors", []))
    return Checked(values, anchors, any(given[f] != texts[f] for f in ("content", "title")))


def checked_anchors(anchors: list[Anchor]) -> list[Anchor]:
    if len({(anchor["path"], anchor["symbol"]) for anchor in anchors}) > MAX_ANCHORS:
        raise ValidationError(f"A memory can be anchored to at most {MAX_ANCHORS} places.")
    for anchor in anchors:
        Text(MAX_PATH, required=True, guard=storable).check("files", anchor["path"])
        Text(MAX_PATH, guard=storable).check("symbols", anchor["symbol"])
        _metadata(anchor["baseline"])
    return anchors


def content_key(content: str) -> str:
    """Equal for texts that differ only in letter case, spacing or the final stop."""
    folded = " ".join(unicodedata.normalize("NFC", content).casefold().split()).rstrip(".。! ")
    return hashlib.sha256(folded.encode()).hexdigest()[:24]


def bind(
    content: str, value: str | None, exact_type: ExactType, span: Sequence[int] | None
) -> ExactValue | None:
    if value is None:
        if span is not None:
            raise ValidationError("exact_value_span needs an exact_value.")
        return None
    if not _has_type(value, exact_type):
        raise ValidationError(f"exact_value is not a valid {exact_type}.")
    start, end = span or _only_span(content, value)
    if start < 0 or content[start:end] != value or end - start != len(value):
        raise ValidationError("The text at exact_value_span is not exact_value.")
    return {"value": value, "type": exact_type, "start": start, "end": end}


def _texts(draft: Mapping[str, Any]) -> dict[str, Any]:
    given = {field: draft.get(field) or empty() for field, empty in TEXTS.items()}
    return given | {
        "content": draft["content"].strip(),
        "source": given["source"] or "agent",
        "metadata": _metadata(given["metadata"]),
    }


def _metadata(given: dict[str, Any]) -> dict[str, Any]:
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


def _settings(draft: Mapping[str, Any]) -> dict[str, Any]:
    given = {field: draft.get(field, usual) for field, usual in _SETTINGS.items()}
    lasting = draft.get("retention_class") or "normal"
    return given | {
        "importance": given["importance"] or retention.IMPORTANCE[lasting],
        "stability": retention.initial_stability(given["mtype"], lasting),
        "valid_from": parse_time("valid_from", given["valid_from"]),
    }


def _trust(ctx: Context, draft: Draft, texts: Mapping[str, Any]) -> dict[str, str]:
    shown = [texts[field] for field in ("title", "content", "source", "citation")]
    if why := injection.objection("\n".join([*shown, *texts["keywords"]])):
        return {"review_state": "quarantined", "review_reason": why}
    trusted = draft.get("trusted")
    local = texts["source"].lower() in LOCAL_SOURCES
    # Only the owner can vouch for outside content.
    if trusted is not False and (local or (trusted and ctx.caller.may("owner"))):
        return {"review_state": "approved", "review_reason": ""}
    why = "was marked as untrusted" if local else "comes from outside"
    return {"review_state": "pending", "review_reason": why}


def _span(draft: Draft) -> list[int] | None:
    """The span within the text as stored, which has lost its leading space."""
    span, content = draft.get("exact_value_span"), draft["content"]
    return span and [edge - len(content) + len(content.lstrip()) for edge in span]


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
