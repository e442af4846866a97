"""Engraphis's REST routes, which are served under `/api`."""

from forelore.compat.engraphis import results
from forelore.compat.engraphis.calls import (
    MAYBE_INT,
    MAYBE_NUMBER,
    MAYBE_TEXT,
    MAYBE_TEXTS,
    TIMES,
    Call,
    Parameters,
    invoke,
    takes,
)
from forelore.compat.engraphis.results import Result
from forelore.compat.engraphis.tools import BRIEF, CLASSIC
from forelore.context import Context
from forelore.errors import ValidationError

_PLACE = {"workspace": MAYBE_TEXT, "repo": MAYBE_TEXT}
_BY_ID = {"id": "memory_id"}
_CHANGE = {"id": str, **_PLACE, "reason": (str, "")}


def _like(tool: str, parameters: Parameters, **renamed: str) -> Call:
    """A tool's call under other parameters."""
    return CLASSIC[tool]._replace(parameters=parameters, renamed=renamed)


def _check_version(ctx: Context, given: Result) -> None:
    """A version is a memory's id, and it is the current one until the memory ends."""
    memory = invoke(ctx, "inspect", given)["memory"]
    if given["expected_version"] != memory["id"] or memory["valid_to"] is not None:
        raise ValidationError(
            "expected_version is not the memory's current version, so nothing was changed. "
            "Read the memory again."
        )


def _revise(ctx: Context, given: Result) -> Result:
    if "expected_version" in given:
        _check_version(ctx, given)
    revised = (
        invoke(ctx, "correct", given) if "new_content" in given else {"id": given["memory_id"]}
    )
    if given.keys() & {"title", "mtype", "importance"}:
        invoke(ctx, "update_memory", given | {"memory_id": revised["id"]})
    return revised | {"version": revised["id"]}


_WRITE = {
    **_PLACE,
    "session_id": MAYBE_TEXT,
    "mtype": (str, "semantic"),
    "scope": MAYBE_TEXT,
    "title": (str, ""),
    "importance": (float, 0.0),
    "keywords": MAYBE_TEXTS,
    "metadata": (dict | None, None),
    "source": (str, "agent"),
    "trusted": (bool, True),
    "dedupe": (bool, True),
    "retention_class": MAYBE_TEXT,
    "retention_reason": (str, ""),
    "valid_from": MAYBE_NUMBER,
    "subject_key": (str, ""),
    "claim_kind": (str, ""),
}
_RECALL = {
    **_PLACE,
    "session_id": MAYBE_TEXT,
    "k": (int, 8),
    "mtype": MAYBE_TEXT,
    **TIMES,
    "token_budget": MAYBE_INT,
    "retrieval_profile": (str, "balanced"),
    "response_mode": (str, "full"),
    "diagnostics": (bool, False),
}
_CODE = {"workspace": MAYBE_TEXT, "repo": str, **TIMES}

