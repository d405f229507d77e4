"""What the tiles read: the runs, and the range and filters in the address."""

import re
from functools import partial

import streamlit as st

from dashboard_app import loader
from dashboard_app.scene import Scene
from holodeck.analysis.series import current
from holodeck.tiles.board import View
from holodeck.tiles.scope import Sources
from holodeck.tiles.tile import MOST_RUNS


def read_sources(scene: Scene) -> Sources:
    standing = set(current(scene.all_runs))  # A facet may hide the run that replaces another.
    runs = [run for run in scene.runs if run in standing]
    return Sources(runs, partial(loader.whole_run, scene.agent), scene.reviews, scene.criteria)


def read_view() -> View:
    """A range that is not one counts as none."""
    text = st.query_params.get("range", "")
    runs = int(text) if re.fullmatch(r"[1-9]\d{0,2}", text) and int(text) <= MOST_RUNS else None
    days = int(text[:-1]) if re.fullmatch(r"[1-9]\d{0,3}d", text) else None
    picked = {name.removeprefix("f."): st.query_params[name] for name in st.query_params if name.startswith("f.")}
    return View(runs, days, {name: value for name, value in picked.items() if value})
