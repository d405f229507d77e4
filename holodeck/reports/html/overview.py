"""A run's key figures, and a comparison's verdict in a line."""

from collections.abc import Iterator, Sequence

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.confirmed_changes import Confirmed
from holodeck.analysis.settled import tone
from holodeck.analysis.untraced import untraced
from holodeck.reports import formatting, verdicts
from holodeck.reports.html.tags import Child, Html, Linker, link, muted, notice, nowhere, tag
from holodeck.runs.entry import RunEntry
from holodeck.runs.tally import Tally


def compare_href(comparison: Comparison, href: Linker, case: str | None = None) -> str:
    """Return the address of a comparison, opened at `case`."""
    return href("Compare", base=comparison.base.name, new=comparison.new.name, case=case, grid=None)


def verdict_words(comparison: Comparison) -> Child:
    """Show what broke in a comparison and then its verdict, each with its own sign and colour."""
    reads_as = tone(comparison)
    quality = tag("span", f"hd-{reads_as}", verdicts.SIGNS.get(reads_as), verdicts.quality_sentence(comparison))
    outage = verdicts.outage_sentence(comparison)
    if not outage:
        return quality
    return [tag("span", "hd-broken", f"{formatting.SIGNS['broken']} {outage}"), " ", quality]


def verdict_with_link(comparison: Comparison, href: Linker) -> Child:
    """Show a comparison's verdict, followed by a link to the comparison."""
    return [verdict_words(comparison), " ", link(compare_href(comparison, href), "Compare")]


def confirmed_href(confirmed: Confirmed, href: Linker) -> str:
    """Return the address of a confirmed case: in the comparison with its baseline, if that is in the history."""
    case = confirmed.finding.case_id
    if confirmed.base:
        return href("Compare", base=confirmed.base.id, new=confirmed.run.id, case=case, grid=None)
    return href("Explorer", run=confirmed.run.id, case=case)


def scoring_notice(runs: Sequence[RunEntry]) -> Child:
    """Warn if the runs were scored by different versions, or if only the later ones were traced.

    A line through them would show a change that the agent did not make.
    """
    notices = [each for each in (_rescoring_notice(runs), _tracing_notice(runs)) if each]
    return notices or None


def _tracing_notice(runs: Sequence[RunEntry]) -> Child:
    older = list(untraced(runs))
    if not older:
        return None
    return notice(
        f"An older HoloDeck made the runs up to {formatting.when(older[-1].created_at)} UTC, and could not see the "
        "agent's tool calls or what it retrieved. A jump in a chart at that point may not come from the agent."
    )


def _rescoring_notice(runs: Sequence[RunEntry]) -> Child:
    newest = max((run.scoring_version for run in runs), default=0)
    older = [run for run in runs if run.scoring_version < newest]
    if not older:
        return None
    return notice(
        f"An older HoloDeck scored the runs up to {formatting.when(older[-1].created_at)} UTC, "
        "and some checks have changed since. A jump in a chart at that point may not come from the agent. "
        "To bring a run up to date, use ",
        tag("code", "", f"holodeck test rescore {older[-1].id}"),
        ".",
    )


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
        figure("Pass rate", formatting.percent(counts.pass_rate), _pass_rate_note(counts), to()),
        figure("✓ Passed", f"{counts.passed:,}", "all checks met", to("passed")),
        figure("✗ Failed", f"{counts.failed:,}", "a check failed", to("failed")),
        figure("! Broken", f"{counts.broken:,}", "no verdict", to("broken")),
    ]
    if counts.unchecked:
        figures.append(figure("○ Unchecked", f"{counts.unchecked:,}", "no check of the answer", to("unchecked")))
    if with_metrics:
        figures.extend(_usage_figures(counts, to()))
    return tag("section", "hd-figures", figures)


def _pass_rate_note(counts: Tally) -> Child:
    note = formatting.pass_rate_note(counts)
    if not (counts.checked and counts.verdicts):
        return note
    return [tag("span", "hd-whole", f"{counts.passed:,} of {counts.verdicts:,} passed,"), " ", note]


def _usage_figures(counts: Tally, to: str) -> Iterator[Html]:
    """Only what is known gets a figure."""
    if counts.mean_time_ms is not None:
        yield figure("Time per attempt", formatting.duration(counts.mean_time_ms), _time_note(counts), to)
    if counts.cost is not None:
        yield figure("Cost", formatting.money(counts.cost), _cost_note(counts), to)
        return
    if counts.least_cost:
        yield figure("Cost", formatting.run_cost(counts), "some attempts have no price", to)
    elif counts.tokens:
        note = "with retests; price unknown" if counts.retests else "price unknown"
        yield figure("Tokens", f"{counts.tokens:,}", note, to)
    if counts.judge_cost:
        yield figure("Judges' cost", formatting.money(counts.judge_cost), "the agent's is unknown", to)
    if counts.user_cost:
        yield figure("Simulated user's cost", formatting.money(counts.user_cost), "the agent's is unknown", to)


def _time_note(counts: Tally) -> str:
    if counts.cached:
        return f"{counts.cached:,} cached left out"
    if counts.first_token_ms is not None:
        return f"first token after {formatting.duration(counts.first_token_ms)}"
    return "model and tools"


def _cost_note(counts: Tally) -> str:
    if counts.retests and counts.cost:
        return f"{formatting.retest_share(counts)}; {_other_costs(counts)}"
    return _other_costs(counts)


def _other_costs(counts: Tally) -> str:
    parts = []
    if counts.judge_cost is None:
        parts.append("judges' cost unknown")
    elif counts.judge_cost:
        parts.append(f"and {formatting.money(counts.judge_cost)} for judges")
    if counts.user_cost is None:
        parts.append("simulated user's cost unknown")
    elif counts.user_cost:
        parts.append(f"and {formatting.money(counts.user_cost)} for the simulated user")
    if parts:
        return ", ".join(parts)
    if counts.tokens:
        return f"{counts.tokens:,} tokens"
    return "no tokens counted"
