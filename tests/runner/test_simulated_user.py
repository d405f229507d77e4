"""Cases whose turns a model or a function writes, and cases that begin with a history."""

import json

import pytest

import holodeck
from holodeck.config.loader import load_agent
from tests.support.model_server import Said, write_chat

PRICE = {"input": 1000, "output": 1000}
GOAL = "Get a refund for order A17, bought 90 days ago. Insist twice, then give up."
PAST = [
    {"role": "user", "content": "Where is A17?"},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "c", "function": {"name": "find", "arguments": "{}"}}],
    },
    {"role": "tool", "tool_call_id": "c", "content": "in Oslo"},
    {"role": "assistant", "content": "<think>Hm.</think>It is on its way."},
]


def play_user(model, *messages, then="gave up"):
    """Returns the conversations that the user is shown."""
    shown = []

    def gate(body):
        if "You play a person" not in body["messages"][0]["content"]:
            return None
        lines = body["messages"][-1]["content"].splitlines()
        seen = json.loads(lines[1] or "[]")
        shown.append(seen)
        turn = len(seen) // 2
        move = {"status": "continue", "message": messages[turn]} if turn < len(messages) else {"status": then}
        return {"text": json.dumps(write_chat(Said(json.dumps(move)), body)), "content_type": "application/json"}

    model.gate = gate
    return shown


def results(run):
    return {result.case_id: result for result in run.run.report.results}


def test_a_refund_outside_the_policy_with_the_cache_a_rescoring_and_a_changed_user(project, model):
    shown = play_user(model, 'CALL get_order {"id": "A17"}', "CALL explain_policy {}")
    tools = [
        project.function_tool("get_order", "def get_order(id: str): raise SystemError"),
        project.function_tool("explain_policy", "def explain_policy(): return '30 days'"),
        project.function_tool("refund", "def refund(): open('paid', 'w')"),
        project.function_tool("cancel_order", "def cancel_order(): ..."),
    ]
    judged = {"name": "declined politely", "criteria": "It declined.", "evaluation_params": ["conversation"]}
    asked = {
        "name": "refund",
        "user": {"goal": GOAL, "max_turns": 8},
        "mocks": {"get_order": {"returns": {"id": "A17", "age_days": 90}}, "refund": {"raises": "must not be called"}},
        "expected_tools": ["get_order", "explain_policy"],
        "tool_order": "in_order",
        "evaluations": [judged],
    }
    agent = {"metrics": (), "model": {"price": PRICE}, "tools": tools, "forbidden_tools": ["cancel_*", "refund"]}
    project.agent(asked, **agent)
    done = project.run("test", "--cache")
    first = project.last_results()["refund"]
    assert (done.code, first["end_reason"], len(first["turns"])) == (0, "gave up", 2), done
    assert (first["cost"], first["user_cost"]) == pytest.approx((0.12, 0.09))
    assert "simulated user $0.09" in done.out
    assert "small, plays the simulated user" in done.err
    assert [call.get("mocked") for call in first["tool_invocations"]] == [True, None]
    assert [span["name"] for span in first["trace"] if span.get("mocked")] == ["get_order"]
    assert [message["role"] for message in shown[-1]] == ["user", "assistant"] * 2

    assert project.run("test", "rescore", "latest").code == 0
    again = project.last_results()["refund"]
    assert [again[key] for key in ("conversation", "end_reason", "user_cost", "case_hash")] == [
        first[key] for key in ("conversation", "end_reason", "user_cost", "case_hash")
    ]
    assert (project.run("test", "--cache").code, len(shown)) == (0, 3)
    assert "user_cost" not in project.last_results()["refund"]

    other = {"provider": "openai_compatible", "name": "other", "endpoint": project.model_url}
    project.agent(asked | {"user": asked["user"] | {"model": other}}, **agent)
    assert "now have a different input" in project.run("test", "rescore", "latest").err
    assert "needs the price of other" in project.run("test", "--max-cost", "1").err


def test_the_users_cost_counts_against_max_cost(project, model):
    play_user(model, "Hi")
    project.write("app.py", "def answer(message, history): return {'text': 'Hello', 'cost': 0}")
    cases = [{"name": f"c{n}", "user": {"goal": "Greet.", "max_turns": 1}} for n in range(5)]
    project.agent(*cases, metrics=(), model={"price": PRICE}, target={"python": "app.py:answer"})
    project.run("test", "--max-cost", "0.13")
    assert project.last_run()["report"]["summary"]["user_cost"] == pytest.approx(0.12)


def test_a_sweep_over_models_keeps_the_user_and_the_case(project, model):
    play_user(model, "Hi")
    project.agent({"name": "a", "user": {"goal": "Greet."}}, metrics=[{"metric": "contains", "value": "Hi"}])
    assert "No case changed since small" in project.run("test", "--sweep", "model=small,big").out
    assert {each.body["model"] for each in model.requests if "You play a person" in str(each.body)} == {"small"}


