"""`target: {python: app.py:answer}`."""

import copy
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial
from typing import Any

from holodeck.agent.attachments import with_files
from holodeck.agent.targets.base import TargetRequest
from holodeck.agent.targets.exceptions import as_step_error
from holodeck.agent.targets.returned import read_returned
from holodeck.config.forbidden_names import forbidden_entries
from holodeck.config.loader import AgentFile
from holodeck.config.problems import suggest
from holodeck.config.schema.cases import tool_name
from holodeck.errors import ConfigError, StepError
from holodeck.models.http_errors import as_setup_error
from holodeck.recording import current_scope
from holodeck.tracing.capture import Capture, in_process
from holodeck.tracing.tool_functions import watch_by_name
from holodeck.tracing.used_framework import framework_of
from holodeck.usercode import calls, file_tracking, modules
from holodeck.usercode.parameters import bound_keywords, open_parameters, unwrap_partial

_OFFERED = ("prompt", "history", "vars", "files", "conversation_id", "model", "params", "state")


class PythonTarget:
    """The function gets the input first, then whichever of the other values it names as parameters."""

    def __init__(self, written: str, file: AgentFile) -> None:
        where, _, name = written.rpartition(":")
        self._home = ""
        """The file or module that is named, which a factory's function does not lead back to."""
        if written in file.functions:
            self._function, self.source = file.functions[written]
        elif file.resolve(where).is_file():
            self._function, self.source = modules.from_file(file.resolve(where), name, file.folder)
            self._home = str(file.resolve(where).resolve())
        else:
            self._function, self.source = modules.from_module(where, name, file.folder)
            self._home = where
        self._file = file
        self.takes = _taken(self._function, name)
        if self.takes.get("state") and not all(case.fixture for case in file.agent.test_cases or ()):
            raise ConfigError(f"{name} takes `state`, so every case needs a 'fixture'. Add one, or give it a default.")

    @property
    def is_traced(self) -> bool:
        """Whether it uses a framework whose spans name the model of each call."""
        return framework_of(self._function, self._home) is not None

    def connected(self) -> AbstractAsyncContextManager[Callable[[TargetRequest], Awaitable[Any]]]:
        return nullcontext(self._send)

    @asynccontextmanager
    async def captured(self, note: Callable[[str], None]) -> AsyncIterator[Capture]:
        """Switch on the tracing of the function's frameworks, and yield what brings in their spans."""
        with in_process(self._function, self._home, note) as capture:
            entries = [entry for _, entry in forbidden_entries(self._file.agent)]
            if entries:
                names = {tool_name(entry) for entry in entries}
                watch_by_name(names, unwrap_partial(self._function))
            yield capture

    async def _send(self, request: TargetRequest) -> Any:
        message = with_files(request.input, () if "files" in self.takes else request.files)
        if message.images:
            raise StepError("the case has an image, which the target can only get through a 'files' parameter")
        keywords = self._keywords(request)
        read = partial(read_returned, asked=request.input)
        try:
            with file_tracking.watched("agent"):
                return await calls.call(partial(self._function, message.text, **keywords), then=read)
        except calls.UserCodeError as error:
            raised = as_step_error(error, self._file.folder)
            raise as_setup_error(raised, "the target's model", is_model="model" in str(error).lower()) from None

    def _keywords(self, request: TargetRequest) -> dict[str, Any]:
        if not self.takes:
            return {}
        agent = self._file.agent
        params = dict(agent.params or {})
        values = {
            "prompt": agent.instructions and request.prompt,
            "history": copy.deepcopy(request.history),
            "vars": copy.deepcopy(request.vars),
            "files": [str(file.path or file.declared.url) for file in request.files],
            "conversation_id": request.conversation_id,
            "model": agent.model.name if agent.model else params.get("model"),
            "params": params,
            "state": current_scope().state,
        }
        # What the agent file does not set leaves the function's own default in place.
        return {name: values[name] for name, required in self.takes.items() if required or values[name] is not None}


def _taken(function: Callable[..., Awaitable[Any] | Any], name: str) -> dict[str, bool]:
    """The values that it takes, and whether it requires each."""
    if type(function).__module__ == "unittest.mock":  # It takes anything, and hands it on to its `side_effect`.
        return {}
    parameters = open_parameters(function)
    if not parameters or parameters[0].kind in (parameters[0].KEYWORD_ONLY, parameters[0].VAR_KEYWORD):
        raise ConfigError(f"{name} must take the user's message as its first argument.")
    takes: dict[str, bool] = {}
    for parameter in parameters[1:]:
        is_required = parameter.default is parameter.empty
        if parameter.kind is parameter.VAR_KEYWORD:
            withheld = {"files", "state", parameters[0].name, *bound_keywords(function)}
            takes = {key: False for key in _OFFERED if key not in withheld} | takes
        elif parameter.name in _OFFERED:
            takes[parameter.name] = is_required
        elif is_required and parameter.kind is not parameter.VAR_POSITIONAL:
            raise ConfigError(
                f"HoloDeck has no value for {name}'s parameter {parameter.name!r}. {suggest(parameter.name, _OFFERED)}"
            )
    return takes
