"""What the terminal says of a run, however it was made."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from holodeck.analysis.branches import lineage
from holodeck.analysis.comparison import Comparison, since_fork, since_previous
from holodeck.analysis.flakiness import flaky_cases, stability
from holodeck.api.project import Project
from holodeck.api.results import EvalResult, idle_sentence
from holodeck.api.saving import SavedRun
from holodeck.cli.output import echo, echo_error
from holodeck.config.document import display_path
from holodeck.reports import formatting, gates, terminal, verdicts
from holodeck.reports.terminal_causes import end_of_run
from holodeck.runner.plan import Plan
from holodeck.runs.entry import RunEntry

log = logging.getLogger(__name__)


class Detail(NamedTuple):
    """How much to print."""

    quiet: bool = False
    verbose: bool = False
    lists_failures: bool = True


def heading(plan: Plan) -> str:
    """Return the line that says what is about to run."""
    metadata = plan.metadata
    tested = formatting.prompt_on_model(metadata.prompt_version.version, metadata.params["model"])
    params = [f"{name}={value}" for name, value in (metadata.agent_config.params or {}).items() if name != "model"]
    setup = formatting.one_line(", ".join([f"{plan.suite.file.name}: {tested}", *params]))
    size = formatting.count(len(plan.jobs), _unit(metadata.repeat))
    if plan.is_only_retested:
        return f"Confirming {setup}"
    if not plan.agent_factory:
        return f"Rescoring {setup}, {size}"
    if len(plan.jobs) < len(plan.slots):
        size += " left"
    return f"Testing {setup}, {size}"


def _unit(repeat: int) -> str:
    return "case" if repeat == 1 else "attempt"


def stopped_words(reason: str | None) -> str:
    """Return how a sentence about an early stop begins."""
    return f"Stopped, because {reason}," if reason else "Interrupted"


def print_result(result: EvalResult, project: Project, detail: Detail) -> None:
    """Print the failures, the summary, the change since the last run, the gate's verdict and where the run is."""
    if not (result.run.report.results or result.run.report.summary.not_run):
        _print_no_cases(result)
    elif result.path or result.saved.problem:
        _print_run(result, project, detail)
    elif result.verdict.comparison:
        _print_baseline(result)
        echo(terminal.change(result.verdict.comparison, {}))
        echo("Nothing was retested, so nothing was saved.")
        _print_gate(result)
    elif result.stop.mistake:
        echo_error(result.stop.mistake)
    elif result.saved.journal:
        advice = "Its answers are kept. Finish it with --resume."
        echo(f"{stopped_words(result.stop.reason)} before the older run was scored again. {advice}", err=True)
    else:
        echo(f"{stopped_words(result.stop.reason)} before there were any results to save.", err=True)


def _print_no_cases(result: EvalResult) -> None:
    if result.saved.unwritten:
        log.warning("%s.", "; ".join(result.saved.unwritten))
    if result.run.metadata.subset:
        echo("There is no case to run, so nothing was saved.")
    else:
        echo("The agent has no 'test_cases', so nothing was saved.")
    _print_gate(result)


def _print_run(result: EvalResult, project: Project, detail: Detail) -> None:
    attempts = result.run.report.results
    mistake = result.stop.mistake
    saved = result.saved
    # A mistake that stopped the run is said once, in place of the attempts that it broke.
    listed = [attempt for attempt in attempts if not (mistake and attempt.broken_by_setup)]
    history: Sequence[RunEntry] = ()
    comparison = None
    if not detail.quiet:
        history = _history(result, project)
        comparison = _comparison(result, history)
    if listed and not detail.quiet and (detail.lists_failures or result.counts.broken):
        diagnosis = project.why_of(result.entry, attempts, result.verdict.comparison)
        echo(["", *end_of_run(diagnosis, listed, everything=detail.verbose)])
    _print_early_stop(result, has_answers=bool(listed or result.run.report.interrupted))
    echo(terminal.summary(result.counts, result.run.metadata.wall_time_ms))
    if not mistake:
        echo(formatting.retry_lines(attempts))
    if not detail.quiet:
        _print_change(result, history, comparison)
    if result.now_passing:
        echo(gates.now_passing_sentence(result.now_passing))
    for name, reason in result.verdict.idle_evaluations.items():
        echo_error(idle_sentence(name, reason))
    _print_gate(result)
    if saved.problem or saved.unwritten:
        log.warning("%s", _unsaved_notice(saved, project.results))
    if saved.path and not (saved.problem or detail.quiet):
        echo(f"EvalRun persisted: {display_path(saved.path)}")
    if mistake:
        echo_error(mistake)


