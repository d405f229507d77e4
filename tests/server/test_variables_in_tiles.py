"""`${NAME}` in the dashboard block stays a reference wherever the block is copied or saved."""

import pytest

from holodeck.api.project import Project
from holodeck.runs.identity import digest
from holodeck.server.auth.roles import Visitor
from holodeck.server.saved_dashboards import save_dashboard
from holodeck.tiles.block import as_yaml
from holodeck.tiles.board import View
from tests.support.histories import AGENT, results, write_run
from tests.support.project import case

TOKEN = "tok-9f8e7d6c5b4a39281706"
BOARD = "k3v9-board"
ENV = f"GRAFANA=https://grafana.test\nOPS_TOKEN={TOKEN}\nBOARD={BOARD}\nN=3\nOPEN=true\nUNUSED=not-for-the-page\n"
BLOCK = {
    "runs": "${N}",
    "tiles": [
        {"links": [{"url": "${GRAFANA}/d/1?token=${OPS_TOKEN}", "label": "Grafana"}, {"url": "https://a.test/${BOARD}"},
                   {"url": "${GRAFANA}/d/2"}]},
        {"note": "On ${params.team}, and $${UNUSED} is text"},
        {"duration": True, "limit": "${N}", "public": "${OPEN}"},
        {"metric": "time", "goal": {"below": "${N}"}},
    ],
}  # fmt: skip
ADMIN = Visitor("admin", "Bo")


@pytest.fixture
def agent_file(project):
    write_run(project.results, results("pf"))
    project.write(".env", ENV)
    return project.write("agent.yaml", AGENT + "params: {team: ops}\n" + as_yaml({"dashboard": BLOCK}))


def tiles(agent):
    return agent.board(agent.state(), View())["tiles"]


def test_a_save_keeps_the_references_and_shows_their_present_values(project, agent_file):
    agent = Project.open(agent_file)
    before = tiles(agent)
    assert agent.definition().dashboard.written() == BLOCK
    save_dashboard(agent, ADMIN, BLOCK, None)
    assert agent.definition().saved.dashboard.written() == BLOCK
    assert tiles(agent) == before
    assert before[0]["data"]["links"][-1]["url"] == "https://grafana.test/d/2"
    assert before[1]["data"]["markdown"] == "On ops, and ${UNUSED} is text"

    project.write(".env", ENV.replace("grafana.test", "moved.test"))
    agent = Project.open(agent_file)
    assert tiles(agent)[0]["data"]["links"][-1]["url"].startswith("https://moved.test/")
    assert tiles(agent)[0]["public"]
    assert not agent.definition().saved.is_behind


def test_an_edit_cannot_show_a_variable_that_the_agents_block_does_not_show(agent_file):
    agent = Project.open(agent_file)
    note = {"note": "${OPS_TOKEN} ${BOARD} ${UNUSED} ${PATH} ${GRAFANA}", "public": False}
    save_dashboard(agent, Visitor("user", "Ann"), BLOCK | {"tiles": [*BLOCK["tiles"], note]}, None)
    assert tiles(agent)[-1]["data"]["markdown"] == "*** *** ${UNUSED} ${PATH} https://grafana.test"
    assert TOKEN not in agent.saved_file.read_text()


def test_unset_variables_stop_neither_validate_nor_the_tiles(project, agent_file):
    project.write(".env", "")
    validated = project.run("validate")
    assert validated.code == 0
    assert "GRAFANA (agent.yaml:" in validated.out
    agent = Project.open(agent_file)
    agent.check_dashboard()
    assert agent.definition().dashboard.written() == BLOCK
    for _ in ("the agent's", "saved"):
        links, _note, duration, _metric = tiles(agent)
        assert links["data"]["links"][1] == {"label": "https://a.test/${BOARD}", "unavailable": "no value for BOARD"}
        assert "url" not in links["data"]["links"][0]
        assert not duration["public"]
        save_dashboard(agent, ADMIN, BLOCK, None)


def test_a_variable_is_no_way_round_the_check_of_a_links_scheme(project):
    project.write("agent.yaml", AGENT + "dashboard: {tiles: [{links: [{url: 'javascript:alert(1)//${X}'}]}]}")
    assert "a url must start with" in project.run("validate").err


def test_a_dashboard_that_was_saved_with_the_values_is_neither_behind_nor_private(project):
    project.write(".env", ENV)
    agent = Project.open(project.write("agent.yaml", AGENT + "dashboard: {tiles: [{note: 'See ${GRAFANA}'}]}"))
    tile = {"note": "See https://grafana.test"}
    block = {"tiles": [tile]}
    about = {"schema_version": 1, "saved_at": "2027-01-01", "agent_block": f"{digest(block)} {digest(tile)}"}
    project.write(agent.saved_file, as_yaml(about | {"dashboard": block}))
    saved = agent.definition().saved
    assert (saved.is_behind, saved.dashboard.written()) == (False, block)


def test_a_run_needs_no_variable_that_only_the_dashboard_uses(project):
    project.write("app.py", "def answer(text): return text")
    block = {"runs": "${N}", "tiles": [{"links": [{"url": "${GRAFANA}/d/1"}]}]}
    project.agent(case("a", "a", "a"), target={"python": "app.py:answer"}, dashboard=block)
    assert project.run("test").code == 0
    assert "`holodeck test` needs" not in project.run("validate").out
    project.agent(case("a", "${GRAFANA}", "a"), target={"python": "app.py:answer"}, dashboard=block)
    assert "${GRAFANA} is not set" in project.run("test").err

    (project.folder / "agent.yaml").unlink()
    assert Project.open(project.folder).definition().problem is None


def test_a_link_with_a_secret_in_it_is_disabled(agent_file):
    link = tiles(Project.open(agent_file))[0]["data"]["links"][0]
    assert link == {"label": "Grafana", "unavailable": "its address holds a secret"}


def test_a_saved_dashboard_outlasts_a_variable_that_the_agents_block_has_dropped(project, agent_file):
    save_dashboard(Project.open(agent_file), ADMIN, BLOCK, None)
    agent = Project.open(project.write("agent.yaml", AGENT))
    assert agent.definition().saved_problem is None
    block = agent.definition().dashboard.written()
    assert (block["runs"], block["tiles"][2]["limit"]) == ("${N}", "${N}")
    save_dashboard(agent, ADMIN, block | {"tiles": block["tiles"][1:]}, None)
    assert len(tiles(agent)) == 3
