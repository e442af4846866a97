"""Three tools that reach the whole catalog, so that the rest costs no tokens until it is needed."""

import json
from typing import Annotated, Any

from forelore.admin.repositories import get_workspace_routing
from forelore.arguments import brief_schema, checked, parameters
from forelore.catalog import OPERATIONS
from forelore.discovery import discover, offered
from forelore.errors import NotFoundError, ScopeError, ValidationError
from forelore.limits import MAX_TITLE, Between, Budget, Text
from forelore.mcp import replies
from forelore.mcp.places import is_project, repo_at, repository, root_of, shares
from forelore.operation import Operation
from forelore.tools import Desk

_FILLED_IN = ("repo_root", "session_id", "confirmed", "as_of")


def discover_actions(
    desk: Desk,
    task: Annotated[str, Text(MAX_TITLE, required=True)],
    limit: Annotated[int, Between(1, 20)] = 3,
) -> str:
    """Find any other operation from plain words: forgotten-file check, history, merge, erase, stale
    notes, code graph, import, stats and more."""
    found = discover(desk.ctx, task)[:limit]
    if not found:
        return f"Nothing fits. There are: {', '.join(one.name for one in offered(desk.ctx))}."
    return "\n".join(map(_described, found))


def execute_read(
    desk: Desk, action: str, arguments: dict[str, Any] | None = None, token_budget: Budget = 2000
) -> str:
    """Run a read-only operation that discover_actions named."""
    found = _find(action)
    if found.effect != "read":
        raise ScopeError(f"'{found.name}' changes something. Use execute_action.")
    return _run(desk, found, arguments or {}, token_budget)


def execute_action(
    desk: Desk, action: str, arguments: dict[str, Any] | None = None, confirmed: bool = False
) -> str:
    """Run an operation that changes something. A destructive one needs the user's consent, then
    confirmed=true."""
    found, given = _find(action), dict(arguments or {})
    if found.effect == "read":
        raise ScopeError(f"'{found.name}' only reads. Use execute_read.")
    if found.effect == "destructive":
        confirmed = given.pop("confirmed", False) is True or confirmed
        if not (confirmed or checked(found.call, given).get("dry_run")):
            raise ValidationError(
                f"'{found.name}' cannot be undone. Ask the user, then set confirmed."
            )
        given |= {"confirmed": confirmed} if "confirmed" in parameters(found.call) else {}
    return _run(desk, found, given, 2000)


def _find(action: str) -> Operation:
    found = OPERATIONS.get("retire" if action == "forget" else action)
    if found is None:
        raise NotFoundError("There is no such action. Find it with discover_actions.")
    if found.effect == "owner":
        raise ScopeError(
            f"Only the owner may use '{found.name}', from the command line or dashboard."
        )
    return found


def _run(desk: Desk, found: Operation, given: dict[str, Any], budget: int) -> str:
    values = checked(found.call, _in_place(desk, found, given))
    if found.name == "recall" and not values.get("diagnostics"):
        values = {"token_budget": budget} | values | {"show_ids": True, "response_mode": "compact"}
        return str(found.call(desk.ctx, **values)["context"])
    return replies.as_json(found.call(desk.ctx, **values), budget)


def _in_place(desk: Desk, found: Operation, given: dict[str, Any]) -> dict[str, Any]:
    """The arguments, with the agent's own place where it gave none."""
    takes = parameters(found.call)
    given = {name: value for name, value in given.items() if value is not None}
    repo, files = given.get("repo"), given.get("files")
    defaults: dict[str, Any] = {"session_id": desk.session_id}
    if "repo_root" in takes:
        root = root_of(desk, whole_project=False)
        if files and not (repo or given.get("repo_root")):
            files = checked(found.call, given)["files"]
            if len(parts := shares(desk, files)) == 1:
                root, given = parts[0].root, given | {"files": parts[0].files}
        defaults |= repository(desk, repo if isinstance(repo, str) else None, root)
        if root and not is_project(desk, root):
            del defaults["session_id"]
    elif not (found.is_by_id or repo):
        defaults["repo"] = own = repo_at(desk, root_of(desk))
        if own and "repo" not in takes and "workspace" in takes and "workspace" not in given:
            defaults["workspace"] = get_workspace_routing(desk.ctx, own)["workspace"]
    return {name: value for name, value in defaults.items() if value and name in takes} | given


def _described(found: Operation) -> str:
    schema = brief_schema(found.call)
    required = schema.get("required", ())
    signature = ", ".join(
        f"{name}{'' if name in required else '?'}{_type(one)}"
        for name, one in schema["properties"].items()
        if name in required or name not in _FILLED_IN
    )
    executor = "execute_read" if found.effect == "read" else "execute_action"
    warning = ", destructive" if found.effect == "destructive" else ""
    documentation = " ".join((found.call.__doc__ or "").split())
    return f"{found.name}({signature}) [{executor}{warning}]\n  {documentation}"


def _type(schema: dict[str, Any]) -> str:
    """Nothing for a string, which most arguments are."""
    if "default" in schema and "enum" not in schema:
        return f"={json.dumps(schema['default'])}"
    if "enum" in schema:
        return f": {'|'.join(schema['enum'])}"
    kind = {"array": "list", "boolean": "bool", "integer": "int"}.get(
        schema.get("type", ""), schema.get("type")
    )
    return f": {kind}" if kind not in (None, "string") else ""
