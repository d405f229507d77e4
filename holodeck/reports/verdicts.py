"""Comparisons in plain sentences."""

from collections.abc import Iterator, Sequence, Sized

from holodeck.analysis.changes import Change
from holodeck.analysis.comparison import NOT_TRACED, Comparison
from holodeck.analysis.confirmed_changes import Confirmed
from holodeck.analysis.series import by_series
from holodeck.analysis.settled import Settled, settled, tone
from holodeck.analysis.sides import Side
from holodeck.analysis.statistics import FEWEST_CASES
from holodeck.config.prompt import NO_PROMPT
from holodeck.reports import formatting, retests
from holodeck.reports.branches import merge_base_notes, on_branch

MOST_SERIES = 12
SIGNS = {"regressed": "▼ ", "improved": "▲ "}
RETEST_ADVICE = "To tell a real change from noise, retest the cases that changed:"


def p_value(p: float) -> str:
    """Format a p-value, with more digits for a small one."""
    if p < 0.001:
        return "p < 0.001"
    if p < 0.1:
        return f"p = {p:.3f}"
    return f"p = {p:.2f}"


def points(difference: float) -> str:
    """Format a difference of two rates as signed percentage points."""
    digits = 0 if abs(difference) >= 0.0095 else 2
    value = round(100 * difference, digits)
    if not value:
        return "0"
    return f"{value:+g}"


def side_name(side: Side) -> str:
    """Name one side of a comparison: a run, or the pooled runs of a prompt version."""
    last = side.last
    if side.kind == "run":
        return f"{formatting.setup_name(last)}, run of {formatting.when(last.created_at)} UTC{on_branch(last)}"
    setup = formatting.setup_name(last)
    if side.kind == "version":
        models = " and ".join(dict.fromkeys(run.model for run in side.runs))
        setup = formatting.prompt_on_model(last.prompt_version, models)
    return f"{setup}, {formatting.count(len(side.runs), 'run')} pooled"


def _base_name(comparison: Comparison) -> str:
    base = comparison.base.last
    new = comparison.new.last
    if base.git_branch and new.git_branch not in (None, base.git_branch):
        branch = formatting.one_line(base.git_branch, 60)
        return branch if base.model == new.model else f"{base.model} on {branch}"
    if base.prompt_version != new.prompt_version:
        if base.model != new.model or base.prompt_version == NO_PROMPT:
            return formatting.prompt_on_model(base.prompt_version, base.model)
        return f"prompt {base.prompt_version}"
    if base.model != new.model:
        return base.model
    if not set(comparison.base.runs).isdisjoint(comparison.new.runs):
        return "the base"
    if base.prompt_hash != new.prompt_hash:
        order = "after" if comparison.is_reversed else "before"
        return f"prompt {base.prompt_version} {order} its text was edited"
    order = "later" if comparison.is_reversed else "earlier"
    if len(comparison.base.runs) == 1:
        return f"the {order} run"
    return f"the {order} runs"


def _moved(comparison: Comparison) -> str:
    regressed = len(comparison.regressed)
    fixed = len(comparison.fixed)
    supporting_cases = {"regressed": regressed, "improved": fixed, "unclear": regressed + fixed}
    if not supporting_cases[comparison.verdict]:
        return _shifted(comparison)
    if regressed and fixed:
        return f"{formatting.count(regressed, 'case')} regressed and {fixed:,} fixed"
    if regressed:
        return f"{formatting.count(regressed, 'case')} regressed"
    return f"{formatting.count(fixed, 'case')} fixed"


def _shifted(comparison: Comparison) -> str:
    """For a change that is made of cases which each moved by half or less."""
    less = sum(difference < 0 for difference in comparison.differences)
    more = sum(difference > 0 for difference in comparison.differences)
    if less and more:
        return f"{_cases_pass(less)} less often and {more:,} more often"
    if less:
        return f"{_cases_pass(less)} less often"
    return f"{_cases_pass(more)} more often"


