"""How things stand: the latest real change, the latest run, and its figures."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice

from holodeck.analysis.changes import Change
from holodeck.analysis.comparison import Comparison
from holodeck.reports import formatting, verdicts
from holodeck.reports.html.tags import Child, Html, Linker, chip, link, muted, notice, nowhere, tag
from holodeck.runs.entry import RunEntry
from holodeck.runs.tally import Tally

_MOST_NAMES = 8


def compare_href(comparison: Comparison, href: Linker, case: str | None = None) -> str:
    """Return the address of a comparison, opened at `case`."""
    return href("Compare", base=comparison.base.name, new=comparison.new.name, case=case)


def verdict_with_link(comparison: Comparison, href: Linker) -> Child:
    """Show a comparison's verdict, followed by a link to the comparison."""
    sign = verdicts.SIGNS.get(comparison.verdict)
    return [sign, verdicts.verdict_sentence(comparison), " ", link(compare_href(comparison, href), "Compare")]


def headline(
    run: RunEntry, changes: Sequence[Change], since: Comparison | None, flaky: Collection[str], href: Linker
) -> Html:
    """Lead with the latest real change, or else with the latest run.

    `since` is shown where no tested change leads to the latest run, as when it is a new model's first.
    """
    latest = _latest_run(run, href)
    real = next((change for change in reversed(changes) if change.is_real), None)
    parts: list[Child]
    if real:
        parts = [_real_change(real, flaky, href), tag("p", "hd-change", "Latest run: ", latest)]
    else:
        parts = [tag("p", "hd-headline", latest)]

    if not since and changes and changes[-1] is not real:
        since = changes[-1].comparison
    if since:
        parts.append(tag("p", f"hd-change hd-{since.verdict}", verdict_with_link(since, href)))
        if not real:
            parts.append(moved_cases(since, flaky, href))
    elif not real:
        hint = muted("No real change so far. The next change of setup is tested against this.")
        parts.append(tag("p", "hd-change", hint))

    links = {case: href("Explorer", run=run.id, case=case) for case in islice(flaky, _MOST_NAMES + 1)}
    return tag("section", "hd-lead", parts, case_chips("Flaky", links, len(flaky)))


def _latest_run(run: RunEntry, href: Linker) -> Child:
    parts = [
        link(href("Explorer", run=run.id), f"{run.tally.passed:,} of {formatting.attempts(run.tally)}"),
        f" passed with {formatting.one_line(formatting.setup_name(run), 120)}.",
    ]
    counts = {"broke": run.tally.broken, "went unchecked": run.tally.unchecked}
    without_verdict = " and ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    if without_verdict:
        parts.append(f" {without_verdict}.")
    if run.label:
        parts.append(chip(run.label))
    return parts


def _real_change(change: Change, flaky: Collection[str], href: Linker) -> Child:
    comparison = change.comparison
    title = link(compare_href(comparison, href), verdicts.SIGNS[comparison.verdict], verdicts.change_headline(change))
    evidence = (
        f"On {change.first_run.model}, from {formatting.when(change.first_run.created_at)} UTC. "
        f"That is more than noise explains ({verdicts.p_value(comparison.p_value)})."
    )
    return [
        tag("p", f"hd-headline hd-{comparison.verdict}", title),
        tag("p", "", muted(evidence)),
        moved_cases(comparison, flaky, href),
    ]


def scoring_notice(runs: Sequence[RunEntry]) -> Child:
    """Warn if the runs were scored by different versions.

    A line through them would show a change that the agent did not make.
    """
    newest = max((run.scoring_version for run in runs), default=0)
    older = [run for run in runs if run.scoring_version < newest]
    if not older:
        return None
    return notice(
        f"An older HoloDeck scored the runs up to {formatting.when(older[-1].created_at)} UTC, "
        "and some checks have changed since. A step in a chart after that may not be the agent's doing. "
        "To bring a run up to date, use ",
        tag("code", "", f"holodeck test rescore {older[-1].id}"),
        ".",
    )


def moved_cases(comparison: Comparison, flaky: Collection[str], href: Linker) -> Child:
    """Show the first few cases that regressed, and that were fixed."""
    rows = []
    for title, cases in (("Regressed", comparison.regressed), ("Fixed", comparison.fixed)):
        links = {case: compare_href(comparison, href, case) for case in cases[: _MOST_NAMES + 1]}
        rows.append(case_chips(title, links, len(cases), flaky))
    return rows


def case_chips(title: str, links: Mapping[str, str], total: int, flaky: Collection[str] = ()) -> Html:
    """Show a row of links to the first of `total` cases. A single case more is named rather than counted."""
    if not total:
        return Html()
    shown = list(links.items())
    if total > _MOST_NAMES + 1:
        shown = shown[:_MOST_NAMES]
    chips = []
    for case, to in shown:
        name = formatting.one_line(case, 40)
        if case in flaky:
            name += " · flaky"
        chips.append(link(to, name, classes="hd-chip"))
    if total > len(shown):
        chips.append(muted(f"and {total - len(shown):,} more"))
    return tag("p", "hd-chips", muted(title), chips, data_cases=title.lower())


def figure(title: str, value: str, note: Child, to: str | None = None) -> Html:
    """Show one large number between its title and a note."""
    lines = [muted(title), tag("strong", "", value), muted(note)]
    if to:
        return link(to, lines, classes="hd-figure")
    return tag("div", "hd-figure", lines)


def key_figures(run: RunEntry, href: Linker = nowhere, *, with_metrics: bool = True) -> Html:
    """Show a run's pass rate and outcomes, and `with_metrics` its time and cost."""
    counts = run.tally

    def to(outcome: str | None = None) -> str:
        return href("Explorer", run=run.id, outcome=outcome)

    figures = [
        figure("Pass rate", formatting.percent(counts.pass_rate), formatting.pass_rate_note(counts), to()),
        figure("✓ Passed", f"{counts.passed:,}", "all checks met", to("passed")),
        figure("✗ Failed", f"{counts.failed:,}", "a check said no", to("failed")),
        figure("! Broken", f"{counts.broken:,}", "no verdict", to("broken")),
    ]
    if counts.unchecked:
        figures.append(figure("○ Unchecked", f"{counts.unchecked:,}", "no check of the answer", to("unchecked")))
    if with_metrics:
        figures.append(figure("Time per attempt", formatting.duration(counts.mean_time_ms), _time_note(counts), to()))
        figures.append(figure("Cost", formatting.money(counts.cost), _cost_note(counts), to()))
    return tag("section", "hd-figures", figures)


def _time_note(counts: Tally) -> str:
    if counts.cached:
        return f"{counts.cached:,} cached left out"
    return "model and tools"


def _cost_note(counts: Tally) -> str:
    if counts.judge_cost is None:
        return "judges' cost unknown"
    if counts.judge_cost:
        return f"and {formatting.money(counts.judge_cost)} for judges"
    if counts.tokens:
        return f"{counts.tokens:,} tokens"
    return "no tokens counted"
