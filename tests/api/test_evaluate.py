"""`holodeck.evaluate` and its relatives, as a user calls them."""

import asyncio
import dataclasses
import functools
import json
import re
import signal
import subprocess
import sys
import time
from contextvars import ContextVar
from datetime import UTC, date, datetime
from types import SimpleNamespace
from unittest import mock

import numpy
import pandas
import pytest
from pydantic import BaseModel

import holodeck
from holodeck import ConfigError, h
from holodeck.api.arguments import AgentKeys, Options
from holodeck.cli.run import run
from tests.support.project import case

CASES = [{"name": f"c{n}", "input": str(n), "ground_truth": str(n)} for n in range(10)]


@pytest.fixture
def evaluate(project):
    defaults = {"name": "helper", "target": lambda message: message, "cases": CASES, "folder": project.folder}
    return functools.partial(holodeck.evaluate, **defaults, evaluations=[{"metric": "equality"}])


def test_a_result_has_the_verdict_the_file_and_a_table_and_nothing_is_printed(evaluate, capfd):
    def is_polite(ctx):
        return "please" in ctx.agent_response

    cases = [case("kind", "shipped, please", "shipped"), case("curt", "shipped", "shipped")]
    result = evaluate(cases=iter(cases), evaluations=[{"metric": "contains"}, is_polite])
    assert (result.passed, bool(result), result.pass_rate) == (False, False, 0.5)
    assert holodeck.EvalRun.model_validate_json(result.path.read_bytes()).report.results == result.run.report.results
    with pytest.raises(AssertionError, match=r"(?s)1 failed.*curt.*is_polite scored 0"):
        result.assert_passed()
    table = result.to_pandas()[["case", "outcome", "contains", "is_polite"]]
    assert table.to_numpy().tolist() == [["kind", "passed", 1, 1], ["curt", "failed", 1, 0]]
    assert capfd.readouterr() == ("", "")
    evaluate(verbose=True).assert_passed()
    assert "helper: 10 passed" in capfd.readouterr().out


def test_every_option_and_every_key_is_an_argument():
    renamed = {"outputs": "output", "form": "format"}
    options = {renamed.get(each.name, each.name) for each in run.params} - {"agent_config", "sweep"}
    assert options == set(Options.__annotations__)
    assert set(holodeck.Agent.model_fields) - {"params"} == set(AgentKeys.__annotations__) - {"cases"}


def test_an_agent_file_gives_the_run_that_the_command_gives(project):
    project.write("helpers.py", "def shout(text): return text.upper()")
    project.write("app.py", "import helpers\ndef answer(message): return helpers.shout(message)")
    project.write("graders.py", "def is_loud(ctx): return ctx.agent_response.isupper()")
    agent = project.agent(case("a", "a"), metrics=[{"grader": "graders:is_loud"}], target={"python": "app.py:answer"})
    assert project.run("test").code == 0
    first = project.last_run()["metadata"]
    for _ in range(2):
        metadata = holodeck.evaluate(agent, repeat=2, baseline="previous").run.metadata
        assert (metadata.setup_hash, metadata.suite_hash) == (first["setup_hash"], first["suite_hash"])
    assert not holodeck.evaluate(project.folder, target=lambda message: message).passed
    assert holodeck.evaluate(agent, cases=[{"input": "b"}, {"input": "c"}]).counts.passed == 2


def test_options_choose_cases_write_reports_and_gate(evaluate, project):
    good = evaluate(label="good")
    result = evaluate(
        patterns="c[1-4]", limit=3, repeat=2, output=[project.folder / "a.xml", project.folder / "a.parquet"]
    )
    assert [each.case_id for each in result.run.report.results] == ["c1", "c1", "c2", "c2", "c3", "c3"]
    assert ((project.folder / "a.xml").exists(), len(pandas.read_parquet(project.folder / "a.parquet"))) == (True, 6)
    bad = evaluate(target=lambda message: "no", baseline=good)
    assert (bad.passed, "Gate failed: the pass rate regressed" in bad.explain()) == (False, True)
    assert evaluate(target=lambda message: message.replace("1", "x"), fail_under=0.9).passed
    comparison = holodeck.compare(good, bad)
    assert (comparison.verdict, comparison.difference, len(comparison.regressed)) == ("regressed", -1, 10)
    assert comparison.to_dict() == project.run("test", "compare", good.path, bad.path, "--json").json | {
        "interval": comparison.to_dict()["interval"]
    }
    runs = holodeck.load_runs(project.folder)
    assert (len(runs), runs[0].metadata.label, len(runs.to_pandas())) == (4, "good", 36)
    assert holodeck.compare(runs[2], runs[0]).verdict == "improved"
    runs.to_parquet(project.folder / "all.parquet")
    assert pandas.read_parquet(project.folder / "all.parquet")["run"].nunique() == 4


