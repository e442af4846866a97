"""Engraphis's tools: for each, the operation behind it, its parameters and its result's shape."""

from typing import Any

from pydantic import SkipValidation

from forelore.admin import updates
from forelore.admin.audit import verify_receipts
from forelore.compat.engraphis import results
from forelore.compat.engraphis.calls import (
    MAYBE_INT,
    MAYBE_NUMBER,
    MAYBE_TEXT,
    MAYBE_TEXTS,
    TIMES,
    UNLISTED_TIMES,
    Call,
    invoke,
    known_to,
    takes,
)
from forelore.compat.engraphis.results import Result
from forelore.context import Context
from forelore.errors import NotFoundError, UnavailableError, ValidationError
from forelore.memory.writes import AnchoredFact
from forelore.version import __version__

_BRIEF = ("context", "sources", "usage", "count", "degraded_mode", "semantic_support")


def _remember_many(ctx: Context, given: Result) -> Result:
    facts = [
        known_to(AnchoredFact.__annotations__, f) if isinstance(f, dict) else f
        for f in given["facts"]
    ]
    return invoke(ctx, "remember_many", given | {"facts": facts})


def _recall(ctx: Context, given: Result) -> Result:
    return invoke(ctx, "recall", given | ({"mtypes": [given["mtype"]]} if "mtype" in given else {}))


def _session(ctx: Context, given: Result) -> Result:
    if given["action"] == "end":
        return invoke(ctx, "end_session", given)
    if given["action"] != "start":
        raise ValidationError("action must be start or end.")
    started = invoke(ctx, "start_session", given)
    if not given["goal"].strip():
        return started | {"context_status": "not_requested"}
    asked = {
        "query": given["goal"],
        "session_id": started["session_id"],
        "token_budget": given["token_budget"],
    }
    found = results.context(invoke(ctx, "recall", asked), {})
    return started | {"context_status": "available"} | {key: found[key] for key in _BRIEF}


def _code_path(ctx: Context, given: Result) -> Result:
    try:
        return invoke(ctx, "code_path", given)
    except NotFoundError as error:
        ends = {name: given[name] for name in ("source", "target")}
        return ends | {
            "found": False,
            "path": [],
            "edges": [],
            "reason": str(error),
            "truncated": False,
        }


def _savings(ctx: Context, given: Result) -> Result:
    result = invoke(ctx, "context_savings", given)
    known = invoke(ctx, "list_workspaces", {})["workspaces"]
    named = (
        given.get("workspace")
        if any(one["name"] == given.get("workspace") for one in known)
        else None
    )
    return result | {"receipt_chain_valid": verify_receipts(ctx, workspace=named)["valid"]}


def _stats(ctx: Context, given: Result) -> Result:
    return invoke(ctx, "stats", given | {"embedding": True})


def _check_update(ctx: Context, given: Result) -> Result:
    """As in Engraphis, nothing is contacted unless that is asked for."""
    enabled = given["force"] and ctx.caller.roots is None
    result = {"enabled": enabled, "current": __version__, "latest": "", "update_available": False}
    result |= {"url": "", "checked_at": 0.0, "error": "", "notice": ""}
    try:
        return result | dict(updates.check()) if enabled else result
    except UnavailableError as error:
        return result | {"error": str(error)}


_IN = {"workspace": str, "repo": MAYBE_TEXT}
_ANY = {"workspace": MAYBE_TEXT, "repo": MAYBE_TEXT, "session_id": MAYBE_TEXT}
_EXACT = {"exact_value": MAYBE_TEXT, "exact_value_type": (str, "literal")}
_KEYED = {"importance": (float, 0.0), "subject_key": (str, ""), "claim_kind": (str, ""), **_EXACT}
_SOURCE = {
    "mtype": (str, "semantic"),
    "scope": MAYBE_TEXT,
    "source": (str, "agent"),
    "trusted": (bool, True),
}
_REMOTE = {"allow_remote": (bool, False), "data_classification": MAYBE_TEXT}
_PACKING = {"packing_mode": (str, "legacy"), "retrieval_recipe": (str, "default")}
_SEARCH = {
    "query": str,
    **TIMES,
    "retrieval_profile": (str, "balanced"),
    "candidate_depth": (str, "fixed"),
    "diagnostics": (bool, False),
    "planning": (str, "off"),
    "mtype_limits": (dict | None, None),
    "max_response_tokens": MAYBE_INT,
}
_ANSWER = {
    **_SEARCH,
    "k": (int, 8),
    "synthesize": (bool, False),
    "token_budget": MAYBE_INT,
    "response_mode": (str, "full"),
}
BRIEF = {
    **_IN,
    "task": (str, ""),
    "agent_state": (str, ""),
    "k": (int, 10),
    "synthesize": (bool, False),
    "token_budget": MAYBE_INT,
    "response_mode": (str, "full"),
}
_RECALL = {
    **_SEARCH,
    **_ANY,
    "mtypes": MAYBE_TEXTS,
    **_PACKING,
    "jev_assisted": (bool, False),
    **_REMOTE,
}
_RETIRE = {"memory_id": str, **_IN, "reason": (str, ""), "confirmed": (bool, False)}
_CODE = {"workspace": str, "repo": str, **TIMES}
_HANDOFF = {"summary": (str, ""), "outcome": (str, ""), "open_threads": MAYBE_TEXTS}

