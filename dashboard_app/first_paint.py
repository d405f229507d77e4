"""On a page load, let the first chart be painted before the browser is given anything that could hold it up."""

import streamlit as st

_KEY = "first-paint"
_WATCHER = """export default ({ setTriggerValue }) => {
  const giveUpAt = Date.now() + 5000;
  const looking = setInterval(() => {
    if (!document.querySelector(".js-plotly-plot .main-svg") && Date.now() < giveUpAt) return;
    clearInterval(looking);
    setTriggerValue("painted", true);
  }, 50);
  return () => clearInterval(looking);
}"""


def is_page_load() -> bool:
    """Return True once for each browser tab."""
    is_first = _KEY not in st.session_state
    st.session_state[_KEY] = True
    return is_first and bool(st.context.url)


def rerun_once_painted() -> None:
    """Run the page again when the browser has painted a chart, or after five seconds."""
    watcher = st.components.v2.component("holodeck_first_paint", js=_WATCHER)
    watcher(key="painted", on_painted_change=lambda: None)
