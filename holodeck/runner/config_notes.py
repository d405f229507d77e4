"""What a run says about how it reads the agent file, where that may be a surprise."""

from collections.abc import Iterator
from contextlib import suppress

from holodeck.compat.unsupported_keys import not_applied
from holodeck.config.forbidden_names import forbidden_entries, forbids
from holodeck.config.problems import suggest
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.cases import tool_name
from holodeck.config.schema.evaluations import StandardMetric
from holodeck.config.schema.tools import SearchTool
from holodeck.config.tool_names import declared_tools, is_glob, matches_tool
from holodeck.errors import ConfigError


def notes(agent: Agent) -> list[str]:
    """Return what a run says, and stores, about how it reads the configuration."""
    said = []
    names = not_applied(agent)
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
