"""Which tool an entry of `expected_tools` means."""

import re
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase

from holodeck.config.problems import Problem
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.cases import tool_name
from holodeck.config.schema.tools import OWN_SERVER, McpTool, PromptTool
from holodeck.errors import ConfigError

KnownTools = Mapping[str, Collection[str]]
"""The name under which each tool is called, and its long names, such as `mcp__server__tool`."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")


def is_glob(name: str) -> bool:
    """Return whether a tool's name is a pattern, such as `get_*`."""
    return not set(name).isdisjoint("*?[")


def declared_tools(agent: Agent) -> KnownTools | None:
    """Return the agent's tools, or None if only a server or a target can say which there are."""
    if agent.target or any(isinstance(tool, McpTool) for tool in agent.tools or ()):
        return None
    names = [tool.offered_name for tool in agent.tools or () if not isinstance(tool, PromptTool)]
    return {name: [f"mcp__{OWN_SERVER}__{name}"] for name in names}


def matches_tool(expected: str, called: str, known: KnownTools) -> bool:
    """Whether a call of the tool `called` can meet the name `expected`. Raises ConfigError as `resolve` does."""
    if is_glob(expected):
        return called == expected or any(fnmatchcase(name, expected) for name in (called, *known.get(called, ())))
    return called == resolve(expected, known)


def resolve(name: str, known: KnownTools) -> str:
    """The full name for a short one, such as `get_weather` for `weather`. A name that fits no tool stays as it is.

    Raises ConfigError when it is not plain which tool is meant.
    """
    if name in known or is_glob(name):
        return name
    fitting = [tool for tool, long_names in known.items() if name in long_names]
    fitting = fitting or [tool for tool in known if words_of(name) in words_of(tool)]
    if len(fitting) > 1:
        raise ConfigError(
            f"{name!r} matches several tools: {', '.join(fitting)}. Name one in full, or write '*{name}*' for any."
        )
    if not fitting:
        return name
    tool = fitting[0]
    is_at_an_end = words_of(tool).startswith(words_of(name)) or words_of(tool).endswith(words_of(name))
    if not is_at_an_end and name not in known[tool]:  # check_refund_policy is no way to refund.
        raise ConfigError(f"no tool is named {name!r}. If you mean {tool!r}, write it in full.")
    return tool


def ambiguous_names(agent: Agent, known: KnownTools) -> Iterator[Problem]:
    """Yield a problem for each expected name that `resolve` refuses, at the first place that has it."""
    seen: set[str] = set()
    for loc, question in agent.every_question():
        if not question.expected_tools:
            continue
        for index, entry in enumerate(question.expected_tools):
            name = tool_name(entry)
            if name not in seen:
                seen.add(name)
                try:
                    resolve(name, known)
                except ConfigError as error:
                    yield Problem((*loc, "expected_tools", index), str(error))


def words_of(name: str) -> str:
    """Return a name's words, each between spaces, so that `lock` is no part of `unlock_door`."""
    return f" {' '.join(_WORD.findall(name)).lower()} "
