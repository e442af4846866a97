"""A profile's tools, through the official client in this process."""

import anyio
from mcp import Client

from forelore.mcp import server
from tests.support import desk_of


class Agent:
    def __init__(self, service, profile, folder=None):
        desk = desk_of(service, folder and str(folder))
        self._server = server.build(profile, server.Owner(lambda _: desk))

    def run(self, steps):
        """What `steps`, an async function of the client, returns."""

        async def connected():
            async with Client(self._server) as client:
                return await steps(client)

        return anyio.run(connected)

    def call(self, tool, arguments):
        return self.run(lambda client: client.call_tool(tool, arguments))

    def schemas(self):
        listed = self.run(lambda client: client.list_tools())
        return {tool.name: tool.input_schema for tool in listed.tools}
