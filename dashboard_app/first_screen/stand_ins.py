"""Pictures of Streamlit's widgets, with their size and their value. They take no input."""

import json
import re
from collections.abc import Callable
from typing import Any

from streamlit.proto.BidiComponent_pb2 import BidiComponent
from streamlit.proto.Block_pb2 import Block
from streamlit.proto.ButtonGroup_pb2 import ButtonGroup
from streamlit.proto.Checkbox_pb2 import Checkbox
from streamlit.proto.DateInput_pb2 import DateInput
from streamlit.proto.DownloadButton_pb2 import DownloadButton
from streamlit.proto.LabelVisibility_pb2 import LabelVisibility
from streamlit.proto.MultiSelect_pb2 import MultiSelect
from streamlit.proto.Selectbox_pb2 import Selectbox
from streamlit.proto.Slider_pb2 import Slider
from streamlit.proto.TextInput_pb2 import TextInput

from holodeck.reports.html.tags import Child, Html, join, tag


def of_element(kind: str, element: Any) -> Html:
    """Return an element's stand-in. A kind that has none is left out."""
    if kind not in _STAND_INS:
        return Html()
    return _STAND_INS[kind](element)


def popover(block: Block.Popover) -> Html:
    """Return the button of a closed popover."""
    return tag("div", "first-button first-popover", _plain(block.label))


def expander(block: Block.Expandable) -> Html:
    """Return a closed expander."""
    return tag("div", "first-expander", tag("span", "", _plain(block.label)))


def _plain(label: str) -> str:
    """Labels are Markdown, in which the pages escape every sign."""
    return re.sub(r"\\(.)", r"\1", label)


def _label(widget: Any) -> Html:
    if widget.label_visibility.value == LabelVisibility.COLLAPSED:
        return Html()
    return tag("div", "first-label", _plain(widget.label))


def _field(widget: Any, value: Child, placeholder: str, classes: str) -> Html:
    shown = value or tag("span", "first-placeholder", placeholder)
    if value and isinstance(value, str):
        shown = tag("span", "", value)
    return join([_label(widget), tag("div", f"first-field {classes}", shown)])


def _selectbox(widget: Selectbox) -> Html:
    return _field(widget, widget.raw_value, widget.placeholder, "first-select")


def _multiselect(widget: MultiSelect) -> Html:
    chosen = [tag("span", "first-tag", value) for value in widget.raw_values]
    return _field(widget, chosen, widget.placeholder, "first-select")


def _date_input(widget: DateInput) -> Html:
    day = "".join(widget.value).replace("/", "-") or widget.format.lower()
    spaced = day.replace("-", "\u2009-\u2009")
    return _field(widget, spaced if widget.value else None, spaced, "first-date")


def _text_input(widget: TextInput) -> Html:
    return _field(widget, widget.value or widget.default, widget.placeholder, "first-search" if widget.icon else "")


def _slider(widget: Slider) -> Html:
    value = (widget.value or widget.default)[0]
    share = (value - widget.min) / (widget.max - widget.min)
    track = tag("div", "first-slider", tag("span", "", widget.format % value), style=f"--share: {share:%}")
    return join([_label(widget), track])


def _button_group(widget: ButtonGroup) -> Html:
    options = [
        tag("span", "", _plain(option.content), data_selected=option.content in widget.raw_values)
        for option in widget.options
    ]
    return join([_label(widget), tag("div", "first-segments", options)])


def _toggle(widget: Checkbox) -> Html:
    return tag("div", "first-toggle", _plain(widget.label), data_selected=widget.value)


def _download_button(widget: DownloadButton) -> Html:
    return tag("div", "first-button", _plain(widget.label))


def _component(component: BidiComponent) -> Html:
    """The review form is a fragment of ours. The data of the others tells first_screen.js where to scroll."""
    if component.component_name == "holodeck_review":
        return tag("div", "", Html(json.loads(component.json)["html"]), inert=True)
    return tag("data", "", data_component=component.component_name, value=component.json)


_STAND_INS: dict[str, Callable[[Any], Html]] = {
    "selectbox": _selectbox,
    "multiselect": _multiselect,
    "date_input": _date_input,
    "text_input": _text_input,
    "slider": _slider,
    "button_group": _button_group,
    "checkbox": _toggle,
    "download_button": _download_button,
    "bidi_component": _component,
}
