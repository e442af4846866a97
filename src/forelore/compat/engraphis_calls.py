"""Engraphis's calls: for each, its parameters, the operation behind it and the result's shape.

A parameter that the operation does not have is accepted and has no effect.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from forelore import arguments
from forelore.admin import updates
from forelore.admin.audit import verify_receipts
from forelore.backend import Effect
from forelore.catalog import OPERATIONS
from forelore.compat import engraphis_shapes as shapes
from forelore.compat import signatures
from forelore.compat.engraphis_shapes import Result
from forelore.context import Context
from forelore.errors import NotFoundError, UnavailableError, ValidationError
from forelore.memory.writes import AnchoredFact
from forelore.models.tokens import count_tokens
from forelore.version import __version__

Run = Callable[[Context, Result], Result]

_BRIEF = ("context", "sources", "usage", "count", "degraded_mode", "semantic_support")
_RENAMED = {"dedupe": "resolve_conflicts", "memory_type": "mtype"}


class Call(NamedTuple):
    operation: str
    signature: str
    shape: Callable[[Result, Mapping[str, Any]], Result] | None = None
    renamed: Mapping[str, str] = {}
    instead: Run | None = None
    """For the few that are more than one operation's call. `operation` then only describes it."""

    @property
    def effect(self) -> Effect:
        # Engraphis asks for confirmation before retiring, too.
        return "destructive" if self.operation == "retire" else OPERATIONS[self.operation].effect

    def run(self, ctx: Context, given: Mapping[str, Any]) -> Result:
        bound = signatures.bind(self.signature, given)
        if bound.get("confirmed") is False and not bound.get("dry_run"):
            raise ValidationError("This needs the user's consent. Then set confirmed to true.")
        named = {self.renamed.get(name, name): value for name, value in bound.items()}
        result = self.instead(ctx, named) if self.instead else invoke(ctx, self.operation, named)
        shaped: Result = shapes.with_records(self.shape(result, bound) if self.shape else result)
        shaped = {name: bound[name] for name in ("workspace", "repo") if name in bound} | shaped
        if "valid_at" in self.signature:
            shaped.setdefault("historical", bool(bound.keys() & {"as_of", "valid_at", "known_at"}))
        return _within(shaped, bound.get("max_response_tokens"))


def invoke(ctx: Context, name: str, given: Mapping[str, Any]) -> Result:
    function = OPERATIONS[name].call
    return dict(function(ctx, **_known(given, arguments.parameters(function))))


def _known(given: Mapping[str, Any], fields: Mapping[str, Any]) -> Result:
    named = {_RENAMED.get(name, name): value for name, value in given.items()}
    # There, `trusted` can only lower trust; an outside source waits for review whatever it says.
    return {n: v for n, v in named.items() if n in fields and not (n == "trusted" and v)}


def _within(result: Result, most_tokens: int | None) -> Result:
    """Drop the longest list's last item, or else the context, until the whole reply fits."""
    while most_tokens and count_tokens(json.dumps(result)) > most_tokens:
        lists = [value for value in result.values() if isinstance(value, list) and value]
        if lists:
            max(lists, key=lambda items: len(json.dumps(items))).pop()
        elif result.get("context") or result.get("answer"):
            result |= {name: "" for name in ("context", "answer") if name in result}
        else:
            raise ValidationError("max_response_tokens is too small for any reply.")
    return result