CLASSIC = {
    "list_workspaces": Call("list_workspaces", takes(), results.workspaces),
    "get_workspace_routing": Call("get_workspace_routing", takes(repo=str), results.routing),
    "set_workspace_routing": Call(
        "set_workspace_routing",
        takes(workspace=str, repo=str, enabled=(bool, True)),
        results.routing,
    ),
    "remember": Call(
        "remember",
        takes(
            content=str,
            **_ANY,
            **_SOURCE,
            title=(str, ""),
            keywords=MAYBE_TEXTS,
            dedupe=(bool, True),
            kind=MAYBE_TEXT,
            retention_class=MAYBE_TEXT,
            retention_reason=(str, ""),
            valid_from=MAYBE_NUMBER,
            **_KEYED,
        ),
        results.write,
    ),
    "remember_many": Call(
        "remember_many",
        takes(
            facts=list[SkipValidation[dict[str, Any]]],
            workspace=(str, "default"),
            repo=MAYBE_TEXT,
            session_id=MAYBE_TEXT,
            **_SOURCE,
        ),
        results.many,
        instead=_remember_many,
    ),
    "recall": Call(
        "recall",
        takes(**_RECALL, k=(int, 8), token_budget=MAYBE_INT, response_mode=(str, "full")),
        results.recall,
        instead=_recall,
    ),
    "recall_context": Call(
        "recall",
        takes(**_RECALL, k=(int, 50), token_budget=(int, 1024), format=(str, "full")),
        results.context,
    ),
    "recall_grounded": Call(
        "grounded_recall", takes(**_ANSWER, **_ANY, mtypes=MAYBE_TEXTS, min_support=MAYBE_NUMBER)
    ),
    "answer": Call(
        "grounded_recall",
        takes(**_ANSWER, workspace=(str, "default"), repo=MAYBE_TEXT, min_support=(float, 0.25)),
    ),
    "why": Call("why", takes(query=str, **_IN, k=(int, 5))),
    "timeline": Call("timeline", takes(query=str, **_IN, limit=(int, 20))),
    "recall_proactive": Call("recall_proactive", takes(**_IN, k=(int, 10), **UNLISTED_TIMES)),
    "proactive_context": Call("proactive_context", takes(**BRIEF, **UNLISTED_TIMES)),
    "retire": Call("retire", takes(**_RETIRE)),
    "forget": Call("retire", takes(**_RETIRE), results.forgotten),
    "secure_erase": Call(
        "secure_erase", takes(memory_id=str, **_IN, confirmed=(bool, False)), results.erased
    ),
    "pin": Call("pin", takes(memory_id=str, **_IN, pinned=(bool, True))),
    "correct": Call(
        "correct",
        takes(
            memory_id=str,
            new_content=str,
            **_IN,
            reason=(str, ""),
            **_EXACT,
            exact_value_span=(list[int] | None, None),
            clear_exact_value=(bool, False),
        ),
    ),
    "promote": Call("promote", takes(memory_id=str, target_scope=str, **_IN, reason=(str, ""))),
    "link": Call(
        "link",
        takes(a=str, b=str, **_IN, relation=(str, "related"), layer=MAYBE_TEXT, reason=(str, "")),
    ),
    "record_event": Call(
        "record_event",
        takes(
            kind=str,
            content=str,
            workspace=(str, "default"),
            repo=MAYBE_TEXT,
            session_id=MAYBE_TEXT,
        ),
    ),
    "index_repo": Call(
        "index_repo", takes(workspace=str, repo=str, root_path=str, languages=MAYBE_TEXTS)
    ),
    "search_code": Call("search_code", takes(query=str, **_CODE, limit=(int, 20))),
    "code_path": Call(
        "code_path", takes(source=str, target=str, **_CODE, max_depth=(int, 8)), instead=_code_path
    ),
    "code_impact": Call(
        "code_impact", takes(changed_files=list[str], **_CODE), results.code_impact
    ),
    "export_code_graph": Call("export_code_graph", takes(**_CODE)),
    "link_symbol": Call(
        "link_symbol",
        takes(
            symbol_id=str,
            memory_id=str,
            workspace=str,
            repo=str,
            relation=(str, "mentions"),
            confidence=(float, 1.0),
            reason=(str, ""),
        ),
    ),
    "start_session": Call(
        "start_session",
        takes(
            workspace=MAYBE_TEXT,
            repo=MAYBE_TEXT,
            agent=(str, ""),
            goal=(str, ""),
            force_new=(bool, False),
            resume_from_session_id=MAYBE_TEXT,
        ),
    ),
    "end_session": Call("end_session", takes(session_id=str, **_HANDOFF)),
    "receipts": Call("receipt_log", takes(workspace=str, limit=(int, 100))),
    "context_savings": Call(
        "context_savings",
        takes(
            workspace=MAYBE_TEXT,
            repo=MAYBE_TEXT,
            from_ts=MAYBE_NUMBER,
            to_ts=MAYBE_NUMBER,
            release_version=MAYBE_TEXT,
            format=MAYBE_TEXT,
            group_by=MAYBE_TEXT,
        ),
        instead=_savings,
    ),
    "verify_receipts": Call(
        "verify_receipts", takes(workspace=str, expected_head=MAYBE_TEXT, expected_count=MAYBE_INT)
    ),
    "export_receipts": Call("export_receipts", takes(workspace=str)),
    "stats": Call(
        "stats", takes(workspace=MAYBE_TEXT, **UNLISTED_TIMES), results.stats, instead=_stats
    ),
    "check_update": Call("whoami", takes(force=(bool, False)), instead=_check_update),
    "ingest": Call(
        "ingest",
        takes(content=str, **_IN, session_id=MAYBE_TEXT, mtype=(str, "semantic"), scope=MAYBE_TEXT),
    ),
    "ingest_postgres_schema": Call("import_postgres", takes(dsn=str, **_IN, schemas=MAYBE_TEXTS)),
    "consolidate": Call(
        "consolidate",
        takes(
            **_IN,
            dry_run=(bool, True),
            profiles=(bool, False),
            structured=(bool, False),
            confirmed=(bool, False),
        ),
        results.consolidation,
    ),
    "decide": Call(
        "decide",
        takes(
            kind=(str, "guard_command"),
            state=(str, ""),
            query=(str, ""),
            existing_content=(str, ""),
            goal=(str, ""),
            recent_actions=(str, ""),
            question=(str, ""),
            options=MAYBE_TEXTS,
            offline_mode=(bool, False),
            allow_remote=(bool, False),
            data_classification=(str, "internal"),
        ),
        results.advice,
    ),
}

