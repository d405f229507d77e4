"""A comparison: the verdict, the cases that moved, and what was changed."""

from collections.abc import Collection, Iterator, Sequence

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.differences import Spans, word_difference
from holodeck.analysis.pooling import Counts
from holodeck.reports import formatting, verdicts
from holodeck.reports.comparison import SHIFT_COLUMNS, ComparisonReport
from holodeck.reports.html.overview import figure
from holodeck.reports.html.tags import Child, Html, Linker, badge, chip, heading, link, muted, table, tag
from holodeck.reports.html.values import LONG_TEXT
from holodeck.runs.results import TestResult

_MOST_DIFF_LINES = 400


def verdict_lead(comparison: Comparison) -> Html:
    sign = verdicts.SIGNS.get(comparison.verdict)
    parts = [tag("p", "", muted(with_code(note))) for note in verdicts.scope_notes(comparison)]
    parts.append(tag("p", f"hd-headline hd-{comparison.verdict}", sign, verdicts.verdict_sentence(comparison)))
    if comparison.rates and comparison.interval:
        (before, after), (low, high) = comparison.rates, comparison.interval
        reasons = ", ".join(f"{len(cases):,} {why}" for why, cases in verdicts.not_compared(comparison).items())
        few = "; too few to tell" if comparison.has_too_few_cases else ""
        interval = f"95% interval {verdicts.points(low)} to {verdicts.points(high)}"
        figures = [
            figure(
                "Pass rate",
                f"{formatting.percent(before)} → {formatting.percent(after)}",
                f"on {formatting.count(len(comparison.pairs), 'case')}{few}",
            ),
            figure("Change in points", verdicts.points(after - before), interval),
            figure("▼ Regressed", f"{len(comparison.regressed):,}", "mostly fail now"),
            figure("▲ Fixed", f"{len(comparison.fixed):,}", "mostly pass now"),
            figure("Not compared", f"{len(comparison.not_compared):,}", reasons or "every case counts"),
        ]
        parts.append(tag("div", "hd-figures hd-five", figures))
    return tag("section", "hd-lead", parts)


def changed_cases(comparison: Comparison) -> list[tuple[str, str]]:
    """Every case with a word for how it went, those that moved first."""
    rest = {
        case: "moved" if d else "same" for (case, _), d in zip(comparison.pairs, comparison.differences, strict=True)
    }
    order = ["regressed", "fixed", "moved", *dict.fromkeys(comparison.not_compared.values()), "same"]
    return sorted((rest | comparison.moved | comparison.not_compared).items(), key=lambda item: order.index(item[1]))


def changed_case_list(
    cases: Sequence[tuple[str, str]], comparison: Comparison, chosen: str | None, flaky: Collection[str], href: Linker
) -> Html:
    pairs = {case: pair for (case, _), pair in comparison.pairs.items()}
    rows = []
    for case, how in cases:
        tone = {"regressed": "failed", "fixed": "passed", "broken": "broken"}.get(how, "unchecked")
        counts = " → ".join(map(passes, pairs[case])) if case in pairs else "not compared"
        name = tag("span", "hd-name", formatting.one_line(case, 120), chip("flaky") if case in flaky else None)
        current = "true" if case == chosen else None
        to = href("Compare", case=case, cases=None)
        rows.append(link(to, badge(tone, how), name, tag("small", "", counts), classes="hd-case", aria_current=current))
    return tag("nav", "hd-cases", rows, aria_label="Cases")


def passes(counts: Counts) -> str:
    if counts.verdicts == 1:
        return "passed" if counts.passed else "failed"
    return f"{counts.passed:,} of {counts.verdicts:,} passed" if counts.verdicts else counts.status


def answers_side_by_side(*sides: tuple[Child, TestResult | None]) -> Html:
    """Two attempts at one case, each under its title, with the words that differ marked."""
    texts = [
        "\n\n".join(step.answer or "" for step in result.steps)[:LONG_TEXT] if result else "" for _, result in sides
    ]
    is_pair = all(result and result.broken_by != "agent" for _, result in sides)
    spans = word_difference(*texts) if is_pair else [[(text, False)] for text in texts]
    columns = [
        tag("div", "hd-side", tag("small", "", title), _answer(result, marked, mark))
        for (title, result), marked, mark in zip(sides, spans, ("del", "ins"), strict=True)
    ]
    return tag("div", "hd-sides", columns)


def _answer(result: TestResult | None, spans: Spans, mark: str) -> Iterator[Child]:
    if result is None:
        yield tag("p", "", muted("This side does not have the case."))
        return
    calls = formatting.one_line(", ".join(result.tool_calls), 200)
    yield tag("p", "", badge(result.status), calls and muted(f" called {calls}"))
    text = [tag(mark, "", part) if differs else part for part, differs in spans if part]
    yield tag("div", "hd-text", text or muted("(no answer)"), dir="auto")
    yield [
        tag("p", "", tag("small", "", formatting.one_line(reason, 160))) for reason in formatting.reasons(result)[:2]
    ]


def shift_table(report: ComparisonReport) -> Child:
    if not (rows := report.shift_rows()):
        return None
    classes = ["", *["hd-number"] * 4, ""]
    head = [tag("th", kind, title, scope="col") for kind, title in zip(classes, SHIFT_COLUMNS, strict=True)]
    body = [
        tag(
            "tr",
            "",
            [
                tag("td", k, cell)
                for k, cell in zip([*classes[:-1], f"hd-{row[-1].partition(' ')[0]}"], row, strict=True)
            ],
        )
        for row in rows
    ]
    return [heading("Scores, time and cost", "means over the compared cases"), table(head, body, "hd-shifts")]


def what_changed(report: ComparisonReport) -> Iterator[Child]:
    setup = report.setup
    yield heading("What changed")
    yield [tag("p", "", muted(note)) for note in report.setup_notes()]
    if setup.settings:
        head = [tag("th", "", title, scope="col") for title in ("Setting", "Base", "New")]
        rows = [
            tag(
                "tr",
                "",
                tag("td", "", tag("code", "", key)),
                [tag("td", "", formatting.one_line(v) if v else muted("not set")) for v in values],
            )
            for key, *values in setup.settings[:200]
        ]
        yield table(head, rows)
    if diff := setup.prompt_diff:
        kinds = {"+": "hd-added", "-": "hd-removed", "@": "hd-muted"}
        lines = [tag("span", kinds.get(line[:1], ""), line[:LONG_TEXT] or " ") for line in diff[:_MOST_DIFF_LINES]]
        more = muted(f"… and {len(diff) - _MOST_DIFF_LINES:,} more lines") if len(diff) > _MOST_DIFF_LINES else None
        yield tag("pre", "hd-code hd-diff", lines, more, aria_label="The prompt's differences", tabindex="0")


def with_code(text: str) -> list[Child]:
    return [tag("code", "", part) if index % 2 else part for index, part in enumerate(text.split("`"))]
