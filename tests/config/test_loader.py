from pathlib import Path

import pytest

from holodeck.config.checks import check_agent
from holodeck.config.loader import load_agent
from holodeck.config.schema.runtime import Execution
from holodeck.config.settings import settings_for
from holodeck.errors import ConfigError
from holodeck.remote.address import CLOUDS
from tests.support.project import COMPAT

HEAD = "name: a\nmodel: {provider: openai, name: m}\ninstructions: {inline: Help.}\n"


def load(project, text):
    file = load_agent(project.write("agent.yaml", text))
    check_agent(file)
    return file


@pytest.mark.parametrize("path", sorted(COMPAT.glob("agents/*/agent*.yaml")), ids=lambda path: path.parent.name)
def test_every_agent_of_the_earlier_release_loads_without_its_variables(path):
    file = load_agent(path)
    check_agent(file)
    assert file.agent.test_cases
    assert set(file.unset) == {"MODEL_URL", "MODEL_KEY"}


def test_every_block_of_the_format_loads():
    agent = load_agent(Path(__file__).with_name("every_key.yaml")).agent
    first = agent.test_cases[0]
    assert (first.ground_truth, agent.embedding_provider.api_version) == ("4", "2024-10-21")
    assert first.expected_tools[1].args == {"n": 2, "m": {"fuzzy": "1.50"}}
    assert [metric.type for metric in first.evaluations] == ["geval", "rag", "code", "standard"]
    assert agent.response_format["properties"]["password"]["minLength"] == 2
    assert (agent.claude.extended_thinking.budget_tokens, agent.execution.verbose) == (2000, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "test_case: []", "agent.yaml:4: test_case: unknown key. Did you mean 'test_cases'?"),
        (HEAD.replace("name: m", "name: m,\n  temprature: 1"), ":3: model.temprature: unknown key. Did you mean 'temperature'?"),
        (HEAD.replace("openai", "opnai"), ":2: model.provider: 'opnai' is not valid. Did you mean 'openai'?"),
        (HEAD.replace("name: m", "nme: m"), ":2: model.nme: unknown key. Did you mean 'name'?"),
        (HEAD.replace("name: a", "name: ' '"), ":1: name: this must not be blank."),
        (HEAD.replace("name: m", "name: m, temperature: hot"), "this must be a number, such as 0.5, not 'hot'."),
        (HEAD.replace("name: m", "name: m, temperature: 3"), "this must be less than or equal to 2."),
        (HEAD.replace("openai", "azure_openai"), "provider azure_openai needs 'endpoint', the server's address."),
        (HEAD.replace("inline: Help.", "file: agent.yml"), "agent.yml does not exist. Did you mean 'agent.yaml'?"),
        (HEAD + "tools:\n- {type: functoin, name: f}", ":5: tools[0].type: unknown type. Did you mean 'function'?"),
        (HEAD + "evaluations:\n  metrics:\n  - bleu", ":6: evaluations.metrics[0]: write an evaluation as a map, such as {metric: bleu}."),
        (HEAD + "evaluations:\n  metrics:\n  - metric: blue", "metrics[0].metric: 'blue' is not valid. Did you mean 'bleu'?"),
        (HEAD + "evaluations: {metrics: [{metric: bleu, treshold: 1}]}", "Did you mean 'threshold'?"),
        (HEAD + "evaluations: {metrics: [{metric: bleu, negate: true}]}", "bleu cannot be negated."),
        (HEAD + "evaluations: {metrics: [{metric: max_ms}]}", "such as value: 2000."),
        (HEAD + "evaluations: {metrics: [{metric: regex, value: '('}]}", "missing ) at position 1."),
        (HEAD + "evaluations: {metrics: [{metric: json_schema, value: {type: objet}}]}", "under any of the given schemas."),
        (HEAD + "test_cases:\n- input: a\n  expected_tools:\n  - {name: f, arg: {}}", ":7: test_cases[0].expected_tools[0].arg: unknown key. Did you mean 'args'?"),
        (HEAD + "test_cases:\n- input: a\n- name: b", ":6: test_cases[1]: set exactly one of 'input' and 'turns'."),
        (HEAD + "test_cases:\n- input: a\n  section: [1]", "Put quotes around text that starts with '{' or '[', or holds ': '."),
        (HEAD + "test_cases: []\ntest_cases_file: c.yaml", "not both."),
        ("- a list", "an agent file is a map with 'name', 'model' and 'instructions'."),
    ],
)  # fmt: skip
def test_one_mistake_gives_one_line_with_its_place_and_fix(project, text, message):
    with pytest.raises(ConfigError) as raised:
        load(project, text)
    assert str(raised.value).endswith(message)
    assert "\n" not in str(raised.value)


