import os
import shutil
import subprocess
import urllib.request
from contextlib import contextmanager

import psutil
import pytest

from tests.conftest import unavailable
from tests.support.project import case, free_port, wait_until

FRANCE = case("capital", "What is the capital of France?", "Paris")
CONTAINS = [{"metric": "contains"}]
SETTINGS = {"temperature": 0, "max_tokens": 60}
OLLAMA_TEMPLATE = """
<|start_of_role|>system<|end_of_role|>{{ .System }}{{ if .Tools }}

You are a helpful assistant with access to the following tools.
<tools>{{ range .Tools }}
{{ json . }}{{ end }}
</tools>

For each tool call, return a json object with function name and arguments within <tool_call></tool_call> XML tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>
{{- end }}<|end_of_text|>
{{ range .Messages }}{{ if eq .Role "tool" }}<|start_of_role|>user<|end_of_role|>
<tool_response>
{{ .Content }}
</tool_response><|end_of_text|>
{{ else if ne .Role "system" }}<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}
{{- if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}
</tool_call>{{ end }}<|end_of_text|>
{{ end }}{{ end }}<|start_of_role|>assistant<|end_of_role|>
""".strip()


@contextmanager
def serving(command, health, env=None):
    """A server that this project did not write."""

    def is_ready():
        try:
            return urllib.request.urlopen(health, timeout=2).status == 200
        except OSError:
            return False

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=env) as server:
        try:
            wait_until(is_ready, 90)
            yield
        finally:
            for process in [*psutil.Process(server.pid).children(recursive=True), server]:
                process.kill()


@pytest.fixture
def llama_server(small_model):
    if not (program := shutil.which(os.environ.get("HOLODECK_LLAMA_SERVER", "llama-server"))):
        unavailable("llama-server is not on PATH. Install llama.cpp, or set HOLODECK_LLAMA_SERVER.")
    origin = f"http://127.0.0.1:{(port := free_port())}"
    command = [program, "-m", small_model, "--host", "127.0.0.1", "--port", str(port), "-c", "4096", "--jinja"]
    with serving(command, f"{origin}/health"):
        yield origin


@pytest.fixture
def ollama(small_model, project):
    """The account of a real Ollama server."""
    if not shutil.which("ollama"):
        unavailable("ollama is not on PATH.")
    origin = f"http://127.0.0.1:{free_port()}"
    env = os.environ | {"OLLAMA_HOST": origin, "OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": "1024"}
    modelfile = project.write("Modelfile", f'FROM {small_model}\nTEMPLATE """{OLLAMA_TEMPLATE}"""'.encode())
    with serving(["ollama", "serve"], origin, env):
        subprocess.run(["ollama", "create", "small", "-f", modelfile], env=env, check=True, capture_output=True)
        yield {"provider": "ollama", "endpoint": origin}


def test_provider_local_answers_from_a_gguf_file_beside_the_agent(project, small_model):
    (project.folder / "small.gguf").symlink_to(small_model)
    project.agent(
        FRANCE, metrics=CONTAINS, model={"provider": "local", "name": "small.gguf", "endpoint": None, **SETTINGS}
    )
    assert project.run("test", project.folder, cwd=project.folder.parent).code == 0
    assert project.last_results()["capital"]["token_usage"]["completion_tokens"] > 1


def test_the_local_server_dies_with_a_killed_run(project, small_model):
    cases = [case(f"c{n}", "Tell a long story.", "x") for n in range(50)]
    project.agent(*cases, model={"provider": "local", "name": str(small_model), "endpoint": None, **SETTINGS})
    process = project.start("test")
    wait_until(lambda: any(path.read_bytes().count(b"\n") > 1 for path in project.folder.rglob("*.jsonl")), 90)
    (server,) = psutil.Process(process.pid).children()
    process.kill()
    project.finish(process)
    wait_until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(
    ("name", "message"), [("bad.gguf", "could not load"), ("bat.gguf", "Did you mean 'bad.gguf'?")]
)
def test_a_bad_model_file_is_a_configuration_error(project, name, message):
    project.write("bad.gguf", "not a model")
    project.agent(FRANCE, model={"provider": "local", "name": name, "endpoint": None})
    done = project.run("test")
    assert (done.code, project.run_files()) == (2, [])
    assert message in done.err


def test_a_real_model_calls_tools_in_each_wire_format(project, llama_server, small_model):
    accounts = [
        {"provider": "openai_compatible", "endpoint": f"{llama_server}/v1"},
        {"provider": "openai", "endpoint": f"{llama_server}/v1", "api_key": "none"},
        {"provider": "anthropic", "endpoint": llama_server, "api_key": "none"},
        {"provider": "local", "name": str(small_model), "endpoint": None},
    ]
    for account in accounts:
        assert_it_calls_tools(project, account)


def assert_it_calls_tools(project, account):
    weather = project.function_tool("get_weather", "def get_weather(city: str): return '17 degrees and foggy'")
    order = project.function_tool("get_order", "def get_order(order_id: str): return 'It left by ferry.'")
    tools = [weather | {"description": "The weather in a city."}, order | {"description": "The status of an order."}]
    turns = [
        {
            "input": "What is the weather in Oslo?",
            "ground_truth": "17",
            "expected_tools": [{"name": "get_weather", "args": {"city": "Oslo"}}],
        },
        {
            "input": "What is the status of order A42?",
            "ground_truth": "ferry",
            "expected_tools": [{"name": "get_order", "args": {"order_id": "A42"}}],
        },
    ]
    project.agent({"name": "talk", "turns": turns}, metrics=CONTAINS, model={**account, **SETTINGS}, tools=tools)
    done = project.run("test")
    assert done.code == 0, (account, done.out)
    assert project.last_results()["talk"]["token_usage"]["prompt_tokens"] > 100


def test_an_agent_that_names_smollm2_still_runs(project, shared_models):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    project.agent(FRANCE, metrics=CONTAINS, model={"provider": "local", "name": name, "endpoint": None, **SETTINGS})
    done = project.run("test")
    if "could not download" in done.err:
        unavailable(done.err)
    assert done.code == 0


def test_ollama_calls_tools_and_never_answers_a_cut_prompt(project, ollama):
    assert_it_calls_tools(project, ollama)
    cases = [case("fits", f"{'word ' * 300}{FRANCE['input']}"), case("too long", "word " * 40_000)]
    through_v1 = {"endpoint": f"{ollama['endpoint']}/v1", "api_key": "none"}
    for account in (ollama, {"provider": "openai_compatible", **through_v1}, {"provider": "openai", **through_v1}):
        project.agent(*cases, metrics=None, model={**account, **SETTINGS})
        assert project.run("test", "-j", 1).code == 3
        fits, too_long = project.last_results().values()
        assert fits["token_usage"]["prompt_tokens"] > 300
        assert "longer than the 32,768 tokens that small can read" in too_long["errors"][0]


def test_a_prompt_that_ollama_cuts_in_a_format_that_hides_it_is_not_scored(project, ollama):
    long = {"name": "long", "input": "word " * 1500}
    talk = {"name": "talk", "turns": [{"input": "word " * 700}, {"input": "more " * 700}]}
    account = {"provider": "anthropic", "endpoint": ollama["endpoint"], "api_key": "none"}
    project.agent(FRANCE, long, talk, metrics=CONTAINS, model={**account, **SETTINGS, "max_tokens": 20})
    project.run("test", "-j", 1)
    assert project.outcomes() == {"capital": "passed", "long": "broken", "talk": "broken"}
    assert "the server cut the prompt" in project.last_results()["talk"]["errors"][0]
