import re
from pathlib import Path

import pytest

from holodeck import EvalRun
from tests.support.project import case


@pytest.mark.parametrize(("truth", "code"), [("yes", 0), ("no", 1)])
def test_an_unwritable_results_folder_gives_one_notice_and_the_run_is_kept(project, truth, code):
    project.agent(case("a", "SAY yes", truth))
    # Files in the way, since permissions do not stop root.
    project.write("results", "")
    project.write(".holodeck", "")
    done = project.run("test")
    assert (done.code, len(done.err.splitlines())) == (code, 1)
    assert "Pass rate" in done.out
    assert "EvalRun persisted" not in done.out
    spare = Path(re.match(r"Warning: could not save the run in results/helper: .* It is kept in (.+)", done.err)[1])
    assert EvalRun.model_validate_json(spare.read_bytes()).report.summary.total_tests == 1


def test_an_unwritable_output_loses_neither_the_run_nor_the_exit_code(project):
    project.agent(case("a", "SAY yes", "yes"))
    done = project.run("test", "--output", "agent.yaml/report.md")
    assert (done.code, len(project.run_files())) == (0, 1)
    assert "could not write agent.yaml/report.md" in done.err


def test_a_closed_pipe_changes_nothing(project):
    project.agent(case("a", "SAY yes", "yes"))
    process = project.start("test")
    process.stdout.close()
    assert (process.wait(60), process.stderr.read(), len(project.run_files())) == (0, "", 1)