def test_a_mistake_in_the_cases_file_names_that_file(project):
    project.write("cases/all.yaml", "- input: a\n- input: b\n  ground_trut: c")
    with pytest.raises(ConfigError, match=r"cases/all\.yaml:3: .*Did you mean 'ground_truth'"):
        load(project, HEAD + "test_cases_file: cases/all.yaml")


def test_a_misspelled_function_is_found_without_importing_its_file(project):
    project.write("tools.py", "raise SystemExit('imported')\ndef lookup(): ...")
    with pytest.raises(ConfigError, match="Did you mean 'lookup'"):
        load(project, HEAD + "tools: [{name: f, type: function, description: d, file: tools.py, function: lokup}]")


def test_variables_come_from_the_process_then_the_project_then_the_user(project, own_home, monkeypatch):
    monkeypatch.setenv("A", "process")
    project.write(".env", "\ufeffA=project\r\nexport B='project'\r\nT=0.5\r\n".encode())
    (own_home / ".holodeck").mkdir()
    (own_home / ".holodeck" / ".env").write_text("A=user\nB=user\nC=user")
    file = load(project, HEAD.replace("name: m", "name: ${A}-${B}-${C}, temperature: ${T}") + "# ${IN_A_COMMENT}")
    assert (file.agent.model.name, file.agent.model.temperature, file.unset) == ("process-project-user", 0.5, {})


def test_a_variables_value_is_never_read_as_yaml_or_expanded(project, monkeypatch):
    monkeypatch.setenv("A", "x: y\n# ${HOME}")
    file = load(project, HEAD + "description: &d ${A} $HOME ${HOME:-x}\nauthor: *d")
    assert file.agent.description == file.agent.author == "x: y\n# ${HOME} $HOME ${HOME:-x}"


def test_unset_variables_in_typed_fields_do_not_hide_other_mistakes(project):
    text = "name: a\nmodel: {provider: ${P}, name: m, temperature: ${T}}\ninstructions: {file: ${F}}\n"
    assert list(load(project, text).unset) == ["P", "T", "F"]
    with pytest.raises(ConfigError, match="Did you mean 'author'"):
        load(project, text + "autor: me")


def test_a_bad_line_in_dotenv_is_named_without_showing_it(project):
    project.write(".env", "A=1\n\nKEY sk-secret-value\n")
    with pytest.raises(ConfigError, match=r"\.env:3: write this line as NAME=value") as raised:
        load(project, HEAD)
    assert "sk-secret" not in str(raised.value)


