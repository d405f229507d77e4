"""A folder of runs opens without an agent file."""

import shutil

import pytest
from playwright.sync_api import expect

from holodeck.api.discovery import project_folder
from holodeck.api.project import Project
from holodeck.errors import ConfigError
from tests.support.mcp_client import call_all
from tests.support.web import API, get

BLOCKS = {
    "dashboard": {"tiles": [{"stat": "passrate", "title": "Latest layout"}]},
    "review": {"politeness": {"scale": [1, 5]}},
    "share": {"metrics": False},
}


@pytest.fixture
def runs(project):
    """Two runs of "Help Desk", of which only the latest has the blocks, and no agent file."""
    project.steered("pppppppp", version="v1", name="Help Desk")
    project.run("test")
    project.steered("ppffffff", version="v2", name="Help Desk", **BLOCKS)
    project.run("test")
    (project.folder / "agent.yaml").unlink()
    return project


def add_agent(project, name):
    project.steered("p", name=name)
    project.run("test")
    (project.folder / "agent.yaml").unlink()


def test_the_commands_open_the_folder_by_name_and_from_inside(runs):
    outside = {"cwd": runs.folder.parent}
    for path in ("project", "project/results", "project/results/help-desk"):
        assert len(runs.run("test", "list", path, "--json", **outside).json) == 2
    for named, option, where in ((["project"], ["--agent", "project"], outside), ([], [], {})):
        assert runs.run("test", "flaky", *named, "--json", **where).json["flaky"] == []
        assert runs.run("test", "compare", *option, "--json", **where).json["verdict"] == "regressed"
        assert runs.run("test", "export", *option, **where).json["agent_name"] == "Help Desk"
        assert runs.run("test", "dashboard", *named, "--json", **where).json["tiles"][0]["title"] == "Latest layout"
    inside = {"cwd": runs.folder / "results" / "help-desk"}
    assert len(runs.run("test", "list", "--json", **inside).json) == 2
    keys = [
        runs.run("keys", "link", "--json", **inside),
        runs.run("keys", "link", "--json"),
        runs.run("keys", "link", "--json", "--agent", "project/results", **outside),
    ]
    assert len({done.json["key"] for done in keys}) == 1


def test_a_run_is_exported_as_parquet_only_to_a_file(runs):
    assert runs.run("test", "export", "-o", "run.parquet").out == "Wrote run.parquet\n"
    assert (runs.folder / "run.parquet").read_bytes().startswith(b"PAR1")
    done = runs.run("test", "export", "--format", "parquet")
    assert (done.code, done.out, "cannot be printed" in done.err) == (2, "", True)


def test_a_mistyped_file_or_a_folder_without_runs_is_still_an_error(runs):
    runs.write("other/results/x/notes.json", "{}")
    for args in (["agent.yaml"], ["agnet.yaml"], ["other"]):
        done = runs.run("test", "list", *args)
        assert (done.code, "does not exist" in done.err) == (2, True)
    runs.write("agent.yml", "name: Help Desk")
    assert "Did you mean 'agent.yml'" in runs.run("test", "list").err


def test_several_agents_are_served_together_and_otherwise_must_be_named(runs):
    add_agent(runs, "sales")
    done = runs.run("test", "list")
    assert (done.code, "results/help-desk, results/sales" in done.err) == (2, True)
    assert len(runs.run("test", "list", "results/sales", "--json").json) == 1
    (packs,) = call_all(runs, ("list_packs", {}), agents=())
    assert [pack["name"] for pack in packs.structured_content["packs"]] == ["Help Desk", "sales"]
    with runs.serve() as served:
        assert get(served, API).json == packs.structured_content
        assert get(served, f"{API}/sales/compare?base={runs.run_files()[0]}").status == 404
    assert Project.open(runs.folder, "sales").name == "sales"
    assert Project.open(runs.folder, "help-desk").name == "Help Desk"
    with pytest.raises(ConfigError, match="Did you mean 'sales'"):
        Project.open(runs.folder, "sale")


def test_an_agent_file_outranks_the_snapshot_and_a_foreign_run_does_not_name_the_folder(runs):
    folder = runs.folder / "results" / "help-desk"
    add_agent(runs, "sales")
    shutil.copy(runs.run_files()[-1], folder / "zz.json")
    definition = Project.open(folder).definition()
    assert (definition.agent.name, definition.agent.share.metrics) == ("Help Desk", False)
    runs.steered("p", name="Help Desk", share={"texts": False})
    assert Project.open(folder).definition().agent.share.texts is False
    assert Project.open(runs.folder, "sales").file is None
    assert project_folder(folder) == runs.folder


def test_the_pages_take_their_blocks_from_the_latest_run(runs, visit):
    with runs.serve("--status-page") as served:
        page = visit(served.link("Local"))
        expect(page.get_by_text("Latest layout")).to_be_visible(timeout=20_000)
        expect(page.get_by_role("button", name="Customize")).to_be_visible(timeout=20_000)
        assert "Latest layout" in get(served, "/status").text
        page.get_by_role("navigation", name="Views").get_by_role("link", name="Review").click()
        expect(page.get_by_text("politeness").first).to_be_visible(timeout=20_000)
