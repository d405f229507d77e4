"""A comparison: the verdict, the cases that moved, and what was changed."""

from collections.abc import Iterator, Mapping, Sequence

from holodeck.analysis.comparison import Comparison
from holodeck.reports import blame, formatting, retests, verdicts
from holodeck.reports.comparison import SHIFT_COLUMNS, ComparisonReport
from holodeck.reports.html.blame import about_blame, guilt_mark
from holodeck.reports.html.overview import figure, verdict_with_link, verdict_words
from holodeck.reports.html.retests import about_retests
from holodeck.reports.html.tags import (
    Child,
    Html,
    Linker,
    badge,
    chip,
    column_heads,
    heading,
    link,
    muted,
    table,
    table_row,
    tag,
    with_code,
)
from holodeck.reports.html.values import LONG_TEXT
from holodeck.reports.run_names import shorten

_MOST_DIFF_LINES = 400
_MOST_SETTINGS = 200
_DIFF_CLASSES = {"+": "hd-added", "-": "hd-removed", "@": "hd-muted"}
_BADGES = {"regressed": "failed", "fixed": "passed", "broken": "broken"}
_CERTAINTY = {"confirmed": 0, "undecided": 1, None: 1, "noise": 2}


def verdict_lead(report: ComparisonReport, href: Linker) -> Html:
    """Show a comparison's verdict, with how it was retested and its key figures."""
    comparison = report.comparison
    parts: list[Child] = [tag("p", "", muted(with_code(note))) for note in verdicts.scope_notes(comparison)]
    if comparison.series:
        parts += _series_verdicts(comparison, href)
    else:
        parts.append(tag("p", "hd-headline", verdict_words(comparison)))
    return tag("section", "hd-lead", parts, about_retests(report, href), _figures(comparison, href))


def _series_verdicts(comparison: Comparison, href: Linker) -> Iterator[Html]:
    """The worst is the headline. Each leads to its own comparison."""
    names = shorten(comparison.series, 60)
    for position, (name, part) in enumerate(list(comparison.series.items())[: verdicts.MOST_SERIES]):
        size = "hd-change" if position else "hd-headline"
        yield tag("p", size, f"{names[name]}: ", verdict_with_link(part, href))
    note = f"The rates and scores below are means of the {len(comparison.series):,} series, each counting the same."
    yield tag("p", "", muted(note))


def _figures(comparison: Comparison, href: Linker) -> Child:
    if not (comparison.rates and comparison.interval):
        return None
    before, after = comparison.rates
    low, high = comparison.interval
    covered = f"on {verdicts.compared_cases(comparison)}"
    if comparison.has_too_few_cases:
        covered += "; too few to tell"
    interval = f"95% interval {verdicts.points(low)} to {verdicts.points(high)}"
    reasons = ", ".join(f"{len(cases):,} {why}" for why, cases in verdicts.not_compared(comparison).items())
    where = "in some series" if comparison.series else "in New"

    def to(moved: str) -> str | None:
        return href("Compare", moved=moved) if moved in comparison.moved.values() else None

    figures = [
        figure("Pass rate", f"{formatting.percent(before)} → {formatting.percent(after)}", covered),
        figure("Change in points", verdicts.points(after - before), interval),
        figure("▼ Regressed", f"{len(comparison.regressed_anywhere):,}", f"mostly fail {where}", to("regressed")),
        figure("▲ Fixed", f"{len(comparison.fixed_anywhere):,}", f"mostly pass {where}", to("fixed")),
        figure("Not compared", f"{len(comparison.not_compared):,}", reasons or "every case counts"),
    ]
    return tag("div", "hd-figures hd-five", figures)


def changed_cases(comparison: Comparison, only: str | None = None) -> list[tuple[str, str]]:
    """Return every case with a word for how it went, those that moved first, and of those the confirmed ones.

    `only` is `regressed` or `fixed`, for just those cases.
    """
    words = {}
    for (case, _), difference in zip(comparison.pairs, comparison.differences, strict=True):
        words[case] = "moved" if difference else "same"
    words.update(comparison.moved)
    words.update(comparison.not_compared)
    if only:
        words = dict.fromkeys(comparison.fixed_anywhere if only == "fixed" else comparison.regressed_anywhere, only)
    order = ["regressed", "fixed", "moved", *dict.fromkeys(comparison.not_compared.values()), "same"]
    conclusions = {case: finding.conclusion for case, finding in comparison.findings.items()}
    return sorted(words.items(), key=lambda item: (order.index(item[1]), _CERTAINTY[conclusions.get(item[0])]))


