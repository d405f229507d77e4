"""How things stand: the latest real change, the latest run, and its figures."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice

from holodeck.analysis.changes import Change
from holodeck.analysis.comparison import Comparison
from holodeck.reports import formatting, verdicts
from holodeck.reports.html.tags import Child, Html, Linker, chip, link, muted, notice, nowhere, tag
from holodeck.runs.entry import RunEntry

_MOST_NAMES = 8


def compare_href(comparison: Comparison, href: Linker, case: str | None = None) -> str:
    return href("Compare", base=comparison.base.name, new=comparison.new.name, case=case)


def headline(
    run: RunEntry, changes: Sequence[Change], since: Comparison | None, flaky: Collection[str], href: Linker
) -> Html:
    """`since` is shown where no tested change leads to the latest run, as when it is a new model's first."""
    passed = link(href("Explorer", run=run.id), f"{run.tally.passed:,} of {formatting.attempts(run.tally)}")
    counts = {"broke": run.tally.broken, "went unchecked": run.tally.unchecked}
    without_verdict = " and ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    setup = f" passed with {formatting.one_line(formatting.setup_name(run), 120)}."
    latest = [passed, setup, without_verdict and f" {without_verdict}.", run.label and chip(run.label)]
    real = next((change for change in reversed(changes) if change.is_real), None)
    parts: list[Child] = [tag("p", "hd-headline", latest)]
    if real:
        comparison = real.comparison
        title = link(compare_href(comparison, href), verdicts.SIGNS[comparison.verdict], verdicts.change_headline(real))
        began, p = formatting.when(real.first_run.created_at), verdicts.p_value(comparison.p_value)
        evidence = f"On {real.first_run.model}, from {began} UTC. That is more than noise explains ({p})."
        parts = [
            tag("p", f"hd-headline hd-{comparison.verdict}", title),
            tag("p", "", muted(evidence)),
            moved_cases(comparison, flaky, href),
            tag("p", "hd-change", "Latest run: ", latest),
        ]
    later = changes[-1].comparison if changes and changes[-1] is not real else None
    if since := since or later:
        sentence = [verdicts.SIGNS.get(since.verdict), verdicts.verdict_sentence(since), " "]
        parts.append(tag("p", f"hd-change hd-{since.verdict}", sentence, link(compare_href(since, href), "Compare")))
        parts.append(None if real else moved_cases(since, flaky, href))
    elif not real:
        parts.append(
            tag("p", "hd-change", muted("No real change so far. The next change of setup is tested against this."))
        )
    parts.append(
        case_chips("Flaky", {case: href("Explorer", run=run.id, case=case) for case in islice(flaky, 9)}, len(flaky))
    )
    return tag("section", "hd-lead", parts)


def scoring_notice(runs: Sequence[RunEntry]) -> Child:
    """A line through runs that were scored differently would show a change that the agent did not make."""
    newest = max((run.scoring_version for run in runs), default=0)
    older = [run for run in runs if run.scoring_version < newest]
    if not older:
        return None
    return notice(
        f"An older HoloDeck scored the runs up to {formatting.when(older[-1].created_at)} UTC, and some checks have changed "
        "since. A step in a chart after that may not be the agent's doing. To bring a run up to date, use ",
        tag("code", "", f"holodeck test rescore {older[-1].id}"),
        ".",
    )


def moved_cases(comparison: Comparison, flaky: Collection[str], href: Linker) -> Child:
    return [
        case_chips(
            title, {case: compare_href(comparison, href, case) for case in cases[: _MOST_NAMES + 1]}, len(cases), flaky
        )
        for title, cases in (("Regressed", comparison.regressed), ("Fixed", comparison.fixed))
    ]


def case_chips(title: str, links: Mapping[str, str], total: int, flaky: Collection[str] = ()) -> Html:
    shown = list(links.items())[: total if total <= _MOST_NAMES + 1 else _MOST_NAMES]
    chips = [
        link(to, formatting.one_line(case, 40), " · flaky" if case in flaky else None, classes="hd-chip")
        for case, to in shown
    ]
    more = muted(f"and {total - len(shown):,} more") if total > len(shown) else None
    return tag("p", "hd-chips", muted(title), chips, more, data_cases=title.lower()) if total else Html()


def figure(title: str, value: str, note: Child, to: str | None = None) -> Html:
    lines = muted(title), tag("strong", "", value), muted(note)
    return link(to, lines, classes="hd-figure") if to else tag("div", "hd-figure", lines)


def key_figures(run: RunEntry, href: Linker = nowhere, *, with_metrics: bool = True) -> Html:
    counts = run.tally

    def to(outcome: str | None = None) -> str:
        return href("Explorer", run=run.id, outcome=outcome)

    judges = f"and {formatting.money(counts.judge_cost)} for judges" if counts.judge_cost else "judges' cost unknown"
    tokens = f"{counts.tokens:,} tokens" if counts.tokens else "no tokens counted"
    timed = f"{counts.cached:,} cached left out" if counts.cached else "model and tools"
    figures = [
        figure("Pass rate", formatting.percent(counts.pass_rate), formatting.pass_rate_note(counts), to()),
        figure("✓ Passed", f"{counts.passed:,}", "all checks met", to("passed")),
        figure("✗ Failed", f"{counts.failed:,}", "a check said no", to("failed")),
        figure("! Broken", f"{counts.broken:,}", "no verdict", to("broken")),
    ]
    if counts.unchecked:
        figures.append(figure("○ Unchecked", f"{counts.unchecked:,}", "no check of the answer", to("unchecked")))
    spent = [
        figure("Time per attempt", formatting.duration(counts.mean_time_ms), timed, to()),
        figure("Cost", formatting.money(counts.cost), judges if counts.judge_cost != 0 else tokens, to()),
    ]
    return tag("section", "hd-figures", figures, spent if with_metrics else None)
