"""Join the shards of a suite into one run."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from holodeck.errors import ConfigError
from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun, tally_of
from holodeck.runs.identity import files_that_differ
from holodeck.runs.metadata import USED_DATA, ReportSummary, Shard, now, parse_timestamp
from holodeck.runs.retests import Confirmation
from holodeck.runs.tally import total_cost


def pending_shards(shards: Sequence[RunEntry], others: Sequence[RunEntry]) -> list[RunEntry]:
    """Return the shards in a folder that no run replaces or, if all have been merged, those of the last merge."""
    replaced = {run_id for run in (*shards, *others) if run.is_shard for run_id in run.supersedes}
    standing = [shard for shard in shards if shard.id not in replaced]
    joined = sorted((run for run in others if run.supersedes and not run.is_shard), key=lambda r: (r.created_at, r.id))
    merges = [[s for s in standing if not {s.id, *s.supersedes}.isdisjoint(run.supersedes)] for run in joined]
    merged = {shard for members in merges for shard in members}
    unmerged = [shard for shard in standing if shard not in merged]
    last_merge = next(filter(None, reversed(merges)), [])
    return unmerged or last_merge


def merge(runs: Mapping[str, EvalRun]) -> EvalRun:
    """Join shards, given by id, into one run.

    Shards take turns through the cases, so taking turns through them restores the order.
    """
    by_index = _checked(runs)
    ids = [by_index[index] for index in sorted(by_index)]
    ordered = [runs[run_id] for run_id in ids]
    first = ordered[0].metadata
    assert first.shard
    repeat = first.repeat
    groups = [
        [run.report.results[at : at + repeat] for at in range(0, len(run.report.results), repeat)] for run in ordered
    ]
    results = [result for row in zip_longest(*groups) for case in row for result in case or ()]
    columns = [run.metadata.agent_config.test_cases or [] for run in ordered]
    cases = [case for row in zip_longest(*columns) for case in row if case]
    changes = {
        "created_at": max((run.metadata.created_at or run.report.timestamp for run in ordered), key=parse_timestamp),
        "rescored_from": None,
        "shard": None,
        "had_baseline": False,
        "passed_gate": None,
        "baseline_runs": [],
        "let_through": [case for run in ordered for case in run.metadata.let_through],
        "confirmation": _joined([run.metadata.confirmation for run in ordered if run.metadata.confirmation]),
        "subset": first.shard.of_subset,
        "supersedes": [*(earlier for run in ordered for earlier in run.metadata.supersedes), *ids],
        "wall_time_ms": max(run.metadata.wall_time_ms or 0 for run in ordered),
        "notes": list(dict.fromkeys(note for run in ordered for note in run.metadata.notes)),
        "facts": {name: value for run in ordered for name, value in run.metadata.facts.items()},
        **{field: _used_by_any(ordered, field) for field in USED_DATA},
        "grader_revisions": {key: n for run in ordered for key, n in run.metadata.grader_revisions.items()},
        "regraded_runs": [key for key in first.regraded_runs if all(key in r.metadata.regraded_runs for r in ordered)],
        "agent_config": first.agent_config.model_copy(update={"test_cases": cases}),
    }
    retests = [retest for run in ordered for retest in run.report.retests]
    interrupted = [result for run in ordered for result in run.report.interrupted]
    attempts = {"results": results, "retests": retests, "interrupted": interrupted}
    report = ordered[0].report.model_copy(update={"timestamp": now(), **attempts})
    report.summary = ReportSummary.of(tally_of(report))
    return ordered[0].model_copy(update={"metadata": first.model_copy(update=changes), "report": report})


def _used_by_any(runs: Sequence[EvalRun], field: str) -> dict[str, str]:
    return {name: digest for run in runs for name, digest in getattr(run.metadata, field).items()}


def _joined(confirmations: Sequence[Confirmation]) -> Confirmation | None:
    """What the shards' retests showed, if all were made against one baseline."""
    if len({each.baseline_created_at for each in confirmations}) != 1:
        return None
    changes = {
        "findings": [finding for each in confirmations for finding in each.findings],
        "is_drop": any(each.is_drop for each in confirmations),
        "stopped": next((each.stopped for each in confirmations if each.stopped), None),
        "error": next((each.error for each in confirmations if each.error), None),
        "attempts": sum(each.attempts for each in confirmations),
        "cost": total_cost([each.cost for each in confirmations]),
        "judge_cost": total_cost([each.judge_cost for each in confirmations]),
        "user_cost": total_cost([each.user_cost for each in confirmations]),
    }
    return confirmations[0].model_copy(update=changes)


def _checked(runs: Mapping[str, EvalRun]) -> dict[int, str]:
    """Return the runs' ids by shard number, or raise ConfigError unless they are all the shards of one run."""
    by_index: dict[int, str] = {}
    read: dict[str, str] = {}
    first_id, first = next(iter(runs.items()))
    for run_id, run in runs.items():
        shard = run.metadata.shard
        if not shard:
            raise ConfigError(f"{run_id} is not a shard. Make shards with `holodeck test --shard 1/4`.")
        if not run.metadata.complete:
            raise ConfigError(f"shard {shard} ({run_id}) is incomplete. Finish it with --resume, or run it again.")
        what = _first_difference(first, run)
        if what:
            is_rescored = run.metadata.rescored_from or first.metadata.rescored_from
            advice = " If only some were rescored, rescore the others too." if is_rescored else ""
            raise ConfigError(f"{run_id} and {first_id} differ in {what}, so they are not shards of one run.{advice}")
        used = run.metadata.agent_data | run.metadata.grader_data
        files = files_that_differ(used, read)
        if files:
            raise ConfigError(
                f"{run_id} read a different {files[0]} from the other shards. Run them on one commit or, if the agent "
                "writes that file itself, keep it in a hidden folder."
            )
        read |= used
        if shard.index in by_index:
            raise ConfigError(f"{run_id} and {by_index[shard.index]} overlap: both are shard {shard}. Leave one out.")
        by_index[shard.index] = run_id
    assert shard
    # With more shards than cases, the last ones have nothing to run and write no file.
    missing = [n for n in range(1, min(shard.count, shard.cases) + 1) if n not in by_index]
    if missing:
        which = ", ".join(f"{index}/{shard.count}" for index in missing[:20])
        raise ConfigError(f"missing shard {which}. Run it or, to reuse one that was merged before, name its file.")
    return by_index


def _first_difference(first: EvalRun, other: EvalRun) -> str | None:
    def traits(run: EvalRun) -> dict[str, object]:
        shard = run.metadata.shard or Shard(index=1, count=1, cases=0)
        return {
            "their agent": run.report.agent_name,
            "their configuration": (run.metadata.setup_hash, run.metadata.params),
            "the number of shards": shard.count,
            "the number of repeats": run.metadata.repeat,
            "their cases": run.metadata.suite_hash,
        }

    theirs = traits(other)
    return next((name for name, value in traits(first).items() if theirs[name] != value), None)
