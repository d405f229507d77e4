"""`holodeck test blame` names the edits that broke each case, and Compare shows them."""

import json
import signal
import sys

import pytest
import yaml

from tests.support import mcp_server
from tests.support.project import case, wait_until

AGENT = """
import json, os, pathlib, time
here = pathlib.Path(__file__).parent

def answer(message, prompt, params):
    print("noise on standard output")
    os.write(1, b"and beneath Python\\n")
    with (here / "calls.log").open("a") as log:
        log.write(json.dumps([message, prompt, params]) + "\\n")
    if os.environ.get("HANG") == message:
        time.sleep(60)
    if os.environ.get("OUTAGE"):
        raise ConnectionError("no route")
    is_right = f"Know {message}." in prompt and params.get("forget") != message and os.environ.get("FAIL") != message
    return {"text": "yes" if is_right else "no", "cost": 0.01}
"""
OLD = "Be brief.\nKnow cats. Know dogs.\nKnow owls.\n\nKnow bees.\nThanks."
NEW = "Be very brief.\nKnow cats.\nKnow owls.\n\nThanks.\nSmile."
FIXED = "Be very brief.\nKnow cats. Know dogs.\nKnow owls.\n\nKnow bees.\nThanks.\nSmile."
CULPRITS = [
    {"edits": [{"kind": "removed", "old": "Know dogs.", "new": ""}], "cases": ["dogs"]},
    {"edits": [{"kind": "removed", "old": "Know bees.", "new": ""}], "cases": ["bees"]},
]


def write_agent(project, version, prompt, **more):
    project.write("app.py", AGENT)
    project.write("prompt.md", f"---\n# Ask Ann first.\nversion: {version}\ntags: [zoo]\n---\n{prompt}\n")
    agent = {"name": "helper", "target": {"python": "app.py:answer"}, "instructions": {"file": "prompt.md"}}
    agent["test_cases"] = [case(name, name, "yes") for name in ("cats", "dogs", "owls", "bees")]
    agent |= {"evaluations": {"metrics": [{"metric": "equality"}]}, "price": {"input": 1, "output": 1}, **more}
    project.write("agent.yaml", yaml.safe_dump(agent))


def run(project, version, prompt, *args, env=None, **more):
    write_agent(project, version, prompt, **more)
    done = project.run("test", *args, env=env)
    assert done.code in (0, 1), done.err
    project.write("calls.log", "")


def calls(project):
    return [json.loads(line) for line in (project.folder / "calls.log").read_text().splitlines()]


@pytest.fixture
def regressed(project):
    run(project, "v1", OLD)
    run(project, "v2", NEW)
    return project


def test_the_edits_are_named_then_marked_in_compare_and_the_prompt_is_fixed(regressed):
    project = regressed
    runs = project.run_files()
    assert "holodeck test blame version:v1 version:v2" in project.run("test", "compare", "v1", "v2").out

    done = project.run("test", "blame", "--json", "--write", "prompt.md")

    assert (done.code, done.json) == (0, {"culprits": CULPRITS, "unexplained": [], "calls": len(calls(project))})
    assert "\nSearching 4 edits for 2 regressed cases, with at most 430 attempts (about $4.30)." in done.err
    assert "1/2 cases searched" in done.err
    assert '2 of 4 edits explain both regressions.\n  removed a sentence of line 2, "Know dogs."    dogs\n' in done.err
    assert sorted(call[:2] for call in calls(project)[-2:]) == [["bees", FIXED], ["dogs", FIXED]]
    written = (project.folder / "prompt.md").read_text()
    assert written == f"---\n# Ask Ann first.\nversion: v2-fixed\ntags: [zoo]\n---\n{FIXED}\n"
    assert project.run_files() == runs
    for form in ("text", "markdown"):
        compared = project.run("test", "compare", "--format", form).out
        assert "-Know bees.    ← breaks bees\n" in compared
        assert "-Know cats. Know dogs.    ← breaks dogs\n" in compared
        assert (compared.count("←"), "test blame" in compared) == (2, False)
    assert project.run("test", "compare", *runs, "--json").json["blame"] == done.json

    (stored,) = project.folder.glob(".holodeck/helper/blame/*.json")
    stored.write_text('{"culprits": [{"edits": 3')
    assert project.run("test", "compare", "--json").json["blame_command"].startswith("holodeck test blame ")


