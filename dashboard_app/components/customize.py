"""Customize: change the dashboard on the page, and save it for everyone."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from dashboard_app.components.draft import Draft, TileForm, drafts
from dashboard_app.components.draft_backup import back_up, storage_key
from dashboard_app.components.draw import asset, show
from dashboard_app.components.tile_form import Names, draw_tile_form
from dashboard_app.context import PageContext
from dashboard_app.widgets import bind
from holodeck.errors import ConfigError
from holodeck.reports import formatting
from holodeck.reports.html.tags import Html, copy_button, muted, notice, nowhere, tag, with_code
from holodeck.reports.html.tile_editor import editable_groups
from holodeck.reports.html.tiles import TileDrawer
from holodeck.runs.metadata import parse_timestamp
from holodeck.server.saved_dashboards import Choice, ClashError, drop_dashboard, save_edit
from holodeck.tiles.block import DEFAULT_RUNS, KINDS, MOST_DAYS, MOST_FILTERS, Dashboard, as_yaml
from holodeck.tiles.board import View, board
from holodeck.tiles.layout import tiles_of
from holodeck.tiles.scope import MOST_RUNS

_LARGEST_RANGE = {"runs": MOST_RUNS, "days": MOST_DAYS}


def _close(context: PageContext) -> None:
    drafts().pop(context.agent.id, None)


def draft_of(context: PageContext) -> Draft | None:
    """Return the visitor's draft of this agent's dashboard, if they have one and may edit."""
    if not context.visitor.may("user"):
        return None
    return drafts().get(context.agent.id)


def offer_customize(context: PageContext, dashboard: Dashboard) -> None:
    """Draw the Customize button, for a visitor who may edit."""

    def start() -> None:
        drafts()[context.agent.id] = Draft.of(dashboard)

    if context.visitor.may("user") and context.definition.agent:
        st.button("Customize", icon=":material/tune:", on_click=start)


def draw_origin(context: PageContext) -> None:
    """Say that the dashboard was changed on the page, if it was, and offer the way back."""
    saved = context.definition.saved
    problem = context.definition.saved_problem
    if not (saved or problem):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if saved:
            origin = f"Changed on the page by {saved.by}, {formatting.when(parse_timestamp(saved.at))} UTC."
            if saved.is_behind:
                origin += " The agent's own block has been edited since, and that is not shown here."
            show(tag("p", "hd-chips", muted(origin), _yaml_button(saved.dashboard)))
        else:
            show(notice(f"The saved dashboard cannot be read, so this is the agent's own. {problem}", kind="warning"))
        if context.visitor.may("user"):
            with st.popover("Use the agent's"):
                show(muted("This drops the saved dashboard for everyone, and shows the block in the agent file."))
                st.button("Drop the saved dashboard", on_click=_drop, args=(context,))
    refusal = st.session_state.pop("drop-problem", None)
    if refusal:
        show(notice(with_code(refusal), kind="error"))


def _drop(context: PageContext) -> None:
    try:
        drop_dashboard(context.agent, context.visitor, context.definition.revision)
    except ConfigError as error:
        st.session_state["drop-problem"] = f"Not dropped. {error}"


def _yaml_button(dashboard: Dashboard) -> Html:
    return copy_button("Copy as YAML", as_yaml({"dashboard": dashboard.written()}))


def draw_editor(context: PageContext, draft: Draft) -> None:
    """Draw the draft's settings, its tiles, and the form of the tile that is open."""
    names = context.definition.names(context.state.history)
    with st.container(key="customize-bar"):
        _draw_bar(context, draft, names)
    _draw_grid(context, draft)
    if not draft.form:
        back_up(context, draft)
        return
    title = "Add a tile" if draft.form.tile_id is None else "Edit the tile"
    # Only its own buttons close it: a click beside it, or an Escape that was meant for a list, would lose the edit.
    st.dialog(title, width="medium", dismissible=False)(_draw_form)(context, draft, draft.form, names)


def _draw_bar(context: PageContext, draft: Draft, names: Names) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _draw_settings(context, draft, names)
        st.button("Save", type="primary", on_click=_save, args=(context, draft))
        st.button("Cancel", on_click=_close, args=(context,))
        try:
            show(tag("p", "hd-large-buttons", _yaml_button(context.definition.check(draft.block()))))
        except ConfigError as error:
            draft.problem = str(error)
    if draft.problem:
        show(notice(with_code(draft.problem), kind="error"))
    if draft.clash:
        message, revision = draft.clash
        show(
            notice(
                f"Not saved yet. {message} Choose which version to keep. All other changes are kept.", kind="warning"
            )
        )
        with st.container(horizontal=True):
            st.button("Save with mine", on_click=_save, args=(context, draft, Choice("mine", revision)))
            st.button("Save with theirs", on_click=_save, args=(context, draft, Choice("theirs", revision)))
    if not context.visitor.may("admin"):
        show(muted("Public tiles need no key to be seen, so only an admin can change those, or the range."))


