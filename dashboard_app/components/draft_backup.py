"""A copy of Customize's draft in the browser's tab, which outlives a reload and a restart of the server."""

from typing import Any

import pydantic_core
import streamlit as st
from pydantic import BaseModel

from dashboard_app.components.draft import Draft, drafts
from dashboard_app.components.draw import asset, show
from dashboard_app.context import PageContext
from holodeck.errors import ConfigError
from holodeck.reports.html.tags import notice
from holodeck.runs.identity import digest
from holodeck.tiles.layout import tiles_of

_KEY = "draft-backup"
_PROBLEM = "backup-problem"


class _Backup(BaseModel):
    draft: Draft
    layout: dict[str, Any] | None
    typed: dict[str, str] | None
    """The texts in the tile's form, by the widget's key."""


def storage_key(context: PageContext) -> str:
    """Return the name under which the browser keeps this agent's draft. Another project may get the same port."""
    return f"holodeck-customize-{digest(str(context.agent.results))}"


def back_up(context: PageContext, draft: Draft) -> None:
    """Have the browser keep the draft as it is now."""
    _agents_in_step().add(context.agent.id)
    key = f"{_KEY}-of-form" if draft.form else f"{_KEY}-of-grid"
    _component()(key=key, data={"storage": storage_key(context), "draft": pydantic_core.to_json(draft).decode()})


def restore_backup(context: PageContext) -> None:
    """With no draft on the server: take back the browser's copy, or drop it if it was saved or cancelled here."""
    if not context.visitor.may("user"):
        return

    def on_backup() -> None:
        sent = st.session_state.get(_KEY, {}).get("backup")
        if sent and context.agent.id not in _agents_in_step():
            _agents_in_step().add(context.agent.id)
            _restore(context, sent)

    data = {"storage": storage_key(context), "isLost": context.agent.id not in _agents_in_step()}
    _component()(key=_KEY, data=data, on_backup_change=on_backup)
    problem = st.session_state.pop(_PROBLEM, None)
    if problem:
        show(notice(problem, kind="warning"))


def _component() -> Any:
    return st.components.v2.component("holodeck_draft_backup", js=asset("draft_backup.js"))


def _agents_in_step() -> set[str]:
    """The agents whose draft, or the lack of one, this session knows better than the browser does."""
    agents: set[str] = st.session_state.setdefault("drafts-in-step", set())
    return agents


def _restore(context: PageContext, sent: str) -> None:
    try:
        backup = _Backup.model_validate_json(sent)
        draft = backup.draft
        if backup.layout:
            draft.arrange(backup.layout)
        draft.base = context.definition.check(draft.base, with_presets=False).written()
        for tile in tiles_of(draft.block()):  # A mistake in the whole, such as too many tiles, can still be fixed.
            context.definition.check(draft.settings | {"tiles": [tile]}, with_presets=False)
    except (ConfigError, ValueError, LookupError):
        st.session_state[_PROBLEM] = "Your unsaved changes no longer fit the agent file, and could not be restored."
        return
    if draft.form:
        draft.form.opened_with = draft.form.filled_in
        for key, text in (backup.typed or {}).items():
            if key.startswith(draft.form.key):
                st.session_state[key] = text
    draft.redraw()
    drafts()[context.agent.id] = draft
    st.toast("Your unsaved changes are back")
