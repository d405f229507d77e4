"""What Home.py has worked out for the page that it runs."""

from dataclasses import dataclass

import streamlit as st

from dashboard_app.loader import ServedAgent
from holodeck.runs.entry import RunEntry


@dataclass(frozen=True)
class Scene:
    agent: ServedAgent
    all_runs: list[RunEntry]
    runs: list[RunEntry]
    """Those that the facets admit, oldest first."""


def current_scene() -> Scene:
    scene: Scene = st.session_state["scene"]
    return scene
