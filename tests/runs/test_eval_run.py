import pytest

from holodeck import EvalRun
from holodeck.runs.store import read_run, save_run
from tests.support.project import COMPAT


@pytest.mark.parametrize("agent", ["seed-library", "bike-workshop"])
def test_a_saved_run_reads_back_equal(tmp_path, agent):
    run = read_run(min(COMPAT.glob(f"runs/{agent}/*")))
    assert EvalRun.model_validate_json(save_run(run, tmp_path / "results").read_text(encoding="utf-8")) == run
