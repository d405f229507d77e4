"""The agent under test: our tool loop on a model, or the user's own target.

Creating one raises ConfigError for anything that can be known before the first model call.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from holodeck.agent.answer import Responder
from holodeck.agent.mock_checks import check_mocks, check_tool_scenarios
from holodeck.agent.tool_loop import DEFAULT_MAX_CALLS, ToolLoop
from holodeck.agent.toolbox import Toolbox
from holodeck.config.conversation_checks import name_problems
from holodeck.config.loader import AgentFile
from holodeck.config.problems import Problem
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.model import Model
from holodeck.config.schema.runtime import ClaudeRuntime, Runtime
from holodeck.config.schema.target import SESSION_ID, Target
from holodeck.config.settings import Settings
from holodeck.errors import ConfigError
from holodeck.models.messages import Request, SweepError
from holodeck.models.pool import ModelPool
from holodeck.models.prices import pricer_for, traced_cost
from holodeck.models.reply_cache import ReplyCache
from holodeck.models.retries import RetryPolicy
from holodeck.models.schemas import as_tool_parameters
from holodeck.models.throttle import Throttles

if TYPE_CHECKING:
    from holodeck.agent.targets.base import Connectable

UNKNOWN_PRICE = "the model's price is not known. Give it as price: {input: 0.15, output: 0.6}, per million tokens."


def model_settings(agent: Agent) -> Request:
    """What the agent file sets of each request to its model."""
    model = agent.model
    assert model
    runtime = agent.runtime or Runtime()
    thinking_budget = None
    if isinstance(runtime, ClaudeRuntime) and model.provider == "anthropic":
        thinking = runtime.extended_thinking
        if thinking and thinking.enabled:
            thinking_budget = thinking.budget_tokens
    return Request(
        system="",
        history=(),
        temperature=model.temperature,
        top_p=model.top_p,
        max_tokens=model.max_tokens,
        effort=runtime.effort,
        thinking_budget=thinking_budget,
    )


def swept_settings(agents: Sequence[Agent]) -> frozenset[str]:
    """The settings of a request that differ between the agents of a sweep."""
    settings = [vars(model_settings(agent)) for agent in agents if agent.model and not agent.target]
    swept = {name for one in settings for name, value in one.items() if value != settings[0][name]}
    if len({one["thinking_budget"] for one in settings} - {None}) < 2:  # Thinking or not differs for any model.
        swept.discard("thinking_budget")
    return frozenset(swept)


class ToolLoopFactory:
    """Sets up our tool loop, for an agent that is a model, a prompt and tools."""

    takes_prompt = True

    def __init__(
        self,
        file: AgentFile,
        settings: Settings,
        pool: ModelPool,
        schema: dict[str, Any] | None,
        note: Callable[[str], None],
        swept: Collection[str],
    ) -> None:
        assert file.agent.model
        self._file = file
        self._tool_timeout = settings.tool_timeout
        self._settings = replace(model_settings(file.agent), schema=schema)
        self._runtime = file.agent.runtime or Runtime()
        with file.locating_errors("model"):
            self._caller = pool.caller(file.agent.model, swept=swept)
        try:
            self._caller.negotiator.check(self._settings)
        except SweepError as error:
            raise ConfigError(f"{error}. {error.advice}") from None
        self.has_price = self._caller.pricer is not None
        with file.locating_errors(file.agent.runtime_key, "max_budget_usd"):
            if self._runtime.max_budget_usd and not self.has_price:
                raise ConfigError(UNKNOWN_PRICE)
        self._toolbox = Toolbox(file, settings, pool, note)
        self.sources = self._toolbox.sources

    async def open(self, stack: AsyncExitStack, *, afresh: bool) -> Responder:
        """Start the tools and return the tool loop. They stop when `stack` closes."""
        runtime = self._runtime
        tools = await self._toolbox.open(stack, afresh=afresh)
        offered = [tool.spec for tool in tools.values() if not tool.runs_first]
        specs = [replace(spec, parameters=as_tool_parameters(spec.parameters)) for spec in offered]
        settings = replace(self._settings, tools=specs)
        max_calls = runtime.max_turns or DEFAULT_MAX_CALLS
        limits = max_calls, runtime.max_budget_usd, self._tool_timeout
        loop = ToolLoop(self._caller, settings, self._file.prompt_for, tools, *limits)
        # A server's tools are known only now.
        problems = list(name_problems(self._file.agent, loop.known_tools))
        if problems:
            raise self._file.source.error(*problems)
        check_tool_scenarios(self._file, tools)
        return loop


def _target_of(target: Target, file: AgentFile) -> "Connectable":
    """Each kind is imported only when it is used."""
    if target.http:
        from holodeck.agent.targets.http import HttpService

        return HttpService(target.http, file)
    if target.openai:
        from holodeck.agent.targets.openai_chat import OpenAIService

        return OpenAIService(target.openai, file)
    if target.command:
        from holodeck.agent.targets.command import Program

        return Program(target.command, file)
    from holodeck.agent.targets.python import PythonTarget

    return PythonTarget(target.python or "", file)


def _priced_model(agent: Agent) -> Model | None:
    """An OpenAI-compatible target's own model has the price that is listed for its address."""
    service = agent.target.openai if agent.target else None
    name = agent.target_model or (agent.params or {}).get("model")
    if service and name and (service.model or not agent.model):
        return Model(provider="openai_compatible", name=name, endpoint=service.url)
    return agent.model


