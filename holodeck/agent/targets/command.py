"""`target: {command: python agent.py}`: a program that is started for each turn."""

import json
import os
import shutil
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

from holodeck.agent.targets.base import TargetRequest
from holodeck.agent.targets.placeholders import filled, looks_like_json, names_used, text_of, values_for
from holodeck.agent.targets.process import Finished, run_program
from holodeck.agent.targets.program_sources import program_digest
from holodeck.agent.targets.replies import Reply, ReplyReader, replayed
from holodeck.agent.targets.returned import Returned
from holodeck.agent.targets.stream_events import Part
from holodeck.config.loader import AgentFile
from holodeck.config.schema.target import CommandTarget
from holodeck.config.templates import as_text, with_placeholders_quoted
from holodeck.errors import ConfigError, StepError
from holodeck.models.http_replies import truncate_message
from holodeck.tracing.otlp.variables import without_upload

_LINES_QUOTED = 3


class Program:
    """It gets the input on its standard input, and writes its answer to its standard output."""

    def __init__(self, config: CommandTarget, file: AgentFile) -> None:
        self._config = config
        self._agent = file.agent
        self._folder = file.resolve(config.cwd or ".")
        self._command = [self._program(config.args[0]), *config.args[1:]]
        self._template = _as_data(config.stdin)
        self._reader = ReplyReader(config)
        self.source = program_digest(self._command, self._folder, config.sources or (), file)
        self.takes = names_used(file.agent)

    def _program(self, written: str) -> str:
        if "/" in written:
            return str(self._folder / os.path.expanduser(written))  # noqa: PTH111 (never raises)
        found = shutil.which(written, path=(self._config.env or {}).get("PATH"))
        if not found:
            advice = f"Write ./{written}." if (self._folder / written).is_file() else "Install it, or give its path."
            raise ConfigError(f"there is no program {written!r} on the PATH. {advice}")
        return os.path.abspath(found)  # noqa: PTH100 (a virtual environment's Python is a symlink)

    def connected(self) -> AbstractAsyncContextManager[Callable[[TargetRequest], Awaitable[Any]]]:
        """Yield the function that runs the program for one turn."""
        return nullcontext(self._send)

    def environment(self, request: TargetRequest) -> dict[str, str]:
        """Return the variables that the program is started with. Ours include those of the project's `.env`."""
        variables = {**os.environ, "PWD": str(self._folder), **(self._config.env or {})}
        if request.trace.traceparent:
            variables["TRACEPARENT"] = request.trace.traceparent
        return variables | without_upload(variables) | dict(request.trace.variables)

    async def _send(self, request: TargetRequest) -> Returned:
        output: list[Part] = []
        stdin = self._stdin(request)
        try:
            finished = await run_program(self._command, self._folder, self.environment(request), stdin, output)
            if finished.code:
                raise self._failure(finished, output)
        except BaseException:  # A timeout too.
            await self._reader.note_unfinished(output, request)
            raise
        try:
            returned = await self._reader.read(Reply(replayed(output)), request)
        except StepError as error:
            error.transient = False  # It has run to its end, with whatever that did.
            error.detail = finished.errors or None
            raise
        if not self._config.response:
            returned.text = returned.text.removesuffix("\n").removesuffix("\r")
        return returned

    def _stdin(self, request: TargetRequest) -> bytes:
        """Text as it is, and anything else as one line of JSON."""
        values = values_for(request, text_of(request, "a command"), self._agent, self._config.session)
        text = as_text(filled(self._template, values))
        return (text.removesuffix("\n") + "\n").encode(errors="replace")

    def _failure(self, finished: Finished, output: list[Part]) -> StepError:
        said = finished.errors or b"".join(part.content for part in output).decode(errors="replace")
        message = f"{self._config.name} exited with code {finished.code}"
        if said.strip():
            message += f": {truncate_message(' '.join(said.strip().splitlines()[-_LINES_QUOTED:]))}"
        return StepError(message, detail=finished.errors or None)


def _as_data(template: Any) -> Any:
    """JSON that is written as text is filled as data too, so that no value can change its shape."""
    if isinstance(template, str) and looks_like_json(template):
        try:
            return json.loads(with_placeholders_quoted(template))
        except ValueError:
            return template
    return template
