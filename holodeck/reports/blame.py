"""What `holodeck test blame` will do and has found, in plain sentences and as JSON."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from holodeck.reports import formatting
from holodeck.runs.blame import Blame, Culprit, Edit, Limit, Reason, Stop

ADVICE = "To find the edits that broke the regressed cases:"
SIDE_EFFECTS = "`execution.confirm: false` says that this agent's calls have side effects"
_WIDEST_COLUMN = 76
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_REASONS: dict[Reason, str] = {
    "no edits": "the runs differ in nothing that blame can undo",
    "case changed": "the case has been edited or removed since",
    "old fails": "the old setup now fails as well",
    "new passes": "the new setup now passes",
    "old not rebuilt": "the case still fails with every edit undone, and not all that changed can be undone",
    "may keep a setup": "the case now has the same result with both setups, as it would if the target built its agent "
    "only once",
    "out of calls": "the attempt limit was reached, as it can be with a noisy agent or a rename over many lines",
    "unclear": "no edit stands out: the agent is too noisy, or keeps an earlier setup in a library or a variable",
    "partly": "undoing the edits that were found is not enough",
    "many sets": "many different sets of the edits break the case, as when a prompt has grown too long",
    "old model gone": "the case fails on the new model with no other edit, and the old model never answered",
    "broke": "the attempts ended in errors, so they show nothing",
    "stopped": "the search stopped first",
}
_LIMITS: dict[Limit, str] = {
    "other changes": "The code, tools, data or other settings changed too. Every attempt used today's.",
    "other provider": "The provider changed too. Every attempt used the new model, on today's provider.",
    "prompt not taken": "The target does not take the prompt, so its edits were not tried.",
    "old model gone": "Every attempt with the old model broke, as when one is retired, so the new model was used.",
}
_STOPS: dict[Stop, str] = {
    "interrupted": "The search was interrupted.",
    "max cost": "The search stopped at --max-cost.",
    "outage": "The search stopped because its attempts kept breaking.",
}


class Estimate(NamedTuple):
    """What a search will take."""

    cases: int
    edits: Sequence[Edit]
    usual_calls: int
    """With a steady agent, and a culprit of one edit for each case."""
    most_calls: int
    dearest: float | None
    """The cost of one attempt."""
    max_cost: float | None


class Repair(NamedTuple):
    """What came of `--write`."""

    path: Path
    outcome: Literal["written", "check failed", "no harmful text", "empty", "stopped", "not writable"]
    cases: Sequence[str] = ()
    """Those that passed with what was written, or that did not pass the check."""
    problem: str = ""
    diff: Sequence[str] = ()
    """From the new prompt to what was written."""
    variables: Sequence[str] = ()
    """Those of an inline prompt, whose values were written."""
    displaced: Sequence[str] = ()
    """The added texts that were left out only because they stood in the place of one that was put back."""


def announcement(estimate: Estimate) -> str:
    """Say what is about to be searched, and what that may cost."""

    def attempts(number: int) -> str:
        counted = formatting.count(number, "attempt")
        return f"{counted} (about {formatting.money(number * estimate.dearest)})" if estimate.dearest else counted

    edits = formatting.count(len(estimate.edits), "edit")
    cases = formatting.count(estimate.cases, "regressed case")
    words = f"Searching {edits} for {cases}, with at most {attempts(estimate.most_calls)}."
    words += f" With a deterministic agent and one cause per case, expect up to {attempts(estimate.usual_calls)}."
    if estimate.max_cost:
        words += f" It stops at {formatting.money(estimate.max_cost)}."
    params = [edit for edit in estimate.edits if edit.kind == "param"]
    if params:
        words += f"\nSome attempts send the old params: {', '.join(map(_old_param, params))}."
    return words


def _old_param(edit: Edit) -> str:
    return formatting.one_line(f"{edit.name}={edit.old}" if edit.old else f"no {edit.name}", 260)


def headline(blame: Blame) -> str:
    """Sum up, beginning with any cases that broke."""
    if not blame.broken:
        return _what_is_explained(blame) if blame.cases else "No case regressed, so there is nothing to explain."
    cases = formatting.count(len(blame.broken), "case")
    broke = f"{cases} broke in one of the runs, and could not be compared: {formatting.names(blame.broken, 20)}."
    return f"{broke} {_what_is_explained(blame) if blame.cases else 'No other case regressed.'}"


def _what_is_explained(blame: Blame) -> str:
    """As in "2 of 7 edits explain all 9 regressions."."""
    total = len(blame.cases)
    explained = total - len(blame.unexplained)
    guilty = len(blame.guilty)
    regressions = "the regression" if total == 1 else f"the {total:,} regressions"
    if not guilty:
        return f"No edit was found to explain {regressions}."
    if not explained:
        regressions = f"part of {regressions}"
    elif explained < total:
        regressions = f"{explained:,} of {total:,} regressions"
    elif total > 1:
        regressions = "both regressions" if total == 2 else f"all {total:,} regressions"
    return f"{guilty:,} of {formatting.count(blame.edits, 'edit')} explain{'s' * (guilty == 1)} {regressions}."


def edit_words(edit: Edit) -> str:
    """Describe an edit on one line."""
    old = formatting.one_line(edit.old, 120)
    new = formatting.one_line(edit.new, 120)
    if not edit.is_of_prompt:
        name = formatting.one_line(edit.name or "model", 60)
        return f"changed {'param ' * (edit.kind == 'param')}{name} from {old or 'not set'} to {new or 'not set'}"
    line = "a sentence of line" if edit.is_sentence else "line"
    if edit.kind == "added":
        return f'added {line} {edit.new_line}, "{new}"'
    if edit.kind == "removed":
        return f'removed {line} {edit.old_line}, "{old}"'
    if edit.kind == "moved":
        return f'moved {line} {edit.old_line} to line {edit.new_line}, "{new}"'
    if edit.old == edit.new:
        return f'changed the spacing of line {edit.new_line}, "{new}"'
    return f'replaced {line} {edit.old_line}, "{old}", with "{new}"'


def culprit_words(culprit: Culprit) -> list[str]:
    """Describe each of a culprit's edits."""
    first, *others = map(edit_words, culprit.edits)
    return [first, *(f"together with: {words}" for words in others)]


