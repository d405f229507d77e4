"""What the OpenAI Agents SDK needs beyond its instrumentor."""

import importlib
import inspect
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from holodeck.errors import describe
from holodeck.manual_spans import snapshot
from holodeck.raw_spans import RawSpan, current_parents
from holodeck.recording import current_span_log
from holodeck.tracing.conventions import AGENTS_SDK_TOOLS, NOT_RUN
from holodeck.tracing.patches import replaced
from holodeck.tracing.stopped_calls import UNWATCHED

_WITH_METADATA = "_invoke_function_tool_with_metadata"
_call: ContextVar[dict[str, Any]] = ContextVar("agents_sdk_call")
"""The attributes of the tool call that is under way."""


@contextmanager
def no_upload_to_openai() -> Iterator[None]:
    """The SDK sends every trace to OpenAI through this one processor. The user's own go on working."""
    uploader = importlib.import_module("agents.tracing.processors").default_processor()
    with replaced(uploader, "on_trace_start", _ignore), replaced(uploader, "on_span_end", _ignore):
        yield


def _ignore(_item: object) -> None:
    pass


@contextmanager
def tracing_tools() -> Iterator[None]:
    """Within this, each call of a function tool has a span that says whether it ran.

    The SDK's own spans do not say so, and it makes none if its tracing is off or a run is resumed after an approval.
    """
    execution = importlib.import_module("agents.run_internal.tool_execution")
    with _tracing_calls(execution._FunctionToolBatchExecutor), _noting_invocations(execution):
        yield


def _tracing_calls(executor: Any) -> AbstractContextManager[None]:
    handle = executor._run_single_tool
    signature = inspect.signature(handle)
    if not {"func_tool", "tool_call"} <= signature.parameters.keys():
        raise TypeError(UNWATCHED)

    async def handle_and_trace(*args: Any, **named: Any) -> Any:
        log = current_span_log()
        if not log:
            return await handle(*args, **named)
        given = signature.bind(*args, **named).arguments
        tool, call = given["func_tool"], given["tool_call"]
        attributes = {
            "holodeck.kind": "tool",
            "tool.name": tool.name,
            "tool.id": call.call_id,
            "tool.parameters": tool.params_json_schema,
            "input.value": call.arguments,
            NOT_RUN: True,
        }
        raw = RawSpan(uuid.uuid4().hex, current_parents(), tool.name, AGENTS_SDK_TOOLS, time.time(), None, attributes)
        log.add(lambda: raw)
        token = _call.set(attributes)
        try:
            return await handle(*args, **named)
        except BaseException as error:
            raw.error = describe(error)
            raise
        finally:
            raw.end = time.time()
            raw.error = raw.error or attributes.get("error.type")
            with suppress(ValueError):  # A coroutine may be closed in another context.
                _call.reset(token)

    return replaced(executor, "_run_single_tool", handle_and_trace)


def _noting_invocations(execution: Any) -> AbstractContextManager[None]:
    has_metadata = hasattr(execution, _WITH_METADATA)  # Older versions return the tool's output alone.
    name = _WITH_METADATA if has_metadata else "invoke_function_tool"
    invoke = getattr(execution, name)

    async def invoke_and_note(*args: Any, **named: Any) -> Any:
        attributes = _call.get({})
        log = current_span_log()
        if log and attributes:
            log.before_tool(attributes["tool.name"])
        attributes[NOT_RUN] = False
        result = await invoke(*args, **named)
        attributes["output.value"] = snapshot(result.output if has_metadata else result)
        if has_metadata and result.is_sdk_generated_error:
            attributes["error.type"] = "error"
        return result

    return replaced(execution, name, invoke_and_note)
