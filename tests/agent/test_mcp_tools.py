import json
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from tests.models.test_provider_faults import MANY, assert_stopped_early, refusal
from tests.models.test_providers import ANTHROPIC, OPENAI
from tests.support import mcp_server
from tests.support.project import case, free_port, wait_until

LOOKUP = 'CALL lookup {"name": "SITE"}'


def stdio(name, **more):
    env = {"STARTS": "starts.txt", "SITE": name, **more.pop("env", {})}
    return {
        "name": name,
        "type": "mcp",
        "description": "d",
        "command": sys.executable,
        "args": [mcp_server.__file__],
        "env": env,
        **more,
    }


def started(project):
    return [int(line) for line in (project.folder / "starts.txt").read_text().split()]


@contextmanager
def remote(transport):
    port = free_port()

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    kind, path = ("sse", "sse") if transport == "sse" else ("streamable-http", "mcp")
    with subprocess.Popen([sys.executable, mcp_server.__file__, kind, str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_listening)
            yield {
                "name": "remote",
                "type": "mcp",
                "description": "d",
                "transport": transport,
                "url": f"http://127.0.0.1:{port}/{path}",
            }
        finally:
            server.kill()


def test_two_servers_start_once_keep_their_tools_apart_and_are_stopped(project, model):
    cases = [
        case(name, LOOKUP.replace("lookup", f"{name}_lookup"), name, expected_tools=["*_lookup"])
        for name in ("east", "west")
    ]
    only = {"config": {"allowed_tools": ["lookup", "refuse"]}}
    project.agent(*cases, case("refused", "CALL east_refuse {}"), tools=[stdio("east", **only), stdio("west", **only)])
    assert project.run("test").code == 0
    assert {tool["function"]["name"] for tool in model.requests[0].body["tools"]} == {
        "east_lookup",
        "west_lookup",
        "east_refuse",
        "west_refuse",
    }
    assert "no such locker" in project.last_results()["refused"]["tool_invocations"][0]["error"]
    assert [psutil.pid_exists(pid) for pid in started(project)] == [False, False]


def test_a_server_gets_its_own_variables_and_none_of_ours(project):
    project.write("server.env", "SITE=from-file\nSERVER_TOKEN=SECRET-in-the-file")
    asked = {name: f'CALL lookup {{"name": "{name}"}}' for name in ("SITE", "SERVER_TOKEN", "OURS", "MCP_CONFIG")}
    tool = stdio("east", env_file="server.env", config={"depth": 2}, is_retrieval=True)
    project.agent(*(case(name, text) for name, text in asked.items()), metrics=None, tools=[tool])
    project.run("test", env={"OURS": "private"})
    results = project.last_results().values()
    assert [result["agent_response"] for result in results] == ["east", "***", "unset", '{"depth": 2}']
    assert next(iter(results))["retrieval_context"] == ["east"]


@pytest.mark.parametrize(("call", "error"), [("die", "out of memory"), ("hang", "did not answer within 2 s")])
def test_a_server_that_dies_or_hangs_breaks_only_the_attempts_that_needed_it(project, call, error):
    tools = [
        stdio("bad", request_timeout=2, config={"allowed_tools": [call]}),
        stdio("good", config={"allowed_tools": ["lookup"]}),
    ]
    project.agent(
        case("first", f"CALL {call} {{}}"), case("other server", LOOKUP, "good"), case("no tool", "a", "a"), tools=tools
    )
    assert project.run("test", "-j", 1).code == 3
    assert list(project.outcomes().values()) == ["broken", "passed", "passed"]
    assert error in project.last_results()["first"]["errors"][0]
    assert not any(map(psutil.pid_exists, started(project)))


@pytest.mark.parametrize("transport", ["sse", "http"])
def test_a_remote_server_gets_its_headers_and_may_die(project, transport):
    cases = [
        case("header", 'CALL header {"name": "x-site"}', "north"),
        case("dies", "CALL die {}"),
        case("after", LOOKUP),
    ]
    with remote(transport) as tool:
        project.agent(
            *cases, case("no tool", "a", "a"), tools=[{**tool, "headers": {"X-Site": "north"}, "request_timeout": 5}]
        )
        assert project.run("test", "-j", 1).code == 3
    assert list(project.outcomes().values()) == ["passed", "broken", "broken", "passed"]


@pytest.mark.parametrize(
    ("tool", "error"),
    [
        (stdio("a", args=["-c", "raise SystemExit('no licence')"]), "no licence"),
        (stdio("a", env={"DELAY": "600"}, timeout=1), "did not start within 1 s"),
        (
            {"name": "a", "type": "mcp", "description": "d", "transport": "http", "url": "http://127.0.0.1:PORT/mcp"},
            "did not",
        ),
    ],
)
def test_without_its_server_the_agent_is_not_tested_as_if_it_had_none(project, model, tool, error):
    tool = {**tool, "url": tool["url"].replace("PORT", str(free_port()))} if "url" in tool else tool
    project.agent(case("a", "a", "a"), tools=[tool])
    done = project.run("test")
    assert (done.code, model.requests) == (3, [])
    assert error in project.last_results()["a"]["errors"][0]


@pytest.mark.parametrize(
    ("more", "error"),
    [({"command": "no-such-program"}, "no program"), ({"transport": "websocket", "url": "ws://a"}, "websocket")],
)
def test_a_server_that_cannot_be_used_is_a_configuration_error(project, more, error):
    project.agent(case("a", "a", "a"), tools=[stdio("a", **more)])
    done = project.run("test")
    assert (done.code, error in done.err) == (2, True)


def test_an_interrupted_run_stops_its_servers(project, model):
    project.agent(case("a", "CALL hang {}"), tools=[stdio("a")])
    process = project.start("test")
    wait_until(lambda: model.requests)
    process.send_signal(signal.SIGINT)
    assert project.finish(process).code == 130
    assert not any(map(psutil.pid_exists, started(project)))


def test_a_claude_agents_long_tool_names_work_in_rules_and_expectations(project, model):
    rules = {
        "allowed_tools": ["mcp__a__lookup", "b_lookup", "b_die", "lokup"],
        "disallowed_tools": ["mcp__b__die", "unused"],
    }
    tools = [stdio("a"), stdio("b"), stdio("unused", args=["-c", "raise SystemExit"])]
    asked = case("a", LOOKUP.replace("lookup", "a_lookup"), "a", expected_tools=["mcp__a__lookup"])
    project.agent(asked, model={"provider": "anthropic", "api_key": "k"}, tools=tools, claude=rules)
    done = project.run("test")
    assert (done.code, [tool["name"] for tool in model.requests[0].body["tools"]]) == (0, ["a_lookup", "b_lookup"])
    assert "Did you mean 'lookup'?" in done.err


def test_a_server_that_never_starts_stops_the_run_early(project):
    project.agent(*MANY, tools=[stdio("a", args=["-c", "raise SystemExit('no licence')"])])
    assert_stopped_early(project, project.run("test"), 3, "the MCP server a did not start", "no licence")


def test_odd_text_and_too_long_a_result_leave_the_server_working(project):
    asked = {"odd": {"text": "\ud83d\0\n"}, "long": {"text": "a", "times": 20_000_001}, "after": {"text": "a"}}
    cases = [case(name, f"CALL repeat {json.dumps(args)}") for name, args in asked.items()]
    project.agent(*cases, metrics=None, tools=[stdio("a")])
    assert project.run("test", "-j", 1).code == 0
    odd, long, after = (result["agent_response"] for result in project.last_results().values())
    assert (odd, after) == ("\ufffd\0\n", "a")
    assert long.startswith("Error: the tool gave more than 20,000,000 characters")


def test_structured_content_reaches_the_model_unless_the_text_repeats_it(project):
    cases = [case("both", "CALL weather {}", 'Found it.\n{"degrees": 21}'), case("repeated", LOOKUP, "north")]
    project.agent(*cases, tools=[stdio("north")])
    assert project.run("test").code == 0


@pytest.mark.parametrize("account", [OPENAI, {}, ANTHROPIC, {"provider": "ollama"}])
def test_an_image_reaches_the_model_and_not_the_run_file(project, model, account):
    project.agent(case("a", "CALL photo {}"), metrics=None, tools=[stdio("north")], model=account)
    assert project.run("test").code == 0
    assert "iVBORw0KGgo" in str(model.requests[-1].body)
    assert project.last_results()["a"]["tool_invocations"][0]["result"] == "[image/png]"


def test_a_model_that_takes_no_images_still_gets_the_tools_text(project, model):
    model.gate = lambda body: refusal(400, "unknown variant `image_url`") if "iVBORw0KGgo" in str(body) else None
    project.agent(case("a", "CALL photo {}", "[image/png]"), tools=[stdio("north")])
    assert project.run("test").code == 0
    assert "takes no images" in project.last_run()["metadata"]["notes"][0]


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_remote_server_that_refuses_the_key_says_so(project, transport):
    class Refuse(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_error(401)

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/mcp"
        tool = {"name": "a", "type": "mcp", "description": "d", "transport": transport, "url": url}
        project.agent(case("a", "a", "a"), tools=[tool])
        assert project.run("test").code == 3
        server.shutdown()
    assert "401" in project.last_results()["a"]["errors"][0]


def test_an_image_that_the_model_cannot_read_breaks_only_its_own_attempt(project, model):
    bad = refusal(400, "You uploaded an unsupported image. Please make sure your image is valid.")
    model.gate = lambda body: bad if "iVBORw0KGgo" in str(body) and "bad" in str(body["messages"]) else None
    cases = [case("bad", "bad CALL photo {}"), case("good", "CALL photo {}")]
    project.agent(*cases, metrics=None, tools=[stdio("north")])
    assert project.run("test", "-j", 1).code == 3
    assert project.outcomes() == {"bad": "broken", "good": "passed"}
    assert "iVBORw0KGgo" in str(model.requests[-1].body)
