"""The agent's own tiles."""

import json
from collections.abc import Mapping
from functools import partial

import streamlit as st

from dashboard_app import address
from dashboard_app.components.customize import draft_of, draw_editor, draw_origin, offer_customize
from dashboard_app.components.draft_backup import restore_backup
from dashboard_app.components.draw import markdown_text, offer_reports, show, show_mistake
from dashboard_app.components.tile_view import read_view
from dashboard_app.context import PageContext, current_context
from holodeck.analysis.series import trend
from holodeck.reports import formatting
from holodeck.reports.html.overview import scoring_notice
from holodeck.reports.html.tags import heading, link, muted, notice
from holodeck.reports.html.tiles import TileDrawer
from holodeck.reports.run_names import shorten
from holodeck.tiles.block import Dashboard
from holodeck.tiles.board import View, filter_values, unmatched_filters
from holodeck.tiles.scope import Data

RANGES = ("10", "50", "200", "7d", "30d")


def draw_dashboard(context: PageContext) -> None:
    """Draw the tiles with their range and filters, or the editor while there is a draft."""
    block = context.definition.dashboard
    if not block:
        show_mistake(context.definition.problem)
        return
    if not context.all_runs:
        return
    draft = draft_of(context)
    if draft:
        draw_editor(context, draft)
        return
    restore_backup(context)
    view = read_view()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        draw_range(block, view)
        draw_filters(block, context, view.filters)
        offer_customize(context, block)
    draw_origin(context)
    draw_unmatched(context, view)
    data = context.agent.board(context.state, view, context.runs_of_line)
    run_id = st.query_params.get("export")
    if run_id:
        with st.container(border=True):
            draw_export(context, run_id, data)
    drawer = TileDrawer(partial(address.href, preset=None, export=None, tile=None, part=None), context.agent.find_file)
    show(
        muted(f"{formatting.count(data['runs'], 'complete run')} in range."),
        scoring_notice(trend(context.runs_of_line)),
        drawer.board(data),
    )


def draw_range(block: Dashboard, view: View) -> None:
    """Draw the choice of range. The dashboard's own is left out of the address."""
    own = f"{block.days}d" if block.days else str(block.range[0])
    chosen = st.query_params.get("range") or own
    if chosen != own and not (view.runs or view.days):
        show(
            notice(
                f"This link has range={chosen}, which is not a valid range. The default range is shown.", kind="warning"
            )
        )
        chosen = own
    ranges = sorted({*RANGES, own, chosen}, key=lambda text: (text.endswith("d"), int(text.rstrip("d"))))

    def write(text: str) -> str | None:
        if text == own:
            return None
        return text

    st.selectbox("Range", ranges, format_func=range_title, width=170, **address.bind_query("range", chosen, write))


def range_title(text: str) -> str:
    """Spell out a range such as `50` or `7d`."""
    unit = "day" if text.endswith("d") else "run"
    return f"Last {formatting.count(int(text.rstrip('d')), unit)}"


def draw_filters(block: Dashboard, context: PageContext, picked: Mapping[str, str]) -> None:
    """Draw a picker for each filter.

    A pick that the link holds stays, even if no run has it or the block no longer offers it.
    """
    offered = filter_values(block, context.runs)
    for name in {**offered, **picked}:
        values = list(dict.fromkeys([*offered.get(name, ()), *filter(None, [picked.get(name)])]))
        binding = address.bind_query(f"f.{name}", picked.get(name), lambda value: value)
        st.selectbox(
            markdown_text(name.removeprefix("info.")),
            values,
            None,
            shorten(values, 20).__getitem__,
            placeholder="All",
            width=210,
            **binding,
        )


def draw_unmatched(context: PageContext, view: View) -> None:
    """Say so if this page's filters leave no run, and offer to clear them."""
    unmatched = unmatched_filters(view, context.runs_of_line)
    if not unmatched:
        return
    runs = "No run" if len(context.runs) == len(context.all_runs) else "No run that matches the sidebar's filters"
    cleared = address.href("Dashboard", **dict.fromkeys(f"f.{name}" for name in view.filters))
    reason = f"{runs} has {formatting.names(unmatched)}. "
    show(notice(reason, link(cleared, "Clear this page's filters"), kind="warning"))


def draw_export(context: PageContext, run_id: str, data: Data) -> None:
    """Offer a run's reports and the tiles' data as downloads."""
    close = link(address.href("Dashboard", export=None), "Close")
    show(heading("Export", ["the run's reports, or these tiles' data. ", close]))
    with st.container(horizontal=True):
        entry = next((run for run in context.all_runs if run.id == run_id), None)
        if entry:
            offer_reports(context.agent, entry)
        st.download_button(
            "Tiles as JSON", lambda: json.dumps(data, indent=2), f"{context.agent.id}-tiles.json", on_click="ignore"
        )


draw_dashboard(current_context())
