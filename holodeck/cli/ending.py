"""What follows a run, however it was made: its files, its report in the terminal, and the exit code."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from holodeck.analysis.comparison import Comparison, compare, since_previous
from holodeck.analysis.flakiness import flaky_cases
from holodeck.analysis.gate import ACCEPTED, Breach, Gate
from holodeck.analysis.scores import idle_evaluations
from holodeck.analysis.sides import run_side
from holodeck.api.baseline import Baseline, NamedBaseline
from holodeck.api.saving import SavedRun, keep
from holodeck.cli import exit_codes
from holodeck.cli.output import complain, say
from holodeck.config.document import shown
from holodeck.config.paths import is_file
from holodeck.errors import ConfigError
from holodeck.reports import formatting, gates, terminal, verdicts
from holodeck.reports.files import write_report
from holodeck.runs.entry import RunEntry, entry_of
from holodeck.runs.format import EvalRun
from holodeck.runs.index import RunIndex
from holodeck.runs.store import results_folder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ending:
    outputs: Sequence[Path] = ()
    form: str | None = None
    named_baseline: NamedBaseline | None = None
    fail_under: float | None = None
    quiet: bool = False
    verbose: bool = False
    with_failures: bool = True
    baseline: Baseline | None = None
    """Set by `settled`, as is the next."""
    unrun_must_pass: Collection[str] = ()

    @property
    def has_gate(self) -> bool:
        return self.named_baseline is not None or self.fail_under is not None

    def settled(self, run: EvalRun, cases: Set[str], unrun_must_pass: Collection[str] = ()) -> "Ending":
        """Ready to report on this run, which need not have the results of its cases yet."""
        baseline = self.named_baseline.settle(entry_of("", run), cases) if self.named_baseline else None
        return replace(self, baseline=baseline, unrun_must_pass=unrun_must_pass)

    def refuse_to_overwrite(self, inputs: Collection[Path]) -> None:
        baselines = self.named_baseline.files if self.named_baseline and self.outputs else ()
        for path in self.outputs:
            if any(_is_same_file(path, read) for read in (*inputs, *baselines)):
                raise ConfigError(f"--output would overwrite {path}, which this command reads. Name another file.")

    def save(self, run: EvalRun, project: Path, recorded_in: Sequence[Path], lines: Sequence[bytes] = ()) -> SavedRun:
        """The run first: a report that fails must not cost it."""
        kept = keep(run, project, recorded_in, lines)
        return replace(kept, unwritten=self._write_reports(run, kept.path))

    def report_nothing(self, run: EvalRun, *, has_cases: bool) -> int:
        """There was no case to run. The reports say so, or those of an earlier run would be taken for this one's."""
        if unwritten := self._write_reports(run, None):
            log.warning("%s.", "; ".join(unwritten))
        why = "There is no case to run" if has_cases else "The agent has no 'test_cases'"
        say(f"{why}, so nothing was saved.")
        return self._say_gate([] if has_cases else [Breach("no cases")], {}) if self.has_gate else exit_codes.OK

    def _write_reports(self, run: EvalRun, run_file: Path | None) -> list[str]:
        unwritten = []
        for path in self.outputs:
            try:
                write_report(run, path, self.form, run_file)
            except OSError as error:
                stale = ", which is not of this run" if is_file(path) else ""
                unwritten.append(f"could not write {path}{stale}: {error.strerror}")
        return unwritten

    def report(
        self, run: EvalRun, kept: SavedRun, project: Path, stopped: str = "Interrupted", mistake: str | None = None
    ) -> int:
        """`mistake` is what in the setup stopped the run. It is said once, in place of the attempts that it broke."""
        entry = entry_of(kept.path.stem if kept.path else "", run)
        folder, counts = results_folder(project, entry.agent_name), entry.tally
        listed = [result for result in run.report.results if not (mistake and result.broken_by_setup)]
        if listed and not self.quiet and (self.with_failures or counts.broken):
            say(["", *terminal.failures(listed, everything=self.verbose)])
        if left := run.report.summary.not_run:
            noun = "cases" if run.metadata.repeat == 1 else "attempts"
            can_resume = run.metadata.planned and listed and (kept.journal or not kept.problem)
            resume = " Finish it with --resume." if can_resume else ""
            say(f"{stopped} after {counts.total:,} of {counts.total + left:,} {noun}: the run is incomplete.{resume}")
        say(
            [
                *terminal.summary(counts, entry.wall_time_ms),
                *(() if mistake else formatting.retry_lines(run.report.results)),
            ]
        )
        baseline = self.baseline
        gate = Gate(compare(baseline.side, run_side(entry), baseline.stand_ins) if baseline else None, self.fail_under)
        if not self.quiet:
            index = RunIndex(folder, entry.agent_name)
            if not kept.problem:
                index.remember(entry)
            self._say_change(entry, gate.comparison, index.history().runs)
        code = self._exit_code(run, entry, gate, met_a_mistake=bool(mistake))
        if kept.problem or kept.unwritten:
            log.warning("%s", _notice(kept, folder))
        if kept.path and not (kept.problem or self.quiet):
            say(f"EvalRun persisted: {shown(kept.path)}")
        if mistake:
            complain(mistake)
        return code

    def _say_change(self, entry: RunEntry, gated: Comparison | None, runs: list[RunEntry]) -> None:
        if entry.tally.has_repeats and (flaky := flaky_cases([entry])):
            say(f"Flaky in this run: {formatting.names(flaky)}")
        if gated:
            say(f"Baseline: {formatting.one_line(verdicts.side_name(gated.base))}")
        if self.baseline and (later := self.baseline.passed_over):
            say(
                f"  passed over, as worse than that: {formatting.count(later, 'later run')}. "
                f"To accept the drop, run once with --label {ACCEPTED} and no --baseline."
            )
        if self.baseline and (cases := [case for case, _ in self.baseline.stand_ins]):
            say(f"  broken there, so taken from an earlier run: {formatting.names(cases)}")
        if comparison := gated or since_previous(entry, runs):
            has_moved = comparison.regressed or comparison.fixed
            say(terminal.change(comparison, flaky_cases(runs) if has_moved else ()))

    def _exit_code(self, run: EvalRun, entry: RunEntry, gate: Gate, *, met_a_mistake: bool) -> int:
        results, counts = run.report.results, entry.tally
        broken_by = {result.broken_by for result in results}
        # Only a full run can show that an evaluation applies to no case.
        idle = idle_evaluations(counts) if entry.is_full and "agent" not in broken_by else []
        for name in idle:
            reason = next(m.not_applicable for r in results for m in r.metric_results if m.metric_name == name)
            complain(f"{name} applied to no case: {reason}. Give the cases what it needs, or remove it.")
        if not (entry.complete or met_a_mistake):
            return exit_codes.INTERRUPTED
        if "agent" in broken_by:
            return exit_codes.EXECUTION
        if "evaluation" in broken_by or idle:
            return exit_codes.EVALUATION
        if not self.has_gate:
            return exit_codes.FAILED if counts.failed else exit_codes.OK
        must_pass = dict.fromkeys(
            result.case_id for result in results if result.must_pass and result.status != "passed"
        )
        return self._say_gate(gate.breaches(counts, must_pass, self.unrun_must_pass), gate.new_failures())

    def _say_gate(self, breaches: Iterable[Breach], new_failures: Mapping[str, Sequence[str]]) -> int:
        reasons = [gates.breach_sentence(breach, self.fail_under) for breach in breaches]
        say([f"Gate failed: {reason}." for reason in reasons] or gates.passed_lines(new_failures))
        return exit_codes.FAILED if reasons else exit_codes.OK


def _is_same_file(one: Path, other: Path) -> bool:
    """Not by name: on macOS and Windows, Agent.yaml is agent.yaml."""
    with suppress(OSError):
        return one.samefile(other)
    return False


def _notice(kept: SavedRun, folder: Path) -> str:
    """One line for all that could not be written, which ends with where the run is."""
    unsaved = [f"could not save the run in {shown(folder)}: {kept.problem}"] if kept.problem else []
    if kept.path:
        where = f"{'The run' if kept.unwritten else 'It'} is kept in {shown(kept.path)}"
    elif kept.journal:
        where = f"When there is room, `holodeck test --resume` saves it. Its answers are kept in {shown(kept.journal)}"
    else:
        where = "No other folder could be written either."
    return f"{'; '.join([*unsaved, *kept.unwritten])}. {where}"
