"""`holodeck mcp`, through the SDK's own client."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import mcp

from tests.support.project import HOLODECK


def call_all(project, *calls, agents=()):
    """Each call is a tool's name and its arguments."""
    command = mcp.StdioServerParameters(
        command=HOLODECK, args=["mcp", *agents], cwd=project.folder, env=dict(os.environ)
    )

    async def session():
        async with mcp.Client(command) as client:
            assert all(tool.annotations.read_only_hint for tool in (await client.list_tools()).tools)
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    with ThreadPoolExecutor(1) as thread:  # Playwright may have an event loop running in this one.
        return thread.submit(asyncio.run, session()).result()