def _print_early_stop(result: EvalResult, *, has_answers: bool) -> None:
    metadata = result.run.metadata
    left = result.run.report.summary.not_run
    can_resume = metadata.planned and has_answers and (result.saved.journal or not result.saved.problem)
    if left:
        done = result.counts.total
        line = f"{stopped_words(result.stop.reason)} after {done:,} of {done + left:,} {_unit(metadata.repeat)}s"
        line += ": the run is incomplete."
        if can_resume:
            line += " Finish it with --resume."
        echo(line)
    elif can_resume:
        echo("Fix the setup, then use --resume to rerun the broken attempts.")


def _history(result: EvalResult, project: Project) -> Sequence[RunEntry]:
    if not result.saved.problem:
        project.index.remember(result.entry)
    return lineage(result.entry, project.history().runs)


def _comparison(result: EvalResult, history: Sequence[RunEntry]) -> Comparison | None:
    entry = result.entry
    at_fork = since_fork(entry, history) if entry.pull_request else None
    return result.verdict.comparison or at_fork or since_previous(entry, history)


def _print_change(result: EvalResult, history: Sequence[RunEntry], comparison: Comparison | None) -> None:
    entry = result.entry
    if entry.tally.has_repeats:
        flaky = flaky_cases([entry])
        if flaky:
            echo(f"Flaky in this run: {formatting.names(flaky)}")
    _print_baseline(result)
    if comparison:
        labels = {}
        if comparison.moved:
            labels = stability(history).labels_across(comparison)
            held_against_it = {case for breach in result.verdict.breaches or () for case in breach.cases}
            labels = {case: label for case, label in labels.items() if case not in held_against_it}
        echo(terminal.change(comparison, labels))
        could_be_noise = comparison.moved and comparison.verdict == "unclear" and not comparison.confirmation
        if could_be_noise and not result.rules.baseline:
            echo("`holodeck test confirm` retests those cases, to tell whether the change is real.")


def _print_baseline(result: EvalResult) -> None:
    baseline = result.rules.baseline
    if not baseline:
        return
    echo(f"Baseline: {formatting.one_line(verdicts.side_name(baseline.side))}")
    if baseline.passed_over:
        echo(f"  skipped as worse than this baseline: {formatting.count(baseline.passed_over, 'later run')}")
    if baseline.stand_ins:
        cases = formatting.names([case for case, _ in baseline.stand_ins])
        echo(f"  broken in the baseline, so taken from an earlier run: {cases}")


def _print_gate(result: EvalResult) -> None:
    breaches = result.verdict.breaches
    if breaches:
        echo([f"Gate failed: {gates.breach_sentence(breach, result.rules.fail_under)}." for breach in breaches])
        if result.rules.baseline:
            name = result.rules.baseline.name
            echo(gates.advice_lines(breaches, result.run.metadata, result.verdict.comparison, name))
    elif breaches is not None:
        echo(gates.passed_lines(result.verdict.excused))


def _unsaved_notice(saved: SavedRun, folder: Path) -> str:
    """One line for all that could not be written, which ends with where the run is."""
    problems = list(saved.unwritten)
    if saved.problem:
        problems.insert(0, f"could not save the run in {display_path(folder)}: {saved.problem}")
    if saved.path:
        where = f"{'The run' if saved.unwritten else 'It'} is kept in {display_path(saved.path)}"
    elif saved.journal:
        journal = display_path(saved.journal)
        where = f"Once the folder can be written, `holodeck test --resume` saves it. Its answers are kept in {journal}"
    else:
        where = "No other folder could be written either."
    return f"{'; '.join(problems)}. {where}"