def test_a_sweep_gives_a_result_for_each_run(evaluate):
    sweep = evaluate(target=lambda message, params: message * int(params["times"]), sweep={"times": [1, 2]})
    assert ([result.passed for result in sweep], sweep.passed) == ([True, False], False)
    assert set(sweep.to_pandas()["param.times"]) == {"1", "2"}
    with pytest.raises(AssertionError, match="With times=2"):
        sweep.assert_passed()


@pytest.mark.parametrize("more", [{"evaluations": None}, {"cases": []}, {"target": lambda message: 1 / 0}])
def test_a_run_that_checked_nothing_has_not_passed(evaluate, more):
    result = evaluate(**more)
    assert (result.passed, result.pass_rate or 0) == (False, 0)
    with pytest.raises(AssertionError):
        result.assert_passed()


def test_a_data_frame_is_read_as_a_data_file_is(evaluate):
    frame = pandas.DataFrame(
        {
            "question": ["{{n}}", "${HOME}", "8"],
            "answer": [7, None, 8],
            "n": numpy.array([7, 0, 0]),
            "tags": [numpy.array(["a"]), None, ["b"]],
        }
    )
    results = evaluate(cases=frame).run.report.results
    seen = [(result.test_input, result.ground_truth, result.status, result.tags) for result in results]
    assert seen == [("7", "7", "passed", ["a"]), ("${HOME}", None, "unchecked", []), ("8", "8", "passed", ["b"])]


def test_numbers_and_booleans_keep_their_types(evaluate):
    seen = []
    cases = [{"input": "{{price}}", "ground_truth": 2.0, "price": 2.0, "approved": False, "vars": {"n": numpy.int8(3)}}]
    assert evaluate(cases=cases, evaluations=[{"metric": "equality"}, lambda ctx: not seen.append(ctx.vars)]).passed
    assert seen == [{"price": 2.0, "approved": False, "n": 3}]
    frame = pandas.DataFrame({"input": ["0.1"], "ground_truth": numpy.float32(0.1), "took": pandas.Timedelta(1, "s")})
    assert evaluate(cases=frame).passed


def test_what_a_partial_binds_is_kept_from_the_model_and_from_the_run(evaluate, project, model):
    def look_up(order: int, user: str, api_key: str, **more):
        raise RuntimeError(f"{user} has the wrong key {api_key}")

    account = {"provider": "openai_compatible", "name": "small", "endpoint": model.url}
    tool = functools.partial(look_up, user="alice", api_key="tp55-Zq81xx-90aa")
    cases = [case("own", 'CALL look_up {"order": 7}'), case("other", 'CALL look_up {"order": 7, "user": "bob"}')]
    result = evaluate(target=None, model=account, instructions="Help.", tools=[tool], cases=cases)
    assert list(model.requests[0].body["tools"][0]["function"]["parameters"]["properties"]) == ["order"]
    own, other = (each.tool_invocations[0] for each in result.run.report.results)
    assert (own.error, other.ran) == ("RuntimeError: alice has the wrong key ***", False)
    assert "tp55" not in result.path.read_text()


def test_mocks_are_functions_too(evaluate):
    def real(message): ...

    helper = mock.create_autospec(real, return_value="1")
    targets = [mock.Mock(return_value="1"), mock.MagicMock(return_value="1"), mock.AsyncMock(return_value="1"), helper]
    targets += [mock.Mock(spec=real, return_value="1"), mock.Mock(side_effect=lambda message: message)]
    for target in [*targets, lambda message: helper(message)]:
        assert evaluate(target=target, cases=CASES[1:2], evaluations=[mock.Mock(return_value=True)]).passed


@pytest.mark.parametrize("make", [re.compile, lambda text: frozenset([text]), lambda text: {"words": [text]}, str])
def test_a_change_in_a_graders_data_is_a_change_in_the_check(evaluate, make):
    def suite_hash(key):
        return evaluate(evaluations=[lambda ctx: key is not None]).run.metadata.suite_hash

    assert suite_hash(make("ship")) == suite_hash(make("ship")) != suite_hash(make("refund"))


