"""`holodeck init` in a project that already has an agent."""

import json

import pytest
import yaml
from click.testing import CliRunner

from holodeck.cli.main import main
from tests.support.project import case

CLIENT = "from openai import OpenAI\nclient = OpenAI()\n"
FASTAPI = """
    from fastapi import APIRouter
    from pydantic import BaseModel
    router = APIRouter(prefix="/v2")
    class Question(BaseModel):
        session_id: str
        question: str
        language: str = "en"
    @router.post("/ask")
    async def ask(body: Question): return {"sources": [], "reply": "Hi"}
    @router.post("/feedback")
    async def feedback(body: Question): return {}
"""


@pytest.fixture
def init(project, monkeypatch):
    monkeypatch.chdir(project.folder)

    def run(files, *args):
        for name, text in files.items():
            project.write(name, text)
        return CliRunner().invoke(main, ["init", *args], catch_exceptions=False)

    return run


def edit(path, **changes):
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"bot.py": CLIENT + "def helpdesk(question): client.x()\ndef clean(text): ..."}, "bot.py:helpdesk (function)"),
        (
            {
                "llm.py": CLIENT + "def complete(prompt): client.x()",
                "a.py": "import llm\ndef go(query): llm.complete()",
            },
            "a.py:go (function)",
        ),
        ({"a.py": "import pydantic_ai as ai\nbot: ai.Agent = ai.Agent[None, str]()"}, "a.py:bot (pydantic-ai agent)"),
        (
            {"a.py": "from pydantic_ai import Agent\na = Agent()\nb = Agent()\n@a.tool\ndef find(query): b.run()"},
            "a.py:a (pydantic-ai agent)",
        ),
        (
            {"a.py": "from pydantic_ai import Agent\na = Agent()\ndef go(message): a.run_sync(message)"},
            "a.py:go (function)",
        ),
        (
            {"a.py": "from agents import Agent\nbilling = Agent()\ntriage = Agent(handoffs=[billing])"},
            "a.py:triage (Agents SDK agent)",
        ),
        (
            {
                "src/shop/__init__.py": "",
                "src/shop/build.py": "import re, langgraph.graph as g\nR = re.compile('')\n"
                "def make(llm):\n  graph = g.StateGraph(dict).compile()\n  return graph",
                "src/shop/app.py": "from .build import make\ngraph = make(1)",
            },
            "src/shop/app.py:graph (LangGraph graph)",
        ),
        ({"api.py": FASTAPI}, "api.py:ask (FastAPI route)"),
        (
            {
                "app.py": "open('ran', 'w')\ndef answer(message): ...",
                "bad.py": "def (",
                "binary.py": b"\0\xff",
                "deep.py": "x = " + "a." * 2000 + "a",
                "tests/fake.py": "def answer(message): ...",
                "env/pyvenv.cfg": "",
                "env/lib.py": "def answer(message): ...",
            },
            "app.py:answer (function)",
        ),
    ],
)
def test_the_outermost_agent_is_found_and_nothing_is_run(init, project, files, found):
    assert init(files).output.startswith(f"Found {found}.\n")
    assert not (project.folder / "ran").exists()
    assert CliRunner().invoke(main, ["validate"]).exit_code == 0


def test_several_agents_are_listed_and_one_can_be_chosen(init, project):
    done = init({"a.py": "def answer(message): ...", "b.py": "def chat(message): ..."})
    assert (done.exit_code, "--agent a.py:answer" in done.output, "--agent b.py:chat" in done.output) == (2, True, True)
    assert sorted(path.name for path in project.folder.iterdir()) == ["a.py", "b.py"]
    assert init({}, "evals", "--agent", "b.py:chat").exit_code == 0
    assert "python: ../b.py:chat" in (project.folder / "evals" / "agent.yaml").read_text()


@pytest.mark.parametrize(
    ("reference", "error"),
    [("app", "a Python file and a name"), ("app.py:no", "does not define"), ("app.py:X", "cannot tell how")],
)
def test_a_wrong_choice_is_refused(init, reference, error):
    done = init({"app.py": "X = 1"}, "--agent", reference)
    assert (done.exit_code, error in done.output) == (2, True)


def test_a_file_of_the_adapters_name_is_kept(init, project):
    assert init({"app.py": "def chat(messages): ...", "holodeck_target.py": "mine = 1"}).exit_code == 2
    assert (project.folder / "holodeck_target.py").read_text() == "mine = 1"
    assert not (project.folder / "agent.yaml").exists()


def test_a_provider_still_gets_the_starter(init, project):
    assert init({"app.py": "def answer(message): ..."}, "--provider", "openai").exit_code == 0
    assert "provider: openai" in (project.folder / "agent.yaml").read_text()


