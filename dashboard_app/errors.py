"""What a visitor sees in place of Streamlit's error screen."""

import streamlit as st

from dashboard_app import address
from dashboard_app.components.draw import show
from dashboard_app.components.frame import load_styles
from holodeck.reports.html.tags import notice, tag


def show_unexpected_error(_error: Exception) -> bool:
    """Say that a page, fragment or callback failed, and offer ways on. Streamlit has logged the traceback.

    Returns True, which tells Streamlit to draw nothing of its own.
    """
    load_styles()  # A callback fails before anything has been drawn.
    # Plain links, since the script that follows the dashboard's own may be gone too.
    reload = tag("a", "", "Load this page again", href=address.href(""))
    summary = tag("a", "", "go to Summary", href=address.of_agent(st.query_params.get("agent", ""))("Summary"))
    what = tag("strong", "", "HoloDeck could not finish that.")
    where = "The terminal that runs the dashboard has the details."
    show(notice(tag("p", "", what, " ", where), tag("p", "", reload, ", or ", summary, "."), kind="warning"))
    return True
