import json
import signal

import pytest

from holodeck.config.checks import check_agent
from holodeck.config.loader import load_agent
from holodeck.config.params import combinations
from holodeck.errors import ConfigError
from tests.support.project import case, wait_until

HELLO = case("hello", "SAY x", "x")
JUDGED = [{"name": "Tone", "criteria": "It is polite.", "evaluation_steps": ["Read it."]}]
AGENT = "name: helper\nmodel: {provider: openai, name: small}\ninstructions: {inline: Help.}\n"


def every_metadata(project):
    return [json.loads(path.read_bytes())["metadata"] for path in project.run_files()]


def settings(project, *names):
    return [tuple(metadata["params"][name] for name in names) for metadata in every_metadata(project)]


def asked(model):
    return [(request.body["model"], request.body.get("temperature")) for request in model.requests]


def test_a_param_fills_its_places_and_is_saved_with_the_label_and_who_started_the_run(project, model):
    project.agent(
        case("hello", "SAY ${params.word}", "${params.word}"),
        params={"tone": "brief", "word": "x"},
        instructions={"inline": "Be ${params.tone}."},
    )
    assert project.run("test", env={"GITHUB_ACTOR": "octo"}).code == 0
    given = "--param", "tone=kind, and a=b", "--param", "région=007", "--label", "new tone"
    done = project.run("test", *given, env={"HOLODECK_USER": "Ann Lee", "GITHUB_ACTOR": "octo"})
    assert (done.code, "région=007" in done.out) == (0, True)
    assert [request.body["messages"][0]["content"] for request in model.requests] == ["Be brief.", "Be kind, and a=b."]
    first, second = every_metadata(project)
    assert [(run["label"], run["started_by"]) for run in (first, second)] == [(None, "octo"), ("new tone", "Ann Lee")]
    assert second["params"] == {
        "tone": "kind, and a=b",
        "word": "x",
        "région": "007",
        "model": "small",
        "provider": "openai_compatible",
        "prompt_version": second["prompt_version"]["version"],
    }
    assert first["setup_hash"] != second["setup_hash"]


def test_model_and_temperature_change_the_agent_but_not_its_judge_or_price(project, model):
    project.agent(HELLO, metrics=JUDGED, model={"temperature": 0.2}, price={"input": 1000, "output": 2000})
    project.run("test", "--param", "temperature=0.9", "--sweep", "model=small,large")
    assert [each for each in asked(model) if each[1] == 0.9] == [("small", 0.9), ("large", 0.9)]
    assert {name for name, temperature in asked(model) if temperature != 0.9} == {"small"}
    first, second = (json.loads(path.read_bytes())["report"]["results"][0] for path in project.run_files())
    assert (first["cost"], second["cost"]) == (pytest.approx(0.04), None)
    assert first["judge_cost"] == second["judge_cost"] > 0
    assert first["case_hash"] == second["case_hash"]


def test_a_judge_that_is_an_alias_of_the_model_stays(project):
    text = """
        name: helper
        model: &own {provider: openai, name: small, price: {input: 1, output: 2}}
        instructions: {inline: Help.}
        evaluations: {model: *own, metrics: [{metric: fluency}]}
    """
    agent = load_agent(project.write("agent.yaml", text), params={"model": "large"}).agent
    assert (agent.model.name, agent.model.price) == ("large", None)
    assert (agent.evaluations.model.name, agent.evaluations.model.price.input) == ("small", 1)


def test_a_default_may_use_variables_and_earlier_params_but_what_is_given_stays_as_typed(project, monkeypatch):
    monkeypatch.setenv("ZONE", "eu")
    text = AGENT + "params: {size: s, host: '${params.size}.${ZONE}'}\ndescription: at ${params.host}"
    path = project.write("agent.yaml", text)
    assert load_agent(path).agent.description == "at s.eu"
    assert load_agent(path, params={"size": "xl"}).agent.description == "at xl.eu"
    agent = load_agent(path, params={"host": "${ZONE}", "top_k": "1", "top_p": "2"}).agent
    assert agent.description == "at ${ZONE}"
    assert agent.params == {"size": "s", "host": "${ZONE}", "top_k": "1", "top_p": "2"}