def notes(blame: Blame) -> Iterator[str]:
    """Yield sentences on the cases that are not explained, and on what the search did not cover."""
    by_reason: dict[Reason, list[str]] = {}
    for each in blame.unexplained:
        by_reason.setdefault(each.reason, []).append(each.case)
    for reason, cases in by_reason.items():
        yield f"Not explained, because {_REASONS[reason]}: {formatting.names(cases, 20)}"
    yield from (_LIMITS[limit] for limit in blame.limits)
    if blame.stopped:
        yield _STOPS[blame.stopped]


def lines(blame: Blame) -> Iterator[str]:
    """Yield the headline, each culprit with its cases, and the notes."""
    yield headline(blame)
    described = [culprit_words(culprit) for culprit in blame.culprits]
    width = max((len(words[0]) for words in described if len(words[0]) <= _WIDEST_COLUMN), default=0)
    for culprit, (first, *others) in zip(blame.culprits, described, strict=True):
        yield f"  {first.ljust(width)}    {formatting.names(culprit.cases, 20)}"
        yield from (f"    {words}" for words in others)
    yield from notes(blame)


def usage(blame: Blame) -> str:
    """Say what the search took."""
    made = formatting.count(blame.calls, "attempt")
    if blame.cost:
        made += f", {formatting.money(blame.cost)}"
    return f"{made}. They are not saved as a run."


