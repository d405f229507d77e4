"""The parts of the agent format that `holodeck test` does not act on. None is passed over in silence."""

from collections.abc import Iterator

from holodeck.config.problems import Problem
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.base import Block
from holodeck.config.schema.evaluations import STANDARD, StandardMetric
from holodeck.config.schema.runtime import ClaudeRuntime
from holodeck.config.schema.tools import McpTool, PromptTool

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


def not_applied(agent: Agent) -> list[str]:
    """Return the settings that are only kept in the snapshot, and whose absence changes no answer."""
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
