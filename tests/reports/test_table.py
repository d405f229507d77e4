import sys
from datetime import UTC, datetime
from pathlib import Path

import pandas
import pyarrow.parquet
import pytest

from holodeck.config.extras import MissingExtraError
from holodeck.reports.files import check_writable
from holodeck.reports.table import to_pandas, write_parquet
from holodeck.runs.store import read_run
from tests.support.project import COMPAT, case

APP = """
    from holodeck import h
    def answer(message):
        if message == "crash":
            raise RuntimeError("no luck")
        h.metric("rows", 2)
        h.metric("rows", 4)
        return message
"""


def test_a_parquet_report_has_a_row_per_attempt_and_a_column_per_score(project):
    project.write("app.py", APP)
    equality = [{"metric": "equality"}]
    project.write("graders.py", "def grade(ctx):\n    return 0.5")
    project.agent(
        case("right", "a", "a", tags=["easy"], evaluations=equality),
        case("wrong", "a", "b", evaluations=equality),
        case("crashes", "crash", "a", evaluations=equality),
        case("unchecked", "a"),
        case("clash", "a", evaluations=[{"type": "code", "name": "Cost", "grader": "graders:grade", "threshold": 0.1}]),
        {"name": "talk", "turns": [{"input": "a"}, {"input": "b", "ground_truth": "b", "evaluations": equality}]},
        metrics=None,
        target={"python": "app.py:answer"},
        params={"tone": "dry"},
    )
    done = project.run("test", "-o", "run.parquet", "--label", "first")
    assert (project.folder / "run.parquet").exists(), done.err

    frame = pandas.read_parquet(project.folder / "run.parquet").set_index("case")
    assert list(frame.outcome) == ["passed", "failed", "broken", "unchecked", "passed", "passed"]
    assert list(frame.passed) == [True, False, False, False, True, True]
    assert list(frame.turns) == [1, 1, 1, 1, 1, 2]
    assert set(frame.run) == {project.run_files()[-1].stem}
    assert set(frame.label) == {"first"}
    assert abs(datetime.now(UTC) - frame.created_at["right"]).total_seconds() < 600
    assert list(frame.tags["right"]) == ["easy"]
    assert "no luck" in frame.reasons["crashes"][0]
    assert list(frame.equality[:2]) == [1, 0]
    assert frame["score.Cost"]["clash"] == 0.5
    assert set(frame["param.tone"]) == {"dry"}
    assert frame["metric.rows"]["right"] == 3

    assert project.run("test", "export", "--format", "parquet", "-o", "again.bin").code == 0
    assert (project.folder / "again.bin").read_bytes() == (project.folder / "run.parquet").read_bytes()
    assert "Add --output" in project.run("test", "export", "--format", "parquet").err


def test_column_types_do_not_depend_on_the_values(tmp_path):
    runs = [(path.stem, read_run(path)) for path in sorted(COMPAT.glob("runs/*/*.json"))]
    write_parquet(runs, tmp_path / "all.parquet")
    whole = pyarrow.parquet.read_schema(tmp_path / "all.parquet")
    assert "null" not in {str(field.type) for field in whole}

    for some in [[], *([run] for run in runs)]:
        write_parquet(some, tmp_path / "some.parquet")
        schema = pyarrow.parquet.read_schema(tmp_path / "some.parquet")
        assert "judge_cost" in schema.names
        assert all(field == whole.field(field.name) for field in schema)

    frame, empty = to_pandas(iter(runs)), to_pandas([])
    assert len(frame) == sum(len(run.report.results) for _, run in runs)
    assert frame.dtypes[empty.columns].equals(empty.dtypes)


def test_without_the_extra_only_tables_are_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    check_writable(Path("run.csv"), None)
    check_writable(Path("run.parquet"), "json")
    with pytest.raises(MissingExtraError, match=r"holodeck-ai\[dataframe\]"):
        check_writable(Path("run.PARQUET"), None)
    with pytest.raises(MissingExtraError, match=r"holodeck-ai\[dataframe\]"):
        to_pandas([])
