"""A run as JUnit XML. A broken attempt is an error, and an unchecked one or a known failure is skipped."""

import re
from xml.etree import ElementTree

from holodeck.reports import formatting, retests
from holodeck.runs.format import EvalRun
from holodeck.runs.metadata import ReportSummary, parse_timestamp
from holodeck.runs.reasons import in_turn, reasons
from holodeck.runs.results import Step, TestResult, describe_truth
from holodeck.runs.tally import tally


def junit_report(run: EvalRun) -> str:
    """Return the run as JUnit XML, with a test case per attempt."""
    report = run.report
    summary = ReportSummary.of(tally(report.results), report.summary.not_run)  # The totals must match the cases below.
    known_failures = sum(map(_is_a_known_failure, report.results))
    totals = _totals(summary, known_failures)
    name = _text(report.agent_name)
    made = f"{parse_timestamp(report.timestamp):%Y-%m-%dT%H:%M:%S}"
    root = ElementTree.Element("testsuites", totals)
    skipped = str(summary.unchecked + known_failures)
    suite = ElementTree.SubElement(root, "testsuite", totals, name=name, skipped=skipped, timestamp=made)
    properties = ElementTree.SubElement(suite, "properties")
    for key, value in run.metadata.params.items():
        ElementTree.SubElement(properties, "property", name=_text(key), value=_text(value))
    findings = retests.sentences(run.metadata.confirmation)
    for result in report.results:
        suite.append(_test_case(result, name, findings.get(result.case_id), has_repeats=run.metadata.repeat > 1))
    if summary.not_run:  # Or a reader of this file would take a stopped run for a green one.
        rest = ElementTree.SubElement(suite, "testcase", name="(the rest of the run)", classname=name)
        ElementTree.SubElement(rest, "error", message=f"the run was stopped with {summary.not_run:,} attempts to go")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _totals(summary: ReportSummary, known_failures: int) -> dict[str, str]:
    tests = summary.total_tests
    errors = summary.broken
    if summary.not_run:  # One more test case stands for the rest of the run.
        tests += 1
        errors += 1
    return {
        "tests": str(tests),
        "failures": str(summary.failed - summary.broken - known_failures),
        "errors": str(errors),
        "time": f"{summary.total_duration_ms / 1000:.3f}",
    }


def _test_case(result: TestResult, suite_name: str, finding: str | None, *, has_repeats: bool) -> ElementTree.Element:
    class_name = suite_name
    if result.section:
        class_name += f".{result.section}"
    case = ElementTree.Element(
        "testcase",
        name=_text(formatting.attempt_name(result, has_repeats)),
        classname=_text(class_name),
        time=f"{result.execution_time_ms / 1000:.3f}",
    )
    if result.status == "unchecked":
        ElementTree.SubElement(case, "skipped", message="nothing checked the answer")
    elif _is_a_known_failure(result):
        why = formatting.one_line("; ".join(reasons(result)), 500)
        ElementTree.SubElement(case, "skipped", message=_text(f"known failure: {why}"))
    elif not result.passed:
        case.append(_failure(result, finding))
    return case


def _is_a_known_failure(result: TestResult) -> bool:
    return result.known_failure and result.status == "failed"


def _failure(result: TestResult, finding: str | None) -> ElementTree.Element:
    why = reasons(result)
    lines = [*why]
    if finding:
        lines.append(f"retests: {finding}")
    for step in result.failing_steps:
        lines += _exchange(step)
    if result.traceback:
        lines.append(result.traceback)
    kind = "error" if result.outcome == "broken" else "failure"
    element = ElementTree.Element(kind, message=_text(formatting.one_line("; ".join(why), 500)))
    element.text = _text("\n".join(lines))
    return element


def _exchange(step: Step) -> list[str]:
    texts = {"input": step.question, "expected": describe_truth(step.ground_truth), "actual": step.answer}
    return [in_turn(step.turn_number, f"{label}: {text}") for label, text in texts.items() if text is not None]


def _text(text: str) -> str:
    """XML 1.0 cannot hold control characters, nor these two."""
    return re.sub("[\ufffe\uffff]", "\ufffd", formatting.visible(text))
