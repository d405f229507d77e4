"""Runs as a command target's Python starts, which may be of any version and without HoloDeck.

The program is started with the OpenAI Agents SDK's tracing disabled, so that it uploads nothing. That silences the
user's own processors too. So here it is enabled again as the SDK is imported, without the one processor that uploads.
The SDK's spans do not say whether a guardrail stopped a call, so one is added that does.
"""

import importlib
import os
import sys

_FOLDER = os.path.dirname(__file__)  # noqa: PTH120 (importing pathlib would slow every start)
_CHECK_INPUT = "_execute_tool_input_guardrails"


def _ignore(_item: object) -> None:
    pass


def _trace_without_upload(_module: object) -> None:
    default_processor = getattr(sys.modules.get("agents.tracing.processors"), "default_processor", None)
    if default_processor:  # Many a project has a package named `agents`.
        uploader = default_processor()
        uploader.on_trace_start = uploader.on_span_end = _ignore
        os.environ.pop("OPENAI_AGENTS_DISABLE_TRACING", None)


def _trace_guardrails(execution: object) -> None:
    """End a tool's guardrails with a span that says how they went, in the words that `stopped_calls` reads."""
    check = getattr(execution, _CHECK_INPUT, None)
    if not check:
        return

    async def check_and_trace(*args: object, **named: object) -> object:
        rejection = await check(*args, **named)
        if getattr(named.get("func_tool"), "tool_input_guardrails", None):
            name = "Tool input allowed" if rejection is None else "Tool input (rejected)"
            with sys.modules["agents.tracing"].guardrail_span(name):
                pass
        return rejection

    setattr(execution, _CHECK_INPUT, check_and_trace)


_CHANGES = {"agents.tracing": _trace_without_upload, "agents.run_internal.tool_execution": _trace_guardrails}


class _AgentsSdkFinder:
    def find_spec(self, name: str, path: "list[str] | None", _target: object = None) -> object:
        if name not in _CHANGES:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if not spec or not spec.loader:
            return None
        load = spec.loader.exec_module

        def load_and_change(module: object) -> None:
            load(module)  # type: ignore[arg-type]
            _CHANGES[name](module)

        spec.loader.exec_module = load_and_change  # type: ignore[method-assign]
        return spec


def _run_the_usual_one() -> None:
    """This file hides any other of its name."""
    sys.path[:] = [folder for folder in sys.path if folder != _FOLDER]
    ours = sys.modules.pop(__name__)
    try:
        importlib.import_module("sitecustomize")
    except ModuleNotFoundError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sys.meta_path.insert(0, _AgentsSdkFinder())  # type: ignore[arg-type]
_run_the_usual_one()