@dataclasses.dataclass(frozen=True)
class Limits:
    words: int


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (Limits(1), Limits(2)),
        (date(2026, 1, 1), date(2026, 1, 2)),
        (min, max),
        (int, float),
        ("1", 1),
        ({"a": {"t": 1}, "b": {}}, {"a": {}, "b": {"t": 1}}),
        ("<|endoftext|>", "<|im_end|>"),
    ],
)
def test_a_change_in_what_a_partial_binds_is_a_change_in_the_check(evaluate, one, other):
    def suite_hash(value):
        grader = functools.partial(lambda ctx, stop_token: True, stop_token=value)
        return evaluate(evaluations=[grader]).run.metadata.suite_hash

    assert suite_hash(one) == suite_hash(one) != suite_hash(other)


def test_a_graders_own_list_hides_no_setting_and_its_state_is_no_change(evaluate):
    def with_own_list(settings):
        def grader(ctx):
            found = []
            found.append(settings["word"])
            return bool(found)

        return grader

    sessions = {"all": []}

    def with_state(ctx):
        found = sessions["all"]
        found.append(ctx.agent_response)
        return True

    graders = [with_own_list({"word": "ship"}), with_own_list({"word": "refund"}), with_state, with_state]
    hashes = [evaluate(evaluations=[grader]).run.metadata.suite_hash for grader in graders]
    assert hashes[0] != hashes[1]
    assert hashes[2] == hashes[3]


def test_a_graders_state_hides_no_regression(evaluate):
    @dataclasses.dataclass(frozen=True)
    class Log:
        lines: list

    def record(lines, ctx):
        lines.append(ctx.agent_response)
        return ctx.agent_response == "good"

    log = Log([])
    lines = []
    for grader in (lambda ctx: record(log.lines, ctx), lambda ctx: record(lines, ctx), functools.partial(record, [])):
        before = evaluate(target=lambda message: "good", cases=CASES[:1], evaluations=[grader])
        after = evaluate(target=lambda message: "bad", cases=CASES[:1], evaluations=[grader])
        assert holodeck.compare(before, after).regressed == ["c0"]


def test_large_data_hides_no_setting_and_the_clock_is_none(evaluate):
    def suite_hash(word):
        vectors = [tuple(range(400)) for _ in range(60)]
        started = datetime.now(UTC).replace(microsecond=next(microseconds))
        return evaluate(evaluations=[lambda ctx: bool(vectors and started and word)]).run.metadata.suite_hash

    microseconds = iter([1, 2, 3])
    assert suite_hash("ship") == suite_hash("ship") != suite_hash("refund")


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("How do I reset my password?", "https://example.com/help/reset"),
        ("forgot password", "support@example.com"),
        ("password_reset_url", "https://example.com/reset"),
        ("key", "ORD-12345"),
        ("answer_key", "ORD-12345"),
    ],
)
def test_an_agents_data_is_no_secret(evaluate, name, answer):
    bot = SimpleNamespace(data={name: answer})
    assert evaluate(target=lambda message: bot.data[name]).run.report.results[0].agent_response == answer


def test_a_key_is_redacted_wherever_the_target_holds_it(evaluate):
    key = "tp55-Zq81xx-90aa"
    state = {"api_key": key, "calls": []}
    client = dataclasses.make_dataclass("Client", ["api_key"], slots=True)(key)
    settings = SimpleNamespace(documents=[[n] for n in range(9000)], client=client)

    def with_state(message):
        state["calls"].append(message)
        return state["api_key"]

    by_position = functools.partial(lambda api_key, message: api_key, key)
    for target in (with_state, by_position, lambda message: settings.client.api_key):
        assert "tp55" not in evaluate(target=target).path.read_text()


def test_what_a_partial_binds_in_a_target_stays(evaluate):
    def named(message, prompt="default"):
        return prompt

    for function in (named, lambda message, **more: more["prompt"]):
        result = evaluate(target=functools.partial(function, prompt="bound"), instructions="Help.", cases=CASES[:1])
        assert result.run.report.results[0].agent_response == "bound"


