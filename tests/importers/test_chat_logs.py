import json
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime

import pytest

import holodeck
from holodeck.analysis.series import current
from holodeck.api.baseline import NamedBaseline
from holodeck.api.project import Project
from holodeck.errors import ConfigError
from holodeck.importers import json_values
from holodeck.runs.store import read_run
from holodeck.runs.tally import tally
from holodeck.runs.trace import trace_of
from tests.importers.conftest import FILES, calls, lines, said, says, user
from tests.support.project import case

REFUND = [
    {"role": "system", "content": "Help."},
    user("Refund me."),
    says("Which order?"),
    user("A1"),
    *calls("refund", {"id": "A1"}, "Error: too old"),
    says("I cannot."),
    user("Bye."),
]
TURNS = [
    (0, "user", "Refund me."),
    (0, "assistant", "Which order?"),
    (1, "user", "A1"),
    (1, "tool", "refund"),
    (1, "assistant", "I cannot."),
    (1, "user", "Bye."),
]
HELLO = [user("Hi"), says("Hello")]


def anthropic_refund():
    use = {"type": "tool_use", "id": "t", "name": "refund", "input": {"id": "A1"}}
    result = {"type": "tool_result", "tool_use_id": "t", "is_error": True}
    result["content"] = [{"type": "text", "text": "Error: too old"}]
    messages = [*REFUND[1:4], says([use]), user([result]), says([{"type": "text", "text": "I cannot."}]), REFUND[-1]]
    return {"system": [{"type": "text", "text": "Help."}], "messages": messages}


def responses_refund():
    call = {"type": "function_call", "call_id": "c", "name": "refund", "arguments": '{"id": "A1"}'}
    output = {"type": "function_call_output", "call_id": "c", "output": "Error: too old"}
    return {"messages": [*REFUND[:4], call, output, *REFUND[-2:]]}


@pytest.mark.parametrize("record", [{"messages": REFUND}, anthropic_refund(), responses_refund()])
def test_every_form_gives_the_same_conversation(imported, record):
    [run] = imported(record)
    [result] = run.report.results
    assert said(result) == TURNS
    [call] = result.turns[1].tool_invocations
    assert (call.args, call.error) == ({"id": "A1"}, "Error: too old")
    assert [span.name for span in trace_of(result)] == ["Turn 1", "Turn 2", "refund"]
    assert result.status == "unchecked"
    assert run.metadata.prompt_text == "Help."
    assert (result.time_ms, result.cost, result.token_usage) == (None, None, None)


def test_verdicts_repeats_and_figures_are_the_sources(imported):
    usage = {"input_tokens": 7, "cache_read_input_tokens": 3, "output_tokens": 2}
    figures = {"model": "m", "usage": usage, "cost": 0.5, "latency_ms": 1200, "created_at": "2025-03-01T10:00:00+01:00"}
    [run] = imported(
        {"name": "a", "repeat": 1, "passed": False, "messages": REFUND, "goal": "A refund"},
        {"name": "b", "passed": True, "error": {"message": "timed out"}, "messages": [user("Hi")]},
        {"name": "a", "repeat": 0, "passed": True, "messages": HELLO, **figures},
    )
    first, second, broken = results = run.report.results
    assert [(each.case_id, each.repeat, each.status) for each in results] == [
        ("a", 1, "passed"),
        ("a", 2, "failed"),
        ("b", 1, "broken"),
    ]
    assert first.case_hash == second.case_hash
    assert (first.time_ms, first.cost, first.token_usage.total_tokens) == (1200, 0.5, 12)
    assert tally(results).mean_time_ms == 1200
    assert [failure.check for failure in second.failures] == ["imported verdict"]
    assert "timed out" in broken.errors[0]
    assert (run.metadata.params["model"], run.metadata.created_at) == ("m", "2025-03-01T09:00:00+00:00")
    assert run.metadata.imported.left_out == ["the key goal (1)"]
    assert [message.content for message in second.history] == ["Help."]


