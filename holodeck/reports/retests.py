"""What retests showed, in plain sentences."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from holodeck.reports import formatting
from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.retests import Confirmation, Finding, Retest, Verdicts

NEW_SETUP = "the new setup"
_OLD_SETUP = "the old setup"
_ORDER = ("confirmed", "undecided", "noise")
_PLURALS = {"confirmed regression": "confirmed regressions", "confirmed fix": "confirmed fixes"}


def setup_names(base: RunEntry, new: RunEntry) -> tuple[str, str]:
    """Return short names that tell the setups of two runs apart."""
    if base.prompt_version != new.prompt_version:
        return base.prompt_version, new.prompt_version
    if base.model != new.model:
        return base.model, new.model
    return _OLD_SETUP, NEW_SETUP


def announcement(cases: int, most_attempts: int, dearest: float | None, one_sided_because: str | None) -> str:
    """Say what is about to be retested, and the most that it may cost. `dearest` is the cost of one attempt."""
    most = formatting.count(most_attempts, "attempt")
    if dearest:
        most += f", or about {formatting.money(dearest * most_attempts)}"
    where = "the new setup only" if one_sided_because else "both setups"
    return f"Retesting {formatting.count(cases, 'changed case')} on {where}, with at most {most}."


def evidence(finding: Finding, confirmation: Confirmation) -> str:
    """Give a finding's evidence, as in "failed 6 of 6 with v3, passed 6 of 6 with v2"."""
    has_regressed = finding.direction == "regressed"
    new = f"{_share(finding.new, of_passes=not has_regressed)} with {confirmation.new_name}"
    old = f"{_share(finding.before.plus(finding.old), of_passes=has_regressed)} with {confirmation.old_name}"
    words = f"{new}, {old}"
    as_it_was = finding.old.passed if has_regressed else finding.old.failed
    if finding.old.total > 1 and not as_it_was:
        words += f", which now {'fails' if has_regressed else 'passes'} too"
    if confirmation.old_may_be_new and finding.old.total > max(as_it_was, 1):
        words += f", unless the target kept the agent that it built with {confirmation.new_name}"
    if finding.broken:
        words += f"; {formatting.count(finding.broken, 'retest')} broke"
    return words


def _share(verdicts: Verdicts, *, of_passes: bool) -> str:
    if of_passes:
        return f"passed {verdicts.passed:,} of {verdicts.total:,}"
    return f"failed {verdicts.failed:,} of {verdicts.total:,}"


def label(finding: Finding) -> str:
    """Return a finding's conclusion in a word or two."""
    if finding.conclusion == "confirmed":
        return "confirmed regression" if finding.direction == "regressed" else "confirmed fix"
    return finding.conclusion


def finding_of(confirmation: Confirmation | None, case: str) -> Finding | None:
    """Return what retests showed of a case, if it had any."""
    if not confirmation:
        return None
    return next((finding for finding in confirmation.findings if finding.case_id == case), None)


def sentences(confirmation: Confirmation | None) -> dict[str, str]:
    """Give each retested case's conclusion and evidence, with the confirmed regressions first."""
    if not confirmation:
        return {}
    return {each.case_id: f"{label(each)}: {evidence(each, confirmation)}" for each in in_order(confirmation)}


def by_case(run: EvalRun) -> dict[str, list[tuple[str, Retest]]]:
    """Return each case's retests in the order in which they were made, with names such as "retest 2, with v3"."""
    confirmation = run.metadata.confirmation
    new_name = confirmation.new_name if confirmation else NEW_SETUP
    old_hashes = {retest.setup_hash for retest in run.report.retests if retest.setup == "old"}
    # A run that was confirmed against several bases keeps the retests of each, and the name of only the last.
    old_names = {each: f"{_OLD_SETUP} {each:.7}" for each in old_hashes}
    if confirmation and len(old_hashes) == 1 and any(finding.old.total for finding in confirmation.findings):
        old_names = dict.fromkeys(old_hashes, confirmation.old_name)
    found: dict[str, list[tuple[str, Retest]]] = {}
    for retest in run.report.retests:
        of_case = found.setdefault(retest.result.case_id, [])
        setup = new_name if retest.setup == "new" else old_names[retest.setup_hash]
        of_case.append((f"retest {len(of_case) + 1}, with {setup}", retest))
    return found


