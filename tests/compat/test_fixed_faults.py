"""Faults of holodeck-ai 0.7.1 that no test of a feature happens to rule out."""

import json
import sys

import yaml

from holodeck.config.loader import load_agent
from tests.support import mcp_server
from tests.support.project import case

GRADERS = """
    import pathlib
    from holodeck import GraderResult
    pathlib.Path("imported").touch()
    def sees(ctx): return GraderResult(1, details={ctx.test_case_name: [call.name for call in ctx.tool_invocations]})
    def raises(ctx): raise OSError("down")
"""
# Notes each name that the command looks up and each address that it connects to.
WATCHER = """
    import sys
    def note(event, args):
        if event in ("socket.connect", "socket.getaddrinfo"):
            with open("contacts", "a") as file:
                print(args[1][:2] if event == "socket.connect" else args[:2], file=file)
    sys.addaudithook(note)
"""


def test_a_suite_may_have_100_000_cases(project):
    project.write("cases.csv", "input,ground_truth\n" + "".join(f"question {n},a\n" for n in range(100_000)))
    assert len(load_agent(project.agent(test_cases_file="cases.csv")).agent.test_cases) == 100_000


def test_single_questions_are_graded_in_full_and_the_run_is_saved_and_is_only_data(project):
    project.write("graders.py", GRADERS)
    cases = [
        case("sees", "CALL f {}", evaluations=[{"grader": "graders:sees"}]),
        case("raises", "a", evaluations=[{"grader": "graders:raises", "fail_on_error": True}]),
        case("missed", "a", expected_tools=[{"name": "f", "args": {"n": 1}}]),
        case("lenient", "A", "a", evaluations=[{"metric": "equality", "case_insensitive": True}]),
        case("strict", "A", "a", evaluations=[{"metric": "equality"}]),
    ]
    project.agent(*cases, metrics=None, name="помощник", tools=[project.function_tool("f", "def f(): ...")])
    assert project.run("test", "-o", "report.md").code == 4
    assert list(project.outcomes().values()) == ["passed", "broken", "failed", "passed", "failed"]
    assert project.last_results()["sees"]["metric_results"][0]["details"] == {"sees": ["f"]}
    assert "missed" in (project.folder / "report.md").read_text(encoding="utf-8")
    (project.folder / "imported").unlink()
    assert project.run("test", "export", "-o", "again.json").code == 0
    assert len(json.loads((project.folder / "again.json").read_bytes())["results"]) == 5
    assert not (project.folder / "imported").exists()


def test_an_openai_agent_contacts_only_its_endpoint_and_its_search_results_are_context(project, model):
    project.write("watch/sitecustomize.py", WATCHER)
    project.write("notes/a.md", "apples ripen")
    project.agent(
        case("a", 'CALL notes_search {"query": "apples"}'),
        metrics=[{"type": "rag", "metric_type": "faithfulness"}],
        model={"provider": "openai", "name": "gpt-4o-mini", "api_key": "key-of-the-test"},
        tools=[{"name": "notes", "type": "vectorstore", "description": "d", "source": "notes"}],
    )
    assert project.run("test", env={"PYTHONPATH": str(project.folder / "watch")}).code == 0
    result = project.last_results()["a"]
    assert (result["retrieval_context"], result["metric_results"][0]["score"]) == (["apples ripen"], 1)
    port = int(model.origin.rpartition(":")[2])
    assert set((project.folder / "contacts").read_text(encoding="utf-8").splitlines()) == {str(("127.0.0.1", port))}
    assert {request.path for request in model.requests} == {"/v1/responses", "/v1/embeddings", "/v1/chat/completions"}


def test_attached_files_and_a_servers_env_file_are_found_beside_the_agent(project, model):
    project.write("note.txt", "the attached words")
    project.write("server.env", "SITE=east")
    server = {"command": sys.executable, "args": [mcp_server.__file__], "env_file": "server.env"}
    project.agent(
        case("a", 'CALL lookup {"name": "SITE"}', "east", files=[{"type": "text", "path": "note.txt"}]),
        tools=[{"name": "s", "type": "mcp", "description": "d", **server}],
    )
    assert project.run("test", "project/agent.yaml", cwd=project.folder.parent).code == 0
    assert "the attached words" in json.dumps(model.requests[0].body)


def test_waiting_for_a_slot_is_not_timed(project):
    project.agent(case("slow", "SLEEP 0.8 SAY a", "a"), case("queued", "SAY a", "a"), model={"provider": "ollama"})
    assert project.run("test").code == 0
    slow, queued = project.last_results().values()
    assert queued["execution_time_ms"] < 800 <= slow["answer_time_ms"]


def test_a_variable_in_a_table_of_cases_is_only_text(project, monkeypatch):
    monkeypatch.setenv("A", "filled")
    written = {
        "cases.csv": "input\n${A}",
        "cases.json": '[{"input": "${A}"}]',
        "cases.yaml": yaml.dump([{"input": "${A}"}]),
    }
    for name, text in written.items():
        project.write(name, text)
    inputs = [load_agent(project.agent(test_cases_file=name)).agent.test_cases[0].input for name in written]
    assert inputs == ["${A}", "${A}", "filled"]
