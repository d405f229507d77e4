"""Cases across runs: one case's history, and a grid of several."""

from collections.abc import Iterator, Mapping, Sequence

from holodeck.analysis.case_history import Appearance, CaseHistory
from holodeck.analysis.flakiness import Streak
from holodeck.analysis.untraced import untraced
from holodeck.reports import formatting
from holodeck.reports.html.comparison import label_chip
from holodeck.reports.html.tags import Child, Html, Linker, heading, link, muted, tab_stop, table, table_row, tag
from holodeck.reports.run_names import name_parts
from holodeck.reports.stability import lasting_words
from holodeck.runs.entry import RunEntry
from holodeck.runs.tally import Counts

_MOST_SHOWN = 30


def cell(counts: Counts | None, run: RunEntry, to: str, *, is_stop: bool, is_current: bool = False) -> Html:
    """Show how a case went in one run, as a link to `to`."""
    if counts is None:
        return muted(formatting.NOTHING)
    about = f"{formatting.passes(counts)}: {formatting.setup_name(run)}, {formatting.when(run.created_at)} UTC"
    return link(
        to,
        formatting.SIGNS.get(counts.status, "±"),
        classes=f"hd-cell hd-{counts.status}",
        title=about,
        aria_label=about,
        aria_current=is_current,
        tabindex=tab_stop(is_stop),
    )


def history_strip(
    history: CaseHistory, case: str, run: RunEntry, href: Linker, lasting: Streak | None = None
) -> Iterator[Child]:
    """Show a case's outcomes in the runs of its series around `run`, and where it began to fail."""
    if len(history.appearances) > 1:
        yield _strip(history.appearances, case, run, href)
    yield _first_failure(history, case, href)
    if lasting:
        yield tag("p", "", f"This is a lasting change: {lasting_words(lasting)}.")
    yield _pass_elsewhere(history, case, run, href)


def _strip(seen: Sequence[Appearance], case: str, run: RunEntry, href: Linker) -> Iterator[Child]:
    now = next(index for index, each in enumerate(seen) if each.run is run)
    shown = seen[: max(now + _MOST_SHOWN // 4, _MOST_SHOWN)][-_MOST_SHOWN:]
    series = formatting.one_line(formatting.series_name(run), 120)
    yield heading("History", f"{len(shown):,} of {formatting.count(len(seen), 'run')} on {series}, oldest first")
    cells = []
    for each in shown:
        to = href("Explorer", run=each.run.id, case=case)
        is_current = each.run is run
        cells.append(cell(each.counts, each.run, to, is_stop=is_current, is_current=is_current))
    yield tag("nav", "hd-strip", cells, aria_label="This case in other runs")


def _pass_elsewhere(history: CaseHistory, case: str, run: RunEntry, href: Linker) -> Child:
    if history.pass_elsewhere is None:
        return None
    other = history.pass_elsewhere.run
    passing = link(href("Explorer", run=other.id, case=case), formatting.setup_name(other))
    compared = link(href("Compare", base=other.id, new=run.id, case=case), "Compare the answers")
    never = f"It has never passed on {formatting.series_name(run)}."
    return tag("p", "", never, " It passed with ", passing, ". ", compared)


def _first_failure(history: CaseHistory, case: str, href: Linker) -> Child:
    began = history.began_to_fail
    last_pass = history.last_pass
    if not (began and last_pass):
        return None
    if case in untraced([last_pass.run, began.run]).get(last_pass.run, ()):
        remark = " Before that, HoloDeck could not see the agent's tool calls or what it retrieved."
    elif began.case_hash == last_pass.case_hash:
        remark = ""
    elif began.run.scoring_version == last_pass.run.scoring_version:
        remark = " The case itself, or one of its checks, changed there."
    else:
        remark = " A different version of HoloDeck scored it there."
    time = formatting.when(began.run.created_at)
    run = link(href("Explorer", run=began.run.id, case=case), f"the run of {time} UTC")
    changed = link(href("Compare", base=last_pass.run.id, new=began.run.id, case=case), "What changed?")
    return tag("p", "", "It began to fail in ", run, f", with {formatting.setup_name(began.run)}.{remark} ", changed)


def case_grid(
    rows: Sequence[tuple[str, list[Counts | None]]],
    runs: Sequence[RunEntry],
    labels: Mapping[str, str],
    models: Mapping[str, str],
    href: Linker,
) -> Html:
    """Show a row per case and a column per run. `models` has their short names."""
    head = [tag("th", "", "Case", scope="col"), *(_run_head(*named) for named in name_parts(runs, models).items())]
    body: list[Html] = []
    for case, counts in rows:
        name = [formatting.one_line(case, 100), label_chip(case, labels)]
        cells = [
            cell(each, run, href("Explorer", run=run.id, case=case), is_stop=not body)
            for each, run in zip(counts, runs, strict=True)
        ]
        body.append(table_row([name, *cells]))
    return table(head, body, "hd-grid")


def _run_head(run: RunEntry, parts: Sequence[str]) -> Html:
    names = [tag("div", "", part) for part in parts]
    date_and_time = [tag("small", "", part) for part in formatting.when(run.created_at).split()]
    return tag("th", "", names, date_and_time, scope="col", title=formatting.setup_name(run))
