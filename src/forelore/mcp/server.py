"""Serving a profile with the official SDK. Nothing else is imported until a tool is called."""

import logging
import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from forelore.mcp import profiles
from forelore.version import __version__

if TYPE_CHECKING:
    from forelore.tools import Desk, Reply

log = logging.getLogger("forelore")


class Owner:
    """The process that serves the tools. `desk` gets the SDK's context of each request."""

    def __init__(self, desk: "Callable[[Any], Desk]") -> None:
        self.desk = desk

    def may_write(self, request: Any) -> bool:
        return self.desk(request).ctx.caller.may("write")

    def listed(self, client: str) -> None:
        """The tools are about to be sent."""

    def answered(self, tool: str, text: str, began: float) -> None:
        """A call has succeeded, and its reply is about to be sent."""

    def after_work(self) -> None:
        """A call has ended."""


def build(profile: str, owner: Owner) -> Server[Any]:
    listing = profiles.listing(profile)

    async def list_tools(request: Any, _: Any) -> types.ListToolsResult:
        writes = owner.may_write(request)
        offered = ("read", "write", "destructive") if writes else ("read",)
        tools = [_listed(tool) for tool in listing["tools"] if tool["effect"] in offered]
        owner.listed(_client(request))
        return types.ListToolsResult(tools=tools)

    async def call_tool(request: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        cancelled, began = threading.Event(), time.time()

        def work() -> "Reply":
            from forelore.mcp.calls import Call, reply_to

            call = Call(profile, params.name, params.arguments or {}, _client(request), cancelled)
            reply = reply_to(call, lambda: owner.desk(request))
            if not (reply.is_error or cancelled.is_set()):
                owner.answered(call.tool, reply.text, began)
            owner.after_work()
            return reply

        try:
            reply = await anyio.to_thread.run_sync(work, abandon_on_cancel=True)
        finally:
            cancelled.set()
        text = reply.text.encode(errors="replace").decode()
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)],
            structured_content=reply.structured,
            is_error=reply.is_error,
        )

    return Server(
        listing["name"],
        version=__version__,
        instructions=listing["instructions"] or None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def idle() -> Server[Any]:
    """With no tools and no instructions. A server that ended instead would be shown as failed."""
    return Server("forelore", version=__version__)


def serve_stdio(server: Server[Any]) -> None:
    """Serve until the client closes standard input."""

    async def serve() -> None:
        async with stdio_server() as (reader, writer):
            sys.stdout = sys.stderr  # A library's stray print must not reach the wire.
            await server.run(reader, writer, server.create_initialization_options())

    try:
        anyio.run(serve)
    except* OSError:
        log.debug("The client has gone.")
    except* Exception:
        log.exception("The server failed.")


def _client(request: Any) -> str:
    client = request.session.client_params
    return str(client.client_info.name) if client else ""


def _listed(tool: dict[str, Any]) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
    if tool["effect"] != "read":
        hints = types.ToolAnnotations(
            destructive_hint=tool["effect"] != "write", open_world_hint=False
        )
    return types.Tool(
        name=tool["name"],
        description=tool["description"],
        input_schema=tool["schema"],
        annotations=hints,
    )
