"""Blame takes the two runs that the gate would, and says what it takes, sends and writes."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import holodeck
from holodeck.config.document import Map
from holodeck.config.setups import can_drop_param
from tests.integration.cli.test_blame import CULPRITS, NEW, OLD, calls, refusing, write_agent
from tests.support.project import case


def run(project, version, prompt, **more):
    write_agent(project, version, prompt, **more)
    holodeck.evaluate(project.folder)
    project.write("calls.log", "")


def blame(project, **options):
    return str(holodeck.blame(agent=project.folder, **options))


def test_a_red_run_is_no_base_and_a_good_one_that_is_dated_ahead_is(project):
    run(project, "v1", OLD)
    with pytest.raises(holodeck.ConfigError, match="no earlier run to compare with"):
        blame(project)
    (good,) = project.run_files()
    saved = json.loads(good.read_text())
    ahead = datetime.now(UTC) + timedelta(hours=1)
    saved["metadata"]["created_at"] = saved["report"]["timestamp"] = ahead.isoformat()
    good.write_text(json.dumps(saved))
    run(project, "v2", NEW)
    run(project, "v2", NEW)
    done = project.run("test", "blame", "--json")
    assert done.json["culprits"] == CULPRITS
    base, new, *_ = done.err.splitlines()
    assert (base.startswith("Base: prompt v1"), good.stem in base, new.startswith("New: prompt v2")) == (True,) * 3
    assert "passing over 1 red run" in base


def test_an_outage_is_not_reported_as_no_regression(project, monkeypatch):
    run(project, "v1", OLD)
    monkeypatch.setenv("OUTAGE", "1")
    run(project, "v2", NEW)
    done = project.run("test", "blame", "--json")
    assert (done.code, done.json["unexplained"]) == (3, ["cats", "dogs", "owls", "bees"])
    assert "4 cases broke in one of the runs, and could not be compared: cats, dogs, owls, bees." in done.err
    assert "No case regressed" not in done.err


def test_a_quoted_param_is_one_edit_beside_those_of_the_prompt_and_is_announced(project):
    for pet, rest in (("dogs", "Bye.\nKnow bees."), ("owls", "Bye now.")):
        inline = {"inline": f"Know cats. Know ${{params.pet}}. {rest}"}
        run(project, "v1", "", params={"pet": pet}, instructions=inline)
    done = project.run("test", "blame", "--json", "--write", "fixed.md")
    param = {"edits": [{"kind": "param", "old": "pet=dogs", "new": "pet=owls"}], "cases": ["dogs"]}
    assert done.json["culprits"] == [CULPRITS[1], param]
    assert "Searching 3 edits" in done.err
    assert done.err.index("Some attempts send the old params: pet=dogs.") < done.err.index("noise on standard")
    assert "contains the values of ${params.pet}" in done.err


def test_write_keeps_the_files_form_shows_its_changes_and_a_later_miss_keeps_the_marks(project):
    run(project, "v1", OLD)
    run(project, "v2 # ours", NEW)
    with pytest.raises(holodeck.ConfigError, match="cannot be written"):
        blame(project, write=project.folder / "app.py/fixed.md")
    assert calls(project) == []

    prompt = project.folder / "prompt.md"
    prompt.write_bytes(prompt.read_bytes().replace(b"\n", b"\r\n"))
    assert "\n+Know bees.\n" in blame(project, write=prompt)
    written = prompt.read_bytes()
    assert b"version: v2-fixed # ours\r\n" in written
    assert written.count(b"\n") == written.count(b"\r\n")

    project.write("app.py", "def answer(message, prompt):\n    return 'no'\n")
    assert "No edit was found" in blame(project)
    assert holodeck.compare(agent=project.folder).to_dict()["blame"]["culprits"] == CULPRITS


def test_a_retired_model_is_not_said_to_fail(project, model):
    project.agent(case("a", "SAY yes", "yes"))
    holodeck.evaluate(project.folder)
    project.agent(case("a", "SAY yes", "yes"), model={"name": "tiny"}, instructions={"inline": "Help.\nSmile."})
    refusing(model, lambda _: True)
    holodeck.evaluate(project.folder)
    lying = model.gate
    model.gate = lambda body: {"status": 404, "text": "no such model"} if body["model"] == "small" else lying(body)
    assert "the old model never answered: a" in blame(project)


def test_a_prompt_file_that_the_target_reads_itself_is_no_other_change_and_a_missing_price_is_said_plainly(project):
    reads = f"open({str(project.folder / 'prompt.md')!r}).read()"
    app = f'def answer(message):\n    return "yes" if "Know" in {reads} else "no"\n'
    project.write("own.py", app)
    run(project, "v1", OLD, target={"python": "own.py:answer"}, price=None)
    run(project, "v2", "Hi.", target={"python": "own.py:answer"}, price=None)
    out = blame(project)
    assert ("does not take the prompt" in out, "changed too" in out) == (True, False)
    with pytest.raises(holodeck.ConfigError, match=r"^--max-cost needs the price"):
        blame(project, max_cost=1)


def test_python_confirms_and_blames(project):
    run(project, "v1", OLD)
    run(project, "v2", NEW)
    assert not holodeck.confirm(agent=project.folder)
    assert holodeck.compare(agent=project.folder).confirmed == ["dogs", "bees"]
    found = holodeck.blame("v1", "v2", agent=project.folder, write=project.folder / "fixed.md")
    assert found.to_dict()["culprits"] == CULPRITS
    assert str(found).startswith("2 of 4 edits explain both regressions.")
    assert "Know bees." in (project.folder / "fixed.md").read_text()


@pytest.mark.parametrize("name", ["api_host", "apiHost", "dry-run"])
def test_a_param_that_is_named_like_a_place_is_never_dropped(name):
    assert not can_drop_param(name, Map())