def changed_case_list(
    cases: Sequence[tuple[str, str]],
    comparison: Comparison,
    chosen: str | None,
    labels: Mapping[str, str],
    href: Linker,
) -> Html:
    """List some of the `changed_cases` as links, each with its outcome on both sides."""
    pairs = {case: pair for (case, _), pair in comparison.pairs.items()} | comparison.broken_pairs
    names = shorten(comparison.series)
    rows = []
    for case, how in cases:
        counts = "not compared"
        if case in pairs:
            counts = " → ".join(map(formatting.passes, pairs[case]))
        series = comparison.series_that_moved(case)
        if series is not None:
            own = next(pair for (name, _), pair in comparison.series[series].pairs.items() if name == case)
            counts = f"{names[series]}: {' → '.join(map(formatting.passes, own))}"
        finding = comparison.findings.get(case)
        if finding and comparison.confirmation:
            counts = f"{retests.label(finding)}: {retests.evidence(finding, comparison.confirmation)}"
        status = _BADGES.get(how, "unchecked")
        if finding and finding.conclusion == "noise":
            status = "unchecked"
        row = link(
            href("Compare", case=case, cases=None),
            badge(status, how),
            tag("span", "hd-name", formatting.one_line(case, 120), label_chip(case, labels)),
            tag("small", "", counts),
            classes="hd-case",
            aria_current=case == chosen,
        )
        rows.append(row)
    return tag("nav", "hd-cases", rows, aria_label="Cases")


def label_chip(case: str, labels: Mapping[str, str]) -> Child:
    """Label a case as flaky or as a lasting change, if it is."""
    if case in labels:
        return chip(labels[case])
    return None


def shift_table(report: ComparisonReport) -> Child:
    """Show how the mean scores, time and cost moved."""
    rows = report.shift_rows()
    if not rows:
        return None
    classes = ["", *["hd-number"] * 4, ""]
    head = [tag("th", kind, title, scope="col") for kind, title in zip(classes, SHIFT_COLUMNS, strict=True)]
    body = table(head, map(_shift_row, rows), "hd-shifts")
    return [heading("Scores, time and cost", "means over the compared cases"), body]


def _shift_row(row: Sequence[str]) -> Html:
    name, *numbers, verdict = row
    return tag(
        "tr",
        "",
        tag("td", "", name),
        [tag("td", "hd-number", number) for number in numbers],
        tag("td", f"hd-{verdict.partition(' ')[0]}", verdict),
    )


def what_changed(report: ComparisonReport) -> Iterator[Child]:
    """Show how the two sides' settings and prompts differ."""
    setup = report.setup
    yield heading("What changed")
    yield [tag("p", "", muted(note)) for note in report.setup_notes()]
    if setup.prompt_diff:
        yield _prompt_diff(setup.prompt_diff, blame.marks(setup.prompt_diff, report.blame))
    if setup.settings:
        rows = [
            table_row([tag("code", "", key), _setting(before), _setting(after)])
            for key, before, after in setup.settings[:_MOST_SETTINGS]
        ]
        yield table(column_heads("Setting", "Base", "New"), rows)
    if len(setup.settings) > _MOST_SETTINGS:
        yield tag("p", "", muted(f"And {len(setup.settings) - _MOST_SETTINGS:,} more."))
    yield from about_blame(report)


def _setting(value: str | None) -> Child:
    if not value:
        return muted("not set")
    return formatting.one_line(value)


def _prompt_diff(diff: Sequence[str], marks: Mapping[int, str]) -> Html:
    lines = [
        tag("span", _DIFF_CLASSES.get(line[:1], ""), line[:LONG_TEXT] or " ", guilt_mark(marks.get(at)))
        for at, line in enumerate(diff[:_MOST_DIFF_LINES])
    ]
    if len(diff) > _MOST_DIFF_LINES:
        lines.append(muted(f"… and {len(diff) - _MOST_DIFF_LINES:,} more lines"))
    return tag("pre", "hd-code hd-diff", lines, aria_label="The prompt's differences", tabindex="0")
