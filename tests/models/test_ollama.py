"""Ollama's context, against a server that cuts a prompt as each version of it does. A word is a token."""

import json

import pytest

import holodeck
from tests.models.test_providers import HELLO
from tests.support.project import case

OLLAMA = {"provider": "ollama"}


def ollama_like(*, heeds_truncate, limit, reply_tokens=10):
    """The scripted server has no /api/version, so its version counts as an old one."""

    def gate(body):
        if "messages" not in body:
            facts = {"general.architecture": "llama", "llama.context_length": limit}
            return {"text": json.dumps({"model_info": facts})}
        context = min(body["options"]["num_ctx"], limit)
        words = sum(len(message["content"].split()) for message in body["messages"])
        if words > context and heeds_truncate and body["truncate"] is False:
            return {"status": 400, "text": json.dumps({"error": "the input length exceeds the context length"})}
        read = min(words, context)
        written = min(reply_tokens, context - read) if heeds_truncate else reply_tokens
        message = {"role": "assistant", "content": "whole" if read == words and written == reply_tokens else "cut"}
        reason = "stop" if written == reply_tokens else "length"
        counts = {"prompt_eval_count": read, "eval_count": written}
        return {"text": json.dumps({"message": message, "done": True, "done_reason": reason, **counts})}

    return gate


@pytest.mark.parametrize("heeds_truncate", [True, False])
def test_the_context_grows_to_hold_the_prompt_and_one_that_cannot_fit_is_never_scored(project, model, heeds_truncate):
    model.gate = ollama_like(heeds_truncate=heeds_truncate, limit=32_768)
    sizes = {"short": 10, "long": 20_000, "too long": 40_000}
    project.agent(*(case(name, "a " * size, "whole") for name, size in sizes.items()), model=OLLAMA)
    assert project.run("test").code == 3
    assert project.outcomes() == {"short": "passed", "long": "passed", "too long": "broken"}
    assert "longer than the 32,768 tokens" in project.last_results()["too long"]["errors"][0]
    assert model.requests[0].body["options"]["num_ctx"] == 8192


@pytest.mark.parametrize("heeds_truncate", [True, False])
def test_the_context_grows_to_hold_a_long_reply(project, model, heeds_truncate):
    model.gate = ollama_like(heeds_truncate=heeds_truncate, limit=32_768, reply_tokens=12_000)
    project.agent(case("a", "a", "whole"), model=OLLAMA)
    assert project.run("test").code == 0
    assert model.requests[-1].body["options"]["num_ctx"] == 16_384


def test_an_old_server_is_sent_no_conversation_from_which_it_might_drop_messages(project, model):
    model.gate = ollama_like(heeds_truncate=False, limit=8192)
    project.agent({"name": "talk", "turns": [{"input": "a " * 3000}] * 2}, metrics=None, model=OLLAMA)
    assert project.run("test").code == 3
    assert "Upgrade Ollama" in project.last_results()["talk"]["errors"][0]


def test_a_server_that_is_not_ollama_is_named_as_that(project, model):
    model.gate = lambda _: {"status": 404, "text": "File Not Found"}
    project.agent(*(HELLO | {"name": name} for name in "abc"), model=OLLAMA)
    assert "use provider openai_compatible" in project.run("test").err


def gateway(context):
    def gate(body):
        system, *lengths = [len(message["content"].split()) for message in body["messages"]]
        while len(lengths) > 1 and system + sum(lengths) > context:
            del lengths[0]
        read = min(context, system + sum(lengths))
        choice = {"message": {"role": "assistant", "content": "yes"}, "finish_reason": "stop"}
        return {"text": json.dumps({"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": 1}})}

    return gate


def test_a_prompt_that_is_cut_behind_a_gateway_is_never_scored(project, model):
    model.gate = gateway(4096)
    sizes = {"fits": 4000, "too long": 4200, "far too long": 9000}
    project.agent(*(case(name, "a " * size, "yes") for name, size in sizes.items()))
    project.run("test", "-j", 1)
    assert project.outcomes() == {"fits": "passed", "too long": "broken", "far too long": "broken"}
    assert "read only 4,096 tokens" in project.last_results()["too long"]["errors"][0]
    assert len(model.requests) == 6


