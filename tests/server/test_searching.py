import pytest

from holodeck.api.project import open_agents
from holodeck.api.search import search_runs
from holodeck.reports.search import Search
from tests.support.histories import AGENT, result, write_run


@pytest.mark.parametrize(
    ("outcome", "text", "versions"),
    [
        (None, "REFUND", ["v3", "v1"]),
        ("failed", "refund", ["v1"]),
        (None, 'a "quoted"\\line', ["v2"]),
        (None, "Café 日本", ["v2"]),
        (None, '"limit": null', ["v0"]),
        (None, "test:b", ["v2"]),
        (None, "refund nowhere", []),
        (None, "strasse", ["v4"]),
        (None, "final offer", ["v4"]),
    ],
)
def test_a_search_of_all_runs_finds_what_the_search_of_each_does(project, outcome, text, versions):
    call = {"name": "look", "args": {"limit": None}, "result": "ok"}
    made = [
        result("a", tool_invocations=[call]),
        result("a", "failed", agent_response="No refund."),
        result("b", agent_response='A "quoted"\\line in a café 日本'),
        result("a", agent_response="Refunded."),
        result("a", agent_response="A \ufb01nal o\ufb00er for the Straße."),
    ]
    for hour, attempt in enumerate(made):
        write_run(project.results, [attempt], hour=hour, version=f"v{hour}")
    agent = open_agents([project.write("agent.yaml", AGENT)])["helper"]
    runs = agent.history().runs
    assert [each.run.prompt_version for each in search_runs(agent, runs, outcome, text).runs] == versions
    one_by_one = [run for run in runs[::-1] if Search(text).find(agent.cached_run(run).report.results, outcome)]
    assert [run.prompt_version for run in one_by_one] == versions
