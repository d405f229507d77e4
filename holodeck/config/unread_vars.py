"""Vars that were meant as checks. Nothing would read them, and the case would pass without them."""

import functools
import re
from collections.abc import Iterator

from holodeck.config.columns import KEYS, is_meant_as_a_check
from holodeck.config.loader import AgentFile
from holodeck.config.problems import Problem
from holodeck.config.schema.cases import Case
from holodeck.config.templates import names_in, plain_name

_SOUNDS_LIKE_A_CHECK = re.compile(
    r"(must|should)_?(not_?)?(contain|include|match|mention|call)s?|not_contains?|forbidden_(words|phrases)|"
    r"checks|graders?|metrics"
)
"""A user's own grader may well read one of these."""


def unread_checks(file: AgentFile) -> Iterator[Problem]:
    """Yield a problem for each var that is named like a check and that nothing reads, once for each name."""
    reported: set[str] = set()
    for index, case in enumerate(file.agent.test_cases or ()):
        for name, value in case.vars.items():
            if _is_suspect(name) and name not in reported and value != "" and not _is_read(name, case, index, file):
                reported.add(name)
                yield Problem(("test_cases", index, "vars", name), _advice(name))


@functools.cache
def _is_suspect(name: str) -> bool:
    return is_meant_as_a_check(name) or bool(_SOUNDS_LIKE_A_CHECK.fullmatch(plain_name(name)))


def _is_read(name: str, case: Case, index: int, file: AgentFile) -> bool:
    root = file.source.root
    templates = [root["test_cases"][index], root.get("evaluations"), root.get("target"), file.prompt.text]
    if any(plain_name(used).partition(".")[0] == plain_name(name) for used in names_in(templates)):
        return True
    metrics = [metric for question in case.questions for metric in file.agent.metrics_for(case, question)]
    return not is_meant_as_a_check(name) and any(metric.type == "code" for metric in metrics)


def _advice(name: str) -> str:
    if plain_name(name) in KEYS:
        fix = "Move it out of 'vars' and put it beside 'input'"
    elif "tool" in name:
        fix = "Write the tools that must be called under 'expected_tools'"
    else:
        fix = "Write a right answer under 'ground_truth', and other checks under 'also'"
    return (
        f"{name!r} looks like a check, but here it is only a var, and nothing would check it. {fix}. If it is only "
        f"data, give it another name, as in test_cases_file: {{path: FILE, columns: {{notes: {name}}}}}."
    )