def test_config_files_fill_in_what_the_agent_leaves_out(project, own_home, monkeypatch):
    (own_home / ".holodeck").mkdir()
    (own_home / ".holodeck" / "config.yaml").write_text(
        "providers: {openai: {provider: openai, name: user, top_p: 0.5}}\nexecution: {llm_timeout: 1, file_timeout: 2}"
    )
    project.write(
        "config.yml",
        """
        providers:
          unused: {provider: ollama, name: "${NOT_NEEDED}"}
          mine: {provider: openai, name: project, temperature: 1}
        vectorstores: {main: {provider: postgresql, connection_string: c}}
        mcp_servers: [{name: files, description: d, command: npx}, {name: notes, description: d, command: npx}]
        execution: {llm_timeout: 3}
        """,
    )
    monkeypatch.setenv("HOLODECK_FILE_TIMEOUT", "4")
    monkeypatch.setenv("HOLODECK_QUIET", "on")
    tool = "tools: [{name: notes, type: vectorstore, description: d, source: ., database: main}]"
    file = load(project, HEAD.replace("name: m", "temperature: 0") + tool)
    model, tools = file.agent.model, file.agent.tools
    assert (model.name, model.temperature, model.top_p, file.unset) == ("project", 0, 0.5, {})
    assert [(tool.name, tool.type) for tool in tools] == [("notes", "vectorstore"), ("files", "mcp")]
    assert tools[0].database.provider == "postgres"
    settings = settings_for(file, Execution(parallel_test_cases=5))
    assert (settings.llm_timeout, settings.file_timeout, settings.quiet, settings.parallel_test_cases) == (
        3,
        2,
        True,
        5,
    )


@pytest.mark.parametrize(("provider", "at_once"), [("openai", 8), ("ollama", 1), ("local", 1)])
def test_servers_that_take_one_request_at_a_time_get_one(project, provider, at_once):
    assert settings_for(load(project, HEAD.replace("openai", provider)), Execution()).parallel_test_cases == at_once


@pytest.mark.parametrize(
    ("name", "value", "needed"), [("CONFIRM", "ture", "true or false"), ("REPEAT", "2000", "a whole number from 1 to")]
)
def test_a_setting_from_a_variable_that_cannot_be_read_is_refused(project, monkeypatch, name, value, needed):
    monkeypatch.setenv(f"HOLODECK_{name}", value)
    with pytest.raises(ConfigError, match=f"HOLODECK_{name} must be {needed}"):
        settings_for(load(project, HEAD), Execution())


def test_a_search_tool_may_name_a_bucket_in_every_cloud_that_can_be_read(project):
    tool = "tools: [{name: notes, type: vectorstore, description: d, source: 'SCHEME://bucket/docs'}]"
    for scheme in CLOUDS:
        load(project, HEAD + tool.replace("SCHEME", scheme))
    with pytest.raises(ConfigError, match="a source must be a path"):
        load(project, HEAD + tool.replace("SCHEME", "ftp"))


def test_text_in_place_of_a_path_is_a_mistake_like_any_other(project):
    prose = "You answer questions. " * 20
    tool = {"name": "t", "type": "function", "description": "d", "file": prose, "function": "f"}
    question = {"input": "a", "files": [{"type": "text", "path": prose}]}
    for more in (
        {"instructions": {"file": prose}},
        {"test_cases_file": prose},
        {"tools": [tool]},
        {"test_cases": [question]},
    ):
        with pytest.raises(ConfigError, match=r"agent.yaml:\d+: .* cannot be opened: File name too long"):
            check_agent(load_agent(project.agent(**more)))


def test_dotenv_values_may_use_earlier_ones_and_utf16_is_named(project, monkeypatch):
    monkeypatch.setenv("HOST", "outer")
    project.write(".env", "HOST=inner\nPORT=1\nURL=${HOST}:${PORT}${REST:-/v1}")
    assert load_agent(project.agent()).variables["URL"] == "outer:1/v1"
    project.write(".env", "KEY=value".encode("utf-16-le"))
    with pytest.raises(ConfigError, match=r"\.env: .*not UTF-8"):
        load_agent(project.agent())


def test_the_judges_model_can_be_named_without_an_evaluation_for_every_case(project):
    project.write("agent.yaml", HEAD + "evaluations: {model: {provider: openai, name: gpt-4o}}")
    assert load_agent(project.folder / "agent.yaml").agent.shared_metrics == []
