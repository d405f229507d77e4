import json

import pytest
import yaml

from holodeck.agent.targets.returned import read_returned
from tests.support.file_server import serving
from tests.support.project import case

TALK = {"name": "talk", "turns": [{"input": "one"}, {"input": "two"}]}


def target_agent(project, target, *cases, metrics=({"metric": "equality"},), **more):
    agent = {"name": "helper", "target": target, "test_cases": list(cases), **more}
    project.write(
        "agent.yaml", yaml.safe_dump(agent | ({"evaluations": {"metrics": list(metrics)}} if metrics else {}))
    )


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_function_needs_neither_model_nor_instructions(project, kind):
    project.write("app.py", f"{kind} answer(question): return question.upper()")
    target_agent(project, {"python": "app.py:answer"}, case("a", "hi", "HI"))
    assert project.run("test").code == 0
    (run,) = project.run("test", "list", "--json").json
    assert (run["model"], run["prompt_version"]) == ("app.py:answer", "none")


def test_a_function_gets_what_it_names_and_may_report_calls_context_and_usage(project):
    project.write("p.md", "---\nversion: 7\n---\nBe brief.")
    project.write(
        "app.py",
        """
        def answer(message, prompt, history, vars):
            return {
                "text": f"{prompt} {[turn['content'] for turn in history][:1]} {message} {vars['id']}",
                "tool_calls": [{"name": "search", "args": {"q": 1}, "result": {1, }}, "other"],
                "context": ["a chunk", " "],
                "usage": {"prompt_tokens": 1000, "completion_tokens": 500},
            }
        """,
    )
    turns = [
        {"input": "one"},
        {
            "input": "two",
            "ground_truth": "Be brief. ['one'] two 007",
            "expected_tools": [{"name": "search", "args": {"q": 1}}],
        },
    ]
    more = {"instructions": {"file": "p.md"}, "price": {"input": 1, "output": 2}}
    target_agent(project, {"python": "app.py:answer"}, {"name": "a", "turns": turns, "vars": {"id": "007"}}, **more)
    assert project.run("test").code == 0
    result = project.last_results()["a"]
    assert (result["cost"], result["turns"][1]["retrieval_context"]) == (pytest.approx(0.004), ["a chunk"])
    assert project.last_run()["metadata"]["prompt_version"]["version"] == "7"


def test_a_function_that_raises_hangs_or_returns_nothing_breaks_its_attempt(project):
    project.write("app.py", "import time\ndef answer(code): return eval(code)")
    target_agent(
        project,
        {"python": "app.py:answer"},
        *(case(code, code, "a") for code in ("1/0", "time.sleep(99)", "None", "'a'")),
    )
    assert project.run("test", "--timeout", 0.5).code == 3
    results = project.last_results()
    assert [(result["outcome"], len(result["tries"])) for result in results.values()] == [
        ("broken", 0),
        ("broken", 2),
        ("broken", 0),
        ("passed", 0),
    ]
    assert "must give text" in results["None"]["errors"][0]


def test_a_parameter_that_nothing_fills_is_a_configuration_error(project):
    project.write("app.py", "def answer(message, promt): ...")
    target_agent(project, {"python": "app.py:answer"}, case("a", "a", "a"))
    done = project.run("test")
    assert (done.code, "Did you mean 'prompt'?" in done.err) == (2, True)


def test_what_a_target_is_not_given_is_noted(project):
    project.write("app.py", "def answer(message): return message")
    target_agent(project, {"python": "app.py:answer"}, TALK, metrics=None, instructions={"inline": "Hi"})
    err = project.run("test").err
    assert "not passed to it" in err
    assert "each turn alone" in err


def test_an_http_target_is_sent_text_as_data(project):
    text = 'say "hi"\n{{prompt}} & 1/2'

    def reply(request):
        calls = [{"function": {"name": "f", "arguments": '{"a": 1}'}}]
        return json.dumps({"out": [{"text": json.loads(request.body)["q"]}], "calls": calls, "docs": ["d"]})

    with serving(reply) as (origin, requests):
        http = {
            "url": f"{origin}/chat?user={{{{user}}}}",
            "headers": {"Authorization": "Bearer ${APP_TOKEN}"},
            "body": {"q": "{{input}}", "past": "{{history}}", "system": "Obey: {{prompt}}", "n": 2},
            "response": {"text": "out[0].text", "tool_calls": "calls", "context": "docs", "usage": "absent"},
        }
        asked = case(
            "a",
            "{{text}}",
            "{{text}}",
            vars={"text": text, "user": "a&b"},
            expected_tools=[{"name": "f", "args": {"a": 1}}],
        )
        target_agent(project, {"http": http}, asked, {**TALK, "vars": {"user": "c"}}, instructions={"inline": "Hi"})
        assert project.run("test", "-j", 1, env={"APP_TOKEN": "SECRET-of-the-app"}).code == 0
    assert (requests[0].path, requests[0].headers["authorization"]) == ("/chat?user=a%26b", "Bearer SECRET-of-the-app")
    assert json.loads(requests[0].body) == {"q": text, "past": [], "system": "Obey: Hi", "n": 2}
    assert json.loads(requests[2].body)["past"] == [
        {"role": "user", "content": "one"},
        {"role": "assistant", "content": "one"},
    ]
    assert "SECRET" not in project.run_files()[0].read_text()


