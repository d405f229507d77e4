"""Files that Inspect AI, promptfoo and OpenTelemetry wrote."""

import io
import json
import random

import pytest

from holodeck.errors import ConfigError
from holodeck.importers import inspect_ai
from holodeck.importers.inspect_ai import zipfile
from tests.importers.conftest import FILES, lines, said


def outcomes(run):
    return [(result.case_id, result.repeat, result.status) for result in run.report.results]


def load(name):
    return [json.loads(line) for line in (FILES / name).read_bytes().splitlines()]


def test_inspect_epochs_are_repeats_and_both_of_its_forms_agree(imported):
    [run], [from_json] = imported(FILES / "inspect.eval"), imported(FILES / "inspect.json")
    statuses = {"known": "passed", "outage": "broken", "unknown": "failed"}
    assert outcomes(run) == [(case, epoch, status) for case, status in statuses.items() for epoch in (1, 2)]
    assert [each.case_hash for each in run.report.results[::2]] == [each.case_hash for each in from_json.report.results]
    assert (run.report.agent_name, run.metadata.params["model"]) == ("orders", "mockllm/model")
    assert (run.metadata.prompt_text, run.metadata.created_at) == ("You track orders.", "2027-01-04T22:52:46+00:00")
    survived = run.report.results[-1]
    assert [(call.name, call.args, call.error) for call in survived.tool_invocations] == [
        ("get_order", {"id": "B2"}, "no such order")
    ]
    assert (survived.ground_truth, survived.token_usage.total_tokens, survived.time_ms) == ("shipped", 50, 536)
    assert "the key metadata (2)" in run.metadata.imported.left_out


@pytest.mark.parametrize(
    ("value", "status", "scores"),
    [
        ("P", "failed", [0.5]),
        (True, "passed", [1]),
        (0, "failed", [0]),
        (0.7, "unchecked", [0.7]),
        ({"a": "C", "b": "no"}, "failed", [1, 0]),
        ("splendid", "unchecked", []),
    ],
)
def test_only_some_of_inspects_scores_are_verdicts(imported, value, status, scores):
    [log] = load("inspect.json")
    log["samples"][0]["scores"]["includes"]["value"] = value
    result = imported(log)[0].report.results[0]
    assert (result.status, [score.score for score in result.metric_results]) == (status, scores)


def test_inspects_judge_is_not_the_agent_and_a_cancelled_log_is_partial(imported):
    [log] = load("inspect.json")
    log["status"] = "cancelled"
    judged, _, delegated = log["samples"]
    judged["events"].append({"event": "model", "output": {"usage": {"input_tokens": 1000}}})
    judged |= {"scores": {}, "error": {"message": "the judge is down"}}
    delegated["events"].insert(0, {"event": "tool", "function": "refund"})
    [run] = imported(log)
    first, _, last = run.report.results
    assert (first.broken_by, first.token_usage.total_tokens) == ("evaluation", 50)
    assert [gap.hides_calls for gap in last.trace_gaps] == [True]
    assert run.metadata.subset


def archive(parts, packing):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", packing) as written:
        for name, text in parts.items():
            written.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize("packing", [zipfile.ZIP_ZSTANDARD, zipfile.ZIP_DEFLATED])
def test_an_archive_that_unpacks_to_too_much_is_refused(imported, monkeypatch, packing):
    monkeypatch.setattr(inspect_ai, "MAX_FILE_BYTES", 100_000)
    monkeypatch.setattr(inspect_ai, "MAX_RATIO", 10)
    [log] = load("inspect.json")
    sample = json.dumps(log.pop("samples")[1]).ljust(60_000)
    for parts in ({"samples/a.json": " " * 1_000_000}, {"samples/a.json": sample, "samples/b.json": sample}):
        with pytest.raises(ConfigError, match="unpacks to far more"):
            imported(archive({"header.json": json.dumps(log)} | parts, packing))


def test_a_damaged_archive_is_refused(imported):
    whole = (FILES / "inspect.eval").read_bytes()
    middle = whole.index(b"samples/known") + 200
    for content, message in [
        (whole[:-100], "damaged"),
        (whole[:middle] + b"x" * 50 + whole[middle + 50 :], "damaged"),
        (archive({"a.txt": "x"}, zipfile.ZIP_STORED), "not an Inspect AI log"),
        (archive({"header.json": "{}"}, zipfile.ZIP_BZIP2), "compression method"),
    ]:
        with pytest.raises(ConfigError, match=message):
            imported(content)


def test_promptfoo_gives_a_run_for_each_prompt_and_provider(project, imported):
    runs = imported(FILES / "promptfoo.json")
    assert [(run.metadata.params["model"], run.metadata.params["prompt"]) for run in runs] == [
        (model, prompt) for model in ("small", "large") for prompt in "12"
    ]
    rest = [("outage", 1, "broken"), ("no checks", 1, "unchecked")]
    assert outcomes(runs[0]) == [("france", 1, "passed"), ("Capital of Italy?", 1, "failed"), *rest]
    assert outcomes(runs[3]) == [("france", 1, "failed"), ("Capital of Italy?", 1, "passed"), *rest]
    assert len({run.metadata.suite_hash for run in runs}) == 1
    france, italy, *_ = runs[3].report.results
    assert said(france) == [(0, "user", "Capital of France?"), (0, "assistant", "Paris or Rome")]
    assert (france.ground_truth, france.cost, france.token_usage.total_tokens, france.time_ms) == (
        "Paris",
        0.001,
        15,
        5,
    )
    assert italy.metric_results[0].metric_name == "right city"
    assert runs[0].metadata.prompt_text == "Answer briefly: {{q}}"

    project.run_files()[1].unlink()
    imported(FILES / "promptfoo.json")
    assert len(project.run_files()) == 4


