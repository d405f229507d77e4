"""Attempts as a flat table, for pandas and Parquet.

Column types are fixed, never inferred, so that the files of a whole history can be read together.
"""

import io
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from holodeck.config.extras import require_extra
from holodeck.reports.writing import write_file
from holodeck.runs.format import EvalRun
from holodeck.runs.metadata import parse_timestamp
from holodeck.runs.reasons import reasons
from holodeck.runs.results import TestResult, describe_truth
from holodeck.runs.tally import attempt_scores

if TYPE_CHECKING:
    import pandas
    import pyarrow

Runs = Iterable[tuple[str | None, EvalRun]]
"""Runs with their ids. A run that was not saved has none."""

_FIXED_COLUMNS = {
    "run": "text",
    "created_at": "timestamp",
    "agent": "text",
    "label": "text",
    "prompt_version": "text",
    "model": "text",
    "git_commit": "text",
    "git_branch": "text",
    "pull_request": "integer",
    "case": "text",
    "repeat": "integer",
    "outcome": "text",
    "passed": "boolean",
    "section": "text",
    "tags": "texts",
    "input": "text",
    "ground_truth": "text",
    "answer": "text",
    "reasons": "texts",
    "tool_calls": "texts",
    "turns": "integer",
    "time_ms": "integer",
    "first_token_ms": "integer",
    "tokens_in": "integer",
    "tokens_out": "integer",
    "cost": "number",
    "judge_cost": "number",
    "user_cost": "number",
    "cached": "boolean",
}
_PREFIXES = ("score.", "param.", "metric.")
_LARGEST_INTEGER = 2**63 - 1


class AttemptRow(NamedTuple):
    """An attempt's own columns, which the CSV report shares."""

    case: str
    repeat: int
    outcome: str
    passed: bool
    section: str | None
    tags: list[str]
    input: str
    ground_truth: str | None
    answer: str | None
    reasons: list[str]
    tool_calls: list[str]
    turns: int
    time_ms: int | None
    first_token_ms: int | None
    tokens_in: int | None
    tokens_out: int | None
    cost: float | None
    judge_cost: float | None
    user_cost: float | None
    cached: bool


def attempt_row(result: TestResult) -> AttemptRow:
    """Return the columns that every attempt has. A conversation's truth and answer are those of its deciding turn."""
    step = result.deciding_step
    tokens_in = tokens_out = None
    if result.token_usage:
        tokens_in = result.token_usage.prompt_tokens
        tokens_out = result.token_usage.completion_tokens
    return AttemptRow(
        case=result.case_id,
        repeat=result.repeat,
        outcome=result.status,
        passed=result.status == "passed",
        section=result.section,
        tags=result.tags,
        input=result.test_input,
        ground_truth=describe_truth(step.ground_truth),
        answer=step.answer,
        reasons=reasons(result),
        tool_calls=result.tool_calls,
        turns=len(result.steps),
        time_ms=result.time_ms,
        first_token_ms=result.first_token_ms,
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        cost=result.cost,
        judge_cost=result.judge_cost,
        user_cost=result.user_cost,
        cached=result.cached,
    )


def score_names(results: Iterable[TestResult]) -> list[str]:
    """Return the names of the evaluations, in the order in which they first appear."""
    return list(dict.fromkeys(metric.metric_name for result in results for metric in result.metric_results))


def require_parquet() -> None:
    """Raise the install hint unless Parquet can be written."""
    require_extra("dataframe", "Parquet export")


def to_pandas(runs: Runs) -> "pandas.DataFrame":
    """Return a DataFrame with a row per attempt, and a column per score, param and recorded metric."""
    require_extra("dataframe", "DataFrame support")
    import pandas
    import pyarrow

    # By default, one missing value would turn a column of integers into floats.
    nullable = {pyarrow.int64(): pandas.Int64Dtype()}
    return _table(runs).to_pandas(types_mapper=nullable.get)


def write_parquet(runs: Runs, path: Path) -> None:
    """Write the table of `to_pandas` as a Parquet file, atomically."""
    require_parquet()
    import pyarrow.parquet

    content = io.BytesIO()
    pyarrow.parquet.write_table(_table(runs), content)
    write_file(path, content.getvalue())


