"""An HTTP target's body, filled in so that no value can change its shape."""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from typing import Any
from urllib.parse import quote_plus, urlencode

from holodeck.agent.targets.placeholders import filled, looks_like_json
from holodeck.config.schema.target import HttpTarget
from holodeck.config.templates import fill_text, with_placeholders_quoted
from holodeck.config.variables import Filled, Reference

_FORM = "application/x-www-form-urlencoded"
_LOOKS_LIKE_A_FORM = re.compile(r"[\w.%\[\]-]+=(?:[^\s{]|\{\{[^{}]*\}\})*\n?")


class RequestBody:
    """The template of a body, and how values are escaped for its content type."""

    def __init__(self, config: HttpTarget, written: object) -> None:
        """`written` is the body in the agent's document, which knows what came from a variable."""
        self.template: Any = config.body
        if config.body is None and config.method != "GET":
            self.template = {"input": "{{input}}"}
        stated = {name.lower(): value.lower() for name, value in (config.headers or {}).items()}.get("content-type")
        self._is_untyped_form = not stated and _is_form(_with_variables(written, lambda _: "x"))
        self._content_type = stated or ""
        if self._is_untyped_form:
            self._content_type = _FORM
        if isinstance(self.template, str):
            self.template = _with_variables(written, self._escape)

    def _escape(self, text: str) -> str:
        if self._content_type.startswith(_FORM):
            return quote_plus(text, safe="")
        if "xml" in self._content_type:
            return escape(text)
        if looks_like_json(str(self.template)):
            return json.dumps(text)[1:-1]
        return text

    def payload(self, values: Mapping[str, Any], headers: dict[str, str]) -> dict[str, Any]:
        """Return the request's `data` or `json`. A form that has no content type gets one in `headers`."""
        body = self.template
        if body is None:
            return {}
        if self._is_untyped_form:
            headers["Content-Type"] = _FORM
        if self._content_type.startswith(_FORM):
            return {"data": _form(body, values).encode()}
        if isinstance(body, str):
            try:
                body = json.loads(with_placeholders_quoted(body))
            except ValueError:
                return {"data": fill_text(body, values, self._escape)}
        return {"json": filled(body, values)}


def _with_variables(written: object, escaped: Callable[[str], str]) -> object:
    """A variable that is the whole body is no value in it, and stays as it is."""
    if not isinstance(written, Filled) or len(list(filter(None, written.parts))) == 1:
        return written
    return "".join(escaped(part.value) if isinstance(part, Reference) else part for part in written.parts)


def _is_form(body: object) -> bool:
    return isinstance(body, str) and bool(_LOOKS_LIKE_A_FORM.fullmatch(body))


def _form(body: Any, values: Mapping[str, Any]) -> str:
    if not isinstance(body, dict):
        return fill_text(str(body).removesuffix("\n"), values, partial(quote_plus, safe=""))
    fields = filled(body, values)
    return urlencode({name: item if isinstance(item, str) else json.dumps(item) for name, item in fields.items()})
