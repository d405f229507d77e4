import subprocess
import sys
from typing import get_args

import pytest

from holodeck.cli.init import PROVIDERS
from holodeck.config.schema.model import ProviderName
from tests.support.project import case


def test_validate_needs_no_variables_and_lists_those_that_test_needs(project, model):
    project.copy_compat("bike-workshop")
    project.write("tools.py", "raise SystemExit('imported')\ndef check_stock(): ...\ndef quote_repair(): ...")
    done = project.run("validate")
    assert done.code == 0
    assert "MODEL_KEY (agent.yaml:7)" in done.out
    done = project.run("test")
    assert (done.code, model.requests) == (2, [])
    assert "agent.yaml:7: ${MODEL_KEY} is not set" in done.err


@pytest.mark.parametrize("command", [["validate"], ["test"], ["test", "list"], ["test", "view"]])
def test_a_mistake_exits_2_with_its_place_before_any_call(project, model, command):
    project.agent(case("a", "hi"), model={"temprature": 1})
    done = project.run(*command)
    assert (done.code, model.requests) == (2, [])
    assert done.err == "Error: agent.yaml:6: model.temprature: unknown key. Did you mean 'temperature'?\n"


def test_a_missing_agent_file_points_to_init(project):
    done = project.run("test")
    assert done.code == 2
    assert "holodeck init" in done.err


def test_what_cannot_be_run_stops_the_run_and_is_named_by_validate(project, model):
    project.agent(case("a", "hi", "hi"), model={"provider": "ollama"}, claude={"web_search": True})
    done = project.run("test")
    assert (done.code, model.requests) == (2, [])
    assert "claude.web_search" in done.err
    done = project.run("validate")
    assert done.code == 0
    assert "claude.web_search" in done.out


def test_init_offers_every_provider():
    assert get_args(ProviderName) == PROVIDERS


@pytest.mark.parametrize("provider", PROVIDERS)
def test_init_writes_a_valid_agent(project, provider):
    assert project.run("init", "no: 1", "--provider", provider).code == 0
    assert "is valid: no: 1, 3 cases" in project.run("validate", "no: 1").out
    assert (project.folder / "no: 1" / ".gitignore").read_text() == ".env\n"


def test_init_overwrites_nothing(project):
    project.write("prompt.md", "mine")
    assert project.run("init").code == 2
    assert [(path.name, path.read_text()) for path in project.folder.iterdir()] == [("prompt.md", "mine")]


def test_the_local_starter_passes_its_own_cases(project, small_model):
    project.run("init", "--provider", "local")
    done = project.run("test")
    assert done.code == 0, done.out


def test_help_loads_no_heavy_library():
    code = (
        "import sys, holodeck.cli.main; print(*{'pydantic', 'openai', 'rich', 'yaml', 'streamlit'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_an_empty_variable_never_falls_back_on_another_server(project, model):
    project.agent(case("a", "hi", "hi"), model={"provider": "openai", "api_key": "k", "endpoint": "${URL}"})
    done = project.run("test", env={"URL": "", "OPENAI_BASE_URL": model.url})
    assert (done.code, model.requests) == (2, [])
    assert "${URL} is empty" in done.err


def test_output_may_not_overwrite_the_agent(project):
    before = project.agent(case("a", "hi", "hi")).read_bytes()
    assert project.run("test", "-o", "agent.yaml").code == 2
    assert (project.folder / "agent.yaml").read_bytes() == before


def test_options_that_do_nothing_and_checks_that_cannot_pass_are_named(project):
    metrics = [{"metric": "bleu", "case_insensitive": True, "threshold": 70}]
    tool = project.function_tool("stock", "def stock(): ...")
    project.agent(case("a", "hi", "hi", expected_tools=["stok"]), metrics=metrics, tools=[tool])
    out = project.run("validate").out
    assert "not applied: bleu.case_insensitive" in out
    assert "no answer can reach its threshold" in out
    assert "Did you mean 'stock'?" in out
