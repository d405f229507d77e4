import pytest

from holodeck.config.checks import check_agent
from holodeck.config.loader import load_agent
from holodeck.errors import ConfigError

FENCED = 'Here it is:\n```json\n{"a": 1}\n```\nAnything else?'


@pytest.mark.parametrize(
    ("metric", "answer", "value", "options", "passes"),
    [
        ("contains", '{"a": true}', "true", {"negate": True}, False),
        ("equality", '{"a": true}', "true", {"negate": True}, False),
        ("equality", '{"a": true}', "True", {"negate": True}, False),
        ("regex", '{"a": true}', "^true$", {}, True),
        ("equality", '{"a": null}', "null", {}, True),
        ("equality", '{"a": 12.50}', "12.50", {}, True),
        ("equality", '{"a": 12.50}', "12.5", {}, True),
        ("equality", '{"a": 1}', "true", {}, False),
        ("equality", '{"a": 12345678901234567.1}', "12345678901234567.2", {}, False),
        ("equality", '{"a": true, "a": false}', "true", {"negate": True}, False),
        ("equality", FENCED, "1", {}, True),
        ("equality", FENCED + FENCED, "1", {}, False),
        ("equality", '{"a": "<think>Rome?</think> Paris"}', "Paris", {}, True),
        ("equality", '{"a": {"y": 2, "x": [1]}}', '{"x": [1.0], "y": 2}', {"json": True}, True),
        ("equality", '{"a": "Paris"}', "Paris", {"json": True}, True),
        ("equality", '{"a": "1"}', "1", {"json": True}, False),
        ("json_schema", '{"a": {"x": 1}}', '{"required": ["x"]}', {}, True),
        ("json_schema", '{"a": "1"}', '{"type": "integer"}', {}, False),
    ],
)
def test_a_value_at_a_path_matches_as_it_is_written(score, metric, answer, value, options, passes):
    result = score(metric, answer, value=value, response_path="a", **options)
    assert (result.passed, result.error) == (passes, None)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ('{ "b": [1, 2.0],\n"a": true }', None),
        ('```json\n{"a": true, "b": [1, 2]}\n```', None),
        ('{"a": 1, "b": [1, 2]}', "$.a is 1, not true"),
        ('{"a": true, "b": [2, 1]}', "$.b[0] is 2, not 1"),
        ('{"a": true, "b": ["1", 2]}', '$.b[0] is "1", not 1'),
        ('{"a": true}', "$.b is missing"),
        ('{"a": true, "b": [1, 2], "c": null}', "$.c is not expected"),
    ],
)
def test_json_is_compared_as_data(score, answer, reason):
    result = score("equality", answer, '{"a": true, "b": [1, 2]}', json=True)
    assert (result.passed, result.reasoning) == (reason is None, reason)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("date", "2027-01-02", "2027-02-30"),
        ("date-time", "2027-01-02T10:00:00Z", "tomorrow"),
        ("time", "10:00:00Z", "25:00:00Z"),
        ("email", "a@b.example", "write to a@b"),
        ("uri", "https://a.example/b", "not an address"),
        ("hostname", "a.example", "a b"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123"),
        ("ipv4", "10.0.0.1", "10.0.0.256"),
        ("duration", "P1DT2H", "a day"),
    ],
)
def test_a_schemas_formats_are_checked(score, name, right, wrong):
    schema = {"type": "string", "format": name}
    assert [score("json_schema", f'"{text}"', value=schema).passed for text in (right, wrong)] == [True, False]


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ({"value": {"name": "Ann", "age": 3}}, "constrains nothing"),
        ({"value": {"name": "reply", "schema": {"type": "object"}}}, "constrains nothing"),
        ({"value": {"title": "A", "properties": {"a": {"description": "b"}}, "required": []}}, "constrains nothing"),
        ({"value": {"type": "object", "requird": ["a"]}}, "Did you mean 'required'"),
        ({"value": {"items": {"type": "string", "format": "datetime"}}}, "Did you mean 'date-time'"),
        ({"metric": "numeric", "match": "word"}, "numeric does not take 'match'"),
        ({"metric": "contains", "json": True}, "contains does not take 'json'"),
        ({"metric": "max_ms", "value": 5, "extract": "last_number"}, "max_ms does not take 'extract'"),
        ({"metric": "numeric", "extract": {"regex": "("}}, "not a valid regular expression"),
    ],
)
def test_a_check_or_option_that_would_check_nothing_is_refused(project, metric, message):
    with pytest.raises(ConfigError, match=message):
        check_agent(load_agent(project.agent(metrics=[{"metric": "json_schema", **metric}])))


@pytest.mark.parametrize("switch", ["true", '"True"', '"yes"', "1"])
def test_a_null_in_a_case_file_is_data_however_json_is_switched_on(project, switch):
    check = f'{{"metric": "equality", "json": {switch}, "value": {{"a": null}}}}'
    project.write("cases.jsonl", f'{{"input": "Hi", "evaluations": [{check}]}}')
    project.write("agent.yaml", "{name: helper, target: {command: cat}, test_cases_file: cases.jsonl}")
    assert load_agent(project.folder).agent.test_cases[0].evaluations[0].value == '{"a": null}'


def test_lists_maps_and_null_in_yaml_mean_what_their_check_reads(project):
    project.write("app.py", "def answer(message): return message")
    project.write(
        "agent.yaml",
        """
        name: helper
        target: {python: app.py:answer}
        evaluations: {metrics: [{metric: equality, json: true}]}
        test_cases:
          - {name: list, input: "[1, 2]", ground_truth: [1, 2]}
          - {name: part of a list, input: "1", ground_truth: [1, 2]}
          - {name: empty list, input: "[]", ground_truth: []}
          - {name: map, input: '{"b": null, "a": "007"}', ground_truth: {a: 007, b: null}}
          - {name: text for a number, input: '["1"]', ground_truth: [1]}
          - {name: any, input: "1.10", ground_truth: [007, 1.10], evaluations: [{metric: equality}]}
          - {name: none, input: "1.1", ground_truth: [007, 1.10], evaluations: [{metric: equality}]}
          - {name: value, input: "[2]", evaluations: [{metric: equality, json: true, value: [2]}]}
          - {name: "off", input: "b", evaluations: [{metric: contains, json: no, value: [a, b], negate: true}]}
          - name: "null"
            input: '{"a": null}'
            evaluations: [{metric: equality, response_path: a, value: null, negate: true}]
        """,
    )
    project.run("test", "-o", "r.md", "-o", "r.xml", "-o", "r.csv", "-o", "r.html")
    failed = [name for name, outcome in project.outcomes().items() if outcome != "passed"]
    assert failed == ["part of a list", "text for a number", "none", "off", "null"]
    assert not any(result["unchecked"] for result in project.last_results().values())
    assert project.last_results()["any"]["ground_truth"] == ["007", "1.10"]
    assert "007 OR 1.10" in (project.folder / "r.md").read_text()


def test_a_fence_is_not_the_json_that_response_format_asks_for(project):
    project.write("app.py", "def answer(message): return message")
    schema = {"type": "object"}
    metrics = [{"metric": "json_schema", "value": schema}]
    project.agent({"input": FENCED}, metrics=metrics, target={"python": "app.py:answer"}, response_format=schema)
    assert project.run("test").code == 1
    (result,) = project.last_results().values()
    assert (result["metric_results"][0]["passed"], "response_format" in result["errors"][0]) == (True, True)
