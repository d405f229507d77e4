"""An MCP server on the real SDK: `python mcp_server.py [stdio | sse PORT | streamable-http PORT]`."""

import os
import sys
import time
from pathlib import Path

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Image
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent

server = MCPServer("test")


@server.tool()
def lookup(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers.get(name, "unset")


@server.tool()
def repeat(text: str, times: int = 1) -> str:
    return text * times


@server.tool()
def photo() -> Image:
    return Image(data=b"\x89PNG\r\n\x1a\n", format="png")


@server.tool()
def weather() -> CallToolResult:
    return CallToolResult(content=[TextContent(text="Found it.")], structured_content={"degrees": 21})


@server.tool()
def refuse() -> str:
    raise ToolError("no such locker")


@server.tool()
def die() -> str:
    print("out of memory", file=sys.stderr, flush=True)
    os._exit(1)


@server.tool()
async def hang() -> str:
    await anyio.sleep(600)
    return "late"


if __name__ == "__main__":
    if starts := os.environ.get("STARTS"):
        with Path(starts).open("a", encoding="utf-8") as file:
            print(os.getpid(), file=file)
    time.sleep(float(os.environ.get("DELAY", 0)))
    transport, *port = sys.argv[1:] or ["stdio"]
    server.run(transport, **({"port": int(port[0])} if port else {}))
