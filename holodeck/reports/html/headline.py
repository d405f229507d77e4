"""The top of the Summary: what broke, and each series' latest real change and latest run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from holodeck.analysis.changes import Change
from holodeck.analysis.comparison import Comparison
from holodeck.analysis.confirmed_changes import Confirmed
from holodeck.analysis.flakiness import Stability
from holodeck.analysis.settled import settled
from holodeck.analysis.standings import Standing
from holodeck.analysis.summary import Summary
from holodeck.reports import formatting, retests, verdicts
from holodeck.reports.html.overview import compare_href, confirmed_href
from holodeck.reports.html.statements import in_a_row, statement_words, tone_class
from holodeck.reports.html.tags import Child, Html, Linker, chip, details, link, muted, tag
from holodeck.reports.statements import Statement, statements

_MOST_NAMES = 8
_SERIES_IN_VIEW = 4
_MOST_SERIES = 30


def headline(summary: Summary, stability: Stability, href: Linker) -> Html:
    """Lead with the first of the series, and give a line to each of the others."""
    first, *others = summary.standings
    name = f"{first.name}: " if others else ""
    parts = [
        _lead(first, name, statements(first, "full", summary.since_other_series), stability, href),
        _other_series(others, href),
        _unstable_cases(summary.standings[:_MOST_SERIES], stability, href),
    ]
    return tag("section", "hd-lead", parts)


def _lead(
    standing: Standing, name: str, said: Sequence[Statement], stability: Stability, href: Linker
) -> Iterator[Child]:
    """A paragraph for each statement. The first is the headline, unless it is of a few attempts that broke."""
    leading = next(each for each in said if each.kind != "outage" or standing.is_outage)
    for statement in said:
        is_named = statement.kind == "outage" or (statement is leading and statement.kind != "latest")
        shown = statement
        size = "" if statement.tone == "muted" else "hd-change"
        if statement is leading:
            shown = replace(statement, before="", after="" if statement.after == "." else statement.after)
            size = "hd-headline"
        label = chip(standing.latest.label) if statement.kind == "latest" and standing.latest.label else None
        words = statement_words(shown, href, name if is_named else "")
        yield tag("p", f"{size} {tone_class(statement)}".strip(), words, label)
        if not (statement.kind == "regressions" and _change_names_the_regressions(standing, said)):
            yield from _grounds(statement, standing, stability, href, is_only_change=leading.kind == "latest")
    if all(each.kind in ("latest", "outage") for each in said) and not standing.is_outage:
        text = "No real change so far. The next change of setup is tested against this."
        if standing.has_later_runs:
            text = "No real change in these runs. The filters hide later ones."
        yield tag("p", "hd-change", muted(text))


def _change_names_the_regressions(standing: Standing, said: Sequence[Statement]) -> bool:
    """Whether a row of the confirmed cases would only repeat the row under the real change."""
    confirmed = {each.finding.case_id for each in standing.regressions}
    changes = [each.about for each in said if each.kind == "change" and isinstance(each.about, Comparison)]
    return len(confirmed) > 1 and any(set(change.regressed) == confirmed for change in changes)


def _grounds(
    statement: Statement, standing: Standing, stability: Stability, href: Linker, *, is_only_change: bool
) -> Iterator[Child]:
    """The evidence and the cases behind a statement. An unclear change has its cases only if it is all the news."""
    about = statement.about
    if statement.kind == "change" and standing.real_change:
        yield tag("p", "", muted(_evidence(standing.real_change)))
    if isinstance(about, Comparison) and (statement.kind == "change" or is_only_change):
        yield _moved_cases(about, stability.labels_across(about), href)
    if statement.kind == "regressions":
        yield _confirmed_cases(standing.regressions, href)
    if statement.kind == "fixes":
        yield _confirmed_cases(standing.fixes, href)


def _confirmed_cases(confirmed: Sequence[Confirmed], href: Linker) -> Html:
    """Name the cases. A single one has its evidence."""
    first = confirmed[0]
    if len(confirmed) == 1:
        case = link(confirmed_href(first, href), formatting.one_line(first.finding.case_id, 80))
        return tag("p", "", case, muted(f": {retests.evidence(first.finding, first.confirmation)}."))
    links = {each.finding.case_id: confirmed_href(each, href) for each in confirmed[: _MOST_NAMES + 1]}
    return _case_chips(first.finding.direction.capitalize(), links, len(confirmed), {})


def _other_series(standings: Sequence[Standing], href: Linker) -> Iterator[Child]:
    lines = [_series_line(standing, href) for standing in standings[:_MOST_SERIES]]
    yield lines[:_SERIES_IN_VIEW]
    if len(standings) > _MOST_SERIES:
        lines.append(muted(f"Filter the runs to see the other {len(standings) - _MOST_SERIES:,}."))
    if len(standings) > _SERIES_IN_VIEW:
        yield details(f"{len(standings) - _SERIES_IN_VIEW:,} more series", lines[_SERIES_IN_VIEW:])


def _series_line(standing: Standing, href: Linker) -> Html:
    title = tag("strong", "", formatting.one_line(standing.name, 120), ":")
    label = chip(standing.latest.label) if standing.latest.label else None
    return tag("p", "hd-series", title, in_a_row(statements(standing, "brief"), href), label)


def _evidence(change: Change) -> str:
    comparison = change.comparison
    return (
        f"From {formatting.when(change.first_run.created_at)} UTC. "
        f"That is more than noise explains ({verdicts.p_value(comparison.p_value)}). "
        f"{verdicts.coverage_sentence(comparison)}"
    ).rstrip()


def _unstable_cases(standings: Sequence[Standing], stability: Stability, href: Linker) -> Child:
    """Of today's cases and setups. Each links to a run in which it went both ways, or in which its change began."""
    current = [standing.latest for standing in standings if standing.is_current]
    lasting = {case: change for run in current for case, change in stability.lasting_in(run).items()}
    flaky = [each for each in stability.flaky_in(*current).values() if each.case not in lasting]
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
