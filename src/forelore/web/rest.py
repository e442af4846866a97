"""The catalog over HTTP: `POST /v1/OPERATION` for anyone, and `/backend` for Forelore itself."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints

import anyio
from fastapi import APIRouter, Request, Response, Security
from fastapi.security import HTTPBearer

from forelore import arguments, backend
from forelore.catalog import AREAS, OPERATIONS, REQUESTS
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
    return routes


async def body_of(request: Request) -> dict[str, Any]:
    try:
        body = await request.json() if await request.body() else {}
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise ValidationError("The body must be a JSON object.")
    return body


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


def _endpoint(
    call: Callable[[Context, dict[str, Any]], Any],
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        ctx, given = context_of(request), await body_of(request)
        return await anyio.to_thread.run_sync(lambda: as_json(call(ctx, given)))

    return endpoint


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
