"""`pytest agent.yaml`, through the real pytest."""

import subprocess
import sys

import pytest
from junitparser import JUnitXml

from tests.support.project import case

CASES = [
    case("good", "SAY a", "a", tags=["smoke"]),
    case("wrong", "SAY a", "b"),
    case("down", "HTTP 413", "a"),
    case("unchecked", "SAY a"),
]
SLOW = [case(f"c{n}", "SLEEP 0.3 SAY a", "a") for n in range(8)]


def run_pytest(project, *args):
    command = [sys.executable, "-m", "pytest", "-rs", *args]
    return subprocess.run(command, cwd=project.folder, capture_output=True, text=True, timeout=120)


def test_each_case_is_a_test_of_one_run(project):
    project.agent(*CASES)
    done = run_pytest(project, "agent.yaml", "--junitxml", "out.xml")
    assert (done.returncode, "1 failed, 1 passed, 1 skipped, 1 error" in done.stdout) == (1, True)
    assert "equality scored 0" in done.stdout
    assert "HTTP 413" in done.stdout
    assert f"HoloDeck saved the run in results/helper/{project.run_files()[0].name}" in done.stdout
    (suite,) = JUnitXml.fromfile(str(project.folder / "out.xml"))
    kinds = {test.name: [type(result).__name__ for result in test.result] for test in suite}
    assert kinds == {"good": [], "wrong": ["Failure"], "down": ["Error"], "unchecked": ["Skipped"]}
    assert (len(project.run_files()), project.last_run()["metadata"]["subset"]) == (1, False)

    run_pytest(project, "agent.yaml", "--lf")
    assert (list(project.last_results()), project.last_run()["metadata"]["subset"]) == (["wrong", "down"], True)
    assert run_pytest(project, "agent.yaml", "-k", "smoke").returncode == 0
    assert list(project.last_results()) == ["good"]
    run_pytest(project, "agent.yaml::wrong", "agent.yaml::good")
    assert (list(project.last_results()), len(project.run_files())) == (["good", "wrong"], 4)


@pytest.mark.parametrize("more", [[], ["-n", "2"]])
def test_the_cases_run_side_by_side_and_once(project, model, more):
    project.agent(*SLOW)
    assert "8 passed" in run_pytest(project, "agent.yaml", *more).stdout
    assert (len(model.requests), model.most_at_once > 1, len(project.run_files())) == (8, True, 1)


def test_x_stops_spending(project, model):
    project.agent(CASES[1], *SLOW, execution={"parallel_test_cases": 1})
    assert "1 failed in" in run_pytest(project, "agent.yaml", "-x").stdout
    assert len(model.requests) == 1


def test_a_case_that_failed_last_is_found_again_and_begins_first(project, model):
    project.agent(
        CASES[0], case("other", "SAY x", "b"), case("refund [EU]", "SAY a", "b"), execution={"parallel_test_cases": 1}
    )
    run_pytest(project, "agent.yaml", "-k", "refund")
    run_pytest(project, "agent.yaml", "--ff", "-x")
    assert list(project.last_results()) == ["refund [EU]"]
    run_pytest(project, "agent.yaml")
    assert "2 failed" in run_pytest(project, "agent.yaml", "--lf").stdout


def test_only_a_file_that_is_named_is_run(project, model):
    project.agent(CASES[0])
    project.write("other.yaml", "stages: []")
    project.write("tests/test_own.py", "def test_own(): ...")
    for args in ([], ["."], ["agent.yaml", "--collect-only"], ["agent.yaml", "--setup-plan"], ["other.yaml"]):
        run_pytest(project, *args)
    assert (model.requests, project.run_files()) == ([], [])
    for more in ("", "testpaths = tests"):
        project.write("pytest.ini", f"[pytest]\nholodeck_agents = agent*.yaml\n{more}")
        assert "2 passed" in run_pytest(project).stdout
        assert "1 passed" in run_pytest(project, "tests").stdout
    project.write(".evals/a.yaml", (project.folder / "agent.yaml").read_text())
    project.write("pytest.ini", "[pytest]\nholodeck_agents = .evals/*.yaml")
    assert "2 passed" in run_pytest(project).stdout
    assert "1 passed" in run_pytest(project, "--ignore-glob", ".evals/*").stdout
    assert "1 passed, 1 deselected" in run_pytest(project, "-k", "good").stdout
    project.write("pytest.ini", "[pytest]\nholodeck_agents = gone.yaml")
    assert "no file matches 'gone.yaml'" in run_pytest(project).stderr


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"metrics": [{"metric": "contans"}]}, "Did you mean 'contains'"),
        ({"model": {"provider": "openai"}}, "Set OPENAI_API_KEY"),
        ({"metrics": [{"metric": "equality"}, {"metric_type": "faithfulness"}]}, "applied to no case"),
    ],
)
def test_a_mistake_is_an_error_with_its_message(project, more, words):
    project.agent(CASES[0], **more)
    done = run_pytest(project, "agent.yaml")
    assert (done.returncode in (1, 2), "1 error" in done.stdout, words in done.stdout) == (True, True, True)
    assert "Traceback" not in done.stdout


def test_a_run_that_does_not_use_the_plugin_loads_none_of_the_rest(project):
    own = "sorted(name for name in sys.modules if name.startswith('holodeck'))"
    project.write(
        "test_own.py",
        f"import sys\ndef test_own(): assert {own} == ['holodeck', 'holodeck.errors', 'holodeck.pytest_plugin']",
    )
    assert run_pytest(project).returncode == 0
