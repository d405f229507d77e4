"""The top of the Summary: what broke, and each series' latest real change and latest run."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from holodeck.analysis.changes import Change
from holodeck.analysis.comparison import Comparison
from holodeck.analysis.confirmed_changes import Confirmed
from holodeck.analysis.flakiness import Stability
from holodeck.analysis.settled import settled
from holodeck.analysis.standings import Standing
from holodeck.config.prompt import NO_PROMPT
from holodeck.reports import formatting, retests, verdicts
from holodeck.reports.html.overview import compare_href, confirmed_href, confirmed_link, verdict_with_link
from holodeck.reports.html.tags import Child, Html, Linker, chip, details, link, muted, tag
from holodeck.runs.entry import RunEntry

_MOST_NAMES = 8
_SERIES_IN_VIEW = 4
_MOST_SERIES = 30


def headline(standings: Sequence[Standing], since: Comparison | None, stability: Stability, href: Linker) -> Html:
    """Lead with the first of the series, and give a line to each of the others.

    `since` compares the first with another series, where its latest run is also its first.
    """
    first, *others = standings
    name = f"{first.name}: " if others else ""
    parts = [
        _lead(first, name, since or first.unclear_since, stability.labels(first.latest), href),
        _other_series(others, href),
        _unstable_cases(standings[:_MOST_SERIES], stability, href),
    ]
    return tag("section", "hd-lead", parts)


def _lead(
    standing: Standing, name: str, since: Comparison | None, labels: Mapping[str, str], href: Linker
) -> Iterator[Child]:
    run = standing.latest
    change = standing.real_change
    if standing.is_outage:
        yield tag("p", "hd-headline hd-broken", _outage(run, href, name))
        yield tag("p", "hd-change", _latest_run(run, href))
        yield from _confirmed(standing.regressions, "hd-change hd-regressed", href)
        if change:
            yield tag("p", "", muted("Last real change: ", _change_link(change, run, href)))
        if since and run.tally.verdicts:
            yield tag("p", "hd-change", verdict_with_link(since, href))
        return

    if run.tally.broken:
        yield tag("p", "hd-change hd-broken", _outage(run, href, name))
    if standing.regressions and not _is_part_of(standing.regressions[0], change):
        yield from _regressions_lead(standing, name, since, href)
        return
    if change:
        yield tag("p", f"hd-headline hd-{change.comparison.verdict}", _change_link(change, run, href, name))
        yield tag("p", "", muted(_evidence(change)))
        yield _moved_cases(change.comparison, labels, href)
        if standing.regressions:
            yield tag("p", "hd-change hd-regressed", confirmed_link(standing.regressions, href))
        yield tag("p", "hd-change", "Latest run: ", _latest_run(run, href))
    else:
        yield tag("p", "hd-headline", _latest_run(run, href))
    if not (since and settled(since).fixed):
        yield from _confirmed(standing.fixes, "hd-change hd-improved", href)
    if since:
        yield tag("p", "hd-change", verdict_with_link(since, href))
        if not change:
            yield _moved_cases(since, labels, href)
    elif not (change or standing.fixes):
        yield tag("p", "hd-change", muted("No real change so far. The next change of setup is tested against this."))


def _is_part_of(regression: Confirmed, change: Change | None) -> bool:
    """Whether the pass rate fell with it, which is then the larger news."""
    if not change or change.comparison.verdict != "regressed":
        return False
    return change.comparison.new.last.created_at >= regression.run.created_at


def _regressions_lead(standing: Standing, name: str, since: Comparison | None, href: Linker) -> Iterator[Child]:
    run = standing.latest
    yield from _confirmed(standing.regressions, "hd-headline hd-regressed", href, name)
    yield from _confirmed(standing.fixes, "hd-change hd-improved", href)
    yield tag("p", "hd-change", "Latest run: ", _latest_run(run, href))
    if since and since.confirmed:
        yield tag("p", "", muted(verdicts.overall_sentence(since)), " ", link(compare_href(since, href), "Compare"))
    elif since:
        yield tag("p", "", verdict_with_link(since, href))
    if standing.real_change:
        yield tag("p", "", muted("Last real change: ", _change_link(standing.real_change, run, href)))


def _confirmed(confirmed: Sequence[Confirmed], classes: str, href: Linker, name: str = "") -> Iterator[Child]:
    """Count the cases, and name them. A single one has its evidence."""
    if not confirmed:
        return
    yield tag("p", classes, confirmed_link(confirmed, href, name))
    first = confirmed[0]
    if len(confirmed) == 1:
        case = link(confirmed_href(first, href), formatting.one_line(first.finding.case_id, 80))
        yield tag("p", "", case, muted(f": {retests.evidence(first.finding, first.confirmation)}."))
        return
    links = {each.finding.case_id: confirmed_href(each, href) for each in confirmed[: _MOST_NAMES + 1]}
    yield _case_chips(first.finding.direction.capitalize(), links, len(confirmed), {})


def _other_series(standings: Sequence[Standing], href: Linker) -> Iterator[Child]:
    lines = [_series_line(standing, href) for standing in standings[:_MOST_SERIES]]
    yield lines[:_SERIES_IN_VIEW]
    if len(standings) > _MOST_SERIES:
        lines.append(muted(f"Filter the runs to see the other {len(standings) - _MOST_SERIES:,}."))
    if len(standings) > _SERIES_IN_VIEW:
        yield details(f"{len(standings) - _SERIES_IN_VIEW:,} more series", lines[_SERIES_IN_VIEW:])


def _series_line(standing: Standing, href: Linker) -> Html:
    run = standing.latest
    change = standing.real_change
    since = standing.unclear_since
    sentences: list[Child] = []
    if run.tally.broken:
        sentences.append(tag("span", "hd-broken", _outage(run, href)))
    for confirmed, classes in ((standing.regressions, "hd-regressed"), (standing.fixes, "hd-improved")):
        if confirmed:
            sentences.append(tag("span", classes, confirmed_link(confirmed, href), "."))
    if change and (standing.is_outage or standing.regressions):
        sentences.append(muted("Last real change: ", _change_link(change, run, href), "."))
    elif change:
        sentences.append(tag("span", f"hd-{change.comparison.verdict}", _change_link(change, run, href), "."))
    if since and run.tally.verdicts:
        is_said = since.confirmed and standing.regressions
        words = verdicts.overall_sentence(since) if is_said else verdicts.quality_sentence(since)
        sentences.append(link(compare_href(since, href), words, classes="hd-plain"))
    if run.tally.verdicts or not run.tally.broken:
        sentences.append(muted("Latest run: ", _latest_run(run, href, names_model=False)))
    title = tag("strong", "", formatting.one_line(standing.name, 120), ":")
    return tag("p", "hd-series", title, [[" ", sentence] for sentence in sentences])


def _outage(run: RunEntry, href: Linker, name: str = "") -> Html:
    counts = run.tally
    share = f"{counts.broken:,} of {formatting.count(counts.total, 'attempt')}"
    if counts.broken == counts.total > 1:
        share = f"All {counts.total:,} attempts"
    to = href("Explorer", run=run.id, outcome="broken")
    return link(to, f"{formatting.SIGNS['broken']} {name}{share} broke in the latest run.")


def _latest_run(run: RunEntry, href: Linker, *, names_model: bool = True) -> Child:
    counts = run.tally
    to = href("Explorer", run=run.id)
    setup = ""
    if names_model:
        setup = f" with {formatting.one_line(formatting.setup_name(run), 120)}"
    elif run.prompt_version != NO_PROMPT:
        setup = f" with prompt {formatting.one_line(run.prompt_version, 40)}"
    parts: list[Child]
    if not counts.broken:
        parts = [link(to, f"{counts.passed:,} of {formatting.attempts(counts)}"), f" passed{setup}."]
    elif counts.verdicts:
        judged = f"{counts.passed:,} of {formatting.count(counts.verdicts, 'attempt')} with a verdict"
        parts = [link(to, judged), f" passed{setup}."]
    else:
        parts = [f"It was made{setup}, and says nothing about quality."]
    if counts.unchecked:
        parts.append(f" {counts.unchecked:,} went unchecked.")
    if run.label:
        parts.append(chip(run.label))
    return parts


def _change_link(change: Change, latest: RunEntry, href: Linker, name: str = "") -> Html:
    drifted_run = "the latest run" if change.first_run is latest else "the last run with a verdict"
    comparison = change.comparison
    words = verdicts.change_headline(change, drifted_run)
    return link(compare_href(comparison, href), verdicts.SIGNS[comparison.verdict], name, words)


def _evidence(change: Change) -> str:
    comparison = change.comparison
    return (
        f"From {formatting.when(change.first_run.created_at)} UTC. "
        f"That is more than noise explains ({verdicts.p_value(comparison.p_value)}). "
        f"{verdicts.coverage_sentence(comparison)}"
    ).rstrip()


def _unstable_cases(standings: Sequence[Standing], stability: Stability, href: Linker) -> Child:
    """Of today's cases. Each links to a run in which it went both ways, or in which its change began."""
    current = [standing.latest for standing in standings if standing.is_current]
    lasting = {case: change for run in current for case, change in stability.lasting_in(run).items()}
    cases = {case for run in current for case, _ in run.roster}
    flaky = [each for each in stability.flaky.values() if each.case in cases and each.case not in lasting]
    rows = []
    for title, passes_now in (("Lasting change, now failing", False), ("Lasting change, now passing", True)):
        changes = [change for change in lasting.values() if change.passes_now == passes_now]
        links = {
            change.case: href("Explorer", run=change.first_run.id, case=change.case)
            for change in changes[: _MOST_NAMES + 1]
        }
        rows.append(_case_chips(title, links, len(changes), {}))
    links = {each.case: href("Explorer", run=each.runs[-1].id, case=each.case) for each in flaky[: _MOST_NAMES + 1]}
    return [*rows, _case_chips("Flaky", links, len(flaky), {})]


def _moved_cases(comparison: Comparison, labels: Mapping[str, str], href: Linker) -> Child:
    rows = []
    labels = {**labels, **dict.fromkeys(settled(comparison).noise, "noise")}
    for title, cases in (("Regressed", comparison.regressed), ("Fixed", comparison.fixed)):
        links = {case: compare_href(comparison, href, case) for case in cases[: _MOST_NAMES + 1]}
        rows.append(_case_chips(title, links, len(cases), labels))
    return rows


def _case_chips(title: str, links: Mapping[str, str], total: int, labels: Mapping[str, str]) -> Html:
    """Show a row of links to the first of `total` cases. A single case more is named rather than counted."""
    if not total:
        return Html()
    shown = total if total <= _MOST_NAMES + 1 else _MOST_NAMES
    chips = []
    for case, to in islice(links.items(), shown):
        name = formatting.one_line(case, 40)
        if case in labels:
            name += f" · {labels[case]}"
        chips.append(link(to, name, classes="hd-chip"))
    if total > shown:
        chips.append(muted(f"and {total - shown:,} more"))
    return tag("p", "hd-chips", muted(title), chips, data_cases=title.lower())