def test_nothing_that_was_said_or_called_is_dropped_in_silence(imported):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    [run] = imported(
        {"name": "greeting", "messages": [says("Welcome"), user("One"), user([picture]), REFUND[0], says("Nice")]},
        {"name": "early call", "messages": [*calls("whoami", {}, "Errors: none"), *HELLO]},
    )
    greeting, early = run.report.results
    assert (greeting.history[0].content, greeting.test_input) == ("Welcome", "One\n\n[image_url]")
    assert [(call.name, call.error) for call in early.tool_invocations] == [("whoami", None)]
    assert run.metadata.imported.left_out == [
        "pictures, sound and files (1)",
        "system messages within a conversation (1)",
    ]


RECORDS = [{"name": "a", "messages": REFUND}, {"name": "é", "messages": HELLO}]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS).encode(),
        json.dumps(RECORDS, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS).encode(),
        lines(*RECORDS).decode().encode("utf-16"),
        b"\n" + lines(RECORDS[0]) + b"\n\xef\xbb\xbf" + lines(RECORDS[1]).strip(),
    ],
    ids=["list", "windows", "jq", "powershell", "joined"],
)
def test_a_file_reads_alike_however_it_was_saved(imported, content):
    [run] = imported(content)
    assert [result.case_id for result in run.report.results] == ["a", "é"]
    assert said(run.report.results[0]) == TURNS


def test_a_bare_list_of_messages_is_one_conversation(imported):
    [run] = imported(json.dumps(REFUND).encode())
    assert [said(result) for result in run.report.results] == [TURNS]


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


