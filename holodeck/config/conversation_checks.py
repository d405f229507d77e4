"""Mistakes in the checks of a conversation that the schema cannot see. Each would leave a check without effect."""

from collections.abc import Iterator
from typing import Any

from holodeck.config.forbidden_names import forbidden_entries, misspelled_names
from holodeck.config.matchers import matchers_in
from holodeck.config.problems import Problem
from holodeck.config.schema.agent import Agent, Loc
from holodeck.config.schema.cases import ToolPattern, matcher_kind
from holodeck.config.tool_names import KnownTools, ambiguous_names


def name_problems(agent: Agent, known: KnownTools) -> Iterator[Problem]:
    """Yield a problem for each expected or forbidden name that does not plainly fit the tools that are known."""
    yield from ambiguous_names(agent, known)
    yield from misspelled_names(agent, known)


def conversation_problems(agent: Agent) -> Iterator[Problem]:
    """Yield a problem for each `tool_order`, `one_of` or judge of a conversation that has nothing to work on."""
    yield from _judges_without_truth(agent)
    for loc, question in agent.every_question():
        if question.tool_order != "any" and question.expected_tools is None:
            yield Problem((*loc, "tool_order"), "this sets the order of 'expected_tools', so add that key beside it.")
    for index, entry in enumerate(agent.forbidden_tools or ()):
        if "{{" in str(entry):
            yield Problem(("forbidden_tools", index), "no vars are filled in here. Move this entry into the cases.")
    for loc, matcher in every_matcher(agent):
        if isinstance(matcher, dict) and "one_of" in matcher and not (matcher_kind(matcher) and matcher["one_of"]):
            yield Problem(
                loc, "one_of must be the only key, and takes a list of values, as in {one_of: [economy, business]}."
            )


def _judges_without_truth(agent: Agent) -> Iterator[Problem]:
    """A judge of the conversation is given the last turn's ground truth, and would pass over that of another."""
    for index, case in enumerate(agent.test_cases or ()):
        if not case.turns or case.turns[-1].ground_truth or not any(turn.ground_truth for turn in case.turns):
            continue
        for metric in agent.conversation_metrics_for(case):
            if metric.reads_ground_truth:
                advice = "so its expected_output is the ground_truth of the last turn. Give that turn one."
                yield Problem(("test_cases", index), f"{metric.label} judges the whole conversation, {advice}")


def every_matcher(agent: Agent) -> Iterator[tuple[Loc, Any]]:
    """Yield what each expected, forbidden or mocked argument is held against, and each choice or matcher in it."""
    entries = list(forbidden_entries(agent))
    for loc, question in agent.every_question():
        if question.expected_tools:
            entries += [((*loc, "expected_tools", at), entry) for at, entry in enumerate(question.expected_tools)]
    for loc, entry in entries:
        if isinstance(entry, ToolPattern):
            for name, matcher in (entry.args or {}).items():
                yield from _with_choices((*loc, "args", name), matcher)
    yield from _matchers_of_mocks(agent)


def _matchers_of_mocks(agent: Agent) -> Iterator[tuple[Loc, Any]]:
    for index, case in enumerate(agent.test_cases or ()):
        for tool, mock in (case.mocks or {}).items():
            for position, entry in enumerate(mock.by_args or ()):
                loc = (*agent.place_of_mock(index, tool), "by_args", position, "args")
                for name, matcher in (entry.args or {}).items():
                    yield from _with_choices((*loc, name), matcher)


def _with_choices(loc: Loc, matcher: Any) -> Iterator[tuple[Loc, Any]]:
    yield loc, matcher
    if matcher_kind(matcher) == "one_of":
        for index, choice in enumerate(matcher["one_of"]):
            yield from _with_choices((*loc, "one_of", index), choice)
    else:
        yield from ((path, inside) for path, inside in matchers_in(matcher, loc) if inside is not matcher)
