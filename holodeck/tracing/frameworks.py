"""Switch on the tracing of each framework that the agent has imported, for as long as a run lasts."""

import importlib
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any

from holodeck.errors import describe
from holodeck.tracing import agents_sdk, langchain, otel, tool_functions, tool_guards
from holodeck.tracing.patches import on_import, replaced
from holodeck.tracing.queues import watching_queues
from holodeck.usercode.shared_context import SharedContext

log = logging.getLogger(__name__)

problems: dict[str, Exception] = {}
"""Why a library's tracing could not be switched on, by its module."""


@contextmanager
def _openinference(package: str, name: str, **options: Any) -> Iterator[None]:
    instrumentor = getattr(importlib.import_module(f"openinference.instrumentation.{package}"), name)()
    if instrumentor.is_instrumented_by_opentelemetry:  # By the user, and we see those spans too.
        yield
        return
    instrumentor.instrument(tracer_provider=otel.own_provider(), raise_exception_on_conflict=True, **options)
    with ExitStack() as ours:

        def hand_over(**theirs: Any) -> None:
            """There is one instrumentor, and it would refuse the user's call as a second."""
            ours.close()
            instrumentor.instrument(**theirs)

        ours.callback(instrumentor.uninstrument)
        ours.enter_context(replaced(instrumentor, "instrument", hand_over))
        yield


@contextmanager
def _pydantic_ai() -> Iterator[None]:
    from pydantic_ai import Agent, InstrumentationSettings

    with ExitStack() as stack:
        if not Agent._instrument_default:  # What `instrument_all` sets. It has no way to be read or undone.
            settings = InstrumentationSettings(tracer_provider=otel.own_provider(), include_binary_content=False)
            stack.enter_context(replaced(Agent, "_instrument_default", settings))
        yield


_SWITCHES: dict[str, list[Callable[[], AbstractContextManager[None]]]] = {
    "opentelemetry.trace": [otel.standing_in_for_the_global_provider],
    "opentelemetry.sdk.trace": [otel.watching_spans],
    "concurrent.futures.process": [tool_functions.watching_process_pools],
    "pydantic_ai": [_pydantic_ai, tool_guards.for_pydantic_ai],
    "langchain_core": [
        partial(_openinference, "langchain", "LangChainInstrumentor"),
        langchain.describing_steps,
        tool_guards.for_langchain,
    ],
    "agents": [
        agents_sdk.no_upload_to_openai,
        partial(_openinference, "openai_agents", "OpenAIAgentsInstrumentor", exclusive_processor=False),
        agents_sdk.tracing_tools,
    ],
    "openai": [partial(_openinference, "openai", "OpenAIInstrumentor"), partial(tool_functions.watching, "openai")],
    # Its SDK traces itself, but with content only by a variable that would send it to the user's exporters too.
    "anthropic": [
        partial(_openinference, "anthropic", "AnthropicInstrumentor"),
        partial(tool_functions.watching, "anthropic"),
    ],
}


def is_agents_sdk() -> bool:
    """Return whether `agents` is OpenAI's, since many a project has a package of that name."""
    return hasattr(sys.modules.get("agents"), "set_trace_processors")


@contextmanager
def _switched_on() -> Iterator[None]:
    with ExitStack() as stack:

        def switch_on(module: str) -> None:
            if module == "agents" and not is_agents_sdk():
                return
            try:
                for switch in _SWITCHES[module]:
                    stack.enter_context(switch())
            except Exception as error:  # The agent runs all the same, and its trace says what is missing.
                log.debug("%s is not traced: %s", module, describe(error))
                problems[module] = error

        stack.callback(problems.clear)
        stack.callback(tool_functions.stop_watching)
        with watching_queues(), on_import(_SWITCHES, switch_on):
            yield


switched_on = SharedContext(_switched_on)