def test_a_target_gets_the_params_and_a_secret_one_is_not_saved(project):
    project.write("app.py", "def answer(message, params, model): return f'{model} {sorted(params.items())}'")
    expected = "large [('api_key', 'SECRET-of-the-app'), ('depth', '2'), ('model', 'large')]"
    agent = {"name": "helper", "target": {"python": "app.py:answer"}, "params": {"depth": 2}}
    checked = {"evaluations": {"metrics": [{"metric": "equality"}]}, "test_cases": [case("a", "a", expected)]}
    project.write("agent.yaml", json.dumps(agent | checked))
    done = project.run("test", "--param", "model=large", "--param", "api_key=SECRET-of-the-app")
    assert (done.code, settings(project, "model", "api_key")) == (0, [("large", "***")])
    assert "SECRET" not in done.out + done.err + project.run_files()[0].read_text()


def test_a_sweep_makes_a_run_and_a_report_for_each_combination_and_exits_with_the_worst(project, model):
    project.agent(case("hello", "SAY ${params.word}", "x"), params={"word": "x"})
    done = project.run("test", "--sweep", "model=org/a, b,b", "--sweep", "word=y,x", "--label", "all", "-o", "r.md")
    assert done.code == 1
    assert settings(project, "model", "word") == [("org/a", "y"), ("org/a", "x"), ("b", "y"), ("b", "x")]
    assert [name for name, _ in asked(model)] == ["org/a", "org/a", "b", "b"]
    assert {metadata["label"] for metadata in every_metadata(project)} == {"all"}
    assert {path.stem for path in project.folder.glob("*.md")} == {"r-org-a-y", "r-org-a-x", "r-b-y", "r-b-x"}


def test_values_that_read_alike_do_not_overwrite_each_others_report(project):
    project.agent(HELLO)
    project.run("test", "--sweep", "bias=-1,1", "-o", "r.md")
    assert {path.stem for path in project.folder.glob("*.md")} == {"r-1-1", "r-2-1"}


def test_a_sweep_makes_at_most_200_runs():
    assert len(combinations({}, {"a": list("0123456789"), "b": list(map(str, range(20)))})) == 200
    with pytest.raises(ConfigError, match="at most 200 runs"):
        combinations({}, {str(name): ["0", "1"] for name in range(60)})


def test_an_interrupt_ends_a_sweep_and_resume_finishes_its_run_with_the_same_params(project, model):
    source = "import os, time\ndef wait(): time.sleep(float(os.environ.get('PAUSE', 0))); return 'x'"
    project.agent(HELLO, case("slow", "CALL wait {}", "x"), tools=[project.function_tool("wait", source)])
    process = project.start("test", "--sweep", "model=a,b", env={"PAUSE": "60"})
    wait_until(lambda: any(path.read_bytes().count(b"\n") == 2 for path in project.folder.rglob("*.jsonl")))
    process.send_signal(signal.SIGINT)
    assert (project.finish(process).code, project.run("test", "--resume").code) == (130, 0)
    assert (settings(project, "model"), {name for name, _ in asked(model)}) == ([("a",), ("a",)], {"a"})


