"""What the tiles read: the range and filters in the address."""

import re

import streamlit as st

from holodeck.tiles.board import View
from holodeck.tiles.scope import MOST_RUNS


def read_view() -> View:
    """Return the range and filters in the query. A range that is not one counts as none."""
    text = st.query_params.get("range", "")
    runs = days = None
    if re.fullmatch(r"[1-9]\d{0,2}", text) and int(text) <= MOST_RUNS:
        runs = int(text)
    elif re.fullmatch(r"[1-9]\d{0,3}d", text):
        days = int(text[:-1])
    picked = {name.removeprefix("f."): st.query_params[name] for name in st.query_params if name.startswith("f.")}
    return View(runs, days, {name: value for name, value in picked.items() if value})
