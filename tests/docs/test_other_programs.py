"""The manual's commands that are not `holodeck`."""

import json

from tests.support.manual import assert_shows, example
from tests.support.project import case
from tests.support.sessions import Session


def test_the_pytest_command_runs_the_cases_that_it_selects(project):
    project.agent(case("refund", "SAY yes", "yes"), case("other", "SAY no", "yes"))
    done = Session(project).run(example("python.md", "pytest agent.yaml").text.removeprefix("$ "))
    assert (done.code, "1 passed, 1 deselected" in done.out) == (0, True)


def test_the_dashboard_prints_its_links_and_curl_reads_its_api(project):
    project.agent(case("a", "SAY yes", "yes"), name="my-agent")
    project.run("test")
    with project.serve() as served:
        assert_shows(example("sharing.md", "Team link:").text, served.log.read_text(encoding="utf-8"))
        done = Session(project).run(example("api.md", "curl -H").text.replace("8501", str(served.port)))
    assert done.json == json.loads(example("api.md", '"passed": 1').text)