def conclusions(confirmation: Confirmation) -> str:
    """Count the findings, as in "2 confirmed regressions, 1 noise"."""
    counted = Counter(map(label, in_order(confirmation)))
    phrases = [f"{number:,} {name if number == 1 else _PLURALS.get(name, name)}" for name, number in counted.items()]
    return ", ".join(phrases)


def against_another_base(confirmation: Confirmation) -> str:
    """Say that a comparison's new side was retested, but not against its base."""
    return f"The new side was retested against another base, with {confirmation.old_name}: {conclusions(confirmation)}."


def against_its_baseline(confirmation: Confirmation) -> str:
    """Say what a run's retests showed, where the run before it is not their baseline."""
    return f"Retested against its baseline, with {confirmation.old_name}: {conclusions(confirmation)}."


def in_order(confirmation: Confirmation) -> list[Finding]:
    """Return the findings with the confirmed regressions first and the noise last."""
    return sorted(confirmation.findings, key=lambda each: (_ORDER.index(each.conclusion), each.direction == "fixed"))


def notes(confirmation: Confirmation) -> Iterator[str]:
    """Yield sentences on how many retests were made, on which setups, and why they ended early."""
    made = f"Retests: {formatting.count(confirmation.attempts, 'attempt')}"
    if confirmation.cost:
        made += f", {formatting.money(confirmation.cost)}"
    if confirmation.judge_cost:
        made += f", judges {formatting.money(confirmation.judge_cost)}"
    if confirmation.user_cost:
        made += f", simulated user {formatting.money(confirmation.user_cost)}"
    yield f"{made}. They do not count in any pass rate."
    if confirmation.one_sided_because:
        yield f"The baseline's setup was not retested, because {confirmation.one_sided_because.removesuffix('.')}."
    if confirmation.error:
        yield f"A retest broke: {confirmation.error}"
    if confirmation.stopped == "interrupted":
        yield "The retests were interrupted."
    elif confirmation.stopped == "max cost":
        yield "The retests stopped at --max-cost."


def lines(confirmation: Confirmation, most: int) -> Iterator[str]:
    """Yield the notes, and a line for each of the first `most` findings."""
    yield from (formatting.one_line(note, 1000) for note in notes(confirmation))
    findings = in_order(confirmation)
    for finding in findings[:most]:
        yield f"  {label(finding)}: {formatting.one_line(f'{finding.case_id}: {evidence(finding, confirmation)}', 400)}"
    if len(findings) > most:
        yield f"  and {len(findings) - most:,} more"


def data(confirmation: Confirmation) -> dict[str, Any]:
    """Return the outcome of the retests as JSON data."""
    return {
        "baseline": confirmation.baseline,
        "both_setups": not confirmation.one_sided_because,
        "attempts": confirmation.attempts,
        "cost": confirmation.cost,
        "judge_cost": confirmation.judge_cost,
        "user_cost": confirmation.user_cost,
        "stopped": confirmation.stopped,
        "cases": [finding_data(finding, confirmation) for finding in in_order(confirmation)],
    }


def finding_data(finding: Finding, confirmation: Confirmation) -> dict[str, Any]:
    """Return one case's conclusion and evidence as JSON data."""
    return {
        "case": finding.case_id,
        "direction": finding.direction,
        "conclusion": finding.conclusion,
        "evidence": evidence(finding, confirmation),
        "old": finding.before.plus(finding.old)._asdict(),
        "new": finding.new._asdict(),
        "broken": finding.broken,
    }
