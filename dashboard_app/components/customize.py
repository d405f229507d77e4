"""Customize: change the dashboard on the page, and save it for everyone."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from dashboard_app.components.draft import Draft, drafts
from dashboard_app.components.draw import asset, show
from dashboard_app.components.tile_form import Names, draw_tile_form
from dashboard_app.context import PageContext
from dashboard_app.widgets import bind
from holodeck.errors import ConfigError
from holodeck.reports import formatting
from holodeck.reports.html.tags import Html, copy_button, muted, notice, nowhere, tag, with_code
from holodeck.reports.html.tile_editor import editable_groups
from holodeck.reports.html.tiles import TileDrawer
from holodeck.runs.metadata import moment
from holodeck.server.errors import ConflictError
from holodeck.server.saved_dashboards import drop_dashboard, save_dashboard
from holodeck.tiles.block import DEFAULT_RUNS, KINDS, MOST_DAYS, MOST_FILTERS, Dashboard, as_yaml, dashboard_of
from holodeck.tiles.board import View, board
from holodeck.tiles.scope import MOST_RUNS


def _close(context: PageContext) -> None:
    drafts().pop(context.agent.id, None)


def draft_of(context: PageContext) -> Draft | None:
    return drafts().get(context.agent.id) if context.visitor.may("user") else None


def offer_customize(context: PageContext, dashboard: Dashboard) -> None:
    def start() -> None:
        drafts()[context.agent.id] = Draft.of(dashboard, context.definition.revision)

    if context.visitor.may("user") and context.definition.agent:
        st.button("Customize", icon=":material/tune:", on_click=start)


def draw_origin(context: PageContext) -> None:
    """Says that the dashboard was changed on the page, and offers the way back."""
    saved, problem = context.definition.saved, context.definition.saved_problem
    if not (saved or problem):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if saved:
            behind = " The agent's own block has been edited since, and that is not shown here." * saved.is_behind
            said = muted(f"Changed on the page by {saved.by}, {formatting.when(moment(saved.at))} UTC.{behind}")
            show(tag("p", "hd-chips", said, _yaml_button(saved.dashboard)))
        else:
            show(notice(f"The saved dashboard cannot be read, so this is the agent's own. {problem}", kind="warning"))
        if context.visitor.may("user"):
            with st.popover("Use the agent's"):
                show(muted("This drops the saved dashboard for everyone, and shows the block in the agent file."))
                st.button("Drop the saved dashboard", on_click=_drop, args=(context,))
    if refusal := st.session_state.pop("drop-problem", None):
        show(notice(with_code(refusal), kind="error"))


def _drop(context: PageContext) -> None:
    try:
        drop_dashboard(context.agent, context.visitor, context.definition.revision)
    except ConfigError as error:
        st.session_state["drop-problem"] = f"Not dropped. {error}"


def _yaml_button(dashboard: Dashboard) -> Html:
    return copy_button("Copy as YAML", as_yaml({"dashboard": dashboard.written()}))


def draw_editor(context: PageContext, draft: Draft) -> None:
    names = context.definition.names(context.state.history)
    with st.container(key="customize-bar"):
        _draw_bar(context, draft, names)
    _draw_grid(context, draft)
    if draft.open:
        title = "Add a tile" if draft.open[1] is None else "Edit the tile"
        dialog = st.dialog(title, width="medium", on_dismiss=partial(setattr, draft, "open", None))
        dialog(_draw_form)(context, draft, names, *draft.open)


def _draw_bar(context: PageContext, draft: Draft, names: Names) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _draw_settings(context, draft, names)
        st.button("Save", type="primary", on_click=_save, args=(context, draft, draft.revision))
        st.button("Cancel", on_click=_close, args=(context,))
        try:
            show(tag("p", "hd-large-buttons", _yaml_button(dashboard_of(draft.block(), context.definition.presets))))
        except ConfigError as error:
            draft.problem = str(error)
    show(draft.problem and notice(with_code(draft.problem), kind="error"))
    if draft.conflict:
        show(notice(draft.conflict[0], kind="error"))
        st.button("Replace theirs with mine", on_click=_save, args=(context, draft, draft.conflict[1]))
    if not context.visitor.may("admin"):
        show(muted("Strangers see the public tiles, so only an admin can change those, or the range."))


def _draw_settings(context: PageContext, draft: Draft, names: Names) -> None:
    before, is_fixed = draft.settings, not context.visitor.may("admin")
    unit = "days" if "days" in before else "runs"
    tie = partial(_bind_setting, draft)
    size, most = before.get(unit, DEFAULT_RUNS), MOST_DAYS if unit == "days" else MOST_RUNS

    def set_range(name: str, size: int | None) -> dict[str, Any]:
        if size is None:
            return before
        return {"filters": before.get("filters", []), name: min(size, MOST_DAYS if name == "days" else MOST_RUNS)}

    st.number_input(
        "Read the last", 1, most, None, width=130, disabled=is_fixed, **tie("size", size, partial(set_range, unit))
    )
    tied = tie("unit", unit, lambda name: set_range(name, size))
    st.segmented_control("Unit", ["runs", "days"], required=True, label_visibility="hidden", disabled=is_fixed, **tied)
    filters = before.get("filters", [])
    st.multiselect(
        "Filters",
        list(dict.fromkeys([*names["settings"], *filters])),
        max_selections=MOST_FILTERS,
        accept_new_options=True,
        placeholder="None",
        width=300,
        **tie("filters", filters, lambda chosen: before | {"filters": chosen}),
    )


def _bind_setting(
    draft: Draft, name: str, value: Any, settings_with: Callable[[Any], dict[str, Any]]
) -> dict[str, Any]:
    def write_to_draft(chosen: Any) -> None:
        draft.settings = settings_with(chosen)
        draft.redraw()

    return bind(f"customize-{name}", value, write_to_draft)


def _take_layout(draft: Draft) -> None:
    if sent := st.session_state.get("customize-grid", {}).get("layout"):
        draft.arrange(sent)


def _draw_grid(context: PageContext, draft: Draft) -> None:
    def on_open() -> None:
        if sent := st.session_state["customize-grid"].get("open"):
            _take_layout(draft)
            draft.open = sent["group"], sent["tile"]
            st.session_state["tile-form"] = st.session_state.get("tile-form", 0) + 1

    about = {"draft": draft.id, "version": draft.version, "edited": draft.last_edited}
    drawn = st.session_state.get("customize-drawn", {})
    if not drawn.items() >= about.items() or "customize-grid" not in st.session_state:
        drawn = st.session_state["customize-drawn"] = about | {"html": _grid(context, draft)}
    editor = st.components.v2.component("holodeck_grid", js=asset("customize.js"), isolate_styles=False)
    editor(key="customize-grid", data=drawn, on_layout_change=partial(_take_layout, draft), on_open_change=on_open)


def _grid(context: PageContext, draft: Draft) -> Html:
    ids = [tile_id for _, members in draft.groups for tile_id in members]
    # One by one, so that a mistake in the whole, such as too many tiles, can still be mended here.
    tiles = [KINDS[next(iter(draft.tiles[each]))].model_validate(draft.tiles[each]) for each in ids]
    data = board(Dashboard.model_construct(tiles=tiles, **draft.settings), context.sources, View())
    by_id = dict(zip(ids, data["tiles"], strict=True))
    groups = [(title, {each: by_id[each] for each in members}) for title, members in draft.groups]
    drawer = TileDrawer(nowhere, context.agent.find_file)
    return editable_groups(groups, drawer, may_change_public=context.visitor.may("admin"))


def _draw_form(context: PageContext, draft: Draft, names: Names, group: int, tile_id: str | None) -> None:
    key, is_admin = f"tile-form-{st.session_state['tile-form']}", context.visitor.may("admin")
    tile = draft.tiles[tile_id] if tile_id else {} if is_admin else {"public": False}
    kind = next(iter(tile)) if tile_id else st.selectbox("Kind", list(KINDS), None, format_func=_described, key=key)
    if kind is None:
        return
    if tile_id:
        show(muted(_described(kind)))
    tile = draw_tile_form(kind, tile, names, f"{key}-{kind}", hidden=() if is_admin else ("public",))
    if st.button("Apply" if tile_id else "Add", type="primary"):
        try:
            checked = dashboard_of({"tiles": [tile]}, context.definition.presets).written()["tiles"][0]
        except ConfigError as error:
            problem = f"Fill in {kind.capitalize()}." if tile[kind] is None else str(error)
            show(notice(tag("div", "hd-text", problem.replace("tiles[0]", "").lstrip(".: ")), kind="error"))
            return
        draft.put(group, tile_id, checked)
        draft.open = None
        st.rerun()


def _described(kind: str) -> str:
    return f"{kind}: {KINDS[kind].__doc__}"


def _save(context: PageContext, draft: Draft, revision: str) -> None:
    _take_layout(draft)  # A title may have been typed just before the click.
    try:
        save_dashboard(context.agent, context.visitor, draft.block(), revision)
    except ConfigError as error:
        message = f"Not saved. {error} Your changes are still here."
        if isinstance(error, ConflictError):
            draft.conflict = message, context.agent.definition().revision
        else:
            draft.problem = message
    else:
        _close(context)
        st.toast("Saved for everyone")
