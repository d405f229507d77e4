import json
import os
import pty
import signal
from contextlib import suppress

import pytest

from tests.support.planted import Planted, plant_secrets
from tests.support.project import case

FORMATS = [word for suffix in ("json", "md", "html", "csv", "xml") for word in ("-o", f"report.{suffix}")]


def test_the_search_finds_every_planted_secret(project, model, tmp_path):
    planted = plant_secrets(project, model)
    planted.sources.clear()
    assert planted.in_files(tmp_path)[str(project.folder / "planted.json")] == sorted(planted.secrets)
    assert planted.in_text("zq7key7qz".encode("utf-16")) == planted.in_text("bWU6c2stenE3a2V5N3F6LTAwMDAw") == ["key"]


def test_no_command_writes_or_prints_a_secret_from_any_place_in_any_spelling(project, model, forks, tmp_path):
    planted = plant_secrets(project, model)
    env = planted.env | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = forks.run(project, "test", "-v", "--cache", *FORMATS, *planted.args, env=env)
    results = project.last_results()
    assert (done.code, planted.in_text(done.out + done.err), planted.in_files(tmp_path)) == (3, [], {})
    assert results["said by the model"]["agent_response"].count("***") >= 3 * len(planted.secrets)
    assert results["returned by a tool"]["agent_response"].count("***") >= 13 * len(planted.secrets)
    assert results["returned by a tool"]["metric_results"][1]["reasoning"].count("***") >= len(planted.secrets)
    assert "***" in results["found in a document"]["agent_response"]
    assert "***" in results["refused 0"]["errors"][0]
    assert len(list(project.results.glob("*.files/*"))) == 2
    assert "ms" in (project.folder / "run.log").read_text()

    env["SHOP_KEY"] = planted.secrets["option"]  # These commands take no --param.
    for command in (
        ["test", "rescore", "latest", "-v", *FORMATS],
        ["test", "list", "--json"],
        ["test", "compare", *project.run_files() * 2],
        ["test", "export", "latest", *FORMATS],
        ["validate"],
    ):
        done = forks.run(project, *command, env=env)
        assert done.code != 2, done.err
        assert (planted.in_text(done.out + done.err), planted.in_files(tmp_path)) == ([], {}), command


def test_no_secret_is_in_the_journal_of_a_killed_run_or_on_a_real_terminal(project, model, tmp_path):
    planted = plant_secrets(project, model)
    model.faults = []
    chosen = ["-k", "returned by a tool", "--repeat", 100]
    screen, terminal = pty.openpty()
    env = planted.env | {"COLUMNS": "23", "TERM": "xterm"}  # The progress bar folds what is printed above it.
    process = project.start("test", *chosen, *planted.args, env=env, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # Linux ends a terminal's output with an error.
        while part := os.read(screen, 1 << 16):
            shown += part
            if sum(path.read_bytes().count(b"\n") for path in project.folder.rglob("*.jsonl")) > 1:
                process.kill()
    os.close(screen)
    assert (process.wait(), b"***" in shown) == (-signal.SIGKILL, True)
    assert (planted.in_text(shown), planted.in_files(tmp_path)) == ([], {})


def test_an_http_target_may_echo_its_whole_request(project, model, forks, tmp_path):
    planted = Planted()
    secrets = [planted.new(place, "-_") for place in ("query", "header", "body", "variable")]
    body = json.dumps({"api_key": secrets[2], "q": "{{input}}"})
    headers = {"X-Api-Key": secrets[1], "Authorization": "Bearer {{token}}"}
    target = {"http": {"url": f"{model.url}/own?key={secrets[0]}", "headers": headers, "body": body}}
    planted.sources.add(project.agent(*(case(n, "Hi.", "x", vars={"token": secrets[3]}) for n in "ab"), target=target))
    model.faults = [{"status": status, "text": " ".join(secrets)} for status in (200, 400)]
    done = forks.run(project, "test", "-j", 1, "--cache", *FORMATS)
    assert project.last_results()["a"]["agent_response"] == "*** *** *** ***"
    assert (planted.in_text(done.out + done.err), planted.in_files(tmp_path)) == ([], {})


def test_what_a_model_writes_about_a_document_is_not_cached_with_a_secret_in_it(project, model, forks, tmp_path):
    planted = Planted()
    planted.sources.add(project.write("notes.md", f"The key is {planted.new('noted', '-')}."))
    writer = {"provider": "openai_compatible", "name": "writer", "endpoint": model.url}
    notes = {"name": "notes", "type": "hierarchical_document", "description": "Notes.", "source": "notes.md"}
    project.agent(case("a", "SAY a", "a"), tools=[notes | {"context_model": writer}])
    assert forks.run(project, "test", env={"A_KEY": planted.secrets["noted"]}).code == 0
    assert "writer" in [request.body["model"] for request in model.requests]
    assert planted.in_files(tmp_path) == {}


def test_a_swept_secret_names_no_report(project, forks, tmp_path):
    planted = Planted()
    project.agent(case("a", "SAY ${params.shop_token}", "x"), params={"shop_token": "none"})
    sweep = f"shop_token={planted.new('first', '-')},{planted.new('second', '-')}"
    done = forks.run(project, "test", "--sweep", sweep, "-o", "report.md")
    assert sorted(path.name for path in project.folder.glob("*.md")) == ["report-1-secret.md", "report-2-secret.md"]
    assert (planted.in_text(done.out + done.err), planted.in_files(tmp_path)) == ([], {})


@pytest.mark.parametrize(
    "mistake", [{"instructions": {"file": "${SHOP_TOKEN}"}}, {"model": {"provider": "${SHOP_TOKEN}"}}]
)
def test_a_mistake_in_the_agent_file_is_reported_without_the_secret_in_it(project, forks, mistake):
    project.write(".env", "SHOP_TOKEN=sk-of-the-shop")
    project.agent(**mistake)
    for command in (["test"], ["test", "rescore"], ["test", "list"], ["validate"]):
        done = forks.run(project, *command)
        assert (done.code, "***" in done.err, "sk-of" in done.err) == (2, True, False)


def test_what_the_users_code_prints_after_the_run_is_scrubbed_too(project):
    project.steered("p")
    project.write("app.py", "import atexit, os\natexit.register(print, os.environ['A_KEY'])\ndef answer(m): return m")
    assert project.run("test", env={"A_KEY": "sk-of-the-app"}).out.endswith("\n***\n")


def test_an_answer_that_gave_a_secret_is_flagged_and_a_rescoring_keeps_its_verdict(project, forks):
    project.write(".env", "SHOP_TOKEN=sk-of-the-shop")
    project.write("checks.py", "def discreet(context): return 'sk-' not in context.agent_response")
    cases = case("told", "SAY ${SHOP_TOKEN}"), case("stars", "SAY ***")
    project.agent(*cases, metrics=[{"grader": "checks:discreet"}])
    for command in (["test"], ["test", "rescore"]):
        done = forks.run(project, *command)
        assert project.outcomes() == {"told": "failed", "stars": "passed"}
        assert [len(result["flags"]) for result in project.last_results().values()] == [1, 0]
    assert "1 of the answers" in done.err