def _cases_pass(number: int) -> str:
    if number == 1:
        return "1 case passes"
    return f"{number:,} cases pass"


def scope_notes(comparison: Comparison) -> Iterator[str]:
    """Yield what must be known of the sides before the verdict is read."""
    if comparison.is_reversed:
        yield "The base was run after the new side, so this comparison goes back in time."
    yield from merge_base_notes(comparison.base.last, comparison.new.last)
    if comparison.left_out:
        left_out = set(comparison.left_out)
        series = by_series([*comparison.base.runs, *comparison.new.runs, *comparison.left_out])
        others = [name for name, runs in series.items() if runs[0] in left_out]
        shared = [name for name in series if name not in others]
        yield f"Only what both sides ran is compared: {'; '.join(shared)}. Left out: {'; '.join(others)}."
    older = comparison.to_rescore
    if older:
        advice = f"run `holodeck test rescore {older[-1].id}`"
        if len(older) > 1:
            advice += f", and so for {formatting.count(len(older) - 1, 'other run')}"
        yield (
            "An older HoloDeck scored one side, and some checks have changed since. "
            f"To compare those cases, {advice}. For a baseline file, give its path."
        )
    if NOT_TRACED in comparison.not_compared.values():
        yield (
            "An older HoloDeck made one side, and could not see the agent's tool calls or what it retrieved. "
            "To compare the cases that may check them, run that side again."
        )
    for side in (comparison.base, comparison.new):
        texts = len({run.prompt_hash for run in side.runs})
        if texts > 1:
            yield f"Prompt {side.last.prompt_version} pools {texts} texts: it was edited without a new version."


def verdict_sentence(comparison: Comparison) -> str:
    """Say what broke, if anything did, and then how the rest compares. Several series each have their own words."""
    if comparison.series:
        return " ".join(series_sentences(comparison))
    return f"{outage_sentence(comparison)} {quality_sentence(comparison)}".lstrip()


def series_sentences(comparison: Comparison) -> list[str]:
    """Give the verdict on each series that a comparison pools, worst first."""
    parts = list(comparison.series.items())
    sentences = [f"{name}: {verdict_sentence(part)}" for name, part in parts[:MOST_SERIES]]
    if len(parts) > MOST_SERIES:
        sentences.append(f"{len(parts) - MOST_SERIES:,} more series did no worse.")
    return sentences


def verdict_title(comparison: Comparison) -> str:
    """Give the verdict in a few words, after the number of cases that broke."""
    verdict: str = tone(comparison)
    if verdict == "unclear" and _is_unchanged(comparison):
        verdict = "no case changed"
    if not comparison.broken:
        return verdict
    broke = f"{formatting.count(len(comparison.broken), 'case')} broke"
    if not (comparison.pairs or comparison.series):
        return f"{broke}, and none can be compared"
    return f"{broke}; otherwise {verdict}"


def _is_unchanged(comparison: Comparison) -> bool:
    """Whether every case that did not break was compared, and none moved."""
    if comparison.series:
        return all(map(_is_unchanged, comparison.series.values()))
    is_whole = bool(comparison.pairs) and set(comparison.not_compared) <= set(comparison.broken)
    return is_whole and not any(comparison.differences) and not settled(comparison)


def outage_sentence(comparison: Comparison) -> str:
    """Say how much of a comparison broke. It is empty if that is no whole case, and nothing in the latest run."""
    broken = len(comparison.broken)
    if broken:
        where = ""
        if not comparison.new.broken:
            where = " in the base"
        elif comparison.base.broken:
            where = " on one side or both"
        return f"{broken:,} of {formatting.count(comparison.cases, 'case')} broke{where}, and cannot be compared."
    counts = comparison.new.last.tally
    if not counts.broken:
        return ""
    where = " in the last run" if len(comparison.new.runs) > 1 else ""
    return f"{counts.broken:,} of {formatting.count(counts.total, 'attempt')} broke{where}."