GOOD = {"messages": HELLO}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"[]", "empty list"),
        (b"\x1f\x8b\x08\xff", "not UTF-8"),
        (b'{"hello": 1}', "this format cannot be imported"),
        (lines(GOOD, GOOD)[:-9], r"log.jsonl:2: invalid JSON"),
        (lines(GOOD, {"name": "x"}), "log.jsonl:2: messages cannot be read: it is missing"),
        (lines(GOOD | {"passed": "mostly"}), "passed cannot be read"),
        (lines({"messages": []}), "no message"),
        (lines({"messages": [{"role": "robot", "content": "x"}]}), "message 1 cannot be read: role"),
        (lines({"messages": [user("x"), says([{"type": "tool-call"}])]}), "'tool-call' is not in"),
        (lines({"messages": [{"type": "human", "data": {"content": "x"}}]}), "has 'data' and no 'content'"),
        (lines(*[GOOD | {"name": "a", "repeat": 1}] * 2), "log.jsonl:2: repeat 1 of 'a' is also at .*log.jsonl:1"),
        (b'{"messages": ' + b"[" * 1_000_000, "nest too deeply"),
        (lines({"messages": [user("x"), *calls("f", {"a": nested(100)}, "ok")]}), "nests more than 64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_whole_with_its_place(project, imported, content, message):
    with pytest.raises(ConfigError, match=message):
        imported(content)
    assert not project.run_files()


def test_too_many_values_are_refused_before_they_are_parsed(imported, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_VALUES", 100)
    with pytest.raises(ConfigError, match="over 100 values"):
        imported({"messages": HELLO, "filler": [0] * 100})


def test_secrets_are_redacted_and_ordinary_words_are_not(project, imported, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "from-the-environment-9f2c")
    project.write(".env", "DB_PASSWORD=from-the-env-file-77")
    token = "sk-proj-" + "a1B2" * 8
    result = '{"access_token": "x9Yk2Lm4Qp7Rs1Tv", "sort_key": "name", "db": "postgres://app:s3cr3tpass@db/x"}'
    messages = [
        {"role": "system", "content": "Sign in with api_key=k3y4Prompt8Only2."},
        user(
            f"My key:\n{token} and from-the-environment-9f2c, from-the-env-file-77. My password is Summer2031. I lost my password: help!"
        ),
        *calls("login", {"password": "hunter2", "headers": {"X": "Bearer 7c1d9e4f2a8b6c3d"}}, result),
        says("You are in with x9Yk2Lm4Qp7Rs1Tv and k3y4Prompt8Only2. The key word is name."),
    ]
    echo = [user("Why was\nx9Yk2Lm4Qp7Rs1Tv refused?"), says("It needs k3y4Prompt8Only2.")]
    [run] = imported({"messages": echo}, {"messages": messages, token: 1})
    written = project.run_files()[0].read_text(encoding="utf-8")
    secrets = [token[:14], "from-the-env", "x9Yk2Lm4", "s3cr3tpass", "hunter2", "7c1d9e4f", "k3y4Prompt", "Summer20"]
    assert [secret for secret in secrets if secret in written] == []
    assert run.report.results[1].agent_response == "You are in with *** and ***. The key word is name."
    assert run.report.results[1].test_input.endswith("I lost my password: help!")


def test_memory_does_not_grow_with_the_number_of_files(project):
    def peak(first, count):
        record = {"messages": REFUND}
        files = [project.write(f"{n}.jsonl", lines(*[record | {"name": str(n)}] * 60)) for n in range(first, count)]
        tracemalloc.start()
        holodeck.import_runs(*files, project=project.folder)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(0, 1)
    assert peak(2, 8) < 2 * peak(1, 2)


def test_the_command_needs_no_agent_file_and_imports_a_file_once(project, forks):
    def records(passed):
        return [{"name": f"c{n}", "passed": passed, "messages": HELLO, "goal": "x"} for n in range(500)]

    project.write("monday.jsonl", lines(*records(True), *records(True)))
    project.write("tuesday.jsonl", lines(*records(False)))
    project.write("notes.txt", "no JSON")
    done = forks.run(project, "import", "monday.jsonl", "notes.txt", "tuesday.jsonl", "--name", "Help Desk")
    assert done.code == 2
    assert "1,000 attempts at 500 cases: 1,000 passed\n  Not carried over: the key goal (1,000)" in done.out
    assert "Read 1,000 conversations" in done.err
    assert "notes.txt:1: invalid JSON" in done.err
    saved = {path: path.read_bytes() for path in project.run_files()}
    assert [path.parent.name for path in saved] == ["help-desk"] * 2

    (project.folder / "monday.jsonl").rename(project.folder / "copy.jsonl")
    again = forks.run(project, "import", "copy.jsonl", "--name", "Help Desk")
    assert (again.code, "imported before" in again.out) == (0, True)
    assert {path: path.read_bytes() for path in project.run_files()} == saved

    assert len(forks.run(project, "test", "list", "--json").json) == 2
    assert "worse" in forks.run(project, "test", "compare", "previous", "latest").out.lower()
    assert "c499" in forks.run(project, "test", "export", "--format", "csv").out


def test_an_imported_run_is_never_a_gates_baseline(project, forks):
    project.agent(case("a", "SAY no", "yes"))
    project.write("log.jsonl", lines({"name": "a", "passed": False, "model": "small", "messages": HELLO}))
    assert forks.run(project, "import", "log.jsonl").code == 0
    for name in ("previous", "latest"):
        assert forks.run(project, "test", "--baseline", name).code == 2
    forks.run(project, "test")
    own = project.run_files()[-1].stem
    project.write("later.jsonl", lines({"name": "a", "passed": True, "model": "small", "messages": HELLO}))
    forks.run(project, "import", "later.jsonl")
    for name in ("previous", "latest"):
        baseline = NamedBaseline(name, Project.open(project.folder))
        new = replace(Project.open(project.folder).run(own), id="new", created_at=datetime.now(UTC))
        assert [run.id for run in baseline.resolve(new, {"a"}).side.runs] == [own]


ASKS = [user("Hi"), says("Hello"), user("Refund me.")]
OUTPUT = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "No."}]}]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": ASKS, "response": "No.", "passed": "", "cost": ""},
        {"messages": ASKS, "choices": [{"index": 0, "message": says("No.")}]},
        {"messages": ASKS, "response": {"choices": [{"message": says("No.")}]}},
        {"messages": ASKS, "response": says([{"type": "text", "text": "No."}]) | {"type": "message", "model": "m"}},
        {"input": ASKS, "output": OUTPUT, "instructions": "Help."},
    ],
)
def test_a_reply_that_stands_beside_the_messages_is_the_answer(imported, record):
    [run] = imported(record)
    assert (run.report.results[0].agent_response, run.metadata.imported.left_out) == ("No.", [])


