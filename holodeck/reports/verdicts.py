"""Comparisons in plain sentences."""

from holodeck.analysis.changes import Change
from holodeck.analysis.comparison import Comparison
from holodeck.analysis.gate import Breach
from holodeck.analysis.sides import Side
from holodeck.analysis.statistics import FEWEST_CASES
from holodeck.reports import words

SIGNS = {"regressed": "▼ ", "improved": "▲ "}


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def points(difference: float) -> str:
    value = round(100 * difference, 0 if abs(difference) >= 0.0095 else 2)
    return f"{value:+g}" if value else "0"


def side_name(side: Side) -> str:
    last = side.last
    if side.kind == "run":
        return f"{words.setup_name(last)}, run of {words.when(last.created_at)} UTC"
    models = " and ".join(dict.fromkeys(run.model for run in side.runs))
    return f"prompt {last.prompt_version} on {models}, {words.count(len(side.runs), 'run')} pooled"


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
        return f"{words.count(regressed, 'case')} regressed" + (f" and {fixed:,} fixed" if fixed else "")
    return f"{words.count(fixed, 'case')} fixed"


def _shifted(comparison: Comparison) -> str:
    """For a change that is made of cases which each moved by half or less."""
    less, more = sum(d < 0 for d in comparison.differences), sum(d > 0 for d in comparison.differences)
    cases = f"{words.count(less or more, 'case')} {'passes' if (less or more) == 1 else 'pass'}"
    return f"{cases} {'less' if less else 'more'} often" + (f" and {more:,} more often" if less and more else "")


def verdict_sentence(comparison: Comparison) -> str:
    """Better or worse, and real or noise."""
    base = _base_name(comparison)
    if not comparison.pairs:
        return f"No case can be compared with {base}."
    if not any(comparison.differences):
        return f"No case changed since {base}."
    evidence = p_value(comparison.p_value)
    if comparison.verdict != "unclear":
        direction = "Worse" if comparison.verdict == "regressed" else "Better"
        return f"{direction} than {base}: {_moved(comparison)}, more than noise explains ({evidence})."
    if comparison.has_too_few_cases:
        return f"Since {base}, {_moved(comparison)}, but there are too few cases to tell: it takes {FEWEST_CASES}."
    return f"No clear change since {base}: {_moved(comparison)}, which could be noise ({evidence})."


def difference_sentence(comparison: Comparison) -> str:
    if not (comparison.rates and comparison.interval):
        return ""
    (before, after), (low, high) = comparison.rates, comparison.interval
    few = " That is too few to tell." if comparison.has_too_few_cases and not any(comparison.differences) else ""
    return (
        f"Pass rate {words.percent(before)} to {words.percent(after)} on {words.count(len(comparison.pairs), 'case')}: "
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
    if change.is_drift:
        cause = "in the latest run, though the setup is the same"
    elif base.prompt_version != new.prompt_version:
        cause = f"with prompt {new.prompt_version}"
    elif base.prompt_hash != new.prompt_hash:
        cause = f"with an edit to prompt {new.prompt_version}"
    else:
        cause = "with a change to the tools or settings"
    before, after = map(words.percent, comparison.rates or (None, None))
    direction = "fell" if comparison.verdict == "regressed" else "rose"
    return f"Pass rate {direction} from {before} to {after} {cause}: {_moved(comparison)}"


def breach_sentence(breach: Breach, fail_under: float | None) -> str:
    return {
        "no cases": "the agent has no 'test_cases', so nothing was tested",
        "must run": f"these must pass, but the run has no answer to what they ask today: {words.names(breach.cases)}. "
        "Run `holodeck test`",
        "no verdict": f"these fail, and broke in the baseline, so may have regressed: {words.names(breach.cases)}. "
        "Use a baseline in which they ran",
        "must pass": f"these must pass: {words.names(breach.cases)}",
        "fail under": f"the pass rate is under {100 * (fail_under or 0):g}%",
        "regressed": "the pass rate regressed from the baseline",
        "case dropped": f"the repeats of these show a drop: {words.names(breach.cases)}",
        "too few cases": f"fewer than {FEWEST_CASES} cases compare with the baseline, so any failure counts",
    }[breach.rule]
