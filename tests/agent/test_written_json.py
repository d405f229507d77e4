"""What a service wrote is shown and found as it was written, while checks get the data."""

from holodeck.reports.search import Search
from holodeck.runs.results import TestResult
from tests.support.file_server import serving
from tests.support.project import case

HUGE = "7" * 5000
REPLY = (
    """{"answer": {"total": 1.50}, "docs": [{"rate": 0.10}, {"rate": 0.2}], "calls": [
    {"name": "price", "args": {"n": 1, "n": 2.0e0}, "result": {"price":19.90,"k":1,"k":2}},
    {"function": {"name": "pay", "arguments": "{\\"sum\\": 5.00}"}, "error": {"short": 0.30}},
    {"name": "plain", "args": {"x": 1.5}, "result": {"id": 12345678901234567890123}},
    {"name": "echo", "result": {"price": 2.50, "sent": "Zq81xKp04LmN7tRw"}},
    {"name": "login", "result": {"price": 3.50, "db_credential": "postgres"}},
    {"name": "huge", "result": [%s, 1e999]}]}"""  # noqa: UP031
    % HUGE
)


def test_json_that_parsing_changes_is_kept_as_written_too(project):
    with serving(lambda _: REPLY) as (origin, _):
        http = {
            "url": origin,
            "headers": {"Authorization": "Bearer ${APP_TOKEN}", "X-Password": "${DB_PASSWORD}"},
            "response": {"text": "answer", "tool_calls": "calls", "context": "docs"},
        }
        expected = [{"name": "price", "args": {"n": 2}}, {"name": "pay", "args": {"sum": 5}}]
        project.agent(case("a", "q", '{"total": 1.50}', expected_tools=expected), target={"http": http})
        done = project.run("test", "-o", "r.html", env={"APP_TOKEN": "Zq81xKp04LmN7tRw", "DB_PASSWORD": "postgres"})
    assert done.code == 0, done.out + done.err
    stored = project.last_results()["a"]
    price, pay, plain, echo, login, huge = stored["tool_invocations"]
    assert (price["result"], price["written_result"]) == ({"price": 19.9, "k": 2}, '{"price": 19.90, "k": 1, "k": 2}')
    assert (price["written_args"], pay["written_args"]) == ('{"n": 1, "n": 2.0e0}', '{"sum": 5.00}')
    assert pay["error"] == '{"short": 0.30}'
    assert plain["result"] == {"id": 12345678901234567890123}
    assert plain.keys().isdisjoint({"written_args", "written_result"})
    assert huge["written_result"] == f"[{HUGE}, 1e999]"
    assert stored["retrieval_context"] == ['{"rate": 0.10}', '{"rate": 0.2}']

    assert echo["written_result"] == '{"price": 2.50, "sent": "***"}'
    assert login["result"]["db_credential"] == "***"
    assert "postgres" not in project.run_files()[0].read_text()

    page = (project.folder / "r.html").read_text()
    assert all(text in page for text in ("19.90", "2.0e0", "12345678901234567890123"))
    result = TestResult.model_validate(stored)
    assert Search('"price": 19.90, "k": 1').snippet(result).place == "Result of price"
    assert Search("2.0e0").snippet(result).place == "Arguments of price"


def test_a_models_arguments_are_kept_as_written_too(project, model):
    tool = project.function_tool("pay", "def pay(sum: float): return repr(sum)")
    project.agent(case("a", 'CALL pay {"sum": 19.90}'), metrics=None, tools=[tool])
    project.run("test")
    (call,) = project.last_results()["a"]["tool_invocations"]
    assert (call["written_args"], call["result"]) == ('{"sum": 19.90}', "19.9")