@pytest.mark.parametrize(
    ("reply", "tries", "error"),
    [
        ((503, {}, "down"), 3, "HTTP 503: down"),
        ((307, {"Location": "/else"}, ""), 1, "HTTP 307"),
        ('{"other": 1}', 1, "has no answer"),
    ],
)
def test_an_http_targets_fault_breaks_the_attempt(project, reply, tries, error):
    with serving(lambda _: reply) as (origin, requests):
        target_agent(project, {"http": {"url": origin, "response": "answer"}}, case("a", "a", "a"))
        done = project.run("test")
    assert (done.code, len(requests), json.loads(requests[0].body)) == (3, tries, {"input": "a"})
    assert error in done.out


def test_a_template_that_names_a_missing_var_is_found_by_validate(project):
    target_agent(project, {"http": {"url": "http://127.0.0.1:9", "body": {"q": "{{inptu}}"}}}, case("a", "a", "a"))
    done = project.run("validate")
    assert (done.code, "Did you mean 'input'?" in done.err) == (2, True)


@pytest.mark.parametrize("example", ["pydantic-ai", "langgraph", "openai-agents"])
def test_a_frameworks_example_runs_as_shipped(project, model, example):
    project.run("init", "--example", example)
    path = project.folder / "agent.yaml"
    steered = path.read_text().replace("Where is parcel A17?", """'CALL track {"parcel": "A17"}'""")
    path.write_text(steered.replace("Where is it?", """'CALL track {"parcel": "B42"}'"""))
    done = project.run("test", env={"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "none"})
    assert done.code == 0, done.out + done.err
    result = project.last_results()["finds a parcel"]
    assert (result["tool_invocations"][0]["result"], result["token_usage"]["total_tokens"]) == (
        "A17 is at the Leeds depot.",
        60,
    )
    assert result["cost"] > 0
    assert "You help customers" in str(model.requests[0].body)
    replies = [item for request in model.requests for item in request.body["input"] if item.get("role") == "assistant"]
    assert replies and all(item.get("type") == "message" for item in replies), "llama.cpp refuses a reply with no type"


def test_a_body_written_as_json_text_is_filled_as_data_and_a_slip_in_a_path_is_no_pass(project):
    with serving(lambda _: '{"reply": "a", "calls": ["t"]}') as (origin, requests):
        http = {
            "url": origin,
            "body": '{"q": "{{input}}", "car": {{model}}}',
            "response": {"text": "reply", "tool_calls": "cals"},
        }
        target_agent(project, {"http": http}, case("a", 'say "hi"', "a", expected_tools=[], vars={"model": "Ka"}))
        done = project.run("test")
    assert json.loads(requests[0].body) == {"q": 'say "hi"', "car": "Ka"}
    assert (done.code, "Did you mean 'calls'?" in project.last_results()["a"]["errors"][0]) == (3, True)


def test_an_error_that_quotes_an_attached_file_is_cut_short(project):
    project.write("pay.txt", "SALARY Jane 91000")
    with serving(lambda request: (500, {}, request.body)) as (origin, _):
        target_agent(
            project, {"http": {"url": origin}}, case("a", "a", "a", files=[{"type": "text", "path": "pay.txt"}])
        )
        done = project.run("test")
    assert "HTTP 500" in done.out
    assert "SALARY" not in done.out + project.run_files()[0].read_text()


def test_a_call_that_a_framework_marks_as_failed_did_not_succeed(project):
    project.write("app.py", "import json\ndef answer(message): return dict(text='a', tool_calls=[json.loads(message)])")
    marks = {
        "none": {},
        "mcp": {"result": {"isError": True}},
        "langchain": {"status": "FAILED"},
        "skipped": {"ran": False},
    }
    expected = [{"name": "refund", "succeeded": True}]
    cases = [
        {"name": name, "input": json.dumps({"name": "refund", **mark}), "expected_tools": expected}
        for name, mark in marks.items()
    ]
    target_agent(project, {"python": "app.py:answer"}, *cases, metrics=None)
    assert project.run("test").code == 1
    assert project.outcomes() == {"none": "passed", "mcp": "failed", "langchain": "failed", "skipped": "failed"}


def test_cached_tokens_count_once_in_anthropics_usage_and_in_litellms():
    cached = {"cache_read_input_tokens": 900, "cache_creation_input_tokens": 90, "output_tokens": 5}
    for given in ({"input_tokens": 10}, {"prompt_tokens": 1000}):
        usage = read_returned({"text": "a", "usage": given | cached}, "q").usage
        assert (usage.prompt_tokens, usage.cache_read_tokens, usage.cache_creation_tokens) == (1000, 900, 90)
