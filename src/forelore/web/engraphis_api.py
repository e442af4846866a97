"""Serving Engraphis's routes."""

from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from fastapi import APIRouter, Request, Response

from forelore.compat import signatures
from forelore.compat.engraphis_calls import Call
from forelore.compat.engraphis_routes import ROUTES
from forelore.web.guard import context_of
from forelore.web.responses import ErrorBody, as_json
from forelore.web.rest import BEARER, body_of


def router(*, read_only: bool) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["engraphis"], dependencies=[BEARER])
    for route, call in ROUTES.items():
        method, path = route.split()
        if call.effect == "read" or not read_only:
            routes.add_api_route(
                path,
                _endpoint(call),
                methods=[method],
                summary=f"Engraphis's route for {call.operation}",
                responses={"4XX": {"model": ErrorBody}},
                openapi_extra=_inputs(method, path, call) | {"x-effect": call.effect},
            )
    return routes


def _endpoint(call: Call) -> Callable[[Request], Awaitable[Response]]:
    async def engraphis(request: Request) -> Response:
        given = await body_of(request) if request.method == "POST" else dict(request.query_params)
        given |= request.path_params
        return as_json(await anyio.to_thread.run_sync(call.run, context_of(request), given))

    return engraphis


def _inputs(method: str, path: str, call: Call) -> dict[str, Any]:
    schema = signatures.schema(call.signature)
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
