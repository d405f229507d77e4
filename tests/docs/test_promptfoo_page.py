"""Each translation of an assertion is valid, and those that need no model pass a right answer and fail a wrong one."""

import re

import pytest

import holodeck
from tests.support.manual import ROOT, data, example
from tests.support.project import case

PAGE = (ROOT / "docs" / "from-promptfoo.md").read_text(encoding="utf-8")
ASSERTIONS = PAGE.partition("## Assertions")[2].partition("\n## ")[0].replace(r"\|", "|")
ROWS = {theirs.replace("`", ""): data(ours) for theirs, ours in re.findall(r"(?m)^\| (`.+?) \| `(.+?)` \|", ASSERTIONS)}


def calls(*names, order="A17"):
    return {"text": "Done.", "tool_calls": [{"name": name, "args": {"order": order}} for name in names]}


RIGHT_AND_WRONG = {
    "equals": (" Paris\n", "paris"),
    "equals with an object": ('{ "city": "Paris" }', '{"city": "Lyon"}'),
    "contains": ("Gate 11", "Gate 711"),
    "icontains": ("PARIS", "Lyon"),
    "contains-all": ("Lyon and Paris", "Paris"),
    "contains-any": ("Lyon", "Nice"),
    "not-contains, not-contains-any": ("Nice", "Lyon"),
    "regex": ("In 1789", "In 89"),
    "starts-with": ("Yes, it is", "No.\nYes"),
    "is-json": ("```json\n{}\n```", "{"),
    "contains-json": ('Here:\n```json\n{"city": "Paris"}\n```', 'Here: {"city": "Paris"}'),
    "rouge-n": ("It is Paris", "Lyon"),
    "bleu": ("It is Paris", "Lyon"),
    "meteor": ("It is Paris", "Lyon"),
    "trajectory:tool-used": (calls("refund"), calls()),
    "not-trajectory:tool-used": (calls(), calls("refund")),
    "trajectory:tool-args-match": (calls("refund"), calls("refund", order="B42")),
    "trajectory:tool-sequence": (calls("find_order", "think", "refund"), calls("refund", "find_order")),
    "trajectory:step-count with a max of tool steps": (calls("refund"), calls("refund", "refund")),
}


def case_keys(ours):
    return ours if any("tool" in key for key in ours) else {"also": [ours]}


@pytest.mark.parametrize("assertion", RIGHT_AND_WRONG)
def test_a_translation_tells_right_from_wrong(assertion, tmp_path):
    answers = dict(zip(("right", "wrong"), RIGHT_AND_WRONG[assertion], strict=True))
    result = holodeck.evaluate(
        name="translated",
        folder=tmp_path,
        target=lambda message: answers[message],
        cases=[{"input": name, **case_keys(ROWS[assertion])} for name in answers],
        evaluations=[{"metric": "regex", "name": "any answer", "value": r"\S"}],
    )
    assert list(result.to_pandas()["outcome"]) == ["passed", "failed"], result.explain()


def test_every_translation_is_valid(project):
    project.write("graders.py", "def is_brief(ctx): ...")
    project.agent(*(case(name, "Hi", "Hi", **case_keys(ours)) for name, ours in ROWS.items()))
    done = project.run("validate")
    assert done.code == 0, done.err


def test_the_two_configs_have_the_same_test():
    theirs = data(example("from-promptfoo.md", "defaultTest").text)
    (ours,) = data(example("from-promptfoo.md", "test_cases").text)["test_cases"]
    (test,) = theirs["tests"]
    assert (theirs["prompts"], test["description"], test["vars"]) == ([ours["input"]], ours["name"], ours["vars"])