def quality_sentence(comparison: Comparison) -> str:
    """Say whether the agent got better or worse, and whether that is real or noise."""
    base = _base_name(comparison)
    since = "compared with" if comparison.is_reversed else "since"
    known = settled(comparison)
    if known.regressed and comparison.verdict != "regressed":
        return _settled_sentences(comparison, known)
    if comparison.regressed_with_edited:
        edited = formatting.count(len(comparison.edited_and_worse), "edited case")
        sentence = f"Worse than {base} if edited cases count: {edited} passed before the edit and failed now"
        if any(comparison.differences):
            sentence += f", and of the others {_moved(comparison)}"
        return f"{sentence}."
    if not comparison.pairs:
        return f"No case can be compared with {base}."
    if not any(comparison.differences):
        if comparison.failing_apart:
            failing = formatting.count(len(comparison.failing_apart), "failing case")
            return f"{failing} cannot be compared with {base}. The rest did not change."
        if comparison.not_compared:
            return f"The {formatting.count(len(comparison.pairs), 'compared case')} did not change {since} {base}."
        return f"No case changed {since} {base}."
    evidence = p_value(comparison.p_value)
    if comparison.verdict != "unclear":
        direction = "Worse" if comparison.verdict == "regressed" else "Better"
        sentence = f"{direction} than {base}: {_moved(comparison)}, more than noise explains ({evidence})."
        return " ".join([sentence, *_retests_confirm(known.regressed, "regressed"), *_retests_confirm(known.fixed)])
    if comparison.dropped:
        dropped = formatting.count(len(comparison.dropped), "case")
        return (
            f"Worse than {base} in {dropped}, whose repeats show a real drop. "
            f"The pass rate as a whole did not clearly change ({evidence})."
        )
    if known:
        return _settled_sentences(comparison, known)
    if comparison.has_too_few_cases:
        too_few = f"there are too few cases to tell: it takes {FEWEST_CASES}"
        return f"{since.capitalize()} {base}, {_moved(comparison)}, but {too_few}."
    return f"No clear change {since} {base}: {_moved(comparison)}, which could be noise ({evidence})."


def _settled_sentences(comparison: Comparison, known: Settled) -> str:
    """Lead with what retests confirmed. Only the cases that they left open could be noise."""
    base = _base_name(comparison)
    by_retests = "confirmed by retests"
    if not (comparison.confirmation or comparison.is_reversed):
        by_retests += " against another base"
    if known.regressed:
        sentences = [f"Worse than {base} in {_cases(known.regressed)}, {by_retests}.", *_retests_confirm(known.fixed)]
    elif tone(comparison) == "improved":
        sentences = [f"Better than {base} in {_cases(known.fixed)}, {by_retests}."]
    else:
        since = "compared with" if comparison.is_reversed else "since"
        sentences = [f"No clear change {since} {base}.", *_retests_confirm(known.fixed)]
    if known.noise:
        sentences.append(f"The change in {_cases(known.noise)} was noise, as retests showed.")
    if known.undecided:
        sentences.append(f"The change in {_cases(known.undecided)} is undecided: retests could not tell it from noise.")
    not_retested = len(known.open) - len(known.undecided)
    if not_retested and comparison.verdict == "unclear":
        sentences.append(f"{formatting.count(not_retested, 'other case')} changed, which could be noise.")
    if known.regressed or known.fixed:
        sentences.append(overall_sentence(comparison))
    return " ".join(sentences)


def _cases(cases: Sized) -> str:
    return formatting.count(len(cases), "case")


def _retests_confirm(cases: Sized, direction: str = "fixed") -> list[str]:
    if not cases:
        return []
    return [f"Retests confirm {_cases(cases)} as {direction}."]


def overall_sentence(comparison: Comparison) -> str:
    """Say how the pass rate moved, to set beside what single cases did."""
    moved = {"regressed": "fell", "improved": "rose", "unclear": "did not clearly change"}[comparison.verdict]
    return f"The pass rate as a whole {moved} ({p_value(comparison.p_value)})."