def _draw_settings(context: PageContext, draft: Draft, names: Names) -> None:
    before = draft.settings
    is_locked = not context.visitor.may("admin")
    unit = "days" if "days" in before else "runs"
    size = _filled_range(context, draft).get(unit, DEFAULT_RUNS)
    filters = before.get("filters", [])

    def with_range(name: str, size: int | None) -> dict[str, Any]:
        if size is None:
            return before
        return {"filters": filters, name: min(size, _LARGEST_RANGE[name])}

    binding = _bind_setting(draft, "size", size, partial(with_range, unit))
    st.number_input("Read the last", 1, _LARGEST_RANGE[unit], None, width=130, disabled=is_locked, **binding)
    binding = _bind_setting(draft, "unit", unit, lambda name: with_range(name, size))
    st.segmented_control(
        "Unit", ["runs", "days"], required=True, label_visibility="hidden", disabled=is_locked, **binding
    )
    st.multiselect(
        "Filters",
        list(dict.fromkeys([*names["settings"], *filters])),
        max_selections=MOST_FILTERS,
        accept_new_options=True,
        placeholder="None",
        width=300,
        **_bind_setting(draft, "filters", filters, lambda chosen: before | {"filters": chosen}),
    )


def _filled_range(context: PageContext, draft: Draft) -> dict[str, Any]:
    """The range, with any variable's value."""
    span = {key: value for key, value in draft.settings.items() if key in _LARGEST_RANGE}
    filled = context.definition.check(span).filled()
    return {key: filled[key] for key in span if key in filled}


def _bind_setting(
    draft: Draft, name: str, value: Any, settings_with: Callable[[Any], dict[str, Any]]
) -> dict[str, Any]:
    def write_to_draft(chosen: Any) -> None:
        draft.settings = settings_with(chosen)
        draft.redraw()

    return bind(f"customize-{name}", value, write_to_draft)


def _take_layout(draft: Draft) -> None:
    sent = st.session_state.get("customize-grid", {}).get("layout")
    if sent:
        draft.arrange(sent)


def _draw_grid(context: PageContext, draft: Draft) -> None:
    def on_open() -> None:
        sent = st.session_state["customize-grid"].get("open")
        if sent:
            _take_layout(draft)
            tile = draft.tiles.get(sent["tile"], {})
            draft.form = TileForm(sent["group"], sent["tile"], opened_with=tile, filled_in=tile)

    about = {"draft": draft.id, "version": draft.version, "edited": draft.last_edited}
    drawn = st.session_state.get("customize-drawn", {})
    if not drawn.items() >= about.items() or "customize-grid" not in st.session_state:
        drawn = about | {"html": _grid(context, draft), "storage": storage_key(context)}
        st.session_state["customize-drawn"] = drawn
    editor = st.components.v2.component("holodeck_grid", js=asset("customize.js"), isolate_styles=False)
    editor(key="customize-grid", data=drawn, on_layout_change=partial(_take_layout, draft), on_open_change=on_open)


def _grid(context: PageContext, draft: Draft) -> Html:
    ids = [tile_id for _, members in draft.groups for tile_id in members]
    # One by one, so that a mistake in the whole, such as too many tiles, can still be fixed here.
    alone = [context.definition.check({"tiles": [draft.tiles[each]]}, with_presets=False) for each in ids]
    tiles = [tile for dashboard in alone for _, _, tile in dashboard.placed()]
    data = board(Dashboard.model_construct(tiles=tiles, **_filled_range(context, draft)), context.sources, View())
    by_id = dict(zip(ids, data["tiles"], strict=True))
    groups = [(title, {each: by_id[each] for each in members}) for title, members in draft.groups]
    drawer = TileDrawer(nowhere, context.agent.find_file)
    return editable_groups(groups, drawer, may_change_public=context.visitor.may("admin"))


def _draw_form(context: PageContext, draft: Draft, form: TileForm, names: Names) -> None:
    kind = next(iter(form.opened_with), None)
    if form.tile_id and kind:
        show(muted(_described(kind)))
    else:
        st.session_state.setdefault(form.key, kind)
        kind = st.selectbox("Kind", list(KINDS), None, format_func=_described, key=form.key)
    if kind:
        tile = form.opened_with if kind in form.opened_with else {}
        hidden = []
        if not context.visitor.may("admin"):
            tile = tile | {"public": False}
            hidden.append("public")
        form.filled_in = draw_tile_form(kind, tile, names, f"{form.key}-{kind}", hidden)
    with st.container(horizontal=True):
        is_applied = st.button("Apply" if form.tile_id else "Add", type="primary", disabled=not kind)
        is_discarded = st.button("Discard")
    if is_discarded or (is_applied and _apply(context, draft, form)):
        draft.form = None
        st.rerun()
    back_up(context, draft)


def _apply(context: PageContext, draft: Draft, form: TileForm) -> bool:
    """Put the form's tile in the draft, or say what is wrong with it and return False."""
    try:
        checked = context.definition.check({"tiles": [form.filled_in]})
    except ConfigError as error:
        problem = str(error).replace("tiles[0]", "").lstrip(".: ")
        kind = next(iter(form.filled_in))
        if form.filled_in[kind] is None:
            problem = f"Fill in {kind.capitalize()}."
        show(notice(tag("div", "hd-text", problem), kind="error"))
        return False
    draft.put(form.group, form.tile_id, tiles_of(checked.written())[0])
    return True


def _described(kind: str) -> str:
    return f"{kind}: {KINDS[kind].__doc__}"


def _save(context: PageContext, draft: Draft, choice: Choice | None = None) -> None:
    _take_layout(draft)  # A title may have been typed just before the click.
    try:
        is_merged = save_edit(context.agent, context.visitor, draft.base, draft.block(), choice)
    except ClashError as error:
        draft.clash = str(error), error.revision
    except ConfigError as error:
        draft.problem = f"Not saved. {error} Your changes are still here."
    else:
        _close(context)
        st.toast("Saved for everyone, with the changes made since you began" if is_merged else "Saved for everyone")