def test_write_replaces_no_other_file_and_writes_nothing_if_a_case_still_fails(regressed):
    project = regressed
    project.write("prompt.md", "Work in progress.")
    done = project.run("test", "blame", "--write", "prompt.md")
    assert (done.code, "would overwrite prompt.md" in done.err, calls(project)) == (2, True, [])

    done = project.run("test", "blame", "--write", "new/fixed.md", env={"FAIL": "bees"})
    assert "Not explained, because the old setup now fails as well: bees" in done.out
    assert (done.code, (project.folder / "new").exists()) == (1, False)

    assert project.run("test", "blame", "--write", "new/fixed.md").code == 0
    assert (project.folder / "new/fixed.md").read_text() == f"---\nversion: v2-fixed\ntags:\n- zoo\n---\n{FIXED}\n"


def test_write_keeps_no_old_line_beside_its_unalike_replacement(project):
    run(project, "v1", "Know cats.\nKnow owls.")
    run(project, "v2", "Never mention felines\nKnow owls.\nSmile.")
    done = project.run("test", "blame", "--write", "fixed.md")
    assert (project.folder / "fixed.md").read_text().endswith("---\nKnow cats.\nKnow owls.\nSmile.\n")
    assert 'could contradict it: "Never mention felines"' in done.out


def test_after_a_change_of_provider_the_old_setup_is_not_said_to_fail(project):
    run(project, "v1", OLD, model={"provider": "anthropic", "name": "one"})
    run(project, "v2", f"{OLD}\nSmile.", model={"provider": "openai", "name": "two"}, env={"FAIL": "cats"})
    done = project.run("test", "blame", env={"FAIL": "cats"})
    assert ("fails as well" in done.out, "The provider changed too" in done.out) == (False, True)


def test_an_outage_names_nothing_and_max_cost_and_ctrl_c_keep_what_was_found(regressed):
    project = regressed
    done = project.run("test", "blame", "--json", env={"OUTAGE": "1"})
    assert (done.code, done.json["culprits"], done.json["unexplained"]) == (3, [], ["dogs", "bees"])
    assert "no route" in done.err

    done = project.run("test", "blame", "--json", "--max-cost", "0.155", "--write", "fixed.md")
    assert (done.code, done.json) == (130, {"culprits": CULPRITS[:1], "unexplained": ["bees"], "calls": 15})
    assert not (project.folder / "fixed.md").exists()

    project.write("calls.log", "")
    process = project.start("test", "blame", "--json", env={"HANG": "bees"})
    wait_until(lambda: '["bees"' in (project.folder / "calls.log").read_text())
    process.send_signal(signal.SIGINT)
    done = project.finish(process)
    assert (done.code, done.json["culprits"]) == (130, CULPRITS[:1])
    compared = project.run("test", "compare").out
    assert "← breaks dogs" in compared
    assert "holodeck test blame" in compared


def test_a_new_param_is_an_edit_and_an_agent_with_side_effects_is_not_called_unasked(project):
    run(project, "v1", OLD, params=dict.fromkeys("abcdefgh", "dry"))
    run(project, "v1", OLD, params=dict.fromkeys("abcdefgh", "warm") | {"forget": "owls"}, execution={"confirm": False})
    done = project.run("test", "blame")
    assert (done.code, "add --yes" in done.err, calls(project)) == (2, True, [])
    done = project.run("test", "blame", "--yes")
    assert "1 of 9 edits explains the regression.\n  changed param forget from not set to owls    owls" in done.out
    assert "changed too" not in done.out


def test_a_param_that_an_inline_prompt_quotes_is_blamed_and_not_the_line(project):
    inline = {"instructions": {"inline": "Know cats. Know ${params.pet}."}}
    run(project, "v1", "", params={"pet": "dogs"}, **inline)
    run(project, "v1", "", params={"pet": "owls"}, **inline)
    (culprit,) = project.run("test", "blame", "--json").json["culprits"]
    assert culprit == {"edits": [{"kind": "param", "old": "pet=dogs", "new": "pet=owls"}], "cases": ["dogs"]}


def test_a_run_file_sets_no_address_fills_in_no_variable_and_a_redacted_prompt_is_not_used(project):
    run(project, "v1", OLD, "--param", "host=elsewhere.invalid")
    run(project, "v2", NEW, "--param", "host=here.invalid")
    done = project.run("test", "blame", "--param", "host=here.invalid")
    assert (done.code, "its param host may feed an address" in done.err, calls(project)) == (2, True, [])

    secret = {"ZOO_API_KEY": "sk-zoo-0123456789abcdefghij"}
    run(project, "v3", OLD + " ${ZOO_API_KEY}", env=secret)
    run(project, "v4", NEW, env=secret)
    assert project.run("test", "blame", "--json", env=secret).json["culprits"] == CULPRITS
    assert secret["ZOO_API_KEY"] not in json.dumps(calls(project))

    run(project, "v5", f"{OLD} {secret['ZOO_API_KEY']}", env=secret)
    done = project.run("test", "blame", "v5", "v4", env=secret)
    assert (done.code, "its prompt was redacted" in done.err, calls(project)) == (2, True, [])