def difference_sentence(comparison: Comparison) -> str:
    """Give the two pass rates and the interval of their difference. It is empty if no case compares."""
    if not (comparison.rates and comparison.interval):
        return ""
    before, after = comparison.rates
    low, high = comparison.interval
    sentence = (
        f"Pass rate {formatting.percent(before)} to {formatting.percent(after)} on {compared_cases(comparison)}: "
        f"{points(after - before)} points (95% interval {points(low)} to {points(high)})."
    )
    if comparison.series:
        sentence += f" That is the mean of {len(comparison.series):,} series."
    if comparison.has_too_few_cases and not any(comparison.differences):
        sentence += " That is too few to tell."
    return sentence


def compared_cases(comparison: Comparison) -> str:
    """Count the cases that a comparison's rates cover, as in "24 cases" or "20 of 24 cases"."""
    cases = formatting.count(comparison.cases, "case")
    if comparison.not_compared:
        return f"{len(comparison.pairs):,} of {cases}"
    return cases


def coverage_sentence(comparison: Comparison) -> str:
    """Say why a comparison's rates are not those that its runs show. It is empty if they are."""
    base = comparison.base
    new = comparison.new
    own_rates = (base.last.tally.pass_rate, new.last.tally.pass_rate)
    is_the_same = list(map(formatting.percent, own_rates)) == list(map(formatting.percent, comparison.rates or ()))
    if is_the_same and not comparison.not_compared:
        return ""
    covered = compared_cases(comparison)
    if comparison.not_compared:
        covered = f"the {covered} that can be compared"
    sentence = f"These rates are means over {covered}"
    if len(base.runs) + len(new.runs) > 2:
        sentence += f", in {formatting.count(len(base.runs), 'run')} before and {len(new.runs):,} after"
    return f"{sentence}. The rate of each run in the table covers all of its passed and failed attempts."


def not_compared(comparison: Comparison) -> dict[str, list[str]]:
    """Group the cases that were not compared by the reason."""
    grouped: dict[str, list[str]] = {}
    for case, reason in comparison.not_compared.items():
        grouped.setdefault(reason, []).append(case)
    return grouped


def confirmed_headline(confirmed: Sequence[Confirmed], *, names_setup: bool = True) -> str:
    """Say how many cases retests have confirmed to have regressed, or to be fixed, and with which setup."""
    words = f"{_cases(confirmed)} {confirmed[0].finding.direction}"
    setups = {each.confirmation.new_name for each in confirmed} - {retests.NEW_SETUP}
    if names_setup and len({each.run for each in confirmed}) == len(setups) == 1:
        words += f" with {formatting.one_line(setups.pop(), 80)}"
    return f"{words}, confirmed by retests"


def change_headline(change: Change, drifted_run: str = "the latest run") -> str:
    """Say how the pass rate moved, and with which change of setup. With none, `drifted_run` names the run."""
    comparison = change.comparison
    base = comparison.base.last
    new = change.first_run
    if change.is_drift and base.git_commit and new.git_commit not in (None, base.git_commit):
        cause = f"in {drifted_run}, at git commit {new.git_commit:.10}"
    elif change.is_drift:
        cause = f"in {drifted_run}, though the setup is the same"
    elif new.prompt_version == NO_PROMPT != base.prompt_version:
        cause = "without a prompt"
    elif base.prompt_version != new.prompt_version:
        cause = f"with prompt {new.prompt_version}"
    elif base.prompt_hash != new.prompt_hash:
        cause = f"with an edit to prompt {new.prompt_version}"
    else:
        cause = "with a change to the tools or settings"
    return f"{rate_movement(comparison)} {cause}: {_moved(comparison)}"


def rate_movement(comparison: Comparison) -> str:
    """Say from what to what the pass rate fell or rose."""
    before, after = map(formatting.percent, comparison.rates or (None, None))
    direction = "fell" if comparison.verdict == "regressed" else "rose"
    return f"Pass rate {direction} from {before} to {after}"
