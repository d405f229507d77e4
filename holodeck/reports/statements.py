"""How a series stands, in the sentences that the Summary, the Overview and the status page all use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from holodeck.analysis.changes import Change
from holodeck.analysis.comparison import Comparison
from holodeck.analysis.confirmed_changes import Confirmed
from holodeck.analysis.settled import settled, tone
from holodeck.analysis.standings import Standing
from holodeck.config.prompt import NO_PROMPT
from holodeck.reports import formatting, verdicts
from holodeck.runs.entry import RunEntry

Kind = Literal["outage", "regressions", "change", "latest", "fixes", "since", "last change", "behind"]
Detail = Literal["full", "brief", "public"]
"""How much of the setup is named: all of it, what the series' name leaves open, or no param, label or commit."""


@dataclass(frozen=True)
class Statement:
    """One sentence about a series."""

    kind: Kind
    about: RunEntry | Comparison | Confirmed | None
    """What bears it out."""
    text: str
    """The part that leads to `about`."""
    tone: str = ""
    """`broken`, `regressed`, `improved` or `muted`, if it is not plain."""
    sign: str = ""
    before: str = ""
    after: str = "."


def statements(standing: Standing, detail: Detail, since: Comparison | None = None) -> list[Statement]:
    """Return what there is to say of a series: what broke, then the largest news, then the rest.

    `since` compares it with another series, where its latest run is also its first.
    """
    run = standing.latest
    change = standing.real_change
    since = since or standing.unclear_since
    regressions = list(_confirmed("regressions", standing.regressions, detail))
    is_old_news = standing.is_outage or (regressions and not _fell_with(standing.regressions[0], change))
    found = list(_outage(run))
    if change and not is_old_news:
        found.append(_change(change, run, detail))
    found += [*regressions, *_latest(run, detail)]
    if detail != "public" and not (since and settled(since).fixed):
        found += _confirmed("fixes", standing.fixes, detail)
    if since and run.tally.verdicts:
        found += _since(since, standing, detail)
    if change and is_old_news:
        last = _change(change, run, detail)
        found.append(replace(last, kind="last change", tone="muted", before="Last real change: "))
    if not standing.is_current:
        found.append(Statement("behind", None, "It has not run the newest prompt", "muted"))
    return found


def _fell_with(regression: Confirmed, change: Change | None) -> bool:
    """Whether the pass rate fell with it, which is then the larger news."""
    if not change or change.comparison.verdict != "regressed":
        return False
    return change.comparison.new.last.created_at >= regression.run.created_at


def _outage(run: RunEntry) -> Iterator[Statement]:
    counts = run.tally
    if not counts.broken:
        return
    share = f"{counts.broken:,} of {formatting.count(counts.total, 'attempt')}"
    if counts.broken == counts.total > 1:
        share = f"All {counts.total:,} attempts"
    sign = f"{formatting.SIGNS['broken']} "
    yield Statement("outage", run, f"{share} broke in the latest run.", "broken", sign, after="")


def _change(change: Change, latest: RunEntry, detail: Detail) -> Statement:
    comparison = change.comparison
    if detail == "public":
        cases = formatting.count(len(comparison.pairs), "case")
        text = f"{verdicts.rate_movement(comparison)} on {change.first_run.created_at:%Y-%m-%d}, over {cases}"
    else:
        text = verdicts.change_headline(change, _drifted_runs(comparison.new.runs, latest))
    return Statement("change", comparison, text, comparison.verdict, verdicts.SIGNS[comparison.verdict])


def _drifted_runs(runs: Sequence[RunEntry], latest: RunEntry) -> str:
    if len(runs) > 1:
        return f"the last {len(runs):,} runs"
    if runs[0] is latest:
        return "the latest run"
    return "the last run with a verdict"


def _confirmed(kind: Kind, confirmed: Sequence[Confirmed], detail: Detail) -> Iterator[Statement]:
    if not confirmed:
        return
    reads_as = "regressed" if kind == "regressions" else "improved"
    text = verdicts.confirmed_headline(confirmed, names_setup=detail != "public")
    yield Statement(kind, confirmed[0], text, reads_as, verdicts.SIGNS[reads_as])


def _latest(run: RunEntry, detail: Detail) -> Iterator[Statement]:
    counts = run.tally
    setup = ""
    if detail == "full":
        setup = f" with {formatting.one_line(formatting.setup_name(run), 120)}"
    elif detail == "brief" and run.prompt_version != NO_PROMPT:
        setup = f" with prompt {formatting.one_line(run.prompt_version, 40)}"
    if counts.verdicts:
        judged = formatting.attempts(counts)
        if counts.broken:
            judged = f"{formatting.count(counts.verdicts, 'attempt')} with a verdict"
        after = f" passed{setup}."
        if counts.unchecked:
            after += f" {counts.unchecked:,} went unchecked."
        yield Statement("latest", run, f"{counts.passed:,} of {judged}", before="Latest run: ", after=after)
    elif not counts.broken:
        yield Statement("latest", run, "Nothing checked the answers", after=f" of the latest run{setup}.")
    elif detail == "full":
        yield Statement("latest", None, f"It was made{setup}, and says nothing about quality")


def _since(since: Comparison, standing: Standing, detail: Detail) -> Iterator[Statement]:
    if detail == "public":
        if not (standing.real_change or standing.is_outage or standing.regressions):
            yield Statement("since", since, "No clear change", "muted")
    elif since.confirmed and standing.regressions:
        yield Statement("since", since, verdicts.overall_sentence(since), "muted", after="")
    else:
        reads_as = tone(since)
        lost = "" if standing.latest.tally.broken else verdicts.outage_sentence(since)
        text = verdicts.quality_sentence(since)
        sign = verdicts.SIGNS.get(reads_as, "")
        yield Statement("since", since, text, reads_as, sign, before=f"{lost} ".lstrip(), after="")
