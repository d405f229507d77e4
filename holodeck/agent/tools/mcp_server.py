"""An MCP server's tools."""

import asyncio
import codecs
import json
import logging
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import httpx2
import mcp
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError, SessionNotFoundError

from holodeck.agent.tools.base import Tool, ToolError, ToolOutput
from holodeck.config.loader import AgentFile
from holodeck.config.schema.tools import McpTool
from holodeck.config.user_dirs import scratch_file
from holodeck.config.variables import read_env_file
from holodeck.errors import ConfigError, StepError, describe
from holodeck.models.http_replies import MAX_REPLY_BYTES, truncate_message
from holodeck.models.messages import Image, ToolSpec
from holodeck.redaction.scrubber import Scrubber
from holodeck.usercode.supervisor import supervised

# The SDK logs tracebacks for what it also raises, and for each line that a server prints by mistake.
logging.getLogger("mcp").addHandler(logging.NullHandler())

_BAD_CALL_CODES = (-32601, -32602)
_UNREADABLE = -32700
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_STOP_SECONDS = 10
_LOG_TAIL_BYTES = 100_000


class McpServer:
    """One MCP server: a child process, or a connection to a URL."""

    def __init__(self, config: McpTool, file: AgentFile) -> None:
        self.config = config
        self._stdio = _stdio_parameters(config, file) if config.transport == "stdio" else None
        self._client: mcp.Client | None = None
        self._end_reason = "it was stopped"
        self._log: IO[bytes] | None = None
        self._status = 0

    @property
    def files(self) -> list[Path]:
        """The program and arguments that are files of the user's, such as the server's script."""
        if not self._stdio:
            return []
        words = [self.config.command or "", *self._stdio.args]
        paths = [Path(self._stdio.cwd or "", word) for word in words if 0 < len(word) < 250]
        return [
            path for path in paths if path.is_file() and path.suffix in (".py", ".js", ".mjs", ".cjs", ".ts", ".sh")
        ]

    @asynccontextmanager
    async def running(self) -> AsyncIterator["asyncio.Task[list[Tool]]"]:
        """Start the server and yield the task that lists its tools, so that several servers start at once."""
        ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        stop = asyncio.Event()
        with scratch_file() as self._log:
            # A task of its own: when a transport fails, the SDK cancels whichever task entered it.
            connection = asyncio.create_task(self._hold_connection(ready, stop))
            listing = asyncio.create_task(self._list(ready))
            try:
                yield listing
            finally:
                stop.set()
                listing.cancel()
                if not self._client:
                    connection.cancel()
                with suppress(TimeoutError):
                    await asyncio.wait_for(asyncio.gather(connection, listing, return_exceptions=True), _STOP_SECONDS)

    async def _hold_connection(self, ready: "asyncio.Future[None]", stop: asyncio.Event) -> None:
        try:
            async with AsyncExitStack() as stack:
                self._client = await stack.enter_async_context(mcp.Client(await self._transport(stack)))
                ready.set_result(None)
                await stop.wait()
        except Exception as error:
            self._end_reason = describe(error)
        finally:
            self._client = None
            if not ready.done():
                ready.set_result(None)

    async def _transport(self, stack: AsyncExitStack) -> Any:
        config = self.config
        url = config.url or ""
        if self._stdio:
            command, *args = supervised([self._stdio.command, *self._stdio.args])
            parameters = self._stdio.model_copy(update={"command": command, "args": args})
            return stdio_client(parameters, errlog=self._log)  # type: ignore[arg-type]
        connect_s = config.timeout or 30
        read_s = config.sse_read_timeout or 300
        if config.transport == "sse":
            return sse_client(url, config.headers, connect_s, read_s, max_sse_event_size=MAX_REPLY_BYTES)
        timeout = httpx2.Timeout(connect_s, read=read_s)
        http = httpx2.AsyncClient(
            headers=config.headers, timeout=timeout, event_hooks={"response": [self._record_status]}
        )
        return streamable_http_client(
            url,
            http_client=await stack.enter_async_context(http),
            terminate_on_close=config.terminate_on_close is not False,
            max_sse_event_size=MAX_REPLY_BYTES,
            keep_open_on_network_error=True,
        )

    async def _list(self, ready: "asyncio.Future[None]") -> list[Tool]:
        listed = []
        cursor = None
        # A server's first start may include installing it, so a short limit for calls does not apply.
        limit = self.config.timeout or max(self.config.request_timeout, 10)
        try:
            async with asyncio.timeout(limit):
                await asyncio.shield(ready)
                while self._client:
                    page = await self._client.list_tools(cursor=cursor)
                    listed += page.tools
                    cursor = page.next_cursor
                    if not cursor:
                        break
        except TimeoutError:
            raise self._failure(f"did not start within {limit:g} s") from None
        except Exception as error:
            raise self._failure(f"did not list its tools: {describe(error)}") from None
        if not self._client:
            raise self._failure(f"did not start: {self._end_reason}")
        allowed = (self.config.config or {}).get("allowed_tools")
        return [
            Tool(
                ToolSpec(tool.name, tool.description or tool.name, tool.input_schema),
                partial(self._call, tool.name),
                is_retrieval=self.config.is_retrieval,
            )
            for tool in listed
            if allowed is None or tool.name in allowed
        ]

    async def _call(self, name: str, args: dict[str, Any]) -> ToolOutput:
        if not self._client:
            raise self._failure(f"is gone: {self._end_reason}")
        try:
            async with asyncio.timeout(self.config.request_timeout):
                # Half a surrogate pair would end the SDK's writer, and with it the server for every attempt.
                result = await self._client.call_tool(name, Scrubber().scrub(args))
        except (TimeoutError, RequestTimeoutError):
            raise self._failure(f"did not answer within {self.config.request_timeout} s (request_timeout)") from None
        except (ConnectionClosedError, SessionNotFoundError) as error:
            raise self._failure(f"is gone: {error}") from None
        except MCPError as error:
            # The SDK also reports this way a result that it cannot read and, over HTTP, a 500.
            if error.code in _BAD_CALL_CODES or (self._stdio and error.code != _UNREADABLE):
                raise ToolError(str(error)) from None
            raise self._failure(f"failed: {error}") from None
        except Exception as error:
            raise self._failure(f"failed: {describe(error)}") from None
        parts = [_text_of(block) for block in result.content]
        if result.structured_content is not None and not _is_repeated(result.structured_content, parts):
            parts.append(json.dumps(result.structured_content, ensure_ascii=False))
        if result.is_error:
            raise ToolError("\n".join(parts))
        images = [image for image in map(_image_of, result.content) if image]
        return ToolOutput("\n".join(parts), parts if self.config.is_retrieval else (), images)

    async def _record_status(self, response: httpx2.Response) -> None:
        """The SDK leaves the status out of its error. A server may refuse a GET or DELETE and still work."""
        if response.request.method == "POST":
            self._status = response.status_code

    def _failure(self, what: str) -> StepError:
        if self._status >= 400:
            what += f" (HTTP {self._status})"
        if self._status in (401, 403):
            what += ". Check the key in its 'headers'"
        last_lines = self._last_log_lines()
        if last_lines:
            what += f". Its last output: {truncate_message(' '.join(last_lines))}"
        return StepError(f"the MCP server {self.config.name} {what}")

    def _last_log_lines(self) -> list[str]:
        if not self._log or self._log.closed:
            return []
        size = self._log.seek(0, os.SEEK_END)
        start = self._log.seek(max(0, size - _LOG_TAIL_BYTES))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        if start:  # Whole lines only: half of a key could not be redacted.
            lines = lines[1:]
        return lines[-3:]