def test_a_wrapped_partial_keeps_its_first_argument_from_the_model(evaluate, model):
    def look_up(user: str, order: int):
        return f"{user} {order}"

    account = {"provider": "openai_compatible", "name": "small", "endpoint": model.url}
    tool = functools.update_wrapper(functools.partial(look_up, "alice"), look_up)
    cases = [case("own", 'CALL look_up {"order": 7}')]
    result = evaluate(target=None, model=account, instructions="Help.", tools=[tool], cases=cases)
    assert result.run.report.results[0].tool_invocations[0].result == "alice 7"


def test_a_report_that_cannot_be_written_is_a_warning(evaluate, project):
    with pytest.warns(RuntimeWarning, match="could not write"):
        evaluate(output=project.write("a file", "") / "report.xml")


def test_tools_and_graders_may_be_closures_and_methods(project, model):
    class Orders:
        def __init__(self):
            self.asked = []

        async def look_up(self, order: int) -> str:
            """Find an order."""
            self.asked.append(order)
            h.metric("lookups", 1)
            return "shipped"

    class Reply(BaseModel):
        text: str

    orders = Orders()
    account = {"provider": "openai_compatible", "name": "small", "endpoint": model.url}
    agent = {"name": "helper", "model": account, "instructions": "Help.", "folder": project.folder}
    asked = {"input": 'CALL look_up {"order": 7}', "expected_tools": [{"name": "look_up", "args": {"order": 7}}]}
    result = holodeck.evaluate(
        **agent, tools=[orders.look_up], cases=[asked | {"also": [lambda ctx: orders.asked == [7]]}]
    )
    result.assert_passed()
    assert model.requests[0].body["tools"][0]["function"]["description"] == "Find an order."
    assert result.run.report.results[0].metrics[0].name == "lookups"
    assert not holodeck.evaluate(**agent, response_format=Reply, cases=[{"input": "SAY {}"}]).passed


def test_a_functions_hash_follows_its_code_and_constants_but_not_its_state_or_keys(evaluate):
    def target(suffix, api_key):
        calls = 0

        def answer(message):
            nonlocal calls
            calls += bool(api_key)
            return message + suffix

        return answer

    def at_least(length):
        return lambda ctx: len(ctx.agent_response) >= length

    def hashes(answer, length):
        metadata = evaluate(target=answer, evaluations=[at_least(length)]).run.metadata
        return metadata.setup_hash, metadata.suite_hash

    answer = target("", "Zq81xx-90aa-1")
    setup, suite = hashes(answer, 1)
    assert hashes(answer, 1) == hashes(target("", "Zq81xx-90aa-2"), 1) == (setup, suite)
    assert [a == b for a, b in zip(hashes(target("!", "Zq81xx-90aa-1"), 1), (setup, suite), strict=True)] == [
        False,
        True,
    ]
    assert [a == b for a, b in zip(hashes(answer, 2), (setup, suite), strict=True)] == [True, False]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"repat": 2}, "no argument 'repat'. Did you mean 'repeat'"),
        ({"repeat": 0}, "repeat: Input should be greater"),
        ({"shard": "5/4"}, "give a shard as"),
        ({"sweep": {"a": "x,y"}}, "sweep: Input should be a valid list"),
        ({"cases": [{"input": "a", "tags": {"a": 1}}]}, r"cases\[0\]: tags: this must be a list"),
        ({"cases": [{"frage": "a"}]}, "Name them 'input'"),
        ({"cases": {"input": "a"}}, "a list of dicts or a data frame"),
        ({"cases": [{"input": "a", "x": object()}]}, "cannot hold a object"),
        ({"evaluations": [{"metric": "contans"}]}, "Did you mean 'contains'"),
        ({"dashboard": {"groups": [{"title": "t", "tiles": [{"stta": "passrate"}]}]}}, "stat"),
        ({"target": lambda: "a"}, "must take the user's message"),
        ({"baseline": "gone.json"}, "gone.json"),
        ({"instructions": "prompts/system.md"}, "Give a file as Path"),
        ({"prompt": "Be brief."}, "use `instructions`"),
    ],
)
def test_a_mistake_raises_config_error_before_anything_runs(evaluate, project, more, message):
    with pytest.raises(ConfigError, match=message):
        evaluate(**more)
    assert project.run_files() == []


