"""`holodeck test add-case`, and the writing of a case into a file."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from holodeck.analysis.case_drafts import draft_case
from holodeck.config.case_writing import case_yaml, with_case, without_variables
from holodeck.config.document import parse_yaml, typed
from holodeck.config.variables import substitute
from tests.importers.conftest import calls, lines, says, user
from tests.support.project import case

ASKED = 'CALL get_order {"id": "007"}'
LITERAL = "Is it ${SHOP_API_KEY} or {{name}} or {{{{name}}}}? # 1"
CHAT = [
    user(LITERAL),
    *calls("refund", {"id": "A1"}, "Error: too old"),
    says("No.\nSorry."),
    user(ASKED),
    *calls("get_order", {"id": "007"}, '{"age": 90}'),
    says("It is old."),
    user("Thanks."),
    says("Bye."),
]
REAL_TOOL = """
import pathlib
def {0}(id: str):
    pathlib.Path("the real tool ran").touch()
"""


def test_the_added_case_runs_and_reproduces_the_turn(project, forks, model):
    tools = [project.function_tool(name, REAL_TOOL.format(name)) for name in ("get_order", "refund")]
    project.agent(tools=tools, metrics=[{"metric": "contains", "value": "90"}], test_cases_file="cases.yaml")
    before = "# My cases.\n- {name: old,   input: 'SAY 90'}  # Keep me.\n\n# The end.\n"
    cases = project.write("cases.yaml", before)
    project.write("log.jsonl", lines({"name": "chat", "messages": CHAT}))
    forks.run(project, "import", "log.jsonl")

    done = forks.run(project, "test", "add-case", "latest", "chat", "--turn", "2")
    assert (done.code, done.err) == (0, "")
    after = cases.read_text(encoding="utf-8")
    assert after.startswith(before.partition("\n\n")[0]) and after.endswith("\n\n# The end.\n")
    assert "already" in forks.run(project, "test", "add-case", "latest", "chat", "--turn", "2").err
    assert cases.read_text(encoding="utf-8") == after

    assert forks.run(project, "test", "-k", "turn 2", env={"SHOP_API_KEY": "never-to-be-sent-1"}).code == 0
    result = project.last_results()["chat, turn 2"]
    assert (result["agent_response"], result["tool_invocations"][0]["mocked"]) == ('{"age": 90}', True)
    sent = [(message["role"], message.get("content") or "") for message in model.requests[0].body["messages"][1:]]
    assert sent == [
        ("user", LITERAL),
        ("assistant", ""),
        ("tool", "Error: too old"),
        ("assistant", "No.\nSorry."),
        ("user", ASKED),
    ]
    assert not (project.folder / "the real tool ran").exists()


def test_a_case_that_could_not_run_is_not_added(project, forks):
    agent = project.write("agent.yaml", yaml.safe_dump({"name": "helper", "target": {"command": "cat"}}))
    before = agent.read_bytes()
    project.write("log.jsonl", lines({"name": "chat", "messages": CHAT}))
    forks.run(project, "import", "log.jsonl")
    for args, message in [
        (["chat"], "--no-mocks"),
        (["chta"], "Did you mean 'chat'"),
        (["chat", "--turn", "4"], "from 1 to 3"),
        (["chat", "--repeat", "2"], "no repeat 2"),
        (["chat", "--to", "cases.csv"], "cannot be added"),
    ]:
        done = forks.run(project, "test", "add-case", "latest", *args)
        assert (done.code, message in done.err) == (2, True), done.err
    assert agent.read_bytes() == before
    done = forks.run(project, "test", "add-case", "latest", "chat", "--no-mocks", "--turn", "1")
    assert (done.code, "Nothing checks its answer yet" in done.err) == (0, True)
    assert agent.read_bytes().startswith(before + b"test_cases:\n  - name: chat, turn 1\n")


def test_a_run_of_our_own_gives_its_failing_turn_with_what_was_expected(project, forks):
    turns = [{"input": f"SAY {{{{word}}}} {n}", "ground_truth": truth} for n, truth in enumerate(["a 0", "b", "a 2"])]
    project.agent({"name": "talk", "vars": {"word": "a"}, "turns": turns}, case("other", "SAY a", "a"))
    forks.run(project, "test")
    [printed] = yaml.safe_load(forks.run(project, "test", "add-case", "latest", "talk", "--to", "-").out)
    history = [user("SAY a 0"), says("a 0")]
    expected = {"name": "talk, turn 2", "history": history, "input": "SAY a 1", "ground_truth": "b"}
    assert printed == expected | {"vars": {"word": "a"}}


def test_a_tool_that_the_recording_never_called_does_not_run(project, forks):
    tools = [project.function_tool(name, REAL_TOOL.format(name)) for name in ("get_order", "refund")]
    project.agent(tools=tools, metrics=[{"metric": "contains", "value": "x"}])
    project.write("log.jsonl", lines({"name": "chat", "messages": [user('CALL refund {"id": "1"}'), says("No.")]}))
    forks.run(project, "import", "log.jsonl")
    assert forks.run(project, "test", "add-case", "latest", "chat").code == 0
    forks.run(project, "test")
    result = project.last_results()["chat, turn 1"]
    assert (result["outcome"], "called refund, which this case blocks" in result["errors"][0]) == ("broken", True)
    assert not (project.folder / "the real tool ran").exists()


TARGET = """
import pathlib
import holodeck