ROUTES = {
    "POST /remember": _like("remember", takes(content=str, **_WRITE)),
    "POST /intent/remember": _like("remember", takes(text=str, **_WRITE), text="content"),
    "GET /recall": _like("recall", takes(q=str, **_RECALL), q="query"),
    "POST /intent/recall": _like("recall", takes(query=str, intent=MAYBE_TEXT, **_RECALL)),
    "POST /answer": _like(
        "recall_grounded",
        takes(
            query=str,
            **_PLACE,
            session_id=MAYBE_TEXT,
            k=(int, 8),
            max_citations=(int, 5),
            min_support=MAYBE_NUMBER,
            **TIMES,
            token_budget=MAYBE_INT,
        ),
    ),
    "GET /memories": Call(
        "list_memories",
        takes(**_PLACE, q=(str, ""), limit=(int, 200), mtype=MAYBE_TEXT, cursor=(str, ""), **TIMES),
    ),
    "GET /memory/{id}": Call("inspect", takes(id=str, **_PLACE), renamed=_BY_ID),
    "GET /memory/{id}/history": Call(
        "inspect", takes(id=str, **_PLACE, **TIMES), results.history, _BY_ID
    ),
    "GET /why": _like("why", takes(q=str, **_PLACE, k=(int, 5), **TIMES), q="query"),
    "GET /timeline": _like(
        "timeline",
        takes(q=str, **_PLACE, limit=(int, 20), closed_only=(bool, False), **TIMES),
        q="query",
    ),
    "POST /pin": _like("pin", takes(**_CHANGE, pinned=(bool, True)), **_BY_ID),
    "POST /retire": _like("retire", takes(**_CHANGE), **_BY_ID),
    "POST /forget": _like("forget", takes(**_CHANGE), **_BY_ID),
    "POST /secure-erase": _like(
        "secure_erase", takes(**_CHANGE, confirmed=(bool, False)), **_BY_ID
    ),
    "POST /promote": _like("promote", takes(**_CHANGE, target_scope=str), **_BY_ID),
    "POST /correct": _like(
        "correct", takes(**_CHANGE, content=str), content="new_content", **_BY_ID
    ),
    "POST /merge": Call(
        "merge",
        takes(
            ids=list[str],
            content=str,
            **_PLACE,
            title=MAYBE_TEXT,
            memory_type=MAYBE_TEXT,
            scope=MAYBE_TEXT,
            reason=(str, ""),
        ),
        renamed={"ids": "source_ids", "content": "merged_content"},
    ),
    "POST /memory/update": Call(
        "update_memory",
        takes(id=str, **_PLACE, title=MAYBE_TEXT, memory_type=MAYBE_TEXT, importance=MAYBE_NUMBER),
        renamed=_BY_ID,
    ),
    "POST /memory/revise": Call(
        "correct",
        takes(
            **_CHANGE,
            expected_version=MAYBE_TEXT,
            operation_id=MAYBE_TEXT,
            content=MAYBE_TEXT,
            title=MAYBE_TEXT,
            mtype=MAYBE_TEXT,
            importance=MAYBE_NUMBER,
        ),
        renamed=_BY_ID | {"content": "new_content"},
        instead=_revise,
    ),
    "POST /intent/link": _like(
        "link",
        takes(
            source_id=str,
            target_id=str,
            **_PLACE,
            relation=(str, "related"),
            layer=MAYBE_TEXT,
            reason=(str, ""),
        ),
        source_id="a",
        target_id="b",
    ),
    "POST /consolidate": _like(
        "consolidate",
        takes(**_PLACE, dry_run=(bool, True), infer=(bool, False), structured=(bool, False)),
    ),
    "GET /review-inbox": Call("review_inbox", takes(**_PLACE, limit=(int, 50)), results.inbox),
    "POST /adaptive-context": Call(
        "adaptive_context",
        takes(
            query=str,
            history=str,
            **_PLACE,
            session_id=MAYBE_TEXT,
            mtypes=MAYBE_TEXTS,
            **TIMES,
            k=(int, 8),
            max_context_tokens=(int, 4096),
            retrieval_token_budget=MAYBE_INT,
            confidence_floor=(float, 0.25),
        ),
    ),
    "POST /proactive-context": _like("proactive_context", takes(**BRIEF, **TIMES)),
    "GET /proactive": _like("recall_proactive", takes(**_PLACE, k=(int, 10), **TIMES)),
    "POST /code/index": CLASSIC["index_repo"],
    "POST /code/path": _like(
        "code_path", takes(source=str, target=str, **_CODE, max_depth=(int, 8))
    ),
    "POST /code/impact": _like("code_impact", takes(changed_files=list[str], **_CODE)),
    "GET /code/search": _like("search_code", takes(query=str, **_CODE, limit=(int, 20))),
    "GET /code/export": _like("export_code_graph", takes(**_CODE)),
    "GET /stats": _like("stats", takes(workspace=MAYBE_TEXT, **TIMES)),
    "GET /workspaces": CLASSIC["list_workspaces"],
    "GET /repos": Call("list_repos", takes(workspace=MAYBE_TEXT)),
    "GET /workspace-routing": CLASSIC["get_workspace_routing"],
    "POST /workspace-routing": CLASSIC["set_workspace_routing"],
    "GET /export": Call("export_workspace", takes(workspace=str)),
    "GET /audit": Call("audit_log", takes(workspace=MAYBE_TEXT, limit=(int, 100))),
    "GET /receipts": CLASSIC["receipts"],
    "GET /receipts/verify": CLASSIC["verify_receipts"],
    "GET /receipts/export": CLASSIC["export_receipts"],
    "GET /context-savings": CLASSIC["context_savings"],
}
