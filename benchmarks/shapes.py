"""Projects that are large in one way. Each function fills a project at the size that it is given."""

import json
import random

import yaml

from benchmarks.tiles import BLOCK
from holodeck.runs.reviews import Review, ReviewStore
from holodeck.runs.store import agent_folder
from tests.support.histories import AGENT, long_history
from tests.support.project import Project, case

_APP = """
import json, pathlib, random
SIZE = json.loads(pathlib.Path(__file__).with_name("size.json").read_text())
WORDS = [f"w{n:03}" for n in range(1000)]

def answer(message, prompt):
    rng, fails = random.Random(message), "v2" in prompt and int(message) % 3 == 0
    words = rng.choices(WORDS, k=SIZE["words"])
    if fails:
        words[::20] = ["oops"] * len(words[::20])
    calls = [{"name": "look", "args": {"page": n}, "result": f"{n}" + " text" * 40} for n in range(SIZE["calls"])]
    return {"text": ("No. " if fails else "Yes. ") + " ".join(words), "tool_calls": calls}
"""
_SAYS_YES = {"metric": "contains", "value": "Yes"}
_TEXT_SCORES = [{"metric": name} for name in ("bleu", "rouge", "meteor")]


def _words(rng: random.Random, count: int) -> str:
    return " ".join(f"w{rng.randrange(1000):03}" for _ in range(count))


def _own_agent(project: Project, cases: int, metrics: list[dict], *, words: int = 40, calls: int = 1) -> None:
    """With the prompt v2.md, every third case fails, starting with the first."""
    project.write("app.py", _APP)
    project.write("size.json", json.dumps({"words": words, "calls": calls}))
    for version in ("v1", "v2"):
        project.write(f"{version}.md", f"---\nversion: {version}\n---\nThis is {version}.")
    rng = random.Random(0)
    made = [case(f"case {n}", str(n), _words(rng, 40), expected_tools=["look"]) for n in range(cases)]
    more = {"target": {"python": "app.py:answer"}, "instructions": {"file": "v1.md"}, **yaml.safe_load(BLOCK)}
    project.agent(*made, metrics=[_SAYS_YES, *metrics], **more)


def cases(project: Project, size: int) -> None:
    _own_agent(project, size, [])


def conversations(project: Project, size: int) -> None:
    """Logs of two days, with four attempts at each case. On the second, a third of them call a wrong tool and fail."""
    rng = random.Random(0)

    def turn(tool: str) -> list[dict]:
        call = {"id": "1", "function": {"name": tool, "arguments": json.dumps({"id": rng.randrange(100)})}}
        return [
            {"role": "user", "content": _words(rng, 20)},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": _words(rng, 100)},
            {"role": "assistant", "content": f"Yes. {_words(rng, 40)}"},
        ]

    def log(day: int, number: int) -> str:
        passed = day == 1 or number % 3 > 0
        tools = [*["look"] * rng.randrange(2, 8), "refund" if passed else f"tool_{rng.randrange(20)}"]
        messages = [message for tool in tools for message in turn(tool)]
        when = f"2026-01-0{day}T00:00:00Z"
        return json.dumps({"name": f"case {number // 4}", "passed": passed, "messages": messages, "timestamp": when})

    for day in (1, 2):
        project.write(f"day{day}.jsonl", "\n".join(log(day, number) for number in range(size)))
    project.agent(metrics=[_SAYS_YES], store="store")
    project.write(
        "teammate/agent.yaml", project.folder.joinpath("agent.yaml").read_text().replace("store: ", "store: ../")
    )
    project.folder.joinpath("store").mkdir()


def evaluations(project: Project, size: int) -> None:
    judge = {"criteria": "It helps."}
    kinds = [judge, *_TEXT_SCORES, {"metric": "regex", "value": r"w\d+"}]
    _own_agent(project, 30, [{**kinds[n % len(kinds)], "name": f"score {n}"} for n in range(size - 1)])


def long_answer(project: Project, size: int) -> None:
    """`size` is in KB."""
    _own_agent(project, 1, _TEXT_SCORES, words=size * 200)


def tool_calls(project: Project, size: int) -> None:
    _own_agent(project, 1, [], calls=size)


def chunks(project: Project, size: int) -> None:
    rng = random.Random(0)
    for file in range(size // 100):
        project.write(f"notes/{file}.md", "".join(f"## Part {file}.{n}\n\n{_words(rng, 100)}\n\n" for n in range(100)))
    search = {"name": "notes", "type": "hierarchical_document", "description": "Notes.", "source": "notes"}
    asks = (f"CALL notes_search {json.dumps({'query': _words(rng, 5)})}" for _ in range(30))
    made = [case(f"case {n}", ask) for n, ask in enumerate(asks)]
    found = {"metric": "contains", "value": "Part"}
    project.agent(*made, metrics=[found], tools=[search | {"contextual_embeddings": False}])


def _history(project: Project, runs: int, versions: int = 10) -> None:
    long_history(project.folder, runs, 30, versions=versions)
    project.write("agent.yaml", AGENT + BLOCK)


def runs(project: Project, size: int) -> None:
    _history(project, size)


def versions(project: Project, size: int) -> None:
    _history(project, 2 * size, size)


def reviews(project: Project, size: int) -> None:
    _history(project, 200)
    project.write("agent.yaml", AGENT + BLOCK.replace("yes_no: true", "yes_no: true, checks: Tone"))
    store, files = ReviewStore(agent_folder(project.folder, "helper")), project.run_files()
    for n in range(size):
        answers = {"correct": n % 4 > 0}
        store.save(Review(run=files[n // 30].stem, case=f"case {n % 30}", reviewer="Ann", answers=answers))
