"""Engraphis's two MCP servers: the smart one with nine tools, and the classic one."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from forelore import errors
from forelore.catalog import AREAS, OPERATIONS
from forelore.compat.engraphis.calls import Call, Parameters, bind, schema_of, takes
from forelore.compat.engraphis.results import Result
from forelore.compat.engraphis.tools import CLASSIC, SMART
from forelore.context import Context
from forelore.discovery import discover
from forelore.records import Effect
from forelore.tools import Desk, Profile, Reply, Tool

_NAME = "engraphis_mcp"
_CODES = {
    "not_found": "E_NOT_FOUND",
    "out_of_scope": "E_SCOPE",
    "invalid": "E_VALIDATION",
    "busy": "E_RETRYABLE",
}
_CATEGORIES = {
    "memory": ("memory", "recall", "import"),
    "governance": ("governance",),
    "code": ("code", "history"),
    "audit": ("store", "recall"),
    "ops": ("store", "governance", "import"),
}
_INTENTS = {
    "read": ("read",),
    "write": ("write",),
    "admin": ("write",),
    "destructive": ("destructive",),
}
_DISCOVER = takes(task=str, category=(str, ""), intent=(str, "any"), limit=(int, 1))
_EXECUTE = takes(capability_id=str, schema_digest=str, arguments=dict)
_DESCRIPTIONS = {
    "session": (
        "Start a session and get the last handoff, or end it with one (action: start or end)."
    ),
    "check_update": "Say whether a newer Forelore is available. Only `force` contacts its source.",
    "ingest_postgres_schema": "Save a PostgreSQL schema as memories. The DSN is never stored.",
}


def classic() -> Profile:
    return Profile(_NAME, "", [_tool(name, call, _classic_reply) for name, call in CLASSIC.items()])


def smart() -> Profile:
    gateway: list[tuple[Callable[[Context, Result], Result], Effect, Parameters]] = [
        (discover_actions, "read", _DISCOVER),
        (execute_read, "read", _EXECUTE),
        (execute_action, "destructive", _EXECUTE),
    ]
    tools = [_tool(name, call, _smart_reply) for name, call in SMART.items()]
    return Profile(_NAME, "", tools + [_gateway_tool(*row) for row in gateway])


def discover_actions(ctx: Context, given: Result) -> Result:
    """Find another action from plain words."""
    areas = _CATEGORIES.get(given["category"], tuple(AREAS))
    in_area = {found.name for area in areas for found in AREAS.get(area, ())}
    effects = _INTENTS.get(given["intent"], ("read", "write", "destructive"))
    names: dict[str, str] = {}
    for name, call in CLASSIC.items():
        if call.operation in in_area and call.effect in effects and name not in _DESCRIPTIONS:
            names.setdefault(call.operation, name)
    found = [
        names[one.name] for one in discover(ctx, given["task"], map(OPERATIONS.__getitem__, names))
    ]
    exact = [name for name in CLASSIC if name == "_".join(given["task"].lower().split())]
    actions = [_action(name) for name in dict.fromkeys(exact + found)][: max(1, given["limit"])]
    return {"actions": actions} | ({} if actions else {"note": "No action fits. Try other words."})


def execute_read(ctx: Context, given: Result) -> Result:
    """Run a read-only action that discover_actions returned."""
    return _execute(ctx, given, reading=True)


def execute_action(ctx: Context, given: Result) -> Result:
    """Run an action that changes something, which discover_actions returned."""
    return _execute(ctx, given, reading=False)


def _execute(ctx: Context, given: Result, *, reading: bool) -> Result:
    name = given["capability_id"].removeprefix("cap_")
    if name not in CLASSIC or given["schema_digest"] != _digest(name):
        raise errors.NotFoundError("That capability is unknown or has changed. Discover it again.")
    if (CLASSIC[name].effect == "read") != reading:
        raise errors.ValidationError(f"Use execute_{'action' if reading else 'read'} for '{name}'.")
    about = {key: given[key] for key in ("capability_id", "schema_digest")}
    return about | {"canonical_action": name, "result": CLASSIC[name].run(ctx, given["arguments"])}


def _action(name: str) -> Result:
    call = CLASSIC[name]
    schema = schema_of(call.parameters)
    return {
        "capability_id": f"cap_{name}",
        "canonical_action": name,
        "schema_version": "smart-mcp/1",
        "schema_digest": _digest(name),
        "title": name.replace("_", " ").title(),
        "purpose": _description(name, call),
        "input_schema": schema,
        "side_effect": call.effect,
        "prerequisite": None,
        "result_budget": 32_768,
        "example": {parameter: f"<{parameter}>" for parameter in schema["required"]},
    }


def _digest(name: str) -> str:
    fields = CLASSIC[name].parameters.model_fields
    outline = [(key, field.is_required() or field.default) for key, field in fields.items()]
    return hashlib.sha256(json.dumps(outline).encode()).hexdigest()[:16]


def _description(name: str, call: Call) -> str:
    return _DESCRIPTIONS.get(name) or OPERATIONS[call.operation].summary


def _tool(name: str, call: Call, reply: Callable[[Callable[[], Result]], Reply]) -> Tool:
    def run(desk: Desk, given: dict[str, Any]) -> Reply:
        return reply(lambda: call.run(desk.ctx, given))

    return Tool(
        f"engraphis_{name}",
        _description(name, call),
        schema_of(call.parameters),
        call.effect,
        run,
    )


def _gateway_tool(
    function: Callable[[Context, Result], Result], effect: Effect, parameters: Parameters
) -> Tool:
    def run(desk: Desk, given: dict[str, Any]) -> Reply:
        return _smart_reply(lambda: function(desk.ctx, bind(parameters, given)))

    return Tool(
        f"engraphis_{function.__name__}",
        function.__doc__ or "",
        schema_of(parameters),
        effect,
        run,
    )


def _smart_reply(run: Callable[[], Result]) -> Reply:
    try:
        return Reply(json.dumps(run(), ensure_ascii=False))
    except errors.ForeloreError as error:
        code = _CODES.get(error.code, "E_INTERNAL")
        problem = {"code": code, "message": f"Error: {error}", "retryable": code == "E_RETRYABLE"}
        return Reply(json.dumps({"error": problem}), is_error=True)


def _classic_reply(run: Callable[[], Result]) -> Reply:
    try:
        text = json.dumps(run())
    except errors.ForeloreError as error:
        text = f"Error: {error}"  # Its clients expect this as an ordinary result.
    return Reply(text, structured={"result": text})
