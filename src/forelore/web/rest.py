"""The routes: `POST /v1/OPERATION` for anyone, `/backend` for Forelore, `/api` as in Engraphis."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints

import anyio
from fastapi import APIRouter, Request, Response, Security
from fastapi.security import HTTPBearer

from forelore import arguments, backend
from forelore.catalog import AREAS, OPERATIONS, REQUESTS
from forelore.compat.engraphis.calls import Call, schema_of
from forelore.compat.engraphis.routes import ROUTES
from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.operation import Operation
from forelore.web.guard import context_of
from forelore.web.responses import ErrorBody, as_json

# Only for the schema: the guard has checked the token before any route is reached.
BEARER = Security(HTTPBearer(auto_error=False))


def router(*, read_only: bool) -> APIRouter:
    routes = APIRouter(dependencies=[BEARER])
    for area, operations in AREAS.items():
        for found in operations:
            if found.effect == "read" or not read_only:
                _add(routes, area, found)
    routes.add_api_route(
        backend.ROUTE, _endpoint(_answer), methods=["POST"], include_in_schema=False
    )
    for route, call in ROUTES.items():
        if call.effect == "read" or not read_only:
            _add_engraphis(routes, route, call)
    return routes


def _add(routes: APIRouter, area: str, found: Operation) -> None:
    schema = arguments.json_schema(found.call)
    body = {"required": "required" in schema, "content": {"application/json": {"schema": schema}}}
    routes.add_api_route(
        f"/v1/{found.name}",
        _endpoint(lambda ctx, given: found.call(ctx, **given)),
        methods=["POST"],
        operation_id=found.name,
        summary=found.summary,
        description=inspect.getdoc(found.call),
        tags=[area],
        responses={
            200: {"model": get_type_hints(found.call)["return"]},
            "4XX": {"model": ErrorBody, "description": "The cause, and the next step"},
        },
        openapi_extra={"x-effect": found.effect, "requestBody": body},
    )


def _add_engraphis(routes: APIRouter, route: str, call: Call) -> None:
    method, path = route.split()
    routes.add_api_route(
        f"/api{path}",
        _endpoint(call.run),
        methods=[method],
        name="engraphis",
        summary=f"Engraphis's route for {call.operation}",
        tags=["engraphis"],
        responses={"4XX": {"model": ErrorBody}},
        openapi_extra=_inputs(method, path, call) | {"x-effect": call.effect},
    )


def _inputs(method: str, path: str, call: Call) -> dict[str, Any]:
    schema = schema_of(call.parameters)
    if method == "POST":
        return {
            "requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}
        }
    parameters = [
        {
            "name": name,
            "in": "path" if f"{{{name}}}" in path else "query",
            "required": name in schema["required"],
            "schema": one.get("anyOf", [one])[0],
        }
        for name, one in schema["properties"].items()
    ]
    return {"parameters": parameters}


def _endpoint(
    call: Callable[[Context, dict[str, Any]], Any],
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        sent = await _body(request) if request.method == "POST" else dict(request.query_params)
        ctx, given = context_of(request), sent | request.path_params
        return await anyio.to_thread.run_sync(lambda: as_json(call(ctx, given)))

    return endpoint


async def _body(request: Request) -> dict[str, Any]:
    try:
        body = await request.json() if await request.body() else {}
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise ValidationError("The body must be a JSON object.")
    return body


def _answer(ctx: Context, message: dict[str, Any]) -> Any:
    protocol, name, given = (message.get(key) for key in ("protocol", "name", "arguments"))
    if isinstance(protocol, int) and protocol != backend.PROTOCOL:
        raise backend.mismatch(client=protocol, server=backend.PROTOCOL)
    if not (protocol and isinstance(name, str) and isinstance(given, dict)):
        raise ValidationError("A message needs its protocol, name and arguments.")
    if found := OPERATIONS.get(name):
        return found.call(ctx, **given)
    if not (kind := REQUESTS.get(name)):
        raise NotFoundError(
            "The team's server does not have that yet. Run 'forelore update' there."
        )
    return backend.send(ctx, kind(**arguments.checked(kind, given)))