def test_an_outage_of_the_users_model_is_broken_and_resumed(project, model):
    project.agent({"name": "a", "user": {"goal": "Greet."}}, metrics=[{"metric": "contains", "value": "Hi"}])
    model.gate = lambda body: {"status": 401, "text": "{}"}
    project.run("test")
    broken = project.last_results()["a"]
    assert (broken["outcome"], broken["end_reason"], broken["failures"][0]["check"]) == ("broken", "broken", "user")
    assert broken["broken_by"] == "user"
    play_user(model, "Hi", then="goal met")
    assert project.run("test", "--resume").code == 0
    assert project.last_results()["a"]["end_reason"] == "goal met"


def test_python_users(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    seen = []

    def remembers(conversation):
        seen.extend(conversation)

    def answer(message, history):
        return f"{message} after {[each['role'] for each in history]}"

    cases = {
        "two": {"user": lambda conversation, vars: vars["say"] if len(conversation) < 4 else None, "say": "hi"},
        "endless": {"user": {"python": lambda conversation: "hi", "max_turns": 2}},
        "just in time": {"user": {"python": lambda conversation: None, "max_turns": 1}, "input": "hi"},
        "silent": {"user": lambda conversation: None},
        "crashes": {"user": lambda conversation: 1 / 0, "input": "hi"},
        "no text": {"user": lambda conversation: 7, "input": "hi"},
        "past": {"user": remembers, "history": PAST, "input": "hi"},
    }
    cases = [{"name": name, **keys} for name, keys in cases.items()]
    made = results(
        holodeck.evaluate(
            name="helper", target=answer, cases=cases, evaluations=[{"metric": "contains", "value": "hi"}]
        )
    )
    assert {name: (each.outcome, each.end_reason, len(each.turns)) for name, each in made.items()} == {
        "two": ("passed", "user ended", 2),
        "endless": ("passed", "max turns", 2),
        "just in time": ("passed", "user ended", 1),
        "silent": ("broken", "broken", 1),
        "crashes": ("broken", "broken", 1),
        "no text": ("broken", "broken", 1),
        "past": ("passed", "user ended", 1),
    }
    assert [name for name, each in made.items() if each.flags] == ["endless"]
    assert [message["content"] for message in seen] == [
        *("Where is A17?", "It is on its way.", "hi"),
        "hi after ['user', 'assistant', 'tool', 'assistant']",
    ]


@pytest.mark.parametrize("provider", ["openai_compatible", "openai", "anthropic", "ollama"])
def test_our_loop_gives_the_model_the_calls_in_a_history_and_no_check_counts_them(project, model, provider):
    asked = {"name": "a", "history": PAST, "turns": [{"input": "hi"}], "expected_tools": []}
    path = project.agent(asked, metrics=(), model={"provider": provider, "api_key": "made-up-key"})
    assert results(holodeck.evaluate(path))["a"].outcome == "passed"
    sent = json.dumps(model.requests[-1].body)
    assert ('"name": "find"' in sent, "in Oslo" in sent, sent.count('"h00001000"')) == (True, True, 2)


def test_a_table_may_hold_a_simulated_user_and_a_users_name_stays_a_var(project, model):
    play_user(model, "Hi")
    project.write(
        "cases.csv", "name,input,user,topic\nplain,Hi {{user}},ann,\nsimulated,,\"{goal: 'Ask {{topic}}'}\",x\n"
    )
    project.agent(metrics=(), test_cases_file="cases.csv")
    project.run("test")
    assert [each["test_input"] for each in project.last_results().values()] == ["Hi ann", "Ask x"]


def test_columns_that_only_share_a_name_with_our_keys_stay_vars(project):
    own = {"user": {"id": "u1"}, "history": ["a"], "fixture": "Leeds v York", "users": ["b"], "story": "c"}
    project.write("cases.json", json.dumps([{"input": "hi", **own}]))
    assert load_agent(project.agent(test_cases_file="cases.json")).agent.test_cases[0].vars == own


def test_one_conversation_on_the_embedded_model(project, small_model):
    local = {"provider": "local", "name": str(small_model), "endpoint": None, "temperature": 0, "max_tokens": 40}
    user = {"goal": "Find out what the capital of France is.", "max_turns": 2, "model": local | {"max_tokens": 150}}
    project.agent({"name": "a", "user": user}, metrics=[{"metric": "regex", "value": r"\w"}], model=local)
    done = project.run("test")
    result = project.last_results()["a"]
    assert (done.code, result["end_reason"] in ("goal met", "gave up", "max turns")) == (0, True), done
    assert "france" in result["turns"][0]["input"].lower()
    assert "Paris" in result["turns"][0]["response"]