def test_an_error_does_not_quote_a_secret(evaluate, project):
    project.write(".env", "MY_API_KEY=hunter2-Zx81-long-secret")
    with pytest.raises(ConfigError) as raised:
        evaluate(evaluations=[{"metric": "${MY_API_KEY}"}])
    assert "hunter2" not in str(raised.value)


def test_async_code_runs_on_the_callers_loop_and_its_troubles_break_only_its_case(evaluate):
    session = ContextVar("session", default=None)

    async def main():
        loop = asyncio.get_running_loop()

        async def answer(message):
            assert (asyncio.get_running_loop(), session.get()) == (loop, None)
            session.set(message)
            if message == "1":
                sys.exit(1)
            if message == "2":
                raise asyncio.CancelledError
            await asyncio.sleep(30 if message == "3" else 0)
            return message

        arguments = evaluate.keywords | {"target": answer, "timeout": 0.2, "execution": {"retries": 0}}
        return await holodeck.evaluate_async(**arguments, concurrency=2)

    outcomes = [result.outcome for result in asyncio.run(main()).run.report.results]
    assert outcomes == ["passed", *["broken"] * 3, *["passed"] * 6]


@pytest.mark.parametrize("is_in_a_loop", [False, True])
@pytest.mark.parametrize("how", ["raise", "signal"])
def test_an_interruption_saves_what_is_done_and_resume_finishes_it(evaluate, project, request, how, is_in_a_loop):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    asked = []

    def answer(message):
        asked.append(message)
        if len(asked) == 4 and how == "raise":
            raise KeyboardInterrupt
        while len(asked) == 4:
            signal.raise_signal(signal.SIGINT)
            for _ in range(1000):
                time.sleep(0.01)
        return message

    async def in_a_loop():
        evaluate(target=answer, concurrency=1)

    with pytest.raises(KeyboardInterrupt):
        if is_in_a_loop:
            asyncio.new_event_loop().run_until_complete(in_a_loop())
        else:
            evaluate(target=answer, concurrency=1)
    assert (len(project.last_results()), project.last_run()["metadata"]["complete"]) == (3, False)
    assert (evaluate(target=answer, resume=True).counts.passed, len(asked)) == (10, 11)


def test_cancelling_saves_what_is_done(evaluate, project):
    async def main():
        async def answer(message):
            if message == "3":
                running.cancel()
                await asyncio.sleep(30)
            return message

        running = asyncio.create_task(holodeck.evaluate_async(**evaluate.keywords | {"target": answer}, concurrency=1))
        with pytest.raises(asyncio.CancelledError):
            await running
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(main())
    assert len(project.last_results()) == 3


def test_the_commands_open_a_folder_of_such_runs(evaluate, project):
    dashboard = {"groups": [{"title": "Mine", "tiles": [{"stat": "passrate", "title": "Rate", "runs": 1}]}]}
    evaluate(dashboard=dashboard)
    evaluate(dashboard=dashboard, target=lambda message: "no")
    assert len(project.run("test", "list", "--json").json) == 2
    assert project.run("test", "compare", "--json").json["verdict"] == "regressed"
    assert "Rate" in project.run("test", "dashboard").out


NOTEBOOK_CELL = """
import asyncio, holodeck
asyncio.get_running_loop()
async def answer(message):
    await asyncio.sleep(0.15)
    return "<b>no</b>" if message == "2" else message
cases = [{"input": str(n), "ground_truth": str(n)} for n in range(4)]
holodeck.evaluate(name="helper", target=answer, cases=cases, evaluations=[{"metric": "equality"}], concurrency=1)
"""
RUN_A_CELL = """
import json, sys
from jupyter_client.manager import run_kernel
messages = []
with run_kernel() as kernel:
    kernel.execute_interactive(sys.argv[1], output_hook=messages.append, timeout=100)
print(json.dumps([[each["msg_type"], each["content"].get("data", {}).get("text/html")] for each in messages]))
"""


def test_a_notebook_gets_a_progress_bar_and_a_summary(project):
    done = subprocess.run([sys.executable, "-c", RUN_A_CELL, NOTEBOOK_CELL], cwd=project.folder, capture_output=True)
    shown = dict(json.loads(done.stdout))
    assert shown.keys() == {"status", "execute_input", "display_data", "update_display_data", "execute_result"}
    assert '<progress value="4" max="4"' in shown["update_display_data"]
    assert ("Did not pass" in shown["execute_result"], "&lt;b&gt;no" in shown["execute_result"]) == (True, True)
