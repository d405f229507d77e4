"""A comparison as Markdown: enough to decide a merge, and small enough for a comment on a pull request."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.diagnosis import Diagnosis
from holodeck.analysis.settled import other_confirmation, settled, tone
from holodeck.redaction.scrubber import KNOWN
from holodeck.reports import blame, causes, formatting, retests, verdicts
from holodeck.reports.comparison import SHIFT_COLUMNS, ComparisonReport
from holodeck.reports.html.tags import Linker, nowhere
from holodeck.reports.markdown import and_more, fenced, markdown_findings, table, text
from holodeck.runs.reasons import main_reason
from holodeck.runs.results import Step, TestResult

MOST_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters. The rest is room for what a workflow adds."""
MOST_EXAMPLES = 5
_MOST_CAUSES = 5
_MOST_CALLS = 12
_LONGEST_LINE = 1500
_LONGEST_CELL = 200

Answers = Mapping[str, tuple[TestResult | None, TestResult | None]]
"""By case, an attempt from the base and one from the new side."""


class _Room(NamedTuple):
    """How much of each part is shown."""

    rows: int
    examples: int
    answer: int
    diff: int


_ROOMS = (_Room(50, MOST_EXAMPLES, 800, 20_000), _Room(15, 3, 400, 6000), _Room(3, 1, 200, 1500))


def markdown_comparison(report: ComparisonReport, answers: Answers | None = None, href: Linker = nowhere) -> str:
    """Return a comparison as Markdown. `answers` are for `cases_to_show`, and `href` leads into the dashboard."""
    for room in _ROOMS:
        blocks = list(_Writer(report, answers or {}, href, room).blocks())
        if _size(blocks) <= MOST_BYTES:
            break
    if _size(blocks) > MOST_BYTES:
        blocks.append("The rest is too long for a comment. `holodeck test compare` prints it.")
        while _size(blocks) > MOST_BYTES:
            del blocks[-2]
    return "\n\n".join(blocks) + "\n"


def _size(blocks: Sequence[str]) -> int:
    return sum(len(block.encode(errors="replace")) + 2 for block in blocks)


def cases_to_show(comparison: Comparison) -> list[str]:
    """Return the cases whose answers are worth reading: confirmed regressions, other regressions, and new failures."""
    known = settled(comparison)
    unsettled = [case for case in comparison.regressed_anywhere if case not in known.noise]
    return list(dict.fromkeys([*known.regressed, *comparison.dropped, *unsettled, *_failing_apart(comparison)]))


def _failing_apart(comparison: Comparison) -> list[str]:
    return [case for case in comparison.failing_apart if case not in comparison.new.last.known_failures]


def _shortened(value: str, most: int) -> str:
    """An older run may hold a secret, which could not be found once it was cut or escaped."""
    return formatting.one_line(KNOWN.text(value), most)


def _line(value: str) -> str:
    return text(_shortened(value, _LONGEST_LINE))


def _link(words: str, address: str) -> str:
    """`words` are escaped already."""
    return f"[{words}]({address})" if address else words


