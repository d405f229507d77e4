from tests.support.project import case


def calls(project, name):
    return [(call["name"], call["result"], call["error"]) for call in project.last_results()[name]["tool_invocations"]]


def test_a_functions_signature_becomes_its_schema(project, model):
    source = """
        from __future__ import annotations
        from typing import Literal
        def order(item: str, count: int, sizes: list[float], gift: bool | None = None, by: Literal["air"] = "air",
                  who: OnlyForTypeCheckers = None, **rest): ...
    """
    project.agent(case("a", "hi", "hi"), tools=[project.function_tool("order", source)])
    assert project.run("test").code == 0
    assert model.requests[0].body["tools"][0]["function"]["parameters"] == {
        "type": "object",
        "required": ["item", "count", "sizes"],
        "properties": {
            "item": {"type": "string"},
            "count": {"type": "integer"},
            "sizes": {"type": "array", "items": {"type": "number"}},
            "gift": {"type": "boolean"},
            "by": {"type": "string", "enum": ["air"], "default": "air"},
            "who": {"type": "string"},
        },
    }


def test_a_bad_call_or_a_tools_exception_goes_back_to_the_model(project):
    tools = [
        project.function_tool("divide", "def divide(by: int): return 6 // by"),
        project.function_tool("leave", "import sys\nasync def leave(): sys.exit(1)"),
    ]
    asked = {
        "good": 'divide {"by": 2}',
        "raises": 'divide {"by": 0}',
        "exits": "leave {}",
        "unknown": "other {}",
        "malformed": "divide {by",
    }
    project.agent(*(case(name, f"CALL {call}", "3") for name, call in asked.items()), tools=tools)
    assert project.run("test").code == 1
    assert calls(project, "good") == [("divide", "3", None)]
    assert calls(project, "exits") == [("leave", None, "SystemExit: 1")]
    results = project.last_results()
    assert results["raises"]["agent_response"].startswith("Error: ZeroDivisionError")
    assert results["unknown"]["agent_response"] == "Error: there is no tool named 'other'; there are: divide, leave"
    assert results["malformed"]["agent_response"] == "Error: the arguments must be a JSON object, not: {by"
    assert [message["role"] for message in results["good"]["conversation"]] == ["user", "tool", "assistant"]
    assert results["good"]["token_usage"]["total_tokens"] == 60


def test_an_endless_tool_loop_fails_at_the_limit_and_is_not_retried(project, model):
    project.agent(
        case("a", "LOOP f {}"),
        metrics=None,
        tools=[project.function_tool("f", "def f(): ...")],
        openai={"max_turns": 3},
    )
    assert project.run("test").code == 1
    result = project.last_results()["a"]
    assert (len(model.requests), result["outcome"], result["flags"][0]["name"]) == (3, "failed", "loop limit")


def test_tools_and_graders_share_one_module_and_see_the_dotenv(project):
    project.write(".env", "SHOP=north")
    tool = project.function_tool("note", "import os\nseen = []\ndef note(): seen.append(os.environ['SHOP'])")
    project.write("graders.py", "import note_tool\ndef noted(ctx): return note_tool.seen == ['north']")
    project.agent(case("a", "CALL note {}"), metrics=[{"grader": "graders:noted"}], tools=[tool])
    assert project.run("test").code == 0


def test_a_disallowed_tool_is_not_offered(project, model):
    tools = [project.function_tool(name, f"def {name}(): ...") for name in ("read", "erase")]
    project.agent(case("a", "hi", "hi"), tools=tools, openai={"disallowed_tools": ["erase"]})
    assert project.run("test").code == 0
    assert [tool["function"]["name"] for tool in model.requests[0].body["tools"]] == ["read"]


def test_a_tool_that_cannot_be_imported_is_a_configuration_error(project, model):
    project.agent(case("a", "hi", "hi"), tools=[project.function_tool("f", "import missing_package\ndef f(): ...")])
    done = project.run("test")
    assert (done.code, model.requests) == (2, [])
    assert "tools[0].file: importing f_tool.py raised ModuleNotFoundError" in done.err


def test_an_answer_that_breaks_response_format_fails(project):
    project.write("schema.json", '{"type": "object", "required": ["city"]}')
    project.agent(case("fits", 'SAY {"city": 1}'), case("lacks", "SAY {}"), metrics=None, response_format="schema.json")
    assert project.run("test").code == 1
    assert project.outcomes() == {"fits": "passed", "lacks": "failed"}
    assert project.last_run()["metadata"]["agent_config"]["response_format"]["required"] == ["city"]


def test_with_one_case_at_a_time_a_tool_keeps_the_thread_that_imported_it(project):
    source = "import sqlite3\ndb = sqlite3.connect(':memory:')\ndef one(): return db.execute('select 1').fetchone()[0]"
    project.agent(*(case(name, "CALL one {}", "1") for name in "abc"), tools=[project.function_tool("one", source)])
    assert project.run("test", "-j", 1).code == 0