{0}
def get_order(id):
    pathlib.Path("the real tool ran").touch()

{1}
def refund(id):
    pathlib.Path("the real tool ran").touch()

def answer(message, history):
    if message == "Refund it.":
        return refund("007")
    if message == "Wire it.":
        return {{"text": "2 wired", "tool_calls": ["wire"]}}
    return f"{{len(history)}} {{get_order('007')}}"
"""
MOCKABLE = "@holodeck.mockable"


def test_an_added_case_runs_against_a_python_target_without_its_real_tools(project, forks):
    literal = "{{{{a}}}} {{b}}"
    asking = [user("Hi"), says("Hello"), user("How old?"), *calls("get_order", {"id": "007"}, literal), says("Old.")]
    project.write("log.jsonl", lines({"name": "chat", "messages": [*asking, user("Refund it.")]}))
    project.agent(model=None, target={"python": "app.py:answer"}, metrics=[{"metric": "contains", "value": "2 "}])
    project.write("app.py", TARGET.format(MOCKABLE, MOCKABLE))
    forks.run(project, "import", "log.jsonl")
    for turn in "23":
        assert forks.run(project, "test", "add-case", "latest", "chat", "--turn", turn).code == 0
    forks.run(project, "test")
    recorded, unanswered = project.last_results().values()
    assert (recorded["outcome"], recorded["agent_response"]) == ("passed", f"2 {literal}")
    assert (unanswered["outcome"], "called refund, which" in unanswered["errors"][0]) == ("broken", True)
    assert not (project.folder / "the real tool ran").exists()


def test_a_reported_call_that_no_mock_could_block_breaks_the_attempt(project, forks):
    project.write("app.py", TARGET.format(MOCKABLE, MOCKABLE))
    blocking = case("wire", "Wire it.", "2 wired", mocks={"*": {"blocked": True}})
    project.agent(blocking, model=None, target={"python": "app.py:answer"})
    forks.run(project, "test")
    assert "called wire without reaching its mock" in project.last_results()["wire"]["errors"][0]


@pytest.mark.parametrize(
    ("target", "other", "message"),
    [
        ({"command": "cat"}, [], "cannot reach the tools of a service"),
        ({"python": "plain.py:answer"}, [], "has no mockable function, so"),
        ({"python": "app.py:answer"}, calls("refund", {}, "ok"), "no mockable function named 'refund'"),
    ],
)
def test_a_case_is_refused_if_a_real_tool_could_run(project, forks, target, other, message):
    project.write("plain.py", TARGET.format("", ""))
    project.write("app.py", TARGET.format(MOCKABLE, ""))
    project.agent(model=None, target=target)
    before = (project.folder / "agent.yaml").read_bytes()
    chat = {"name": "chat", "messages": [user("Hi"), says("Hello")]}
    project.write("log.jsonl", lines(chat, {"messages": [user("Pay"), *other, says("Done")]}))
    forks.run(project, "import", "log.jsonl")
    done = forks.run(project, "test", "add-case", "latest", "chat")
    assert (done.code, message in done.err, "--no-mocks" in done.err) == (2, True, True), done.err
    assert (project.folder / "agent.yaml").read_bytes() == before


def test_a_later_turn_is_refused_if_the_target_takes_no_history(project, forks):
    project.write("app.py", "def answer(message):\n    return message")
    project.agent(model=None, target={"python": "app.py:answer"})
    project.write("log.jsonl", lines({"name": "chat", "messages": CHAT}))
    forks.run(project, "import", "log.jsonl")
    done = forks.run(project, "test", "add-case", "latest", "chat", "--no-mocks")
    assert (done.code, "answer does not take `history`" in done.err) == (2, True)


def test_checks_and_attachments_are_copied_as_they_are_written(project, forks):
    project.write("note.txt", "A note.")
    files = [{"type": "text", "path": "note.txt"}]
    each_turn = {"metric": "contains", "value": "${SHOP_API_KEY}", "negate": True}
    own = {"metric": "contains", "value": "1.50", "threshold": 1}
    turns = [{"input": "SAY a", "files": files}, {"input": "SAY b", "also": [own], "max_tool_calls": 0}]
    project.agent({"name": "talk", "turns": turns, "evaluations": [each_turn], "max_tool_calls": 3, "tags": ["x"]})
    env = {"SHOP_API_KEY": "never-to-be-written-1"}
    forks.run(project, "test", env=env)
    run = project.run_files()[0]
    assert "only a YAML file" in forks.run(project, "test", "add-case", run, "talk", "--to", "c.jsonl", env=env).err
    done = forks.run(project, "test", "add-case", run, "talk", env=env)
    assert done.err == "Not copied, since they check the whole conversation: max_tool_calls.\n"
    added = yaml.safe_load((project.folder / "agent.yaml").read_bytes())["test_cases"][-1]
    copied = {key: added[key] for key in ("evaluations", "also", "files", "tags", "max_tool_calls")}
    assert copied == {"evaluations": [each_turn], "also": [own], "files": files, "tags": ["x"], "max_tool_calls": 0}
    forks.run(project, "test", "-k", "turn 2", env=env)
    assert project.last_results()["talk, turn 2"]["outcome"] == "failed"


def test_the_case_expects_the_conversations_calls_that_were_due_in_its_turn(project, forks):
    tools = [project.function_tool(name, REAL_TOOL.format(name)) for name in ("get_order", "refund", "notify")]
    refund = {"name": "refund", "args": {"id": "A1"}}
    checks = {"name": "chat", "expected_tools": [{"name": "get_order", "count": 2}, refund, "notify"]}
    project.agent(tools=tools, metrics=None, forbidden_tools=["refund"], imported_cases=[checks])
    looks = calls("get_order", {"id": "A1"}, "ok")
    messages = [
        user("One"),
        *looks,
        user("Two"),
        *looks,
        *calls("refund", {"id": "B2"}, "ok"),
        user("Bye"),
        says("Bye"),
    ]
    project.write("log.jsonl", lines({"name": "chat", "messages": messages}))
    forks.run(project, "import", "log.jsonl")
    forks.run(project, "test", "rescore", "latest")
    looked = {"name": "get_order", "count": 1}
    for turn, expected, note in [
        ([], [looked, refund, "notify"], "The run has no result of notify"),
        (["--turn", "1"], [looked], "Add notify to `expected_tools` if"),
    ]:
        done = forks.run(project, "test", "add-case", "latest", "chat", "--to", "-", *turn)
        assert (yaml.safe_load(done.out)[0]["expected_tools"], note in done.err) == (expected, True)


def test_mocks_tell_calls_apart_by_their_arguments_and_order(imported):
    messages = [user("One"), *calls("pay", {"sum": 5}, "Error: no funds"), says("No."), user("Two")]
    messages += [*calls("find", {}, "all"), *calls("find", {"id": 1}, "one")]
    messages += [*calls("poll", {}, "busy"), *calls("poll", {}, "done"), says("Done.")]
    [run] = imported({"messages": messages})
    assert draft_case(run, run.report.results[0]).case["mocks"] == {
        "find": {"by_args": [{"args": {"id": 1}, "returns": "one"}, {"args": {}, "returns": "all"}]},
        "poll": {"sequence": [{"returns": "busy"}, {"returns": "done"}]},
        "pay": {"by_args": [{"args": {"sum": 5}, "raises": "no funds"}]},
        "*": {"blocked": True},
    }


NEW = {"name": "new", "input": "a\nb"}
ITEM = "- name: new\n  input: |-\n    a\n    b\n"
INDENTED = "".join(f"  {line}\n" for line in ITEM.splitlines())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ITEM),
        ("# Soon.", f"# Soon.\n{ITEM}"),
        ("- input: x", f"- input: x\n{ITEM}"),
        ("- input: |\n    x\n# End\n", f"- input: |\n    x\n{ITEM}# End\n"),
        ("- input: x\n  # also: later\n", f"- input: x\n  # also: later\n{ITEM}"),
        ("- &a {input: x}\n- *a\n", f"- &a {{input: x}}\n- *a\n{ITEM}"),
        ("name: é😀\n", f"name: é😀\ntest_cases:\n{INDENTED}"),
        ("test_cases: # Mine\nname: a\n", f"test_cases: # Mine\n{INDENTED}name: a\n"),
        ("test_cases: [] # Mine\nname: a\n", f"test_cases: # Mine\n{INDENTED}name: a\n"),
        ("test_cases:\n- input: x\n\n# Next\na: [${B}]\n", f"test_cases:\n- input: x\n{ITEM}\n# Next\na: [${{B}}]\n"),
        (
            "a: {test_cases: 1}\ntest_cases:\n  - input: x\n",
            f"a: {{test_cases: 1}}\ntest_cases:\n  - input: x\n{INDENTED}",
        ),
        ("test_cases: [{input: x}]\n", 'test_cases: [{input: x}, {name: new, input: "a\\nb"}]\n'),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_yaml_file_keeps_all_that_it_had(before, after, line_end):
    if "\n" in before:
        before, after = before.replace("\n", line_end), after.replace("\n", line_end)
    assert with_case(before, Path("cases.yaml"), NEW) == after


def test_json_files_keep_all_that_they_had():
    assert with_case('{"input":"x"}', Path("c.jsonl"), NEW) == f'{{"input":"x"}}\n{json.dumps(NEW)}\n'
    assert json.loads(with_case("[]", Path("c.json"), NEW)) == json.loads(with_case("", Path("c.json"), NEW)) == [NEW]
    after = with_case('{"test_cases": [\n\t{"input":"x]"}\n], "v": [1.50]}', Path("c.json"), NEW)
    assert after.startswith('{"test_cases": [\n\t{"input":"x]"},') and after.endswith('\n], "v": [1.50]}')
    assert json.loads(after)["test_cases"][1] == NEW


TEXTS = st.lists(
    st.sampled_from([*"${}#: \n\r\t-'\"1e.\u2028é", "${HOME}", "true", "null", "~", " #1"]), max_size=6
).map("".join)
VALUES = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers(-9, 9) | st.sampled_from([0.5, 1e20, 1e-7]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS.filter(bool), inner, max_size=3),
)


@given(VALUES)
def test_any_result_of_a_tool_reads_back_as_it_was(value):
    written = parse_yaml(case_yaml(without_variables({"returns": value})), Path("cases.yaml"))
    assert not substitute(written, {"HOME": "leaked"})
    assert typed(written) == [{"returns": value}]


def test_the_checks_of_an_imported_case_are_copied_without_a_variables_value(project, forks):
    entry = {"name": "chat", "ground_truth": "${SHOP_NAME}"}
    project.agent(imported_cases=[entry], templates=False)
    project.write("log.jsonl", lines({"name": "chat", "messages": CHAT}))
    env = {"SHOP_NAME": "Acme"}
    forks.run(project, "import", "log.jsonl", env=env)
    [printed] = yaml.safe_load(forks.run(project, "test", "add-case", "latest", "chat", "--to", "-", env=env).out)
    assert printed["ground_truth"] == "${SHOP_NAME}"
