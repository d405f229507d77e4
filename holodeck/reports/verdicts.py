"""Comparisons in plain sentences."""

from collections.abc import Iterator

from holodeck.analysis.changes import Change
from holodeck.analysis.comparison import Comparison
from holodeck.analysis.series import by_series
from holodeck.analysis.sides import Side
from holodeck.analysis.statistics import FEWEST_CASES
from holodeck.reports import formatting

SIGNS = {"regressed": "▼ ", "improved": "▲ "}


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def points(difference: float) -> str:
    value = round(100 * difference, 0 if abs(difference) >= 0.0095 else 2)
    return f"{value:+g}" if value else "0"


def side_name(side: Side) -> str:
    last = side.last
    if side.kind == "run":
        return f"{formatting.setup_name(last)}, run of {formatting.when(last.created_at)} UTC"
    models = " and ".join(dict.fromkeys(run.model for run in side.runs))
    return f"prompt {last.prompt_version} on {models}, {formatting.count(len(side.runs), 'run')} pooled"


def _base_name(comparison: Comparison) -> str:
    base, new = comparison.base.last, comparison.new.last
    if base.prompt_version != new.prompt_version:
        return f"prompt {base.prompt_version}" + (f" on {base.model}" if base.model != new.model else "")
    if base.model != new.model:
        return base.model
    if base.prompt_hash != new.prompt_hash:
        return f"prompt {base.prompt_version} before its text was edited"
    return "the earlier run" if len(comparison.base.runs) == 1 else "the earlier runs"


def _moved(comparison: Comparison) -> str:
    regressed, fixed = len(comparison.regressed), len(comparison.fixed)
    if not {"regressed": regressed, "improved": fixed, "unclear": regressed or fixed}[comparison.verdict]:
        return _shifted(comparison)
    if regressed:
        return f"{formatting.count(regressed, 'case')} regressed" + (f" and {fixed:,} fixed" if fixed else "")
    return f"{formatting.count(fixed, 'case')} fixed"


def _shifted(comparison: Comparison) -> str:
    """For a change that is made of cases which each moved by half or less."""
    less, more = sum(d < 0 for d in comparison.differences), sum(d > 0 for d in comparison.differences)
    cases = f"{formatting.count(less or more, 'case')} {'passes' if (less or more) == 1 else 'pass'}"
    return f"{cases} {'less' if less else 'more'} often" + (f" and {more:,} more often" if less and more else "")


def scope_notes(comparison: Comparison) -> Iterator[str]:
    """What must be known of the sides before the verdict is read."""
    if left_out := set(comparison.left_out):
        series = by_series([*comparison.base.runs, *comparison.new.runs, *comparison.left_out])
        others = [name for name, runs in series.items() if runs[0] in left_out]
        shared = [name for name in series if name not in others]
        yield f"Only what both sides ran is compared: {'; '.join(shared)}. Left out: {'; '.join(others)}."
    if older := comparison.to_rescore:
        more = f", and so for {formatting.count(len(older) - 1, 'other run')}" if len(older) > 1 else ""
        yield (
            "An older HoloDeck scored one side, and some checks have changed since. To compare those cases, run "
            f"`holodeck test rescore {older[-1].id}`{more}. For a baseline file, give its path."
        )
    for side in (comparison.base, comparison.new):
        if (texts := len({run.prompt_hash for run in side.runs})) > 1:
            yield f"Prompt {side.last.prompt_version} pools {texts} texts: it was edited without a new version."


def verdict_sentence(comparison: Comparison) -> str:
    """Better or worse, and real or noise."""
    base = _base_name(comparison)
    if comparison.regressed_with_edited:
        edited = formatting.count(len(comparison.edited_and_worse), "edited case")
        others = f", and of the others {_moved(comparison)}" if any(comparison.differences) else ""
        return f"Worse than {base} if edited cases count: {edited} passed before the edit and failed now{others}."
    if not comparison.pairs:
        return f"No case can be compared with {base}."
    if not any(comparison.differences):
        if failing := len(comparison.failing_apart):
            return (
                f"{formatting.count(failing, 'failing case')} cannot be compared with {base}. The rest did not change."
            )
        return f"No case changed since {base}."
    evidence = p_value(comparison.p_value)
    if comparison.verdict != "unclear":
        direction = "Worse" if comparison.verdict == "regressed" else "Better"
        return f"{direction} than {base}: {_moved(comparison)}, more than noise explains ({evidence})."
    if dropped := len(comparison.dropped):
        return (
            f"Worse than {base} in {formatting.count(dropped, 'case')}, whose repeats show a real drop. "
            f"The pass rate as a whole did not clearly change ({evidence})."
        )
    if comparison.has_too_few_cases:
        return f"Since {base}, {_moved(comparison)}, but there are too few cases to tell: it takes {FEWEST_CASES}."
    return f"No clear change since {base}: {_moved(comparison)}, which could be noise ({evidence})."


def difference_sentence(comparison: Comparison) -> str:
    if not (comparison.rates and comparison.interval):
        return ""
    (before, after), (low, high) = comparison.rates, comparison.interval
    few = " That is too few to tell." if comparison.has_too_few_cases and not any(comparison.differences) else ""
    return (
        f"Pass rate {formatting.percent(before)} to {formatting.percent(after)} on {formatting.count(len(comparison.pairs), 'case')}: "
        f"{points(after - before)} points (95% interval {points(low)} to {points(high)}).{few}"
    )


def not_compared(comparison: Comparison) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for case, reason in comparison.not_compared.items():
        grouped.setdefault(reason, []).append(case)
    return grouped


def change_headline(change: Change) -> str:
    comparison = change.comparison
    base, new = comparison.base.last, change.first_run
    if change.is_drift and base.git_commit and new.git_commit not in (None, base.git_commit):
        cause = f"in the latest run, at git commit {new.git_commit:.10}"
    elif change.is_drift:
        cause = "in the latest run, though the setup is the same"
    elif base.prompt_version != new.prompt_version:
        cause = f"with prompt {new.prompt_version}"
    elif base.prompt_hash != new.prompt_hash:
        cause = f"with an edit to prompt {new.prompt_version}"
    else:
        cause = "with a change to the tools or settings"
    before, after = map(formatting.percent, comparison.rates or (None, None))
    direction = "fell" if comparison.verdict == "regressed" else "rose"
    return f"Pass rate {direction} from {before} to {after} {cause}: {_moved(comparison)}"
