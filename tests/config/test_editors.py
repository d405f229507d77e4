"""The JSON Schema of agent.yaml."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from holodeck.cli.schema import schema_text
from tests.support.histories import AGENT

ROOT = Path(__file__).parent.parent.parent
AGENTS = [
    *(path for path in ROOT.glob("holodeck/examples/*/agent.yaml") if path.parent.name != "starter"),
    *ROOT.glob("tests/compat/agents/*/agent*.yaml"),
    ROOT / "tests/config/every_key.yaml",
]
NOT_APPLIED = {"observability", "deployment", "optimizer", "database", "keyword_index", "bash", "file_system", "agents"}


@pytest.fixture(scope="module")
def schema():
    return json.loads(schema_text())


def mistakes(schema, text):
    agent = json.loads(json.dumps(yaml.load(text, yaml.CSafeLoader), default=str))  # An editor's YAML has no dates.
    return [error.message for error in jsonschema.Draft7Validator(schema).iter_errors(agent)]


def test_the_schema_accepts_every_agent_in_the_repository(schema):
    jsonschema.Draft7Validator.check_schema(schema)
    assert len(AGENTS) >= 12
    for path in AGENTS:
        assert mistakes(schema, path.read_text(encoding="utf-8")) == [], path


@pytest.mark.parametrize(
    "more",
    [
        "test_cases: [{name: 1, input: 2, ground_truth: true, tags: 'a, b', must_pass: 'yes'}]",
        "execution:\n  repeat: ${N}\n  quiet: ${Q}\n  llm_timeout: '9'",
        "evaluations: {model: {provider: '${P}'}, metrics: [{metric: bleu}, {grader: 'a:b'}, {name: a, criteria: b}]}",
        "review: {a: {scale: 5}, b: {scale: [0, 2]}}",
        "dashboard: {tiles: [{score: true, tag: a}, {flags: robot, tests: [a, b]}]}",
    ],
)
def test_the_schema_accepts_each_way_of_writing_that_the_loader_does(schema, more):
    assert mistakes(schema, AGENT + more) == []


@pytest.mark.parametrize(
    "more",
    [
        "test_case: []",
        "execution: {repeat: often}",
        "execution: {repeat: 0}",
        "evaluations: {metrics: [{metric: blue}]}",
        "tools: [{name: a, type: function, description: d}]",
        "dashboard: {tiles: [{stat: passrate, widht: 2}]}",
        "dashboard: {tiles: [{title: no kind}]}",
    ],
)
def test_the_schema_refuses_mistakes(schema, more):
    assert mistakes(schema, AGENT + more)


def test_every_key_that_is_applied_has_a_description(schema):
    """Add it to holodeck/config/schema/descriptions.yaml or, for a tile, to its field."""
    waiting, seen, bare = [("Agent", schema)], {"PromptTool"}, []
    for name, model in waiting:
        for key, field in model["properties"].items():
            bare += [] if field.get("description") else [f"{name}.{key}"]
            inner = set(re.findall(r"#/definitions/(\w+)", json.dumps(field))) - seen
            if key not in NOT_APPLIED:
                seen |= inner
                waiting += [(each, schema["definitions"][each]) for each in inner]
    assert (bare, "LinksTile" in seen) == ([], True)


def test_init_names_the_schema_that_the_command_prints(project, schema):
    assert project.run("init", "bot", "--provider", "openai", "--name", "caf\udce9\x7f").code == 0
    text = (project.folder / "bot" / "agent.yaml").read_text(encoding="utf-8")
    named = re.match(r"# yaml-language-server: \$schema=(\S+)\n", text)[1]
    assert json.loads((project.folder / "bot" / named).read_bytes()) == project.run("schema").json == schema
    assert mistakes(schema, text) == []
