"""The parts of the agent format that `holodeck test` does not act on. None is passed over in silence."""

from collections.abc import Iterator
from contextlib import suppress

from holodeck.config.forbidden_names import forbidden_entries, forbids
from holodeck.config.problems import Problem, suggest
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.base import Block
from holodeck.config.schema.cases import tool_name
from holodeck.config.schema.evaluations import STANDARD, StandardMetric
from holodeck.config.schema.runtime import ClaudeRuntime
from holodeck.config.schema.tools import McpTool, PromptTool, SearchTool
from holodeck.config.tool_names import declared_tools, is_glob, matches_tool
from holodeck.errors import ConfigError

_APPLIED = {"max_turns", "effort", "max_budget_usd", "disallowed_tools", "allowed_tools", "permissions"}
_GIVES_ABILITIES = ("web_search", "bash", "file_system", "agents", "setting_sources")
_BUILT_IN_TOOLS = {"Bash", "Edit", "Glob", "Grep", "Read", "Skill", "Task", "WebFetch", "WebSearch", "Write"}
_INERT_ON_TOOLS = (
    "defer_loading",
    "load_prompts",
    "registry_name",
    "record_prefix",
    "meta_prefix",
    "extract_definitions",
    "extract_cross_references",
    "enable_reranking",
)
_INERT_ON_METRICS = ("scale", "retry_on_failure", "timeout_ms", "custom_prompt")
_OPTIONS_OF_SOME = {key for standard in STANDARD.values() for key in standard.options}
_FILE_KEYS = {"pages": ("pdf", "powerpoint"), "sheet": ("excel",), "range": ("excel", "csv")}
_USE_A_TARGET = "Remove it, or test the agent in its own runtime with `target:`."


def blocking_problems(agent: Agent) -> Iterator[Problem]:
    """Yield the settings that stop a run, because leaving them out would test another agent."""
    for index, tool in enumerate(agent.tools or ()):
        if isinstance(tool, McpTool) and (tool.transport == "websocket" or (tool.url or "").startswith("ws")):
            yield Problem(("tools", index, "transport"), "the MCP SDK has no websocket client. Use stdio, http or sse.")
    runtime = agent.runtime
    if isinstance(runtime, ClaudeRuntime):
        for key in _GIVES_ABILITIES:
            if _is_on(runtime, key):
                yield Problem(("claude", key), f"this needs the Claude Agent SDK's own tools. {_USE_A_TARGET}")
        allowed = {name.partition("(")[0] for name in runtime.allowed_tools or ()}
        built_in = sorted(allowed & _BUILT_IN_TOOLS)
        if built_in:
            yield Problem(
                ("claude", "allowed_tools"), f"{built_in[0]} is a tool of the Claude Agent SDK. {_USE_A_TARGET}"
            )


def _not_applied(agent: Agent) -> list[str]:
    """Settings that are only kept in the snapshot, and whose absence changes no answer."""
    handled = {*_APPLIED, *_GIVES_ABILITIES}
    if agent.provider == "anthropic":
        handled.add("extended_thinking")
    names = [f"{agent.runtime_key}.{key}" for key in _changed(agent.runtime) if key not in handled]
    blocks = ("openai", "claude", "observability", "deployment")
    names += [key for key in blocks if getattr(agent, key) not in (None, agent.runtime)]
    if agent.evaluations and agent.evaluations.optimizer:
        names.append("evaluations.optimizer")
    if agent.model and agent.provider != "anthropic" and agent.model.auth_provider not in (None, "api_key", "entra"):
        names.append("model.auth_provider")
    for file in (file for _, question in agent.every_question() for file in question.files or ()):
        names += [
            f"{key} of a {file.type} file"
            for key, types in _FILE_KEYS.items()
            if getattr(file, key) and file.type not in types
        ]
    for tool in agent.tools or ():
        if isinstance(tool, PromptTool):
            names.append(f"the prompt tool {tool.name}")
        names += [f"{tool.name}.{key}" for key in _changed(tool) if key in _INERT_ON_TOOLS]
    for _, metric in agent.every_metric():
        if isinstance(metric, StandardMetric):
            names += [f"{metric.metric}.{key}" for key in _INERT_ON_METRICS if getattr(metric, key) is not None]
            idle = _OPTIONS_OF_SOME.difference(STANDARD[metric.metric].options)
            names += [
                f"{metric.metric}.{key}" for key in _changed(metric) if key in idle and getattr(metric, key, True)
            ]
        judge = agent.judge_of(metric) if metric.needs_judge else None
        if judge and judge is not agent.written_model and (judge.temperature or judge.top_p):
            names.append("the judge's temperature and top_p (judges run at temperature 0)")
    return list(dict.fromkeys(names))