def _remember_many(ctx: Context, given: Result) -> Result:
    facts = [
        _known(f, AnchoredFact.__annotations__) if isinstance(f, dict) else f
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
    found = shapes.context(invoke(ctx, "recall", asked), {})
    return started | {"context_status": "available"} | {key: found[key] for key in _BRIEF}


def _index_repo(ctx: Context, given: Result) -> Result:
    return invoke(ctx, "index_repo", given) | {"receipt": None}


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


_IN = "workspace* repo?"
_ANY = "workspace? repo? session_id?"
_TIMES = "as_of:num? valid_at:num? known_at:num?"
_EXACT = 'exact_value? exact_value_type="literal"'
_KEYED = f'importance:num=0.0 subject_key="" claim_kind="" {_EXACT}'
_SOURCE = 'mtype="semantic" scope? source="agent" trusted:bool=true'
_REMOTE = "allow_remote:bool=false data_classification?"
_PACKING = 'packing_mode="legacy" retrieval_recipe="default"'
_SEARCH = (
    f'query* {_TIMES} retrieval_profile="balanced" candidate_depth="fixed" diagnostics:bool=false '
    'planning="off" mtype_limits:obj? max_response_tokens:int?'
)
_ANSWER = f'{_SEARCH} k:int=8 synthesize:bool=false token_budget:int? response_mode="full"'
_RECALL = f"{_SEARCH} {_ANY} mtypes:list? {_PACKING} jev_assisted:bool=false {_REMOTE}"
_RETIRE = f'memory_id* {_IN} reason="" confirmed:bool=false'
_CODE = f"workspace* repo* {_TIMES}"
_HANDOFF = 'summary="" outcome="" open_threads:list?'

CLASSIC = {
    "list_workspaces": Call("list_workspaces", "", shapes.workspaces),
    "get_workspace_routing": Call("get_workspace_routing", "repo*", shapes.routing),
    "set_workspace_routing": Call(
        "set_workspace_routing", "workspace* repo* enabled:bool=true", shapes.routing
    ),
    "remember": Call(
        "remember",
        (
            f'content* {_ANY} {_SOURCE} title="" keywords:list? dedupe:bool=true kind? '
            f'retention_class? retention_reason="" valid_from:num? {_KEYED}'
        ),
        shapes.write,
    ),
    "remember_many": Call(
        "remember_many",
        f'facts:objs* workspace="default" repo? session_id? {_SOURCE}',
        shapes.many,
        instead=_remember_many,
    ),
    "recall": Call(
        "recall",
        f'{_RECALL} k:int=8 token_budget:int? response_mode="full"',
        shapes.recall,
        instead=_recall,
    ),
    "recall_context": Call(
        "recall", f'{_RECALL} k:int=50 token_budget:int=1024 format="full"', shapes.context
    ),
    "recall_grounded": Call("grounded_recall", f"{_ANSWER} {_ANY} mtypes:list? min_support:num?"),
    # Its default threshold is on Engraphis's own scale, so it is not passed on.
    "answer": Call(
        "grounded_recall",
        f'{_ANSWER} workspace="default" repo? min_support:num=0.25',
        renamed={"min_support": ""},
    ),
    "why": Call("why", f"query* {_IN} k:int=5"),
    "timeline": Call("timeline", f"query* {_IN} limit:int=20"),
    "recall_proactive": Call("recall_proactive", f"{_IN} k:int=10"),
    "proactive_context": Call(
        "proactive_context",
        (
            f'{_IN} task="" agent_state="" k:int=10 synthesize:bool=false '
            'token_budget:int? response_mode="full"'
        ),
    ),
    "retire": Call("retire", _RETIRE),
    "forget": Call("retire", _RETIRE, shapes.forgotten),
    "secure_erase": Call("secure_erase", f"memory_id* {_IN} confirmed:bool=false", shapes.erased),
    "pin": Call("pin", f"memory_id* {_IN} pinned:bool=true"),
    "correct": Call(
        "correct",
        (
            f'memory_id* new_content* {_IN} reason="" {_EXACT} '
            "exact_value_span:ints? clear_exact_value:bool=false"
        ),
    ),
    "promote": Call("promote", f'memory_id* target_scope* {_IN} reason=""'),
    "link": Call("link", f'a* b* {_IN} relation="related" layer? reason=""'),
    "record_event": Call("record_event", 'kind* content* workspace="default" repo? session_id?'),
    "index_repo": Call(
        "index_repo", "workspace* repo* root_path* languages:list?", instead=_index_repo
    ),
    "search_code": Call("search_code", f"query* {_CODE} limit:int=20"),
    "code_path": Call("code_path", f"source* target* {_CODE} max_depth:int=8", instead=_code_path),
    "code_impact": Call("code_impact", f"changed_files:list* {_CODE}", shapes.code_impact),
    "export_code_graph": Call("export_code_graph", _CODE),
    "link_symbol": Call(
        "link_symbol",
        'symbol_id* memory_id* workspace* repo* relation="mentions" confidence:num=1.0 reason=""',
    ),
    "start_session": Call(
        "start_session",
        'workspace? repo? agent="" goal="" force_new:bool=false resume_from_session_id?',
    ),
    "end_session": Call("end_session", f"session_id* {_HANDOFF}"),
    "receipts": Call("receipt_log", "workspace* limit:int=100"),
    "context_savings": Call(
        "context_savings",
        "workspace? repo? from_ts:num? to_ts:num? release_version? format? group_by?",
        instead=_savings,
    ),
    "verify_receipts": Call("verify_receipts", "workspace* expected_head? expected_count:int?"),
    "export_receipts": Call("export_receipts", "workspace*"),
    "stats": Call("stats", "workspace?", shapes.stats, instead=_stats),
    "check_update": Call("whoami", "force:bool=false", instead=_check_update),
    "ingest": Call("ingest", f'content* {_IN} session_id? mtype="semantic" scope?'),
    "ingest_postgres_schema": Call("import_postgres", f"dsn* {_IN} schemas:list?"),
    "consolidate": Call(
        "consolidate",
        f"{_IN} dry_run:bool=true profiles:bool=false structured:bool=false confirmed:bool=false",
        shapes.consolidation,
    ),
    "decide": Call(
        "decide",
        (
            'kind="guard_command" state="" query="" existing_content="" goal="" '
            'recent_actions="" question="" options:list? offline_mode:bool=false '
            'allow_remote:bool=false data_classification="internal"'
        ),
        shapes.advice,
    ),
}

_OWN = 'memory_id* workspace="default" repo?'
SMART = {
    "session": Call(
        "start_session",
        (
            f'action="start" workspace? repo? agent="" goal="" session_id="" {_HANDOFF} '
            "force_new:bool=false token_budget:int=512"
        ),
        instead=_session,
    ),
    "recall_context": Call(
        "recall",
        f'query* {_ANY} k:int=50 token_budget:int=1024 {_PACKING} format="full" {_REMOTE}',
        shapes.context,
    ),
    "remember": Call("remember", f'content* {_ANY} mtype="semantic" {_KEYED}', shapes.write),
    # An id is enough here, so the default workspace does not have to be the memory's.
    "get_memory": Call("inspect", _OWN, shapes.memory, renamed={"workspace": ""}),
    "update_memory": Call(
        "update_memory",
        f'{_OWN} title? mtype? importance:num? actor="user"',
        renamed={"workspace": ""},
    ),
    "conflict_review": Call("review_inbox", 'workspace="default" repo? limit:int=50', shapes.inbox),
}
