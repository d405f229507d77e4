"""How the latest run went: the sentence and the figures."""

from collections.abc import Sequence

from holodeck.analysis.comparison import Comparison
from holodeck.reports import words
from holodeck.reports.html.tags import Child, Html, Linker, link, muted, tag
from holodeck.runs.entry import RunEntry

_MOST_NAMES = 8


def headline(run: RunEntry, comparison: Comparison | None, href: Linker) -> Html:
    counts = run.tally
    passed = link(href("Explorer", run=run.id), f"{counts.passed:,} of {words.count(counts.total, 'case')}")
    setup = f" passed with {words.one_line(words.setup_name(run), 120)}."
    parts = [tag("p", "hd-headline", passed, setup, " ", run.label and tag("span", "hd-chip", run.label))]
    if comparison is None:
        parts.append(tag("p", "hd-change", muted("This is the first full run. The next one is compared with it.")))
    else:
        sign = {"regressed": "▼ ", "improved": "▲ "}.get(comparison.verdict)
        parts.append(tag("p", f"hd-change hd-{comparison.verdict}", sign, words.change_sentence(comparison)))
        parts.append(_cases("Regressed", comparison.regressed, run, href))
        parts.append(_cases("Fixed", comparison.fixed, run, href))
    return tag("section", "hd-lead", parts)


def _cases(title: str, cases: Sequence[str], run: RunEntry, href: Linker) -> Html:
    if not cases:
        return Html()
    links = [
        link(href("Explorer", run=run.id, case=case), words.one_line(case, 40), classes="hd-chip")
        for case in cases[:_MOST_NAMES]
    ]
    more = link(href("Explorer", run=run.id), f"and {len(cases) - _MOST_NAMES:,} more")
    return tag("p", "hd-chips", muted(title), links, more if len(cases) > _MOST_NAMES else None)


def key_figures(run: RunEntry, href: Linker) -> Html:
    counts = run.tally

    def figure(title: str, value: str, note: Child, outcome: str | None = None) -> Html:
        lines = muted(title), tag("strong", "", value), muted(note)
        return link(href("Explorer", run=run.id, outcome=outcome), lines, classes="hd-figure")

    unchecked = f"{counts.unchecked:,} of them unchecked" if counts.unchecked else "all checks met"
    judges = f"and {words.money(counts.judge_cost)} for judges" if counts.judge_cost else "judges' cost unknown"
    tokens = f"{counts.tokens:,} tokens" if counts.tokens else "tokens not reported"
    return tag(
        "section",
        "hd-figures",
        figure("Pass rate", words.percent(counts.pass_rate), f"95% interval {words.pass_interval(counts)}"),
        figure("✓ Passed", f"{counts.passed:,}", unchecked, "passed"),
        figure("✗ Failed", f"{counts.failed:,}", "a check said no", "failed"),
        figure("! Broken", f"{counts.broken:,}", "no verdict", "broken"),
        figure("Time per case", words.duration(counts.mean_time_ms), "model and tools"),
        figure("Cost", words.money(counts.cost), judges if counts.judge_cost != 0 else tokens),
    )
