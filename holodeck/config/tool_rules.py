"""All that is demanded of the tool calls of one turn, or of a whole attempt."""

from collections.abc import Sequence
from typing import NamedTuple

from holodeck.config.schema.agent import Agent
from holodeck.config.schema.cases import Case, ExpectedTool, Question, ToolOrder, ToolPattern


class ToolRules(NamedTuple):
    """The keys of that name, with those of the agent applied."""

    expected_tools: Sequence[str | ExpectedTool] | None = None
    tool_order: ToolOrder = "any"
    forbidden_tools: Sequence[str | ToolPattern] = ()
    max_tool_calls: int | None = None

    @property
    def checks_behaviour(self) -> bool:
        """Whether they say what is right to do. A limit alone can fail an attempt, but does not make it a pass."""
        return self.expected_tools is not None or bool(self.forbidden_tools)

    @property
    def needing_every_call(self) -> list[str]:
        """The checks that an unseen call could fail, as they are written."""
        applies = {
            "expected_tools: []": self.expected_tools == [],
            "tool_order: exact": self.tool_order == "exact" and self.expected_tools,
            "forbidden_tools": self.forbidden_tools,
            "max_tool_calls": self.max_tool_calls is not None,
        }
        return [name for name, is_set in applies.items() if is_set]


NO_RULES = ToolRules()


def own_rules(question: Question) -> ToolRules:
    """Return the rules that a turn or a case sets itself."""
    forbidden = question.forbidden_tools or ()
    return ToolRules(question.expected_tools, question.tool_order, forbidden, question.max_tool_calls)


def rules_for(agent: Agent, case: Case) -> ToolRules:
    """Return the rules for a whole attempt. A case adds to the agent's forbidden tools, and replaces its limit."""
    forbidden = (*(agent.forbidden_tools or ()), *(case.forbidden_tools or ()))
    limit = agent.max_tool_calls if case.max_tool_calls is None else case.max_tool_calls
    return ToolRules(case.expected_tools, case.tool_order, forbidden, limit)