def test_the_starter_says_that_it_is_not_the_users_agent(init):
    assert "tests none of your code" in init({"util.py": "def clean(text): ..."}).output


def test_a_script_that_starts_on_import_is_pointed_out(init):
    assert "Line 2 of app.py runs" in init({"app.py": "def answer(message): ...\nprint(answer(input()))"}).output


def test_a_route_becomes_an_http_target(init, project):
    init({"api.py": FASTAPI})
    assert yaml.safe_load((project.folder / "agent.yaml").read_text())["target"]["http"] == {
        "url": "http://localhost:8000/v2/ask",
        "body": {"session_id": "{{conversation_id}}", "question": "{{input}}"},
        "response": "reply",
    }


def test_the_first_run_is_red_even_for_an_agent_that_echoes(init, project):
    init({"app.py": "async def answer(message: str) -> str: return 'You said: ' + message"})
    done = project.run("test")
    assert (done.code, "You said: What can you help me with?" in done.out) == (1, True)


def test_a_value_that_only_the_user_has_stops_the_run_and_is_named(init, project):
    assert "set given_shop" in init({"app.py": "def answer(message, shop): return message"}).output
    done = project.run("test")
    assert (done.code, "given_shop = ..." in done.err) == (2, True)


TWO_TURNS = [{"name": "two", "turns": [{"input": "one"}, {"input": "two", "ground_truth": "one two"}]}]


@pytest.mark.parametrize(
    "source",
    [
        "def chat(messages): return {'reply': ' '.join(m['content'] for m in messages if m['role'] == 'user')}",
        "async def chat(history, message):\n  for each in history[:1]: yield each['content'] + ' '\n  yield message",
        "import openai\nclass Bot:\n  def __init__(self): self.seen, self.sdk = [], openai.types\n"
        "  def run(self, text): self.seen.append(text); return ' '.join(self.seen)",
    ],
    ids=["messages", "stream", "class"],
)
def test_an_adapted_function_holds_a_conversation(init, project, source):
    init({"src/shop/agent.py": source})
    edit(project.folder / "agent.yaml", test_cases=TWO_TURNS)
    done = project.run("test")
    assert done.code == 0, done.out + done.err


FRAMEWORKS = {
    "pydantic-ai": """
        from pydantic_ai import Agent
        agent = Agent("openai-chat:small")
        @agent.tool_plain
        def track(parcel: str) -> str: return "Leeds"
    """,
    "langgraph": '''
        from langchain.agents import create_agent
        from langchain_openai import ChatOpenAI
        from langgraph.checkpoint.memory import InMemorySaver
        def track(parcel: str) -> str:
            """Where it is."""
            return "Leeds"
        def build(): return create_agent(ChatOpenAI(model="small"), [track], checkpointer=InMemorySaver())
    ''',
    "agents-sdk": """
        from agents import Agent, function_tool
        @function_tool
        def track(parcel: str) -> str: return "Leeds"
        agent = Agent("desk", model="small", tools=[track])
    """,
}


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_frameworks_agent_is_traced_and_remembers(init, project, model, framework):
    init({"src/shop/__init__.py": "", "src/shop/agent.py": FRAMEWORKS[framework]})
    turns = [{"input": "SAY noted"}, {"input": 'CALL track {"parcel": "A17"}', "ground_truth": "Leeds"}]
    edit(project.folder / "agent.yaml", test_cases=[{"name": "a", "turns": turns, "expected_tools": ["track"]}])
    done = project.run("test", env={"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "made-up"})
    assert done.code == 0, done.out + done.err
    assert json.dumps(model.requests[-1].body).count("SAY noted") == 1


def test_a_graph_without_messages_is_asked_by_its_own_keys(init, project):
    graph = """
        from typing import TypedDict
        from langgraph.graph import StateGraph
        class State(TypedDict):
            question: str
            answer: str
        builder = StateGraph(State)
        builder.add_node("shout", lambda state: {"answer": state["question"] + " there"})
        builder.set_entry_point("shout")
        graph = builder.compile()
    """
    init({"app.py": graph})
    edit(project.folder / "agent.yaml", test_cases=[case("a", "hi", "hi there")])
    assert project.run("test").code == 0


def test_an_edit_behind_the_adapter_is_a_change_of_setup(init, project):
    init({"src/shop/agent.py": "def chat(messages): return 'a'"}, "evals", "--agent", "src/shop/agent.py:chat")
    project.run("test", "evals/agent.yaml")
    project.write("src/shop/agent.py", "def chat(messages): return 'bb'")
    project.run("test", "evals/agent.yaml")
    runs = [json.loads(path.read_bytes()) for path in project.folder.glob("evals/results/*/*.json")]
    assert len({run["metadata"]["setup_hash"] for run in runs}) == 2
