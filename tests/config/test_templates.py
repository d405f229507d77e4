import pytest

from holodeck.config.checks import check_agent
from holodeck.config.loader import load_agent
from holodeck.errors import ConfigError
from tests.support.project import case

VARS = {"order": {"id": 7, "items": [{"Name": "kale"}]}, "price": "1.5 (net)", "cities": ["Rome", "Roma"], "n": "7"}
ECHO = {"python": "app.py:answer"}


def test_vars_fill_ground_truths_checks_and_expected_arguments(project):
    project.write(
        "app.py",
        "def answer(message): return {'text': message, 'tool_calls': [{'name': 'f', 'args': {'id': 7, 'to': ['Rome', 'Roma']}}]}",
    )
    pattern = [{"metric": "regex", "value": "^{{price}}$"}]
    as_json = [{"metric": "equality", "json": True}]
    cases = {
        "path": {"input": "{{order.id}} {{ order.items[0].name }}", "ground_truth": "7 {{order.items[0].Name}}"},
        "list": {"input": "Roma", "ground_truth": "{{cities}}"},
        "pattern": {"input": "1.5 (net)", "evaluations": pattern},
        "not a pattern": {"input": "125 net", "evaluations": pattern},
        "json": {"input": '{"to": ["Rome", "Roma"]}', "ground_truth": '{"to": {{cities}}}', "evaluations": as_json},
        "arguments": {"input": "a", "expected_tools": [{"name": "f", "args": {"id": "{{n}}", "to": "{{cities}}"}}]},
        "not the argument": {"input": "a", "expected_tools": [{"name": "f", "args": {"id": "{{price}}"}}]},
        "escaped": {"input": "{{{{ n }}}} $${HOME} $$${CUR}", "ground_truth": "{{{{ n }}}} $${HOME} $5"},
    }
    project.agent(*({"name": name, "vars": VARS, **more} for name, more in cases.items()), target=ECHO)
    project.run("test", env={"CUR": "5"})
    assert [name for name, outcome in project.outcomes().items() if outcome != "passed"] == [
        "not a pattern",
        "not the argument",
    ]
    assert project.last_results()["escaped"]["agent_response"] == "{{ n }} ${HOME} $5"


def test_each_case_fills_a_shared_check_with_its_own_vars(project):
    project.write("cases.csv", 'input,city,order\nSAY Rome 1,Rome,"{""id"": 1}"\nSAY Rome 1,Oslo,"{""id"": 1}"')
    project.agent(metrics=[{"metric": "contains", "value": ["{{city}}", "{{order.id}}"]}], test_cases_file="cases.csv")
    project.run("test")
    assert list(project.outcomes().values()) == ["passed", "failed"]


def test_vars_fill_the_prompt_only_if_it_is_a_template(project, model):
    hashes = set()
    for template, prompt in ((False, "In {{city}}."), (True, "In Oslo.")):
        instructions = {"inline": "In {{city}}.", "template": template}
        project.agent(case("a", "hi", "hi", vars={"city": "Oslo"}), instructions=instructions)
        assert (project.run("test").code, model.requests[-1].body["messages"][0]["content"]) == (0, prompt)
        hashes.add(project.last_run()["metadata"]["setup_hash"])
    assert len(hashes) == 2


@pytest.mark.parametrize(
    ("written", "more", "message"),
    [
        ({"input": "What does {{ user }} do?", "vars": {"a": 1}}, {}, r"write {{{{user}}}}, or set `templates: false`"),
        ({"input": "{{order.nr}}", "vars": VARS}, {}, r"no var 'order.nr'"),
        ({"input": "a", "ground_truth": "{{city}}"}, {}, r"ground_truth: the case has no var 'city'"),
        ({"input": "a"}, {"metrics": [{"metric": "contains", "value": "{{city}}", "negate": True}]}, r"no var 'city'"),
        ({"input": "a"}, {"metrics": [{"name": "n", "criteria": "It names {{city}}."}]}, r"no var 'city'"),
        ({"input": "a", "expected_tools": [{"name": "f", "args": {"a": ["{{id}}"]}}]}, {}, r"no var 'id'"),
        ({"input": "a", "vars": {"x": ""}}, {"metrics": [{"metric": "contains", "value": "{{x}}"}]}, r"'x' is empty"),
        ({"input": "a", "ground_truth": "Order {{o.id}}", "vars": {"o": {"id": None}}}, {}, r"'o.id' is empty"),
        ({"input": "a", "vars": {"x": " "}}, {"metrics": [{"metric": "regex", "value": "No {{x}}"}]}, r"'x' is empty"),
        (
            {"input": "a", "vars": {"x": ""}, "expected_tools": [{"name": "f", "args": {"a": {"regex": "{{x}}"}}}]},
            {},
            r"'x' is empty",
        ),
        ({"input": "{{x}}", "vars": {"x": ""}}, {}, r"blank once"),
        ({"input": "a", "ground_truth": "{{ x|trim }}"}, {}, r"write {{{{ x\|trim }}}}, or set `templates: false`"),
        ({"input": "a", "ground_truth": "{{ upper(x) }}", "vars": {"x": "b"}}, {}, r"cannot be filled"),
        ({"input": "a"}, {"instructions": {"inline": "{{city}}", "template": True}}, r"the prompt is a template"),
        ({"input": "a"}, {"templates": "${FILL:-false}"}, r"templates: write true or false"),
    ],
)
def test_a_placeholder_that_is_left_unfilled_is_an_error(project, written, more, message):
    with pytest.raises(ConfigError, match=message):
        check_agent(load_agent(project.agent(written, **more)))


@pytest.mark.parametrize(
    ("written", "read"),
    [("style={{color: red}}", None), (r"\frac{{a+b}}{2}", None), ("{{{{ a|trim }}}}", "{{ a|trim }}")],
)
def test_braces_that_are_no_placeholder_or_are_escaped_stay_text(project, written, read):
    check = {"metric": "contains", "value": written}
    agent = load_agent(project.agent(case("a", written, written, vars={"a": 1}, also=[check]))).agent
    (only,) = agent.test_cases
    assert {only.input, only.ground_truth, agent.metrics_for(only, only)[-1].value} == {read or written}


def test_templates_can_be_turned_off(project):
    text = "What do {{ user }} and ${HOME} do?"
    project.write("cases.yaml", f"- {{input: '{text}', ground_truth: '{text}', topic: x}}")
    for more in ({"test_cases_file": "cases.yaml"}, {"test_cases": [case("a", text, text, vars={"topic": "x"})]}):
        (only,) = load_agent(project.agent(templates=False, **more)).agent.test_cases
        assert (only.input, only.ground_truth) == (text, text)
