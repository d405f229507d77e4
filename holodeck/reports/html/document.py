"""Whole pages that need no server, script or network."""

from collections.abc import Callable, Iterable
from functools import partial

from holodeck.analysis.listing import find_attempts
from holodeck.reports import formatting
from holodeck.reports.html.attempt import attempt_header, conversation, verdicts
from holodeck.reports.html.case_list import score_line
from holodeck.reports.html.outputs import FindFile, records
from holodeck.reports.html.overview import key_figures
from holodeck.reports.html.setup import setup
from holodeck.reports.html.tags import Child, Html, badge, heading, join, muted, notice, stylesheet, table, tag
from holodeck.reports.html.values import Block, Download, Folded, code
from holodeck.runs.entry import entry_of
from holodeck.runs.format import EvalRun
from holodeck.runs.results import TestResult
from holodeck.runs.tally import Tally

_LONG_ATTEMPT = 20_000
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def document(title: str, *body: Child, refresh_seconds: int | None = None) -> str:
    refresh = f'<meta http-equiv="refresh" content="{refresh_seconds}">' if refresh_seconds else ""
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">{refresh}<link rel="icon" href="data:,">'
        f"{tag('title', '', title)}<style>{stylesheet()}</style></head>"
        f"{tag('body', 'hd hd-document', tag('main', 'hd-stack', body))}</html>\n"
    )


def unfolded(blocks: Iterable[Block]) -> list[Html]:
    return [
        tag("details", "hd-more", tag("summary", "", block.title), code(block.text))
        if isinstance(block, Folded)
        else block
        for block in blocks
        if not isinstance(block, Download)
    ]


def html_report(run: EvalRun, find: FindFile) -> str:
    entry, left = entry_of("", run), run.report.summary.not_run
    about = f"{formatting.setup_name(entry)} · {formatting.when(entry.created_at)} UTC" + (
        f" · {entry.label}" if entry.label else ""
    )
    return document(
        f"{entry.agent_name}: {formatting.outcome_counts(entry.tally)}",
        tag("h1", "", entry.agent_name),
        tag("p", "", muted(about)),
        notice(f"This run was stopped with {formatting.count(left, 'attempt')} to go.", kind="warning")
        if left
        else None,
        key_figures(entry),
        mean_scores(entry.tally),
        heading("Cases", "failures first"),
        attempt_list(find_attempts(run.report.results, None, ""), entry.tally.has_repeats, partial(records, find=find)),
        unfolded(setup(run.metadata)),
    )


def attempt_list(
    results: Iterable[TestResult],
    has_repeats: bool,
    more: Callable[[TestResult], Iterable[Block]],
    apart: Callable[[TestResult], str] | None = None,
    *,
    is_open: bool = False,
) -> Html:
    """With `apart`, which gives the address of an attempt's own page, a long one is only a link to that."""

    def opened(result: TestResult) -> Html:
        name = tag("span", "hd-name", formatting.attempt_name(result, has_repeats))
        line = tag("summary", "hd-case", badge(result.status), name, tag("small", "", score_line(result)))
        blocks = [
            *attempt_header(result),
            *conversation(result, 0, result.conversation),
            *verdicts(result),
            *more(result),
        ]
        body = join(unfolded(blocks))
        if apart and len(body) > _LONG_ATTEMPT:
            body = tag("p", "", tag("a", "", f"Open this attempt ({formatting.size(len(body))})", href=apart(result)))
        return tag("details", "", line, tag("div", "hd-stack", body), open="" if is_open else None)

    return tag("div", "hd-cases", map(opened, results))


def mean_scores(counts: Tally) -> Child:
    rows = [
        [name, formatting.score(score.mean), formatting.scored_counts(score)] for name, score in counts.scores.items()
    ]
    head = [tag("th", "", title, scope="col") for title in ("Evaluation", "Mean", "Attempts")]
    return (
        [heading("Scores"), table(head, (tag("tr", "", [tag("td", "", c) for c in row]) for row in rows))]
        if rows
        else None
    )