_OWN = {"memory_id": str, "workspace": (str, "default"), "repo": MAYBE_TEXT}
SMART = {
    "session": Call(
        "start_session",
        takes(
            action=(str, "start"),
            workspace=MAYBE_TEXT,
            repo=MAYBE_TEXT,
            agent=(str, ""),
            goal=(str, ""),
            session_id=(str, ""),
            **_HANDOFF,
            force_new=(bool, False),
            token_budget=(int, 512),
        ),
        instead=_session,
    ),
    "recall_context": Call(
        "recall",
        takes(
            query=str,
            **_ANY,
            k=(int, 50),
            token_budget=(int, 1024),
            **_PACKING,
            format=(str, "full"),
            **_REMOTE,
        ),
        results.context,
    ),
    "remember": Call(
        "remember", takes(content=str, **_ANY, mtype=(str, "semantic"), **_KEYED), results.write
    ),
    # An id is enough here, so the default workspace does not have to be the memory's.
    "get_memory": Call("inspect", takes(**_OWN), results.memory, renamed={"workspace": ""}),
    "update_memory": Call(
        "update_memory",
        takes(
            **_OWN, title=MAYBE_TEXT, mtype=MAYBE_TEXT, importance=MAYBE_NUMBER, actor=(str, "user")
        ),
        renamed={"workspace": ""},
    ),
    "conflict_review": Call(
        "review_inbox",
        takes(workspace=(str, "default"), repo=MAYBE_TEXT, limit=(int, 50)),
        results.inbox,
    ),
}
