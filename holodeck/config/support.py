"""The parts of the agent format that `holodeck test` does not act on. None is passed over in silence."""

from collections.abc import Iterator

from holodeck.config.problems import Problem
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.evaluations import StandardMetric
from holodeck.config.schema.runtime import ClaudeRuntime
from holodeck.config.schema.tools import FunctionTool

_APPLIED = {"max_turns", "effort", "disallowed_tools", "allowed_tools", "permissions"}
_CHANGES_THE_AGENT = {"max_budget_usd", "fallback_model", "web_search", "agents", "setting_sources"}


def obstacles(agent: Agent) -> Iterator[Problem]:
    """What stops a run, because leaving it out would test another agent or skip a check."""
    if agent.model.provider == "anthropic":
        yield Problem(("model", "provider"), "HoloDeck cannot run anthropic models yet.")
    for index, tool in enumerate(agent.tools or ()):
        if not isinstance(tool, FunctionTool):
            yield Problem(("tools", index, "type"), f"HoloDeck cannot run {tool.type} tools yet, only function tools.")
    for loc, metric in agent.every_metric():
        if metric.needs_judge:
            yield Problem(loc, f"{metric.label} needs a judge, which HoloDeck cannot run yet. Set enabled: false.")
    for loc, question in agent.every_question():
        if question.files:
            yield Problem((*loc, "files"), "HoloDeck cannot attach files to a case yet.")
    for key in _changed_keys(agent):
        if _changes_the_agent(agent, key):
            yield Problem((_block(agent), key), "HoloDeck cannot apply this, and the agent would differ without it.")


def not_applied(agent: Agent) -> list[str]:
    """Settings that are only kept in the snapshot, and whose absence changes no answer."""
    names = [
        f"{_block(agent)}.{key}"
        for key in _changed_keys(agent)
        if key not in _APPLIED and not _changes_the_agent(agent, key)
    ]
    other_block = "openai" if _block(agent) == "claude" else "claude"
    names += [name for name in (other_block, "observability", "deployment") if getattr(agent, name)]
    if agent.evaluations and agent.evaluations.optimizer:
        names.append("evaluations.optimizer")
    for _, metric in agent.every_metric():
        if isinstance(metric, StandardMetric):
            inert = ("scale", "retry_on_failure", "timeout_ms", "custom_prompt")
            names += [f"{metric.metric}.{key}" for key in inert if getattr(metric, key) is not None]
    return list(dict.fromkeys(names))


def _block(agent: Agent) -> str:
    return "claude" if agent.model.provider in ("anthropic", "ollama") else "openai"


def _changed_keys(agent: Agent) -> list[str]:
    changed = agent.runtime.model_dump(exclude_defaults=True) if agent.runtime else {}
    return [key for key, value in changed.items() if value]


def _changes_the_agent(agent: Agent, key: str) -> bool:
    if isinstance(agent.runtime, ClaudeRuntime) and key in ("bash", "extended_thinking"):
        return bool(getattr(agent.runtime, key).enabled)
    return key == "file_system" or key in _CHANGES_THE_AGENT
