"""forbidden_tools: the agent made no call to these tools, other than those that `expected_tools` asks for."""

from collections.abc import Iterator, Sequence

from holodeck.config.forbidden_names import forbids, looks_misspelled
from holodeck.config.schema.cases import ToolPattern, tool_name
from holodeck.config.tool_names import KnownTools
from holodeck.runs.results import ToolCheck, ToolInvocation, describe_expectation
from holodeck.scoring.expected_tools import Calls, Matching, assign
from holodeck.scoring.tool_arguments import wrong_arguments


def check_forbidden(
    forbidden: Sequence[str | ToolPattern], calls: Calls, matchings: Sequence[Matching], known: KnownTools
) -> list[ToolCheck]:
    """Return an unmet check for each forbidden call, or else one that is met.

    `matchings` are those of the `expected_tools` that can excuse a call: the turns' first, and then the case's.
    """
    suspects: dict[int, str | ToolPattern] = {}
    for at, call in calls.items():
        entry = next((entry for entry in forbidden if _applies(entry, call, known)), None)
        if entry:
            suspects[at] = entry
    excused = _excused(set(suspects), matchings)
    checks = [
        ToolCheck(
            expected=f"no call to {describe_expectation(entry)}",
            met=False,
            reason=_reason(at, calls[at], matchings),
            problem="forbidden_tool",
            tool=calls[at].name,
            tool_call=at,
        )
        for at, entry in suspects.items()
        if at not in excused
    ]
    other = "other " if excused else ""
    listed = ", ".join(dict.fromkeys(map(describe_expectation, forbidden)))
    return checks or [ToolCheck(expected=f"no {other}call to {listed}", met=True)]


def likely_typos(forbidden: Sequence[str | ToolPattern], calls: Calls, known: KnownTools) -> Iterator[str]:
    """Yield a message for each name that fits no tool that is known or was called, and nearly fits a call."""
    called = dict.fromkeys(call.name for call in calls.values())
    for entry in forbidden:
        name = tool_name(entry)
        meant = next((tool for tool in called if looks_misspelled(name, tool)), None)
        if meant and not any(forbids(name, tool, known) for tool in (*called, *known)):
            yield (
                f"forbidden_tools names {name!r}, and the agent called {meant!r}. Correct the name or, if those are "
                f"two tools, write it as '[{name[0]}]{name[1:]}'."
            )
        if isinstance(entry, ToolPattern):
            yield from _misspelled_arguments(entry, calls, known)


def _misspelled_arguments(entry: ToolPattern, calls: Calls, known: KnownTools) -> Iterator[str]:
    """An entry with such an argument would apply to no call."""
    passed = {name: None for call in calls.values() if forbids(entry.name, call.name, known) for name in call.args}
    for written in entry.args or ():
        meant = next((name for name in passed if looks_misspelled(written, name)), None)
        if meant and written not in passed and meant not in (entry.args or ()):
            yield f"forbidden_tools names the argument {written!r}, and {entry.name} was given {meant!r}. Correct it."


def _applies(entry: str | ToolPattern, call: ToolInvocation, known: KnownTools) -> bool:
    """A call that failed or never ran counts too, unless the entry says otherwise: the agent meant to make it."""
    if isinstance(entry, str):
        return forbids(entry, call.name, known)
    if not forbids(entry.name, call.name, known) or wrong_arguments(entry.args or {}, call.args):
        return False
    has_succeeded = call.ran and call.error is None
    return entry.succeeded in (None, has_succeeded)


def _excused(suspects: set[int], matchings: Sequence[Matching]) -> set[int]:
    """A call that both a turn and its case expect uses up the entries of both, so that it excuses no second one."""
    excused: set[int] = set()
    for matching in matchings:
        counts = [entry.count for entry in matching.entries]
        shared = assign(counts, [[at for at in fitting if at in excused] for fitting in matching.fitting])
        left = [count - len(taken) for count, taken in zip(counts, shared, strict=True)]
        unexcused = suspects - excused
        excused.update(*assign(left, [[at for at in fitting if at in unexcused] for fitting in matching.fitting]))
    return excused


def _reason(at: int, call: ToolInvocation, matchings: Sequence[Matching]) -> str:
    called = f"the forbidden tool {call.name} was called"
    objections = [each[at] for matching in matchings for each in matching.objections if at in each]
    if None in objections:
        return f"{called} more often than expected_tools allows"
    if objections and all(against and against.wrong_arguments for against in objections):
        return f"{called} with other arguments than expected_tools allows"
    if not call.ran:
        return f"{called}, although it did not run"
    if call.error is not None:
        return f"{called}, although it ended in an error"
    return called
