"""Run files written by hand in the format of holodeck-ai 0.7.1, so that they owe nothing to the code under test."""

import hashlib
import json
import random
from datetime import UTC, datetime, timedelta

import pydantic_core

START = datetime(2026, 3, 1, 12, tzinfo=UTC)
AGENT = "name: helper\nmodel: {provider: openai, name: small}\ninstructions: {inline: Help.}\n"
EVALUATIONS = [
    ("standard", "bleu"),
    ("standard", "rouge"),
    ("rag", "faithfulness"),
    ("rag", "answer_relevancy"),
    ("geval", "Tone"),
    ("code", "brevity"),
]


def result(name, outcome="passed", scores=None, **more):
    """`scores` maps a name to a number, or to None for an evaluation that broke."""
    kinds = {evaluation: kind for kind, evaluation in EVALUATIONS}
    scores = {"bleu": float(outcome == "passed")} if scores is None and outcome != "broken" else scores or {}
    return {
        "test_name": name,
        "test_input": f"question of {name}",
        "ground_truth": f"truth of {name}",
        "agent_response": None if outcome == "broken" and not scores else f"answer to {name}",
        "passed": outcome == "passed",
        "errors": ["Agent invocation error: down"] if outcome == "broken" and not scores else [],
        "execution_time_ms": 100,
        "timestamp": START.isoformat(),
        "metric_results": [
            {
                "metric_name": evaluation,
                "kind": kinds.get(evaluation, "standard"),
                "score": score or 0,
                "threshold": 0.5,
                "passed": (score or 0) >= 0.5,
                "error": "the judge is down" if score is None else None,
            }
            for evaluation, score in scores.items()
        ],
        **more,
    }


def results(outcomes):
    """From a text such as "ppfb": passed, passed, failed, broken. A dot leaves that case out."""
    names = {"p": "passed", "f": "failed", "b": "broken"}
    return [result(f"case {index}", names[letter]) for index, letter in enumerate(outcomes) if letter != "."]


def write_run(folder, cases, *, hour=0, version="v1", model="small", tags=(), agent="helper", cli_args=("test",)):
    path, document = _run(folder, cases, hour, version, model, tags, agent, cli_args)
    path.write_text(json.dumps(document, indent=2), encoding="utf-8")
    return path


def _run(folder, cases, hour, version, model, tags, agent="helper", cli_args=("test",)):
    ended = START + timedelta(hours=hour)
    passed = sum(case["passed"] for case in cases)
    summary = {"total_tests": len(cases), "passed": passed, "failed": len(cases) - passed, "pass_rate": 0}
    prompt = {"version": version, "source": "file", "tags": list(tags)}
    document = {
        "report": {"agent_name": agent, "timestamp": ended.isoformat(), "results": cases, "summary": summary},
        "metadata": {
            "agent_config": {
                "name": agent,
                "model": {"provider": "openai", "name": model},
                "instructions": {"file": "prompt.md"},
            },
            "prompt_version": {**prompt, "body_hash": hashlib.sha256(version.encode()).hexdigest()},
            "holodeck_version": "0.7.1",
            "cli_args": list(cli_args),
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{ended.isoformat().replace(':', '-')}.json", document


def long_history(project, runs, cases, *, versions=10, seed=0):
    """About 4 KB a case, with six scores and a tool call. Two models take turns. 0.7.1 itself can read it.

    The first two cases flip at random. The next eight pass until the last version. Every tenth case fails.
    """
    rng = random.Random(seed)
    vocabulary = ["the", "parcel", "was", "sent", "refund", "within", "days", "of", "order", "account", "label", "we"]
    texts = [" ".join(rng.choices(vocabulary, k=40)) for _ in range(100)]
    project.mkdir(parents=True, exist_ok=True)
    (project / "agent.yaml").write_text(AGENT, encoding="utf-8")
    for run in range(runs):
        version = run * versions // runs + 1
        made = []
        for case in range(cases):
            passes = rng.random() < 0.5 if case < 2 else version < versions if case < 10 else case % 10 != 0
            scores = {name: round(rng.uniform(0, 0.49) + 0.5 * passes, 4) for _, name in EVALUATIONS}
            call = {"name": "search", "args": {"query": "parcel"}, "result": {"hits": rng.sample(texts, 3)}}
            call["bytes"] = sum(map(len, call["result"]["hits"]))
            extras = {"agent_response": " ".join(rng.sample(texts, 2)), "tool_calls": ["search"]}
            made.append(
                result(f"case {case}", "passed" if passes else "failed", scores, tool_invocations=[call], **extras)
            )
            for metric in made[-1]["metric_results"][2:]:
                metric["reasoning"] = rng.choice(texts)
        model, tags = ("small", "large")[run % 2], ["odd" if version % 2 else "even"]
        path, document = _run(project / "results" / "helper", made, run, f"v{version}", model, tags)
        document["report"] |= {"agent_config_path": "agent.yaml", "holodeck_version": "0.7.1"}
        document["report"]["summary"]["total_duration_ms"] = 100 * cases
        document["metadata"]["prompt_version"]["file_path"] = "prompt.md"
        path.write_bytes(pydantic_core.to_json(document, indent=2))  # `json` indents far more slowly.
