"""Save as case: one turn of the attempt that is open, as YAML to copy into a case file."""

import shlex

import streamlit as st

from dashboard_app.components.draw import show
from holodeck.analysis.case_drafts import draft_case, questions_in
from holodeck.api.adding_cases import draft_yaml
from holodeck.api.project import Project
from holodeck.errors import ConfigError
from holodeck.reports import formatting
from holodeck.reports.html.tags import muted, notice, tag
from holodeck.runs.entry import RunEntry
from holodeck.runs.format import EvalRun
from holodeck.runs.results import TestResult

_LINES_WITHOUT_SCROLLING = 16
_HEIGHT = 360


def draw_save_as_case(project: Project, entry: RunEntry, result: TestResult) -> None:
    """Draw a closed section that, once opened, offers the case of a turn."""
    key = f"save as case {entry.id} {result.case_id} {result.repeat}"
    section = st.expander("Save as case", key=key, on_change="rerun")
    if not section.open:
        return
    with section:
        questions = dict(enumerate(questions_in(result), 1))
        turn = result.deciding_turn + 1
        if len(questions) > 1:
            turn = st.selectbox(
                "Turn to ask again",
                questions,
                index=list(questions).index(turn) if turn in questions else 0,
                format_func=lambda number: f"Turn {number}: {formatting.one_line(questions[number], 80)}",
                key=f"{key} turn",
            )
        _draw_case(entry.id, project.excerpts(entry).run_of(result.case_id), result, turn)


def _draw_case(run_id: str, run: EvalRun, result: TestResult, turn: int) -> None:
    has_templates = run.metadata.agent_config.templates
    try:
        draft = draft_case(run, result, turn, has_templates=has_templates)
    except ConfigError as error:
        show(notice(str(error), kind="warning"))
        return
    text = draft_yaml(draft, has_templates=has_templates)
    advice = "Copy this into your cases, and add the checks that a right answer would pass."
    show(tag("p", "", muted(advice)), [notice(note, kind="warning") for note in draft.notes])
    is_long = text.count("\n") > _LINES_WITHOUT_SCROLLING
    st.code(text, "yaml", height=_HEIGHT if is_long else "content", wrap_lines=True)
    show(tag("p", "", muted("Or append it from a terminal, which also copies the case's checks and attachments:")))
    command = ["holodeck", "test", "add-case", run_id, result.case_id, "--repeat", result.repeat, "--turn", turn]
    st.code(shlex.join(map(str, command)), "bash", wrap_lines=True)