class TargetFactory:
    """Sets up the user's own agent: a Python function, a service or a program."""

    def __init__(
        self,
        file: AgentFile,
        settings: Settings,
        throttles: Throttles,
        note: Callable[[str], None],
        replies: ReplyCache | None,
    ) -> None:
        agent = file.agent
        assert agent.target
        throttle = throttles.of("target", "the target", settings.parallel_test_cases)
        # A service that answers 429 has done nothing. A function may have called its tools before it met one.
        waits_out_limits = agent.target.url is not None and settings.retries > 0
        self._policy = RetryPolicy(settings.llm_timeout, settings.retries, throttle, waits_out_limits)
        self._pricer = pricer_for(_priced_model(agent), agent.price)
        self._span_pricer = partial(traced_cost, _priced_model(agent), agent.price)
        self._note = note
        self._agent = agent
        self._trace_timeout = settings.trace_timeout
        self._prompt_for = file.prompt_for
        with file.locating_errors("target", agent.target.kind):
            self._target = _target_of(agent.target, file)
        self.sources = {"target": self._target.source}
        is_traced = agent.target.is_listened_to or getattr(self._target, "is_traced", False)
        self.has_price = self._pricer is not None or is_traced
        self.takes_prompt = bool(agent.instructions) and "prompt" in self._target.takes
        if replies:  # Its answer may rest on a database, a variable or a service, which no key can cover.
            note("--cache applies only to the judges. A target is always called, since it may have changed.")
        self._check_inputs(file, note)
        check_mocks(file)

    def _check_inputs(self, file: AgentFile, note: Callable[[str], None]) -> None:
        """Refuse or note what the agent file gives and the target does not take."""
        agent = file.agent
        if agent.instructions and not self.takes_prompt:
            note("The target does not take `prompt`, so the instructions are versioned but not passed to it.")
        for index, case in enumerate(agent.test_cases or ()):
            if case.history and "history" not in self._target.takes:
                problem = (
                    "the target does not take `history`, so it would not get the messages before this case's last."
                )
                raise file.source.error(Problem(("test_cases", index, "history"), f"{problem} Add `history` to it."))
        has_conversations = any(case.turns or case.user for case in agent.test_cases or ())
        if has_conversations and {"history", "conversation_id", SESSION_ID}.isdisjoint(self._target.takes):
            unless = ", unless it sets a cookie" if agent.target and agent.target.http else ""
            note(f"The target takes neither `history` nor `conversation_id`, so it sees each turn alone{unless}.")

    async def open(self, stack: AsyncExitStack, **_: bool) -> Responder:
        """Connect to the target and return its responder. It disconnects when `stack` closes."""
        from holodeck.agent.targets.base import TargetResponder
        from holodeck.agent.targets.python import PythonTarget
        from holodeck.agent.targets.remote_capture import remote_capture

        send = await stack.enter_async_context(self._target.connected())
        if isinstance(self._target, PythonTarget):
            capture = await stack.enter_async_context(self._target.captured(self._note))
        else:
            capture = stack.enter_context(remote_capture(self._agent, self._trace_timeout, self._note))
        takes = self._target.takes
        return TargetResponder(send, self._prompt_for, self._pricer, self._policy, takes, capture, self._span_pricer)
