"""Every check of the tool calls, and what can still be told when some calls may be unseen."""

from collections.abc import Sequence
from typing import NamedTuple

from holodeck.config.forbidden_names import forbids
from holodeck.config.tool_names import KnownTools
from holodeck.config.tool_rules import ToolRules
from holodeck.errors import StepError
from holodeck.runs.results import ToolCheck
from holodeck.scoring.expected_tools import Calls, Matching, ToolVerdict
from holodeck.scoring.forbidden_tools import check_forbidden, likely_typos
from holodeck.scoring.tool_order import check_order

_NOT_REPORTED = (
    "nothing shows that the target made no call. Have it report its `tool_calls`, even when there are none, or trace it"
)


class SeenCalls(NamedTuple):
    """The calls of one turn or of several, and whether there may have been others."""

    calls: Calls
    gap: str | None = None
    """Why a trace may lack some."""
    are_reported: bool = True
    """False if a target gave only text."""

    @property
    def doubt(self) -> str | None:
        """Why there may have been other calls."""
        return self.gap or (None if self.are_reported else _NOT_REPORTED)


def check_calls(rules: ToolRules, seen: SeenCalls, known: KnownTools, of_turns: Sequence[Matching] = ()) -> ToolVerdict:
    """Check calls against the rules. Raises StepError if the verdict could depend on a call that was not seen.

    `of_turns` are the turns' own `expected_tools`, which can excuse a forbidden call too.
    """
    verdict = ToolVerdict()
    matchings = list(of_turns)
    distinct = without_resumed(seen.calls)
    _refuse_unknown_outcomes(rules, seen.calls)
    if rules.expected_tools is not None:
        matching = Matching(rules.expected_tools, seen.calls, known)
        matchings.append(matching)
        verdict = matching.verdict()
        if rules.tool_order != "any" and matching.entries and not matching.unmet:
            verdict.checks.append(check_order(rules.tool_order, Matching(rules.expected_tools, distinct, known)))
    if rules.forbidden_tools:
        verdict.checks.extend(check_forbidden(rules.forbidden_tools, distinct, matchings, known))
    if rules.max_tool_calls is not None:
        verdict.checks.append(_check_limit(rules.max_tool_calls, distinct))
    if seen.doubt:
        verdict = _despite_doubt(verdict, rules, seen)
    if rules.forbidden_tools and not verdict.errors:
        for typo in likely_typos(rules.forbidden_tools, seen.calls, known):
            raise StepError(typo)
    return verdict


def without_resumed(calls: Calls) -> Calls:
    """A call that is held for approval and then runs is recorded twice. Return the calls without the first record."""
    distinct = dict(calls)
    held: list[int] = []
    for at, call in calls.items():
        if not call.ran:
            held.append(at)
            continue
        earlier = next((each for each in held if (calls[each].name, calls[each].args) == (call.name, call.args)), None)
        if earlier is not None:
            held.remove(earlier)
            del distinct[earlier]
    return distinct


def _refuse_unknown_outcomes(rules: ToolRules, calls: Calls) -> None:
    for entry in [*(rules.expected_tools or ()), *rules.forbidden_tools]:
        if isinstance(entry, str) or entry.succeeded is None:
            continue
        for call in calls.values():
            if call.result_unknown and forbids(entry.name, call.name, {}):
                raise StepError(
                    f"`succeeded` cannot be checked: {call.name} ran, but its result was sent to no model. "
                    'Put @h.span(kind="tool") on that function.'
                )


def _check_limit(limit: int, calls: Calls) -> ToolCheck:
    check = ToolCheck(expected=f"at most {limit} tool call{'' if limit == 1 else 's'}", met=len(calls) <= limit)
    if not check.met:
        check.reason = f"the agent made {len(calls)}"
        check.problem = "max_tool_calls"
        check.tool_call = list(calls)[limit]
    return check


def _despite_doubt(verdict: ToolVerdict, rules: ToolRules, seen: SeenCalls) -> ToolVerdict:
    """The calls that were seen can meet an entry or break a rule, but cannot show that no other was made."""
    certain = [check for check in verdict.checks if check.problem in ("forbidden_tool", "max_tool_calls")]
    if certain:
        return ToolVerdict(certain)
    undecided = rules.needing_every_call
    if seen.gap and (verdict.errors or rules.expected_tools == []):
        undecided = ["expected_tools"]
    if not undecided:
        return verdict
    because = ":" if seen.gap else ", since"
    raise StepError(f"{' and '.join(undecided)} cannot be checked{because} {seen.doubt}.")
