"""The HTML report of a run, and its list of attempts, which a share link has too."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from holodeck.analysis.diagnosis import Diagnosis, Found
from holodeck.analysis.listing import failures_first
from holodeck.reports import formatting, retests
from holodeck.reports.causes import baseline_note
from holodeck.reports.html.attempt import attempt_header, verdicts
from holodeck.reports.html.case_list import about_attempt, known_chip
from holodeck.reports.html.causes import causes
from holodeck.reports.html.conversation import Conversation
from holodeck.reports.html.document import document
from holodeck.reports.html.outputs import FindFile, records
from holodeck.reports.html.overview import key_figures
from holodeck.reports.html.reader import Reader
from holodeck.reports.html.retests import RETESTS_NOTE, findings_table
from holodeck.reports.html.setup import setup
from holodeck.reports.html.tags import (
    Child,
    Html,
    badge,
    column_heads,
    details,
    heading,
    join,
    muted,
    notice,
    table,
    table_row,
    tag,
)
from holodeck.reports.html.values import Block, Download, Folded, code
from holodeck.reports.html.waterfall import whole_trace
from holodeck.runs.format import EvalRun
from holodeck.runs.identity import digest
from holodeck.runs.results import TestResult
from holodeck.runs.reviews import AttemptKey
from holodeck.runs.tally import Tally

_LONG_ATTEMPT = 20_000
_MOST_LINKS = 100


def unfolded(blocks: Iterable[Block]) -> list[Html]:
    """Turn blocks into plain HTML, in which folded texts expand. Downloads are left out."""
    fragments = []
    for block in blocks:
        if isinstance(block, Folded):
            fragments.append(details(block.title, code(block.text)))
        elif not isinstance(block, Download):
            fragments.append(block)
    return fragments


def html_report(run: EvalRun, diagnosis: Diagnosis, find: FindFile) -> str:
    """Return a run as one self-contained page."""
    entry = diagnosis.run
    about = f"{formatting.setup_name(entry)} · {formatting.when(entry.created_at)} UTC"
    if entry.label:
        about += f" · {entry.label}"
    header = [tag("h1", "", entry.agent_name), tag("p", "", muted(about))]
    if run.report.summary.not_run:
        left = formatting.count(run.report.summary.not_run, "attempt")
        header.append(notice(f"This run was stopped with {left} to go.", kind="warning"))
    results = failures_first(run.report.results)
    note = " ".join(filter(None, ["Open one for its attempts.", baseline_note(diagnosis)]))
    return document(
        f"{entry.agent_name}: {formatting.outcome_counts(entry.tally)}",
        header,
        key_figures(entry),
        causes(diagnosis, partial(_cause_row, has_repeats=entry.tally.has_repeats), note),
        findings_table(run.metadata.confirmation),
        mean_scores(entry.tally),
        heading("Cases", "failures first"),
        attempt_list(
            results, entry.tally.has_repeats, _records_and_retests(run, find), with_traces=True, why=diagnosis
        ),
        unfolded(setup(run.metadata)),
    )


def _cause_row(found: Found, classes: str, cells: Child, *, has_repeats: bool) -> Html:
    """It opens on links to its attempts."""
    links = []
    for case, repeat in found.attempts[:_MOST_LINKS]:
        name = formatting.one_line(case, 80) + (f", repeat {repeat}" if has_repeats else "")
        links.append(tag("a", "", name, href=f"#{_anchor((case, repeat))}"))
    more = muted(f"and {len(found.attempts) - _MOST_LINKS:,} more") if found.attempts[_MOST_LINKS:] else None
    return tag("details", "", tag("summary", classes, cells), tag("p", "hd-chips hd-members", links, more))


def _anchor(attempt: AttemptKey) -> str:
    return f"attempt-{digest(attempt)}"


def _records_and_retests(run: EvalRun, find: FindFile) -> Callable[[TestResult], Iterator[Block]]:
    """A case's retests go with the first of its attempts in the list."""
    waiting = retests.by_case(run)
    conclusions = retests.sentences(run.metadata.confirmation)

    def more(result: TestResult) -> Iterator[Block]:
        yield from records(result, find)
        named = waiting.pop(result.case_id, None)
        if not named:
            return
        yield heading("Retests", RETESTS_NOTE)
        yield tag("p", "", conclusions.get(result.case_id))
        entries = []
        for name, retest in named:
            body = _body(retest.result, name, partial(records, find=find), with_trace=True)
            entries.append(_expandable(retest.result, name, body))
        yield tag("div", "hd-cases", entries)

    return more


def _body(result: TestResult, name: str, more: Callable[[TestResult], Iterable[Block]], *, with_trace: bool) -> Html:
    reader = Reader(digest([result.case_id, name]), shows_trace=with_trace)
    blocks = [*attempt_header(result, (), reader), Conversation(result, reader).whole(), *verdicts(result)]
    if with_trace:
        blocks.append(whole_trace(result, reader))
    return join(unfolded([*blocks, *more(result)]))


def _expandable(
    result: TestResult, name: str, body: Html, *, is_open: bool = False, why: Diagnosis | None = None
) -> Html:
    key = (result.case_id, result.repeat)
    words = why.words_for(key) if why else None
    title = tag("span", "hd-name", name, known_chip(result))
    line = tag("summary", "hd-case", badge(result.status), title, about_attempt(result, words or None))
    return tag("details", "", line, tag("div", "hd-stack", body, id=_anchor(key) if why else None), open=is_open)


def attempt_list(
    results: Iterable[TestResult],
    has_repeats: bool,
    more: Callable[[TestResult], Iterable[Block]],
    own_page: Callable[[TestResult], str] | None = None,
    *,
    is_open: bool = False,
    with_traces: bool = False,
    why: Diagnosis | None = None,
) -> Html:
    """List attempts that expand in place. `more` gives the blocks that end each one.

    With `own_page`, which gives the address of an attempt's own page, a long one is only a link to that. With `why`,
    each one's line gives its cause.
    """

    def entry(result: TestResult) -> Html:
        name = formatting.attempt_name(result, has_repeats)
        body = _body(result, name, more, with_trace=with_traces)
        if own_page and len(body) > _LONG_ATTEMPT:
            title = f"Open this attempt ({formatting.size(len(body))})"
            body = tag("p", "", tag("a", "", title, href=own_page(result)))
        return _expandable(result, name, body, is_open=is_open, why=why)

    return tag("div", "hd-cases", map(entry, results))


def mean_scores(counts: Tally) -> Child:
    """Show each evaluation's mean, with the attempts behind it."""
    if not counts.scores:
        return None
    rows = map(table_row, formatting.score_rows(counts))
    return [heading("Scores"), table(column_heads("Evaluation", "Mean", "Attempts"), rows)]