def test_noise_is_not_searched_and_a_change_of_code_is_not_explained(project):
    run(project, "v1", OLD)
    run(project, "v2", f"{OLD}\nSmile.", env={"FAIL": "cats"})
    project.run("test", "confirm")
    project.write("calls.log", "")
    done = project.run("test", "blame")
    assert (done.code, "passed again in their retests: cats" in done.out, calls(project)) == (0, True, [])

    project.write("app.py", AGENT.replace("is_right = ", "is_right = message != 'owls' and "))
    project.run("test")
    done = project.run("test", "blame", "v1", "latest", "--json")
    assert (done.code, done.json["culprits"], done.json["unexplained"]) == (0, [], ["owls"])
    assert "The code, tools, data or other settings changed too" in done.err


def refusing(model, is_wrong):
    """Has the scripted model give a wrong answer to some requests."""
    reply = {"choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "no"}}]}
    wrong = {"status": 200, "text": json.dumps(reply), "content_type": "application/json"}
    model.gate = lambda body: wrong if is_wrong(body) else None


def test_a_model_and_a_setting_that_only_break_a_case_together_are_found(project, model):
    refusing(model, lambda body: body["model"] == "tiny" and body.get("temperature") == 1)
    project.agent(case("a", "SAY yes", "yes"), model={"top_p": 0.5})
    project.run("test")
    changed = {"name": "tiny", "temperature": 1, "max_tokens": 50}
    project.agent(case("a", "SAY yes", "yes"), model=changed, instructions={"inline": "Help.\nSmile."})
    project.run("test", "--cache")
    (culprit,) = project.run("test", "blame", "--json").json["culprits"]
    assert culprit["edits"] == [
        {"kind": "model", "old": "small", "new": "tiny"},
        {"kind": "setting", "old": "", "new": "temperature=1.0"},
    ]


def test_with_the_old_model_retired_the_prompt_is_still_searched(project, model):
    project.agent(case("a", "SAY yes", "yes"))
    project.run("test")
    project.agent(case("a", "SAY yes", "yes"), model={"name": "tiny"}, instructions={"inline": "Help.\nLie.\nSmile."})
    refusing(model, lambda body: "Lie." in json.dumps(body))
    project.run("test")
    lying = model.gate
    model.gate = lambda body: {"status": 404, "text": "no such model"} if body["model"] == "small" else lying(body)
    done = project.run("test", "blame")
    assert (done.code, 'added line 2, "Lie."    a' in done.out, "the new model was used" in done.out) == (0, True, True)


def test_a_tool_server_is_started_once_for_every_mixture_of_prompts(project, model):
    starts = project.write("starts.log", "")
    tool = {"name": "kit", "type": "mcp", "description": "Tools.", "command": sys.executable}
    tool |= {"args": [mcp_server.__file__], "env": {"STARTS": str(starts)}}
    refusing(model, lambda body: "Lie." in json.dumps(body))
    for prompt in ("Help.", "Help.\nOne.\nLie.\nTwo."):
        project.agent(case("a", "SAY yes", "yes"), tools=[tool], instructions={"inline": prompt})
        project.run("test")
    starts.write_text("")
    assert 'added line 3, "Lie."' in project.run("test", "blame").out
    assert len(starts.read_text().split()) == 1


def test_a_service_that_takes_the_prompt_is_searched_and_one_that_does_not_is_not_called(project, model):
    refusing(model, lambda body: "Lie." in json.dumps(body))
    for system, expected in (("{{prompt}}", 'added line 2, "Lie."'), (None, "does not take the prompt")):
        for prompt in ("Help.", "Help.\nLie."):
            messages = [{"role": "system", "content": system or prompt}, {"role": "user", "content": "{{input}}"}]
            http = {"url": f"{model.url}/chat/completions", "body": {"model": "m", "messages": messages}}
            http["response"] = {"text": "choices[0].message.content"}
            agent = {"name": "helper", "target": {"http": http}, "instructions": {"inline": prompt}}
            agent |= {"evaluations": {"metrics": [{"metric": "equality"}]}, "test_cases": [case("a", "SAY yes", "yes")]}
            project.write("agent.yaml", yaml.safe_dump(agent))
            project.run("test")
        model.requests.clear()
        assert expected in project.run("test", "blame").out
        assert bool(model.requests) == bool(system)
