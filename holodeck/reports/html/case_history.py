"""Cases across runs: one case's history, and a grid of several."""

from collections.abc import Collection, Iterator, Sequence

from holodeck.analysis.case_history import CaseHistory
from holodeck.analysis.pooling import Counts
from holodeck.config.prompt import NO_PROMPT
from holodeck.reports import formatting
from holodeck.reports.html.comparison import passes
from holodeck.reports.html.tags import Child, Html, Linker, chip, heading, link, muted, tab_stop, table, tag
from holodeck.runs.entry import RunEntry

_MOST_SHOWN = 30


def cell(counts: Counts | None, run: RunEntry, to: str, *, is_stop: bool, is_current: bool = False) -> Html:
    if counts is None:
        return muted(formatting.NOTHING)
    status = counts.status
    about = f"{passes(counts)}: {formatting.setup_name(run)}, {formatting.when(run.created_at)} UTC"
    current = "true" if is_current else None
    sign = formatting.SIGNS.get(status, "±")
    classes, stop = f"hd-cell hd-{status}", tab_stop(is_stop)
    return link(to, sign, classes=classes, title=about, aria_label=about, aria_current=current, tabindex=stop)


def history_strip(history: CaseHistory, case: str, run: RunEntry, href: Linker) -> Iterator[Child]:
    seen = history.appearances
    if len(seen) < 2:
        return
    now = next(index for index, each in enumerate(seen) if each.run is run)
    shown = seen[: max(now + _MOST_SHOWN // 4, _MOST_SHOWN)][-_MOST_SHOWN:]
    yield heading("History", f"{len(shown):,} of {formatting.count(len(seen), 'run')}, oldest first")
    cells = [
        cell(each.counts, each.run, href("Explorer", run=each.run.id, case=case), is_stop=is_now, is_current=is_now)
        for each in shown
        for is_now in [each.run is run]
    ]
    yield tag("nav", "hd-strip", cells, aria_label="This case in other runs")
    if (began := history.began_to_fail) and history.last_pass:
        when = link(
            href("Explorer", run=began.run.id, case=case), f"the run of {formatting.when(began.run.created_at)} UTC"
        )
        edited = " The case itself was edited there." if began.case_hash != history.last_pass.case_hash else ""
        if edited and began.run.scoring_version != history.last_pass.run.scoring_version:
            edited = " A different version of HoloDeck scored it there."
        changed = link(href("Compare", base=history.last_pass.run.id, new=began.run.id, case=case), "What changed?")
        yield tag(
            "p", "", "It began to fail in ", when, f", with {formatting.setup_name(began.run)}.{edited} ", changed
        )


def case_grid(
    rows: Sequence[tuple[str, list[Counts | None]]], runs: Sequence[RunEntry], flaky: Collection[str], href: Linker
) -> Html:
    def title(run: RunEntry) -> Child:
        version = None if run.prompt_version == NO_PROMPT else run.prompt_version
        model = run.model if not version or len({each.model for each in runs}) > 1 else None
        name = " · ".join(formatting.one_line(part, 20) for part in (version, model) if part)
        return [name, [tag("small", "", part) for part in formatting.when(run.created_at).split()]]

    head = [
        tag("th", "", "Case", scope="col"),
        *(tag("th", "", title(run), scope="col", title=run.model) for run in runs),
    ]
    body: list[Html] = []
    for case, counts in rows:
        name = tag("td", "", formatting.one_line(case, 100), chip("flaky") if case in flaky else None)
        cells = [
            cell(each, run, href("Explorer", run=run.id, case=case), is_stop=not body)
            for each, run in zip(counts, runs, strict=True)
        ]
        body.append(tag("tr", "", name, [tag("td", "", each) for each in cells]))
    return table(head, body, "hd-grid")
