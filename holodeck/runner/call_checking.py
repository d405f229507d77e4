"""Check the tool calls of a turn or an attempt, and record each result with the turn that it concerns."""

from collections.abc import Sequence

from holodeck.config.schema.cases import Case
from holodeck.config.tool_names import KnownTools
from holodeck.config.tool_rules import NO_RULES, ToolRules, own_rules
from holodeck.runner.samples import seen_calls
from holodeck.runner.turns import Turn
from holodeck.runs.results import ToolCheck
from holodeck.scoring.expected_tools import Matching, ToolVerdict
from holodeck.scoring.forbidden_tools import check_forbidden
from holodeck.scoring.tool_checks import check_calls, without_resumed


def check_calls_of_turn(turns: Sequence[Turn], known: KnownTools) -> None:
    """Check the last scripted turn against its own rules. Raises StepError if that cannot be done."""
    turn = turns[-1]
    if turn.question.checks_tools:
        rules = own_rules(turn.question)
        _record(turn, check_calls(rules, seen_calls(turns, turn.index), known))
        turn.was_checked |= rules.checks_behaviour


def check_calls_of_attempt(turns: Sequence[Turn], case: Case, rules: ToolRules, known: KnownTools) -> None:
    """Check all calls against the rules of the case. Raises StepError if that cannot be done."""
    if rules == NO_RULES:
        return
    of_turns = _matchings_of_turns(turns, case, known) if rules.forbidden_tools else []
    verdict = check_calls(rules, seen_calls(turns), known, of_turns)
    if case.turns or case.user:
        _record_each(turns, verdict.checks)
    else:
        _record(turns[0], verdict)
    turns[-1].was_checked |= rules.checks_behaviour


def note_forbidden_calls(turns: Sequence[Turn], case: Case, rules: ToolRules, known: KnownTools) -> None:
    """Record the forbidden calls of an attempt that broke. It has no verdict, but they must not go unnoticed."""
    if not rules.forbidden_tools:
        return
    calls = without_resumed(seen_calls(turns).calls)
    matchings = [*_matchings_of_turns(turns, case, known), Matching(rules.expected_tools or (), calls, known)]
    checks = check_forbidden(rules.forbidden_tools, calls, matchings, known)
    _record_each(turns, [check for check in checks if not check.met], is_conversation=bool(case.turns or case.user))


def _matchings_of_turns(turns: Sequence[Turn], case: Case, known: KnownTools) -> list[Matching]:
    return [
        Matching(scripted.expected_tools, seen_calls(turns[: turn.index + 1], turn.index).calls, known)
        for turn, scripted in zip(turns, case.turns or (), strict=False)
        if scripted.expected_tools
    ]


def _record_each(turns: Sequence[Turn], checks: Sequence[ToolCheck], *, is_conversation: bool = True) -> None:
    turn_of_call = [turn for turn in turns for _ in turn.answer.calls]
    by_turn: dict[int, ToolVerdict] = {}
    for check in checks:
        check.whole_conversation = is_conversation
        if is_conversation and check.reason and check.tool_call is None:
            check.reason = f"in the whole conversation, {check.reason}"
        turn = turns[-1] if check.tool_call is None else turn_of_call[check.tool_call]
        by_turn.setdefault(turn.index, ToolVerdict()).checks.append(check)
    for index, verdict in by_turn.items():
        _record(turns[index], verdict)


def _record(turn: Turn, verdict: ToolVerdict) -> None:
    before = turn.tool_verdict or ToolVerdict()
    turn.tool_verdict = ToolVerdict(before.checks + verdict.checks, before.arg_matches + verdict.arg_matches)
    turn.errors += verdict.errors