def _text_of(block: Any) -> str:
    """What has no text is named, as in [image/png] or [resource_link file:///a.pdf]."""
    content = getattr(block, "resource", block)
    text = getattr(content, "text", None)
    if text is not None:
        return str(text)
    kind = getattr(content, "mime_type", None) or block.type
    uri = getattr(content, "uri", None)
    if uri:
        return f"[{kind} {uri}]"
    return f"[{kind}]"


def _image_of(block: Any) -> Image | None:
    content = getattr(block, "resource", block)
    data = getattr(content, "data", None) or getattr(content, "blob", None)
    if data and content.mime_type in _IMAGE_TYPES:
        return Image(content.mime_type, data)
    return None


def _is_repeated(structured: Any, parts: list[str]) -> bool:
    """Most servers give their result twice, and the Python SDK wraps one that is no object as {"result": ...}."""
    values = [_as_json(part) for part in parts]
    if structured in values:
        return True
    is_wrapped = isinstance(structured, dict) and list(structured) == ["result"]
    return is_wrapped and bool(parts) and structured["result"] in (parts, values, parts[0], values[0])


def _as_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _stdio_parameters(config: McpTool, file: AgentFile) -> mcp.StdioServerParameters:
    def located(word: str) -> str:
        if word.startswith(("./", "../")):
            return os.path.normpath(file.folder / word)
        return word

    env: dict[str, str] = {}
    if config.env_file:
        env = read_env_file(file.resolve(config.env_file))
    env |= config.env or {}
    if config.config:
        env["MCP_CONFIG"] = json.dumps(config.config)
    command = config.command or ""
    if "/" in command or os.sep in command:
        command = str(file.resolve(command))
    if not shutil.which(command, path=env.get("PATH")):
        raise ConfigError(f"there is no program {command!r}. Install it, or give its path; arguments go in 'args'.")
    try:
        encoding = codecs.lookup(config.encoding or "utf-8").name
    except LookupError:
        raise ConfigError(f"{config.encoding!r} is not an encoding.") from None
    args = [located(word) for word in config.args or ()]
    return mcp.StdioServerParameters(command=command, args=args, env=env, cwd=file.folder, encoding=encoding)