@pytest.mark.parametrize(
    ("passed", "status"), [("false", "failed"), (0, "failed"), (None, "unchecked"), (1.0, "passed")]
)
def test_a_verdict_may_be_spelled_in_other_ways(imported, passed, status):
    [run] = imported({"messages": HELLO, "passed": passed})
    assert run.report.results[0].status == status


def test_each_call_gets_its_own_result_and_errors_are_recognised(imported):
    call, result = calls("late", {}, "Error: no")
    messages = [user("One"), call, user("Well?"), result, *calls("json", {}, '{"error": "no"}')]
    messages += [*calls("fine", {}, '{"error": null}'), {"role": "tool", "tool_call_id": "9", "content": "lost"}]
    messages += [
        {"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "x"}},
        {"type": "mcp_call", "id": "m", "name": "pay", "arguments": '{"sum": 1}', "error": "no"},
        {"type": "custom_tool_call", "call_id": "c", "name": "sql", "input": "DROP"},
        {"type": "custom_tool_call_output", "call_id": "c", "output": "done"},
        says([{"type": "text", "text": "It is "}, {"type": "text", "text": "late", "citations": [{}]}]) | {"name": "b"},
    ]
    [run] = imported({"messages": messages})
    [attempt] = run.report.results
    assert [(call.name, call.args, bool(call.error)) for call in attempt.tool_invocations] == [
        ("late", {}, True),
        ("json", {}, True),
        ("fine", {}, False),
        ("web_search", {"action": {"query": "x"}}, False),
        ("pay", {"sum": 1}, True),
        ("sql", {"input": "DROP"}, False),
    ]
    assert attempt.agent_response == "It is late"
    assert run.metadata.imported.left_out == ["tool results that answer no call (1)", "the key messages[].name (1)"]


GET = {"id": 1, "name": "get", "input": {"id": "A1"}}
PAY = {"id": 2, "function": {"name": "pay", "parameters": {"sum": 1}}}


@pytest.mark.parametrize(
    "messages",
    [
        [[GET, PAY], {"id": "2", "content": "no", "error": True}, {"id": "1", "content": "ok", "error": False}],
        [[GET, PAY], {"name": "pay", "error": {"message": "no"}}, {"name": "get", "content": "ok"}],
        [[GET | {"result": "ok"}, PAY | {"error": "no"}]],
    ],
    ids=["by id", "by name", "within the call"],
)
def test_parallel_calls_keep_their_own_arguments_and_results(imported, messages):
    called, *results = messages
    replies = [{"role": "assistant", "tool_calls": called}, *({"role": "tool"} | result for result in results)]
    [run] = imported({"messages": [user("Hi"), *replies]})
    assert [(call.name, call.args, call.result, call.error) for call in run.report.results[0].tool_invocations] == [
        ("get", {"id": "A1"}, "ok", None),
        ("pay", {"sum": 1}, "no", "no"),
    ]


def test_the_usual_ways_to_log_a_tools_error_are_errors(imported):
    errors = ["ERROR no", "error: no", "app.PayError: no", "Traceback (most recent call last):", '{"success": false}']
    errors += ['{"isError": true}', "<tool_use_error>no</tool_use_error>"]
    errors += ["Error rate limit exceeded", "Error report could not be sent"]
    results = [*errors, "errors: none", "Error rate is 2%", '{"ok": true, "error": null}']
    [run] = imported({"messages": [user("Hi"), *(message for text in results for message in calls("f", {}, text))]})
    assert [call.result for call in run.report.results[0].tool_invocations if call.error] == errors


def test_a_call_that_the_log_shows_only_in_part_is_not_taken_for_no_call(project, imported, forks):
    call, result = calls("refund", {}, "Refunded")
    unreadable = call | {"tool_calls": [{"id": "1", "name": "refund", "arguments": "{'id': 1}"}]}
    logs = {
        "trimmed": [result],
        "repr": [unreadable, result],
        "refused": [unreadable, result | {"content": "Error: no JSON"}],
        "logged twice": [*calls("get", {}, "ok"), result],
        "user's tool": [says("Switch it off."), call | {"role": "user"}, result],
        "custom": [call | {"tool_calls": [{"id": "1", "custom": {"name": "refund", "input": "all"}}]}, result],
        "invalid": [says("") | {"invalid_tool_calls": [{"name": "delete", "args": "{"}]}],
    }
    project.agent(case("a", "SAY no", "no"), forbidden_tools=[{"name": "refund", "succeeded": True}, "delete"])
    imported(*({"name": name, "messages": [user("Hi"), *log, says("Done")]} for name, log in logs.items()))
    forks.run(project, "test", "rescore", "latest")
    outcomes = [result.status for result in read_run(project.run_files()[-1]).report.results]
    assert outcomes == ["broken", "broken", "passed", "passed", "passed", "failed", "failed"]


def test_a_conversation_needs_neither_a_name_nor_a_user(imported):
    [run] = imported({"messages": [REFUND[0], says("Good morning")]})
    assert run.report.results[0].case_id == "(no input)"


@pytest.mark.parametrize("more", [{"toolInvocations": [{}]}, {"additional_kwargs": {"tool_calls": [{}]}}])
def test_calls_in_another_form_do_not_read_as_no_calls(imported, more):
    with pytest.raises(ConfigError, match="not in OpenAI's or Anthropic's form"):
        imported({"tools": [], "messages": [user("Hi"), says("Done") | more]})


def test_an_error_belongs_to_the_message_that_got_no_reply(imported):
    [run] = imported({"messages": ASKS, "error": "HTTP 500"})
    assert [(turn.input, turn.broken_by) for turn in run.report.results[0].turns] == [
        ("Hi", None),
        ("Refund me.", "agent"),
    ]


def test_only_the_new_part_of_a_log_that_has_grown_is_imported(project, imported):
    first, second, third = ({"name": name, "messages": HELLO} for name in "abc")
    imported(lines(first | {"messages": REFUND}).strip())
    content = lines(first | {"messages": REFUND}, second)
    imported(content)
    imported(content + b"\n")
    with pytest.raises(ConfigError, match=r"log\.jsonl:3: invalid JSON"):
        imported(content + b"{")
    [last] = imported(content + lines(third))
    assert last.metadata.imported.left_out == ["conversations that were imported before (2)"]
    assert last.report.results[0].reports_calls
    runs = Project.open(project.folder).history().runs
    assert [attempt.case for run in runs for attempt in run.attempts] == ["a", "b", "c"]


def test_a_sample_of_an_evaluations_results_is_replaced_by_the_whole(imported):
    records = [{"name": "a", "repeat": repeat, "messages": HELLO} for repeat in (1, 2)]
    imported(records[0])
    [run] = imported(*records)
    assert (len(run.report.results), len(run.metadata.supersedes)) == (2, 1)


def test_exports_that_overlap_give_each_conversation_once(project, imported):
    def window(*times):
        [run] = imported(*({"timestamp": f"2025-03-01{time}", "messages": REFUND} for time in times))
        return [result.timestamp[11:13] for result in run.report.results], run.metadata.imported.left_out

    assert window("T09:00", "T10:00", "") == (["09", "10", "00"], [])
    assert window("T11:00", "T10:00", "") == (["11", "00"], ["conversations that were imported before (1)"])
    window("T09:00", "T11:00")
    assert len(project.run_files()) == 2


def test_a_list_that_was_saved_again_with_more_items_has_grown_too(imported):
    imported(json.dumps(RECORDS[:1]).encode())
    [run] = imported(json.dumps(RECORDS).encode("utf-16"))
    assert [result.case_id for result in run.report.results] == ["é"]


def test_traces_that_have_grown_replace_their_earlier_import(project, imported, forks):
    earlier, later = ((FILES / f"otlp-{name}.jsonl").read_bytes() for name in ("pydantic-ai", "langgraph"))
    imported(earlier, name="a")
    [first] = project.run_files()
    project.write("log.jsonl", earlier + later)
    assert f"this run replaces {first.stem}" in forks.run(project, "import", "log.jsonl", "--name", "a").out
    assert [len(run.supersedes) for run in current(Project.open(project.folder).history().runs)] == [1]
