"""The attempts in the Explorer that are in no pass rate: retests, and those that an interruption cut short."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from dashboard_app.components.draw import markdown_text, show, show_blocks
from dashboard_app.components.readers import PageReader
from dashboard_app.components.went_wrong import beside_a_pass
from holodeck.api.counterparts import passing_counterpart
from holodeck.api.project import Project
from holodeck.reports import formatting, retests
from holodeck.reports.html.attempt import attempt_header, verdicts
from holodeck.reports.html.conversation import Conversation
from holodeck.reports.html.outputs import records
from holodeck.reports.html.retests import RETESTS_NOTE
from holodeck.reports.html.tags import heading
from holodeck.reports.html.waterfall import whole_trace
from holodeck.runs.entry import RunEntry
from holodeck.runs.identity import digest
from holodeck.runs.results import TestResult


def draw_retests(agent: Project, entry: RunEntry, case: str) -> None:
    """Draw a case's retests, if it has any."""
    named = retests.by_case(agent.excerpts(entry).outline()).get(case)
    if not named:
        return
    show(heading("Retests", RETESTS_NOTE))
    results = [(name, retest.result) for name, retest in named]
    _draw_folded(agent, entry, formatting.count(len(named), "retest"), results, f"retests-{digest([entry.id, case])}")


def draw_interrupted(agent: Project, entry: RunEntry) -> None:
    """Draw the attempts that were under way when the run was interrupted, if it kept any."""
    results = [(result.case_id, result) for result in agent.excerpts(entry).outline().report.interrupted]
    if results:
        title = f"{formatting.count(len(results), 'interrupted attempt')}, in no figure"
        _draw_folded(agent, entry, title, results, f"interrupted-{digest(entry.id)}")


def _draw_folded(
    agent: Project, entry: RunEntry, title: str, results: Sequence[tuple[str, TestResult]], key: str
) -> None:
    """Each is sent to the browser only once it is opened."""
    every = st.expander(title, key=key, on_change="rerun")
    if not every.open:
        return
    for number, (name, result) in enumerate(results):
        label = markdown_text(f"{formatting.SIGNS[result.status]} {result.status} · {name}")
        one = every.expander(label, key=f"{key}-{number}", on_change="rerun")
        if not one.open:
            continue
        reader = PageReader(f"{key}-{number}", shows_trace=True)
        blocks = [
            *attempt_header(result, [name] if name != result.case_id else [], reader),
            beside_a_pass(result, entry, passing_counterpart(agent, entry, result), is_folded=True),
            Conversation(result, reader).whole(),
            *verdicts(result),
            whole_trace(result, reader),
            *records(result, partial(agent.find_file, entry.id)),
        ]
        with one:
            show_blocks(blocks, key=f"{key}-{number}")
        reader.open_wanted_text()
