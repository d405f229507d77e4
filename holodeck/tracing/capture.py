"""Where a target's spans come from: this process, or another one."""

import secrets
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from holodeck.config.extras import install_command
from holodeck.errors import describe
from holodeck.raw_spans import SpanLog
from holodeck.recording import current_recording
from holodeck.tracing import frameworks, strays
from holodeck.usercode.file_tracking import is_users_own
from holodeck.usercode.parameters import unwrap_partial

_TRACED = {
    "pydantic_ai": "pydantic_ai",
    "langgraph": "langchain_core",
    "langchain": "langchain_core",
    "langchain_core": "langchain_core",
    "langchain_openai": "langchain_core",
    "langchain_anthropic": "langchain_core",
    "agents": "agents",
    "openai": "openai",
    "anthropic": "anthropic",
}
"""The libraries that we switch on, each with the module through which we do."""
_OTHERS = ("crewai", "llama_index", "smolagents", "dspy", "autogen_agentchat", "strands", "agno", "litellm", "haystack")


class TraceContext(NamedTuple):
    """What tells another process where its spans belong."""

    traceparent: str = ""
    variables: Mapping[str, str] = {}
    """For a program."""


class Capture:
    """Brings the spans of a target's turn into its log. This one brings none."""

    def begin_try(self, _log: SpanLog, /) -> TraceContext:
        """Called as the target is about to be asked. Returns what to send along."""
        return TraceContext()

    def end_try(self, log: SpanLog, *, was_taken_up: bool) -> None:
        """Called once it has answered or failed. A request that never reached the agent was not taken up."""

    async def collect(self, log: SpanLog) -> None:
        """Wait for the spans of the tries so far."""

    async def end_turn(self, log: SpanLog) -> None:
        """Wait for spans that are still on their way, and add to the log's gaps if some did not come."""

    def why_unseen(self, _log: SpanLog, /) -> str | None:
        """Return what to do about a turn with no span of the agent, or None if it is not expected to make any."""
        return None


class TraceparentOnly(Capture):
    """For a target whose spans, if it makes any, go elsewhere."""

    def __init__(self, why_unseen: str | None = None) -> None:
        self._why_unseen = why_unseen

    def begin_try(self, _log: SpanLog) -> TraceContext:
        return TraceContext(traceparent(secrets.token_hex(16), secrets.token_hex(8)))

    def why_unseen(self, _log: SpanLog) -> str | None:
        return self._why_unseen


def traceparent(trace_id: str, span_id: str) -> str:
    """Return the W3C header. Without the flag `01`, the other side would record nothing."""
    return f"00-{trace_id}-{span_id}-01"


@contextmanager
def in_process(function: Callable[..., Any], home: str, note: Callable[[str], None]) -> Iterator[Capture]:
    """Switch on tracing for a Python target, and yield its capture."""
    with frameworks.switched_on:
        yield _InProcess(function, home, note)


class _InProcess(Capture):
    """Every span is in the log as soon as it starts."""

    def __init__(self, function: Callable[..., Any], home: str, note: Callable[[str], None]) -> None:
        self._function = function
        self._home = home
        self._library: str | None = None
        self._modules_then = 0
        self._note = note
        self._look_for_library()

    def begin_try(self, log: SpanLog) -> TraceContext:
        recording = current_recording()
        assert recording
        recording.spans = log
        strays.begin_turn(log)
        return TraceContext()

    async def end_turn(self, log: SpanLog) -> None:
        log.is_unwatched = "agents" in frameworks.problems
        strays.end_turn(log)

    def why_unseen(self, _log: SpanLog) -> str | None:
        self._look_for_library()
        if not self._library:
            return None
        problem = self._problem()
        advice = f'{strays.ADVICE}. If this turn needs no model, put @h.span(kind="agent") on the target'
        if self._library in _OTHERS:
            advice = "Switch on its OpenTelemetry instrumentation in your code"
        elif isinstance(problem, ImportError):
            advice = "Install HoloDeck's `tracing` extra"
        elif problem:
            advice = f"Its tracing did not start ({describe(problem)})"
        return f"the agent uses {self._library}, but none of its calls was traced. {advice}"

    def _problem(self) -> Exception | None:
        """Return why the tracing of the agent's framework could not be switched on, if it could not."""
        return frameworks.problems.get(_TRACED.get(self._library or "", ""))

    def _look_for_library(self) -> None:
        """The agent may import its framework only when it is called."""
        if self._library or self._modules_then == len(sys.modules):
            return
        self._modules_then = len(sys.modules)
        self._library = framework_of(self._function, self._home)
        if isinstance(self._problem(), ImportError):
            command = install_command("tracing")
            self._note(f"To see the agent's model and tool calls, install the tracing extra: {command}")


def framework_of(function: Callable[..., Any], home: str) -> str | None:
    """Return the library that a target uses. `home` is the path or name of the module that it was taken from.

    Being imported is not enough, since a judge or another test may have done that.
    """
    used = _packages_used(unwrap_partial(function), _modules_at(home))
    if not frameworks.is_agents_sdk():
        used.discard("agents")
    return next((name for name in (*_OTHERS, *_TRACED) if name in used and name in sys.modules), None)


def _modules_at(home: str) -> list[ModuleType]:
    if not home:
        return []
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and home in (name, vars(module).get("__file__"))
    ]


def _packages_used(function: Callable[..., Any], modules: list[ModuleType]) -> set[str]:
    """What the function names or holds, what its module has imported, and the same for the user's other modules."""
    packages: set[str] = set()
    pending: list[Any] = [function, *modules]
    if type(function) is MethodType:
        function = function.__func__
        pending.append(pending[0].__self__)
    if type(function) is FunctionType:
        pending += _modules_named(function)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # A variable that has no value yet.
                pending.append(cell.cell_contents)
    visited: set[str] = set()
    while pending:
        name = _module_name(pending.pop())
        if name in visited:
            continue
        visited.add(name)
        packages.add(name.partition(".")[0])
        namespace = getattr(sys.modules.get(name), "__dict__", {})
        file = namespace.get("__file__")
        if name == "__main__" or (file and is_users_own(file)):
            values = list(namespace.values())
            own_functions = [each for each in values if type(each) is FunctionType and each.__module__ == name]
            pending += values + [module for each in own_functions for module in _modules_named(each)]
    return packages


def _modules_named(function: FunctionType) -> list[ModuleType]:
    """Such as those that it imports when it is called."""
    return [sys.modules[name] for name in function.__code__.co_names if sys.modules.get(name)]


def _module_name(value: Any) -> str:
    """Without asking an object for an attribute, which would run the user's code."""
    kind = type(value)
    if issubclass(kind, ModuleType):
        return str(vars(value).get("__name__"))
    if issubclass(kind, type | FunctionType | MethodType):
        return str(value.__module__)
    return str(kind.__module__)