class _Writer:
    """The blocks of one comparison, at one size."""

    def __init__(self, report: ComparisonReport, answers: Answers, href: Linker, room: _Room) -> None:
        self._report = report
        self._comparison = report.comparison
        self._answers = answers
        self._href = href
        self._room = room

    def blocks(self) -> Iterator[str]:
        """Yield the blocks, the most important first."""
        yield from self._verdict()
        yield from self._lists()
        yield from self._retests()
        yield from self._examples()
        yield from self._causes()
        yield from self._shifts()
        yield from self._what_changed()
        yield from self._blame()

    def _in_compare(self, case: str | None = None) -> str:
        return self._href("Compare", base=self._comparison.base.name, new=self._comparison.new.name, case=case)

    def _table(self, head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        shown = rows[: self._room.rows]
        return table(head, [[_shortened(cell, _LONGEST_CELL) for cell in row] for row in shown])

    def _verdict(self) -> Iterator[str]:
        comparison = self._comparison
        new = comparison.new.last
        sign = verdicts.SIGNS.get(tone(comparison), "")
        yield f"### {sign}{_line(new.agent_name)}: {verdicts.verdict_title(comparison)}"
        if new.passed_gate is False:
            yield f"**{formatting.SIGNS['failed']} The new run failed its gate.**"
        if not new.complete:
            yield "**The new run is incomplete: it was stopped before its last case.**"
        yield from map(_line, verdicts.scope_notes(comparison))
        yield f"{_line(verdicts.verdict_sentence(comparison))} {_line(verdicts.difference_sentence(comparison))}"
        yield (
            f"- **Base:** {_line(verdicts.side_name(comparison.base))}\n"
            f"- **New:** {_line(verdicts.side_name(comparison.new))}"
        )
        if self._in_compare():
            run = _link("Open the new run", self._href("Explorer", run=new.id))
            yield f"{_link('Open the comparison', self._in_compare())} · {run}"

    def _lists(self) -> Iterator[str]:
        comparison = self._comparison
        lists = {"Regressed": comparison.regressed, "Fixed": comparison.fixed}
        if comparison.series:
            lists = {}
            for name, part in list(comparison.series.items())[: verdicts.MOST_SERIES]:
                lists |= {f"Regressed, {_line(name)}": part.regressed, f"Fixed, {_line(name)}": part.fixed}
        lists |= {f"Not compared, {reason}": cases for reason, cases in verdicts.not_compared(comparison).items()}
        lists["Of those, failing now"] = _failing_apart(comparison)
        for title, cases in lists.items():
            if cases:
                names = formatting.names(formatting.with_labels(cases, self._report.labels), self._room.rows)
                yield f"**{title}:** {text(names)}"
        if comparison.renamed:
            renamed = [f"{old} → {case}" for case, old in comparison.renamed.items()]
            yield f"**Renamed:** {text(formatting.names(renamed, self._room.rows))}"

    def _retests(self) -> Iterator[str]:
        if self._comparison.confirmation:
            yield from markdown_findings(self._comparison.confirmation, self._room.rows)
        other = other_confirmation(self._comparison)
        if other:
            yield _line(f"{retests.against_another_base(other)} That base is the run {other.baseline}.")
            yield from markdown_findings(other, self._room.rows)
        command = self._report.confirm_command
        if command:
            yield verdicts.RETEST_ADVICE
            yield fenced(command, "sh")

    def _examples(self) -> Iterator[str]:
        cases = cases_to_show(self._comparison)
        shown = [case for case in cases if case in self._answers][: self._room.examples]
        if not shown:
            return
        yield "#### Before and after"
        confirmed = settled(self._comparison).regressed
        for case in shown:
            if case in confirmed:
                status = "confirmed regression"
            elif case in self._comparison.not_compared:
                status = f"{self._comparison.not_compared[case]}, and failing"
            else:
                status = "regressed, not confirmed by retests"
            yield f"##### {_link(text(formatting.one_line(case, 120)), self._in_compare(case))}: {status}"
            yield from self._example(*self._answers[case])
        if len(cases) > len(shown):
            yield _link(f"And {formatting.count(len(cases) - len(shown), 'more case')}.", self._in_compare())

    def _example(self, before: TestResult | None, after: TestResult | None) -> Iterator[str]:
        """A conversation is shown at the turn that failed."""
        if after is None:
            return
        now = after.deciding_step
        then = next((step for step in before.steps if step.turn_number == now.turn_number), None) if before else None

        asked = f"Turn {now.turn_number}" if now.turn_number else "Asked"
        yield f"**{asked}:** {text(formatting.one_line(now.question, 300))}"
        reason = main_reason(after)
        if reason:
            yield f"**Why it fails:** {text(formatting.one_line(reason, 300))}"
        shows_calls = bool(then and _calls(then) != _calls(now))
        for title, step in (("Before", then), ("After", now)):
            if step is None:
                continue
            calls = f", calling {text(_calls(step))}" if shows_calls else ""
            yield f"**{title}**{calls}:"
            yield _quoted(_cut(step.answer or "(no answer)", self._room.answer))

    def _causes(self) -> Iterator[str]:
        diagnosis = Diagnosis(self._comparison.new.last, self._comparison)
        groups = diagnosis.groups
        if not groups or self._comparison.series:
            return
        changes = diagnosis.changes
        # What a change brought matters more to a merge than what failed before it.
        groups = sorted(groups, key=lambda group: -changes[group.key].difference if group.key in changes else 0)
        rows = [
            [group.title, causes.size(group), causes.change_words(changes.get(group.key)), causes.outlook(group)]
            for group in groups[:_MOST_CAUSES]
        ]
        yield "#### Top causes"
        yield self._table(["Cause", "Affects", "Since the base", "Outlook"], rows)
        yield from and_more(groups, _MOST_CAUSES)

    def _shifts(self) -> Iterator[str]:
        rows = self._report.shift_rows()
        scores = len(self._report.shifts.scores)
        if rows:
            yield "#### Scores, time and cost"
            shown = [*rows[: min(scores, self._room.rows)], *rows[scores:]]
            yield table(SHIFT_COLUMNS, [[formatting.one_line(cell, _LONGEST_CELL) for cell in row] for row in shown])

    def _what_changed(self) -> Iterator[str]:
        setup = self._report.setup
        yield "#### What changed"
        yield from map(_line, self._report.setup_notes())
        if setup.settings:
            rows = [[key, *(value or "not set" for value in values)] for key, *values in setup.settings]
            yield self._table(["Setting", "Base", "New"], rows)
        yield from and_more(setup.settings, self._room.rows)
        diff = "\n".join(blame.marked_diff(setup.prompt_diff, self._report.blame))
        if diff:
            yield fenced(_cut(KNOWN.text(diff), self._room.diff), "diff")

    def _blame(self) -> Iterator[str]:
        found = self._report.blame
        if found:
            yield _line(blame.headline(found))
            rows = [["; ".join(blame.culprit_words(each)), formatting.names(each.cases)] for each in found.culprits]
            if rows:
                yield table(["Edit", "Breaks"], rows[: self._room.rows])
            yield from map(_line, blame.notes(found))
        if self._report.blame_command:
            yield blame.ADVICE
            yield fenced(self._report.blame_command, "sh")


def _calls(step: Step) -> str:
    return formatting.names(step.tool_calls, _MOST_CALLS) or "no tool"


def _cut(value: str, most: int) -> str:
    return value if len(value) <= most else f"{value[:most]}\n…"


def _quoted(answer: str) -> str:
    """Within a quotation, no line can start with a slash, which GitLab might take for a quick action such as /merge."""
    return "\n".join(f"> {line}" for line in fenced(answer).split("\n"))
