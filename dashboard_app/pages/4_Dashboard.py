"""The agent's own tiles."""

import json
from collections.abc import Mapping
from functools import partial

import streamlit as st

from dashboard_app import address
from dashboard_app.customize import draft_of, draw_editor, draw_origin, offer_customize
from dashboard_app.draw import markdown_text, offer_reports, show, show_mistake
from dashboard_app.new_run import draw_new_run
from dashboard_app.scene import Scene, current_scene
from dashboard_app.tile_view import read_view
from holodeck.analysis.series import trend
from holodeck.reports import words
from holodeck.reports.html.overview import scoring_notice
from holodeck.reports.html.tags import heading, link, muted, notice
from holodeck.reports.html.tiles import TileDrawer
from holodeck.tiles.block import Dashboard
from holodeck.tiles.board import View, filter_values
from holodeck.tiles.scope import Data

RANGES = ("10", "50", "200", "7d", "30d")


def draw_dashboard(scene: Scene) -> None:
    if not scene.definition.problem and (preset := st.query_params.get("preset")):
        with st.container(border=True):
            draw_new_run(scene, preset)
    if not (block := scene.definition.dashboard):
        show_mistake(scene.definition.problem)
        return
    if not scene.all_runs:
        return
    if draft := draft_of(scene):
        draw_editor(scene, draft)
        return
    view = read_view()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        draw_range(block, view)
        draw_filters(block, scene, view.filters)
        offer_customize(scene, block)
    draw_origin(scene)
    data = scene.agent.board(scene.state, view, scene.runs)
    if run_id := st.query_params.get("export"):
        with st.container(border=True):
            draw_export(scene, run_id, data)
    drawer = TileDrawer(partial(address.href, preset=None, export=None, tile=None, part=None), scene.agent.find_file)
    show(
        muted(f"{words.count(data['runs'], 'complete run')} in range."),
        scoring_notice(trend(scene.runs)),
        drawer.board(data),
    )


def draw_range(block: Dashboard, view: View) -> None:
    own = f"{block.days}d" if block.days else str(block.range[0])
    chosen = st.query_params.get("range") or own
    if chosen != own and not (view.runs or view.days):
        show(notice(f"This link has range={chosen}, which is not one. The usual range is shown.", kind="warning"))
        chosen = own
    ranges = sorted({*RANGES, own, chosen}, key=lambda text: (text.endswith("d"), int(text.rstrip("d"))))

    def title(text: str) -> str:
        return f"Last {words.count(int(text.rstrip('d')), 'day' if text.endswith('d') else 'run')}"

    st.selectbox(
        "Range",
        ranges,
        format_func=title,
        width=170,
        **address.tied("range", chosen, lambda t: None if t == own else t),
    )


def draw_filters(block: Dashboard, scene: Scene, picked: Mapping[str, str]) -> None:
    """A pick that the link holds stays, even if no run has it or the block no longer offers it."""
    offered = filter_values(block, scene.all_runs)
    for name in {**offered, **picked}:
        values = list(dict.fromkeys([*offered.get(name, ()), *filter(None, [picked.get(name)])]))
        tie = address.tied(f"f.{name}", picked.get(name), lambda value: value)
        st.selectbox(
            markdown_text(name.removeprefix("info.")), values, None, words.visible, placeholder="All", width=170, **tie
        )


def draw_export(scene: Scene, run_id: str, data: Data) -> None:
    show(
        heading(
            "Export",
            ["the run's reports, or these tiles' data. ", link(address.href("Dashboard", export=None), "Close")],
        )
    )
    with st.container(horizontal=True):
        if entry := next((run for run in scene.all_runs if run.id == run_id), None):
            offer_reports(scene.agent, entry)
        st.download_button(
            "Tiles as JSON", lambda: json.dumps(data, indent=2), f"{scene.agent.id}-tiles.json", on_click="ignore"
        )


draw_dashboard(current_scene())