def repair_lines(repair: Repair, blame: Blame) -> Iterator[str]:
    """Say that the fixed prompt was written, and how it differs from the new one, or why it was not."""
    yield _repair_words(repair, blame)
    yield from map(formatting.visible, repair.diff)
    if repair.displaced:
        texts = ", ".join(f'"{formatting.one_line(text, 120)}"' for text in repair.displaced)
        yield f"Also removed, because they replaced text that is now restored and could contradict it: {texts}"
    if repair.variables:
        names = ", ".join(f"${{{name}}}" for name in repair.variables)
        yield f"The file contains the values of {names}, since variables are not expanded in a prompt file."
        yield "To keep them as variables, make these changes to the inline prompt instead."


def _repair_words(repair: Repair, blame: Blame) -> str:
    if repair.outcome != "written":
        why = {
            "check failed": f"these do not pass with the harmful edits undone: {formatting.names(repair.cases, 20)}",
            "no harmful text": "no edit of the prompt was found to be harmful.",
            "empty": "with the harmful edits undone, the prompt is empty.",
            "stopped": "the search was stopped before its check had passed.",
            "not writable": repair.problem,
        }
        return f"Nothing was written to {repair.path}: {why[repair.outcome]}"
    cases = "regressed case" if len(repair.cases) == 1 else formatting.count(len(repair.cases), "regressed case")
    passed = f"The {cases} passed with it"
    settings = [edit_words(edit) for edit in blame.guilty if not edit.is_of_prompt]
    if settings:
        passed += f" and with this undone too, which you must do yourself: {'; '.join(settings)}"
    return f"Wrote {repair.path}, with the harmful edits undone. {passed}. The other cases were not run."


def data(blame: Blame) -> dict[str, Any]:
    """Return the outcome as JSON data."""
    return {
        "culprits": [{"edits": list(map(_edit_data, each.edits)), "cases": each.cases} for each in blame.culprits],
        "unexplained": [*(each.case for each in blame.unexplained), *blame.broken],
        "calls": blame.calls,
    }


def _edit_data(edit: Edit) -> dict[str, str]:
    """A setting or a param is written as NAME=VALUE, or nothing would say which it is."""
    prefix = f"{edit.name}=" if edit.name else ""
    return {"kind": edit.kind, "old": edit.old and prefix + edit.old, "new": edit.new and prefix + edit.new}


def marks(diff: Sequence[str], blame: Blame | None) -> dict[int, str]:
    """Return a few words for each guilty line of a unified diff, by its position there."""
    guilty: dict[tuple[str, int | None], list[Culprit]] = {}
    for culprit in blame.culprits if blame else ():
        for edit in culprit.edits:
            guilty.setdefault(("-", edit.old_line), []).append(culprit)
            guilty.setdefault(("+", edit.new_line), []).append(culprit)
    found = {}
    numbers = {"-": 0, "+": 0}
    for position, line in enumerate(diff):
        hunk = _HUNK.match(line)
        if hunk:
            numbers = {"-": int(hunk[1]), "+": int(hunk[2])}
            continue
        sign = line[:1]
        side = "+" if sign == " " else sign  # A diff may show a line that moved as the one that stayed.
        culprits = guilty.get((side, numbers.get(side)))
        if culprits:
            found[position] = _breaks(culprits)
        for side in numbers:
            numbers[side] += sign in (side, " ")
    return found


def _breaks(culprits: Sequence[Culprit]) -> str:
    cases = formatting.names(dict.fromkeys(case for culprit in culprits for case in culprit.cases))
    if all(len(culprit.edits) > 1 for culprit in culprits):
        return f"with another edit, breaks {cases}"
    return f"breaks {cases}"


def marked_diff(diff: Sequence[str], blame: Blame | None) -> list[str]:
    """Return a unified diff in which each guilty line ends with its cases."""
    marked = marks(diff, blame)
    return [f"{line}    ← {marked[at]}" if at in marked else line for at, line in enumerate(diff)]