def test_a_preset_gives_options_and_the_command_line_wins(project):
    nightly = {"params": {"tone": "kind"}, "sweep": {"model": ["a", "b"]}, "label": "night", "repeat": 2, "tags": "x"}
    cases = case("tagged", "SAY x", "x", tags=["x"]), case("other", "SAY x", "x", tags=["y"])
    project.agent(*cases, params={"tone": "brief"}, presets={"Every night": nightly})
    assert project.run("test", "--preset", "Every night").code == 0
    assert [result["case_id"] for result in project.last_run()["report"]["results"]] == ["tagged", "tagged"]
    own = "--param", "model=c", "--sweep", "tone=dry", "--label", "mine", "--repeat", 1, "--tag", "y"
    assert project.run("test", "--preset", "Every night", *own).code == 0
    assert [result["case_id"] for result in project.last_run()["report"]["results"]] == ["other"]
    assert settings(project, "model", "tone") == [("a", "kind"), ("b", "kind"), ("c", "dry")]
    assert [metadata["label"] for metadata in every_metadata(project)] == ["night", "night", "mine"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--param tone", "write it as NAME=VALUE"),
        ("--sweep model=,", "the sweep of model has no values"),
        ("--sweep temperature=0,hot", "temperature: this must be a number"),
        ("--sweep model=a,b --param model=c", "model is given to both --param and --sweep"),
        ("--sweep model=a,b --resume", "--resume takes its cases"),
        ("--preset nightly", "there is no preset 'nightly'. Did you mean 'Nightly'?"),
    ],
)
def test_a_mistake_in_the_options_is_found_before_any_model_is_called(project, model, options, message):
    project.agent(HELLO, presets={"Nightly": {}})
    done = project.run("test", *options.split())
    assert (done.code, model.requests, project.run_files()) == (2, [], [])
    assert message in done.err


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        ("params: {tone: a}", {"tones": "b"}, "there is no param 'tones'. Did you mean 'tone'?"),
        ("", {"modle": "b"}, "Did you mean 'model'?"),
        ("", {"model": ""}, "--param model: this must not be blank"),
        ("", {"temperature": "9"}, "--param temperature: this must be less than or equal to 2"),
        ("", {"provider": "anthropic"}, "--param provider: a param's name may"),
        ("params: {a b: 1}", {}, "agent.yaml:4: params.a b: a param's name may"),
        ("params: [tone]", {}, "agent.yaml:4: params: write each param with its default"),
        (
            "params: {tone: [a, b]}",
            {},
            "agent.yaml:4: params.tone: a param's default must be a single string or number",
        ),
        ("params: {a: '${params.b}', b: 1}", {}, "A param can use only those above it"),
        ("author: ${params.tone}", {}, "agent.yaml:4: ${params.tone} has no value. Give it a default"),
        ("params: {tone: a}\nauthor: ${params.ton}", {}, "agent.yaml:5: ${params.ton} has no value. Did you mean"),
        ("params: {tone: a}\nauthor: ${params.tone}", {"tone": ""}, "has no value. Give it a value."),
        ("presets: {N: {param: {a: 1}}}", {}, "presets.N.param: unknown key. Did you mean 'params'?"),
        ("presets: {N: {repeat: 0}}", {}, "presets.N.repeat: this must be greater than or equal to 1"),
        ("presets: {N: {sweep: {modle: [a]}}}", {}, "agent.yaml:4: presets.N.sweep.modle: there is no param"),
        ("presets: {N: {sweep: {model: []}}}", {}, "presets.N.sweep.model: a sweep needs at least one value"),
        ("presets: {N: {params: {provider: x}}}", {}, "presets.N.params.provider: a param's name may"),
    ],
)
def test_a_mistake_in_params_or_presets_says_where_it_is(project, text, given, message):
    with pytest.raises(ConfigError) as raised:
        check_agent(load_agent(project.write("agent.yaml", AGENT + text), params=given))
    assert message in str(raised.value)


def test_a_rescore_uses_the_params_of_its_run(project):
    project.agent(case("hello", "SAY y", "${params.word}"), params={"word": "x"})
    assert project.run("test", "--param", "word=y").code == 0
    assert project.run("test", "rescore").code == 0
    assert settings(project, "word") == [("y",), ("y",)]


def test_a_name_that_is_swept_twice_is_refused(project, model):
    project.agent(HELLO)
    done = project.run("test", "--sweep", "model=a", "--sweep", "model=b")
    assert (done.code, "model is given twice" in done.err, model.requests) == (2, True, [])


def test_a_sort_key_is_no_secret(project):
    project.agent(case("hello", "SAY created_at", "created_at"))
    assert project.run("test", "--param", "sort_key=created_at", "--param", "openai_key=sk-0123456789").code == 0
    assert settings(project, "sort_key", "openai_key") == [("created_at", "***")]
    assert "sk-0123456789" not in project.run_files()[0].read_text(encoding="utf-8")


def test_a_rescore_with_params_asks_for_the_key_of_an_agent_that_judges_itself(project):
    project.agent(HELLO, metrics=JUDGED, params={"word": "x"}, model={"api_key": "${OWN_KEY}"})
    project.run("test", env={"OWN_KEY": "sk-0123456789"})
    done = project.run("test", "rescore")
    assert (done.code, "${OWN_KEY} is not set" in done.err) == (2, True)
