"""The routes: `POST /v1/OPERATION` for anyone, `/backend` for Forelore, `/api` as in Engraphis."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints

import anyio
from fastapi import APIRouter, Request, Response, Security
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect
from starlette.routing import Route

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


def routes(*, read_only: bool) -> list[Route]:
    """Plain ones, since describing them would add a second to every start."""
    own = (
        Route(f"/v1/{name}", _endpoint(functools.partial(_call, found)), methods=["POST"])
        for name, found in OPERATIONS.items()
        if found.effect == "read" or not read_only
    )
    theirs = (
        Route(f"/api{path}", _endpoint(call.run), methods=[method])
        for route, call in ROUTES.items()
        if call.effect == "read" or not read_only
        for method, path in [route.split()]
    )
    return [Route(backend.ROUTE, _endpoint(_answer), methods=["POST"]), *own, *theirs]


def described(*, read_only: bool) -> APIRouter:
    """The same routes, for the schema alone."""
    router = APIRouter(dependencies=[BEARER])
    for area, operations in AREAS.items():
        for found in operations:
            if found.effect == "read" or not read_only:
                _describe(router, area, found)
    for route, call in ROUTES.items():
        if call.effect == "read" or not read_only:
            _describe_engraphis(router, route, call)
    return router


def _describe(router: APIRouter, area: str, found: Operation) -> None:
    schema = arguments.json_schema(found.call)
    body = {"required": "required" in schema, "content": {"application/json": {"schema": schema}}}
    router.add_api_route(
        f"/v1/{found.name}",
        _endpoint(functools.partial(_call, found)),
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


def _describe_engraphis(router: APIRouter, route: str, call: Call) -> None:
    method, path = route.split()
    router.add_api_route(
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
    # The dashboard drops a request when its screen is left, which is no cause for a traceback.
    except (ValueError, RecursionError, ClientDisconnect):
        body = None
    if not isinstance(body, dict):
        raise ValidationError("The body must be a JSON object.")
    return body


def _call(found: Operation, ctx: Context, given: dict[str, Any]) -> Any:
    return found.call(ctx, **given)


def _answer(ctx: Context, message: dict[str, Any]) -> Any:
    protocol, name, given = (message.get(key) for key in ("protocol", "name", "arguments"))
    if isinstance(protocol, int) and protocol != backend.PROTOCOL:
        raise backend.mismatch(client=protocol, server=backend.PROTOCOL)
    if not (protocol and isinstance(name, str) and isinstance(given, dict)):
        raise ValidationError("A message needs its protocol, name and arguments.")
    if found := OPERATIONS.get(name):
        return _call(found, ctx, given)
    if not (kind := REQUESTS.get(name)):
        raise NotFoundError(
            "The team's server does not have that yet. Run 'forelore update' there."
        )
    return backend.send(ctx, kind(**arguments.checked(kind, given)))
