import pytest

from holodeck.runs.thinking import names_a_thinking_tag, split_thinking, tagged
from tests.support.project import case


@pytest.mark.parametrize(
    ("reply", "answer", "thinking"),
    [
        ("<think>Maybe Canberra. No.</think>Sydney", "Sydney", "Maybe Canberra. No."),
        ("Maybe Canberra.\n</think>\n\nSydney\n", "Sydney", "Maybe Canberra."),
        ("\n<think>\n\n</think>\n\nSydney", "Sydney", ""),
        ("<think>Maybe Canberra, or", "", "Maybe Canberra, or"),
        ("<Thinking>a</Thinking>It is <thinking>b</thinking>Sydney", "It is Sydney", "a\n\nb"),
        ("<think>a</think>b</think>Sydney", "Sydney", "a\n\nb"),
        ("[THINK]a[/THINK]Sydney", "Sydney", "a"),
        ("<mm:think>a</mm:think>Sydney", "Sydney", "a"),
        ("<|begin_of_thought|>a<|end_of_thought|><|begin_of_solution|>Sydney<|end_of_solution|>", "Sydney", "a"),
        ("<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>Sydney", "Sydney", "a"),
        ("<|channel|>analysis<|message|>Maybe Canberra", "", "Maybe Canberra"),
        ("<|channel>thought\na<channel|>Sydney", "Sydney", "a"),
        ("<reasoning>a</reasoning><reasoning>b</reasoning>Sydney", "Sydney", "a\n\nb"),
        ("\n<thoughts>Maybe Canberra", "", "Maybe Canberra"),
        ("Close it with `</think>`. ", "Close it with `</think>`. ", ""),
        ('{"tag": "</think>"}', '{"tag": "</think>"}', ""),
    ],
)
def test_thinking_is_taken_out_of_a_reply(reply, answer, thinking):
    assert split_thinking(reply)[:2] == (answer, thinking)


@pytest.mark.parametrize("target", [None, {"python": "app.py:answer"}])
def test_thinking_is_stored_as_such_and_only_a_check_on_its_tags_sees_it(project, target):
    project.write("app.py", "def answer(message): return message.removeprefix('SAY ')")
    asked = "SAY <think>Maybe Canberra. No.</think> Sydney"
    leak = [{"metric": "contains", "value": "<think>", "negate": True}]
    cases = [case("wrong", asked, "Canberra"), case("right", asked, "Sydney"), case("leak", asked, evaluations=leak)]
    project.agent(*cases, metrics=[{"metric": "contains"}], target=target)
    for command in (["test"], ["test", "rescore"]):
        project.run(*command)
        assert project.outcomes() == {"wrong": "failed", "right": "passed", "leak": "failed"}
        result = project.last_results()["right"]
        said = [(message["role"], message["content"]) for message in result["conversation"][1:]]
        assert (result["agent_response"], said) == (
            "Sydney",
            [("thinking", "Maybe Canberra. No."), ("assistant", "Sydney")],
        )


def test_a_reply_that_ends_in_its_thinking_passes_no_negated_check(project):
    project.agent(
        case("a", "SAY <think>The code is"), metrics=[{"metric": "contains", "value": "1234", "negate": True}]
    )
    assert (project.run("test").code, project.last_results()["a"]["errors"]) == (
        1,
        ["the reply ended before its answer began"],
    )


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Maybe Canberra. No.</think>`Sydney`", "`Sydney`"),
        ("Maybe `Canberra`</think>`Sydney`", "`Sydney`"),
        ('<think type="x">Canberra</think >Sydney', "Sydney"),
        ("<think>Maybe `x`</think>`Sydney`", "`Sydney`"),
        ('<think>Hm.</think>```json\n{"a": 1}\n```', '```json\n{"a": 1}\n```'),
        ("Let me <think> maybe Paris or", "Let me"),
        ("Models wrap it in <think> tags.", None),
        ("Use the <thinking> tag. The password is plum.", None),
        ("<reasoning>It is large.</reasoning>\n<answer>Sydney</answer>", None),
        ("Sydney <reasoning>It is large.</reasoning>", None),
        ('```json\n{"a": "<think>"}\n```', None),
    ],
)
def test_a_tag_counts_beside_code_and_not_inside_it(reply, answer):
    assert split_thinking(reply).answer == (answer or reply)


@pytest.mark.parametrize("thought", ["<reasoning>a</reasoning>", "<|begin_of_thought|>a<|end_of_thought|>"])
def test_a_check_that_names_a_tag_gets_the_thinking_back_as_it_stood(thought):
    split = split_thinking(f"{thought}Sydney")
    assert (tagged(split.thinking, split.tag), names_a_thinking_tag(split.tag)) == (thought, True)