def _table(runs: Runs) -> "pyarrow.Table":
    """Each run is converted before the next is read, so only one is held as Python objects."""
    import pyarrow

    types = {
        "text": pyarrow.string(),
        "texts": pyarrow.list_(pyarrow.string()),
        "integer": pyarrow.int64(),
        "number": pyarrow.float64(),
        "boolean": pyarrow.bool_(),
        "timestamp": pyarrow.timestamp("us", tz="UTC"),
    }
    fixed_schema = pyarrow.schema({name: types[kind] for name, kind in _FIXED_COLUMNS.items()})
    tables = [fixed_schema.empty_table()]
    for run_id, run in runs:
        columns = _fixed_columns(run_id, run) | _score_columns(run) | _param_columns(run) | _metric_columns(run)
        arrays = {name: pyarrow.array(values, types[_kind_of(name)]) for name, values in columns.items()}
        tables.append(pyarrow.table(arrays))
    table = pyarrow.concat_tables(tables, promote_options="default")
    return table.select(sorted(table.column_names, key=_column_group))


def _kind_of(column: str) -> str:
    if column.startswith("param."):
        return "text"
    return _FIXED_COLUMNS.get(column, "number")


def _column_group(column: str) -> int:
    """Sorts the fixed columns and the scores before the params, and those before the metrics."""
    if column.startswith("metric."):
        return 2
    if column.startswith("param."):
        return 1
    return 0


def _fixed_columns(run_id: str | None, run: EvalRun) -> dict[str, list[Any]]:
    metadata = run.metadata
    of_run = {
        "run": run_id,
        "created_at": parse_timestamp(metadata.created_at or run.report.timestamp),
        "agent": run.report.agent_name,
        "label": metadata.label,
        "prompt_version": metadata.prompt_version.version,
        "model": metadata.params.get("model"),
        "git_commit": metadata.git_commit,
        "git_branch": metadata.git_branch,
        "pull_request": metadata.pull_request,
    }
    rows = [attempt_row(result) for result in run.report.results]
    columns: dict[str, list[Any]] = {name: [value] * len(rows) for name, value in of_run.items()}
    for position, name in enumerate(AttemptRow._fields):
        values: list[Any] = [row[position] for row in rows]
        if _FIXED_COLUMNS[name] == "integer":
            values = [_as_int64(value) for value in values]
        columns[name] = values
    return columns


def _as_int64(value: int | None) -> int | None:
    """A run file may hold 2**63, which is one too many."""
    if value is None:
        return None
    return min(value, _LARGEST_INTEGER)


def _score_columns(run: EvalRun) -> dict[str, list[Any]]:
    results = run.report.results
    scores = [attempt_scores(result.metric_results) for result in results]
    return {_score_column(name): [each.get(name) for each in scores] for name in score_names(results)}


def _score_column(name: str) -> str:
    """DuckDB and Spark ignore the case of a column's name, so `Cost` clashes with `cost` too."""
    folded = name.lower()
    if folded in _FIXED_COLUMNS or folded.startswith(_PREFIXES):
        return f"score.{name}"
    return name


def _param_columns(run: EvalRun) -> dict[str, list[Any]]:
    attempts = len(run.report.results)
    return {
        f"param.{name}": [value] * attempts
        for name, value in run.metadata.params.items()
        if name not in ("model", "prompt_version")
    }


def _metric_columns(run: EvalRun) -> dict[str, list[Any]]:
    means = [_metric_means(result) for result in run.report.results]
    names = dict.fromkeys(name for each in means for name in each)
    return {f"metric.{name}": [each.get(name) for each in means] for name in names}


def _metric_means(result: TestResult) -> dict[str, float]:
    """A metric that an attempt recorded several times counts once, as its mean."""
    values: dict[str, list[float]] = {}
    for metric in result.metrics:
        values.setdefault(metric.name, []).append(metric.value)
    return {name: fmean(recorded) for name, recorded in values.items()}
