import pytest

from holodeck.config.checks import check_agent
from holodeck.config.loader import load_agent
from holodeck.errors import ConfigError
from tests.support.histories import AGENT

EVALUATED = (
    AGENT + "evaluations: {metrics: [{metric: equality}, {metric: fluency}, {metric: bleu, threshold: 0.4}]}\nreview: "
)


def test_each_kind_of_criterion_loads(project):
    text = "{a: {scale: [0, 2], checks: bleu}, b: {scale: 3}, c: {yes_no: true}, d: {choices: [yes, 1.10]}}"
    check_agent(file := load_agent(project.write("agent.yaml", EVALUATED + text)))
    options = [criterion.options for criterion in file.agent.review.values()]
    assert options == [[0, 1, 2], [1, 2, 3], [True, False], ["yes", "1.10"]]


@pytest.mark.parametrize(
    ("criterion", "message"),
    [
        ("{}", "set exactly one of"),
        ("{yes_no: false}", "set exactly one of"),
        ("{scale: [1, 5], yes_no: true}", "set exactly one of"),
        ("{yesno: true}", "Did you mean 'yes_no'?"),
        ("{scale: [5, 1]}", "must go from low to high"),
        ("{scale: [0, 11]}", "at most 11 steps"),
        ("{scale: [5]}", "such as [1, 5]"),
        ("{scale: [1, 2, 3]}", "such as [1, 5]"),
        ("{scale: [1.5, 3]}", "whole number"),
        ("{choices: [a]}", "at least 2"),
        ("{choices: [a, b, a]}", "a choice is listed twice"),
        ("{choices: [a, b], checks: equality}", "cannot check an evaluation"),
        ("{yes_no: true, checks: equalty}", "no evaluation has this name. Did you mean 'equality'?"),
        ("{yes_no: true, checks: fluency}", "fluency passes every answer. Give it a 'threshold'."),
    ],
)
def test_a_mistake_in_a_criterion_says_where_it_is(project, criterion, message):
    with pytest.raises(ConfigError, match=r"agent\.yaml:5: review\.good") as raised:
        check_agent(load_agent(project.write("agent.yaml", f"{EVALUATED}{{good: {criterion}}}")))
    assert message in str(raised.value)
