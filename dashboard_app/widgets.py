"""Widgets that show a value which is kept elsewhere, such as in the address or in a draft."""

from collections.abc import Callable
from typing import Any

import streamlit as st


def bind(key: str, value: Any, on_change: Callable[[Any], None], *, keep_typing: bool = False) -> dict[str, Any]:
    """Return the arguments for a widget that shows `value` and hands each new one to `on_change`.

    The value is set on every run: a widget whose code is still loading misses the first, and would then report itself
    as empty. That wipes what is being typed, so with `keep_typing` it is set only when it differs.
    """
    if not keep_typing or st.session_state.get(key) != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}