def test_promptfoos_repeats_are_repeats_and_its_judges_outage_is_broken(imported):
    [run] = imported(FILES / "promptfoo-repeats.jsonl")
    assert [each[1:] for each in outcomes(run)] == [(1, "broken"), (2, "broken"), (1, "failed"), (2, "failed")]
    assert run.report.results[0].broken_by == "evaluation"


FIRST_TURN = [(0, "user", 'CALL get_order {"id": "A1"}'), (0, "tool", "get_order"), (0, "assistant", "shipped")]
BOTH_TURNS = [*FIRST_TURN, (1, "user", "SAY Goodbye."), (1, "assistant", "Goodbye.")]


def test_the_traces_of_a_conversation_id_are_its_turns_in_any_order(imported):
    requests = load("otlp-pydantic-ai.jsonl") * 2
    random.Random(1).shuffle(requests)
    [run] = imported(lines(*requests))
    chat, refused = run.report.results
    assert outcomes(run) == [("chat-1", 1, "unchecked"), ("chat-2", 1, "broken")]
    assert said(chat) == BOTH_TURNS
    assert (chat.token_usage.total_tokens, chat.time_ms, chat.trace_gaps) == (90, 167, None)
    assert [span.kind for span in chat.trace if span.turn == 0] == ["agent", "agent", "model", "tool", "model"]
    assert refused.test_input == "HTTP 400"
    assert (run.report.agent_name, run.metadata.params["model"]) == ("desk", "gpt-4o")
    assert "traces without an agent, model or tool span (1)" in run.metadata.imported.left_out


def test_without_a_conversation_id_each_trace_is_an_attempt(imported):
    first, second = imported(FILES / "otlp-langgraph.jsonl")[0].report.results
    assert said(first) == FIRST_TURN
    assert (second.test_input, [message.role for message in second.history]) == (
        "SAY Goodbye.",
        ["user", "assistant", "assistant"],
    )
    assert [said(each) for each in imported(FILES / "otlp-agents-sdk.jsonl")[0].report.results] == [FIRST_TURN]


def test_a_plain_loop_has_its_turns_whether_it_makes_many_traces_or_one(imported):
    [run] = imported(FILES / "otlp-openai-loop.jsonl")
    assert [said(result) for result in run.report.results] == [BOTH_TURNS] * 2


def test_a_tools_error_breaks_nothing_and_a_missing_span_is_noted(imported):
    requests = load("otlp-pydantic-ai.jsonl")[:4]
    spans = [request["resourceSpans"][0]["scopeSpans"][0]["spans"][0] for request in requests]
    next(span for span in spans if "get_order" in span["name"])["status"] = {"code": 2, "message": "no such order"}
    [result] = imported(lines(*requests))[0].report.results
    assert (result.status, result.tool_invocations[0].error) == ("unchecked", "no such order")
    [result] = imported(lines(*requests[:3]))[0].report.results
    assert [gap.hides_calls for gap in result.trace_gaps] == [True]


def places(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield value, key
        yield from places(item)


@pytest.mark.parametrize("name", ["inspect.json", "promptfoo-repeats.jsonl", "otlp-openai-loop.jsonl"])
def test_a_value_of_the_wrong_kind_is_read_or_refused(imported, name):
    chance = random.Random(name)
    refused = 0
    for _ in range(20):
        data = load(name)
        for parent, key in chance.sample(list(places(data)), 6):
            parent[key] = chance.choice([None, -1, 1e300, "", "\ud83d", [], [1], {}, {"a": None}, True])
        try:
            assert all(run.report.results for run in imported(lines(*data)))
        except ConfigError:
            refused += 1
    assert refused < 20


@pytest.mark.parametrize(("function", "has_gap"), [("submit", False), ("refund", True)])
def test_inspects_submit_call_is_no_hidden_tool_call(imported, function, has_gap):
    log = json.loads((FILES / "inspect.json").read_bytes())
    log["samples"][0]["events"].insert(0, {"event": "tool", "function": function})
    [run] = imported(log)
    assert bool(run.report.results[0].trace_gaps) == has_gap


def test_a_collectors_file_may_have_other_signals_and_spans_in_any_order(imported):
    source = FILES / "otlp-pydantic-ai.jsonl"
    requests = [json.loads(line) for line in source.read_bytes().splitlines()]
    [plain], [mixed] = imported(source), imported({"resourceMetrics": []}, *reversed(requests), name="other")
    assert list(map(said, mixed.report.results)) == list(map(said, plain.report.results))
    assert "records that are not traces (1)" in mixed.metadata.imported.left_out
