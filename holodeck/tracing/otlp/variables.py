"""The variables that set up a program's tracing. What the user has set stays."""

import os
from collections.abc import Mapping
from pathlib import Path

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_PROTOCOLS = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
_DEFAULTS = {
    "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
    "OTEL_BSP_SCHEDULE_DELAY": "100",
    "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "10000",  # OpenInference writes several for each message.
}
_NO_UPLOAD = "OPENAI_AGENTS_DISABLE_TRACING"
_STARTUP = Path(__file__).with_name("startup")


def own_exporter(variables: Mapping[str, str]) -> str | None:
    """Return the variable by which the user sends a program's spans elsewhere, if there is one."""
    endpoints = [name for name in _ENDPOINTS if variables.get(name)]
    grpc = [name for name in _PROTOCOLS if variables.get(name) == "grpc"]
    return next(iter(endpoints + grpc), None)


def exporting_to(endpoint: str, variables: Mapping[str, str]) -> dict[str, str]:
    """Return what to add to a program's variables for its spans to come to this endpoint soon."""
    added = {name: value for name, value in _DEFAULTS.items() if not variables.get(name)}
    added |= dict(zip(_ENDPOINTS, (f"{endpoint}/v1/traces", endpoint), strict=True))
    return added | _past_the_proxy(variables)


def _past_the_proxy(variables: Mapping[str, str]) -> dict[str, str]:
    """An exporter would send the spans to a proxy, whose loopback is not ours."""
    has_a_proxy = any(value and name.lower() in ("http_proxy", "all_proxy") for name, value in variables.items())
    direct = variables.get("no_proxy") or variables.get("NO_PROXY")
    if not has_a_proxy or direct == "*":
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, (direct, "127.0.0.1"))))


def without_upload(variables: Mapping[str, str]) -> dict[str, str]:
    """Return what to add to a program's variables for the OpenAI Agents SDK to send no trace to OpenAI."""
    if variables.get(_NO_UPLOAD):
        return {}
    folders = filter(None, (str(_STARTUP), variables.get("PYTHONPATH")))
    return {_NO_UPLOAD: "1", "PYTHONPATH": os.pathsep.join(folders)}