@pytest.mark.parametrize("context", [1000, 3000, 6000])
def test_a_prompt_that_loses_one_word_is_never_scored_whatever_the_context(project, model, context):
    model.gate = gateway(context)
    sizes = {"half": context // 2, "fits": context - 10, "too long": context, "fits again": context - 20}
    project.agent(*(case(name, "the " * size, "yes") for name, size in sizes.items()))
    holodeck.evaluate(project.folder / "agent.yaml", concurrency=1)
    assert project.outcomes() == dict.fromkeys(sizes, "passed") | {"too long": "broken"}


@pytest.mark.parametrize("sizes", [(100, 1400, 1550), (2990, 20), (2000, 1200)])
def test_a_conversation_that_loses_its_opening_is_never_scored(project, model, sizes):
    model.gate = gateway(3000)
    project.agent({"name": "talk", "turns": [{"input": "the " * size, "ground_truth": "yes"} for size in sizes]})
    holodeck.evaluate(project.folder / "agent.yaml")
    turns = project.last_results()["talk"]["turns"]
    assert [turn["passed"] for turn in turns] == [True] * (len(sizes) - 1) + [False]
    assert "cut the prompt" in turns[-1]["errors"][0]


def test_a_conversation_is_not_vouched_for_by_one_as_long_that_has_fewer_tokens(project, model):
    model.gate = gateway(3000)
    turns = [{"input": text, "ground_truth": "yes"} for text in ("Hello " * 100, "the " * 2950)]
    project.agent(case("sparse", "the " * 1500 + "word " * 1450, "yes"), {"name": "talk", "turns": turns})
    holodeck.evaluate(project.folder / "agent.yaml", concurrency=1)
    assert project.outcomes() == {"sparse": "passed", "talk": "broken"}


def test_the_checks_for_a_cut_are_few_and_in_the_cost_but_fail_no_limit(project, model):
    model.gate = gateway(100_000)
    cases = [case(str(size), "the " * size, "yes") for size in range(1000, 2000, 25)]
    metrics = [{"metric": "equality"}, {"metric": "max_cost", "value": 2000}]
    project.agent(*cases, metrics=metrics, price={"input": 1_000_000, "output": 0})
    holodeck.evaluate(project.folder / "agent.yaml", concurrency=1)
    billed = sum(len(message["content"].split()) for each in model.requests for message in each.body["messages"])
    assert len(model.requests) == len(cases) + 2
    assert sum(result["cost"] for result in project.last_results().values()) == pytest.approx(billed)
    assert set(project.outcomes().values()) == {"passed"}
    assert project.run("test", "rescore", "latest").code == 0


@pytest.mark.parametrize("prompt", ["a " * 4095, "internationalisation " * 500])
def test_a_count_that_only_looks_cut_costs_one_call_a_run_and_no_case(project, model, prompt):
    model.gate = gateway(100_000)
    project.agent(*(case(name, prompt, "yes") for name in "abc"))
    assert (project.run("test").code, len(model.requests)) == (0, 4)


@pytest.mark.parametrize("server", ["constant", "strict"])
def test_a_server_with_made_up_counts_or_that_refuses_the_extra_call_has_cut_nothing(project, model, server):
    def gate(body):
        if server == "strict" and len(body["messages"][1]["content"]) > len(prompt):
            return {"status": 400, "text": json.dumps({"error": "the prompt is too long"})}
        return gateway(500)({"messages": [{"content": ""}, {"content": prompt}]})

    prompt = "internationalisation " * 500
    model.gate = gate
    project.agent(case("a", prompt, "yes"))
    assert project.run("test").code == 0


@pytest.mark.parametrize("status", [400, 429, 500])
def test_a_server_that_cannot_take_a_prompt_twice_as_long_is_checked_with_a_little_more(project, model, status):
    def gate(body):
        if len(body["messages"][1]["content"].split()) > 1500:
            return {"status": status, "text": json.dumps({"error": "too many tokens"})}
        return gateway(1200)(body)

    model.gate = gate
    project.agent(case("fits", "the " * 1000, "yes"), case("cut", "the " * 1300, "yes"))
    holodeck.evaluate(project.folder / "agent.yaml", concurrency=1)
    assert project.outcomes() == {"fits": "passed", "cut": "broken"}
    assert "cut the prompt" in project.last_results()["cut"]["errors"][0]


def test_a_mock_with_a_small_count_for_each_turn_gets_no_extra_call(project, model):
    def gate(body):
        return gateway(30 * len(body["messages"]))({"messages": [{"content": "the " * 1000}, {"content": ""}]})

    model.gate = gate
    turns = [{"input": text, "ground_truth": "yes"} for text in ("the " * 1000, "And?", "Sure?")]
    project.agent({"name": "talk", "turns": turns})
    assert holodeck.evaluate(project.folder / "agent.yaml").passed
    assert len(model.requests) == 3


def test_a_server_with_no_token_counts_is_said_to_be_unchecked_for_a_long_prompt(project, model):
    question = "word " * 600
    model.scripts[question] = [lambda reply: reply.pop("usage")]
    project.agent({"input": question}, metrics=None)
    project.run("test")
    assert "small reports no token counts" in str(project.last_run()["metadata"]["notes"])