def notes(agent: Agent) -> list[str]:
    """Return what a run says, and stores, about how it reads the configuration."""
    said = []
    names = _not_applied(agent)
    if names:
        said.append(f"Kept in the snapshot but not applied: {', '.join(names)}.")
    for tool in agent.tools or ():
        stores = [getattr(tool, key, None) for key in ("database", "keyword_index")]
        if isinstance(tool, SearchTool) and any(getattr(s, "provider", s) not in (None, "in-memory") for s in stores):
            said.append(
                f"{tool.name} searches an index of its source that was built here; its own store is neither read "
                "nor written. To test production retrieval, use `target:`."
            )
    for _, metric in agent.every_metric():
        highest = 5 if metric.needs_judge else 1
        if isinstance(metric, StandardMetric) and (metric.threshold or 0) > highest:
            said.append(f"{metric.label} scores at most {highest}, so no answer can reach its threshold.")
    said += _user_notes(agent)
    said += _tool_notes(agent)
    said += _forbidden_tool_notes(agent)
    return list(dict.fromkeys([*said, *judge_notes(agent)]))


def judge_notes(agent: Agent) -> Iterator[str]:
    """Yield a note if the agent's own model judges its answers."""
    judges = [agent.judge_of(metric) for _, metric in agent.every_metric() if metric.needs_judge]
    own = agent.written_model
    if own and any(judge is own for judge in judges):
        yield f"No judge is named, so the agent's own model, {own.name}, judges. Set evaluations.model."


def _user_notes(agent: Agent) -> Iterator[str]:
    own = agent.written_model
    if own and any(case.user and agent.model_of_user(case.user) is own for case in agent.test_cases or ()):
        yield (
            f"The agent's own model, {own.name}, plays the simulated user, so editing it changes those cases. "
            "Set user.model or evaluations.model."
        )


def _tool_notes(agent: Agent) -> Iterator[str]:
    """How each name in `expected_tools` is read, unless it is a tool's own."""
    known = declared_tools(agent)
    entries = (entry for _, question in agent.every_question() for entry in question.expected_tools or ())
    for name in dict.fromkeys(map(tool_name, entries)):
        if known is None or name in known:
            continue
        with suppress(ConfigError):  # The checks of the agent report it.
            meant = [tool for tool in known if matches_tool(name, tool, known)]
            if not meant:
                advice = suggest(name, list(known))
                yield f"expected_tools names {name!r}, but the agent has no such tool. {advice}".strip()
            elif not is_glob(name) and name not in known[meant[0]]:
                yield f"expected_tools names {name!r}, which is read as the tool {meant[0]}."


def _forbidden_tool_notes(agent: Agent) -> Iterator[str]:
    """Each name in `forbidden_tools` that is no tool of the agent's. One that looks like a typo is an error."""
    known = declared_tools(agent)
    names = (tool_name(entry) for _, entry in forbidden_entries(agent))
    for name in dict.fromkeys(names):
        with suppress(ConfigError):  # The checks of the agent report it.
            if known is not None and not any(forbids(name, tool, known) for tool in known):
                yield f"forbidden_tools names {name!r}, but the agent has no such tool."


def _changed(block: Block | None) -> list[str]:
    if block is None:
        return []
    return list(block.model_dump(exclude_defaults=True))


def _is_on(runtime: ClaudeRuntime, key: str) -> bool:
    if key == "bash":
        return bool(runtime.bash and runtime.bash.enabled)
    if key == "file_system":
        return bool(_changed(runtime.file_system))
    return bool(getattr(runtime, key))
