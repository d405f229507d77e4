"""A run as JUnit XML. A failed attempt is a failure, a broken one an error, and an unchecked one is skipped."""

import re
from xml.etree import ElementTree

from holodeck.reports import formatting
from holodeck.runs.format import EvalRun
from holodeck.runs.metadata import ReportSummary, moment
from holodeck.runs.results import describe_truth
from holodeck.runs.tally import tally


def junit_report(run: EvalRun) -> str:
    report = run.report
    summary = ReportSummary.of(tally(report.results), report.summary.not_run)  # The totals must match the cases below.
    totals = {
        "tests": str(summary.total_tests + bool(summary.not_run)),
        "failures": str(summary.failed - summary.broken),
        "errors": str(summary.broken + bool(summary.not_run)),
        "time": f"{summary.total_duration_ms / 1000:.3f}",
    }
    name = _text(report.agent_name)
    made = f"{moment(report.timestamp):%Y-%m-%dT%H:%M:%S}"
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name=name, skipped=str(summary.unchecked), timestamp=made)
    properties = ElementTree.SubElement(suite, "properties")
    for key, value in run.metadata.params.items():
        ElementTree.SubElement(properties, "property", name=_text(key), value=_text(value))
    for result in report.results:
        case = ElementTree.SubElement(
            suite,
            "testcase",
            name=_text(formatting.attempt_name(result, run.metadata.repeat > 1)),
            classname=_text(f"{name}.{result.section}" if result.section else name),
            time=f"{result.execution_time_ms / 1000:.3f}",
        )
        if result.status == "unchecked":
            ElementTree.SubElement(case, "skipped", message="nothing checked the answer")
        elif not result.passed:
            reasons = formatting.reasons(result)
            kind = "error" if result.outcome == "broken" else "failure"
            texts = {
                "input": result.test_input,
                "expected": describe_truth(result.ground_truth),
                "actual": result.agent_response,
            }
            lines = [*reasons, *(f"{label}: {text}" for label, text in texts.items() if text is not None)]
            lines += [result.traceback] if result.traceback else []
            ElementTree.SubElement(
                case, kind, message=_text(formatting.one_line("; ".join(reasons), 500))
            ).text = _text("\n".join(lines))
    if summary.not_run:  # Or a reader of this file would take a stopped run for a green one.
        rest = ElementTree.SubElement(suite, "testcase", name="(the rest of the run)", classname=name)
        ElementTree.SubElement(rest, "error", message=f"the run was stopped with {summary.not_run:,} attempts to go")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _text(text: str) -> str:
    """XML 1.0 cannot hold control characters, nor these two."""
    return re.sub("[\ufffe\uffff]", "\ufffd", formatting.visible(text))
