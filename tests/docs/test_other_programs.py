"""The manual's commands that are not `holodeck`."""

import json

from tests.support.manual import example
from tests.support.project import case
from tests.support.sessions import Session


def test_the_pytest_command_runs_the_cases_that_it_selects(project):
    project.agent(case("refund", "SAY yes", "yes"), case("other", "SAY no", "yes"))
    done = Session(project).run(example("python.md", "pytest agent.yaml").text.removeprefix("$ "))
    assert (done.code, "1 passed, 1 deselected" in done.out) == (0, True)


def test_curl_reads_the_api_with_a_new_key(project):
    project.agent(case("a", "SAY yes", "yes"), name="my-agent")
    project.run("test")
    with project.serve("--host", "127.0.0.1") as served:
        done = Session(project).run(example("api.md", "curl -H").text.replace("8501", str(served.port)))
    assert json.loads(done.out)["tiles"]
