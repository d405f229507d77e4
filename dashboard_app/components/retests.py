"""A case's retests in the Explorer."""

from functools import partial

import streamlit as st

from dashboard_app.components.draw import markdown_text, show, show_blocks
from dashboard_app.components.readers import PageReader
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


def draw_retests(agent: Project, entry: RunEntry, case: str) -> None:
    """Draw a case's retests, if it has any. Each is sent to the browser only once it is opened."""
    named = retests.by_case(agent.cached_run(entry)).get(case)
    if not named:
        return
    key = f"retests-{digest([entry.id, case])}"
    show(heading("Retests", RETESTS_NOTE))
    every = st.expander(formatting.count(len(named), "retest"), key=key, on_change="rerun")
    if not every.open:
        return
    for number, (name, retest) in enumerate(named):
        result = retest.result
        label = markdown_text(f"{formatting.SIGNS[result.status]} {result.status} · {name}")
        one = every.expander(label, key=f"{key}-{number}", on_change="rerun")
        if not one.open:
            continue
        reader = PageReader(f"{key}-{number}", shows_trace=True)
        blocks = [
            *attempt_header(result, [name]),
            Conversation(result, reader).whole(),
            *verdicts(result),
            whole_trace(result, reader),
            *records(result, partial(agent.find_file, entry.id)),
        ]
        with one:
            show_blocks(blocks, key=f"{key}-{number}")
        reader.open_wanted_text()
