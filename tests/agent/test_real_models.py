import os
import shutil
import subprocess
import urllib.request

import psutil
import pytest

from tests.conftest import unavailable
from tests.support.project import case, free_port, wait_until

FRANCE = case("capital", "What is the capital of France?", "Paris")
CONTAINS = [{"metric": "contains"}]
SETTINGS = {"temperature": 0, "max_tokens": 60}


@pytest.fixture
def llama_server(small_model):
    """A server that this project did not write."""
    if not (program := shutil.which(os.environ.get("HOLODECK_LLAMA_SERVER", "llama-server"))):
        unavailable("llama-server is not on PATH. Install llama.cpp, or set HOLODECK_LLAMA_SERVER.")
    origin = f"http://127.0.0.1:{(port := free_port())}"
    command = [program, "-m", small_model, "--host", "127.0.0.1", "--port", str(port), "-c", "4096", "--jinja"]

    def is_ready():
        try:
            return urllib.request.urlopen(f"{origin}/health", timeout=2).status == 200
        except OSError:
            return False

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_ready, 90)
            yield origin
        finally:
            server.kill()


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


def test_each_wire_format_runs_against_llama_server(project, llama_server):
    accounts = [
        {"provider": "openai_compatible", "endpoint": f"{llama_server}/v1"},
        {"provider": "ollama", "endpoint": llama_server},
        {"provider": "openai", "endpoint": f"{llama_server}/v1", "api_key": "none"},
        {"provider": "anthropic", "endpoint": llama_server, "api_key": "none"},
    ]
    for account in accounts:
        project.agent(FRANCE, metrics=CONTAINS, model={**account, **SETTINGS})
        done = project.run("test")
        assert done.code == 0, done.out
        assert project.last_results()["capital"]["token_usage"]["prompt_tokens"] > 10
