"""A tool call as a target reports it, in any of the usual forms."""

import json
from typing import Annotated, Any

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import to_jsonable_python

from holodeck.config.written_json import AS_WRITTEN, written_text
from holodeck.errors import StepError
from holodeck.redaction.scrubber import Scrubber
from holodeck.runs.nesting import MAX_DEPTH, nests_too_deeply
from holodeck.runs.results import ToolInvocation


def _uncopied(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """A copy of a map would forget its repeated keys."""
    copied = validate(given)
    return given if isinstance(given, dict) else copied


_Arguments = Annotated[dict[str, Any], WrapValidator(_uncopied)]


class ReportedCall(BaseModel):
    """One entry of a target's `tool_calls`."""

    model_config = ConfigDict(from_attributes=True)

    name: str
    args: _Arguments = Field(default_factory=dict, validation_alias=AliasChoices("args", "arguments", "input"))
    result: Any = Field(None, validation_alias=AliasChoices("result", "output"))
    error: Any = None
    is_error: bool = Field(False, validation_alias=AliasChoices("is_error", "isError"))
    """Anthropic's and MCP's ways to say that the result is an error. LangChain's is a `status`."""
    status: Any = None
    success: bool = Field(True, validation_alias=AliasChoices("success", "succeeded", "ok"))
    ran: bool = True
    duration_ms: float | None = Field(None, ge=0, lt=2**63)

    def invocation(self) -> ToolInvocation:
        """Return the call as it is stored and checked. Raises StepError."""
        args = plain_data(self.args)
        result = plain_data(self.result)
        has_failed = self.error or (self.result and not self.ran) or self._is_marked_as_failed()
        return ToolInvocation.of(
            self.name,
            args,
            result,
            error=self._error_text() if has_failed else None,
            duration_ms=None if self.duration_ms is None else round(self.duration_ms),
            ran=self.ran,
            written_args=written_text(self.args),
            written_result=written_text(self.result),
        )

    def _error_text(self) -> str:
        given = self.error or self.result or "error"
        plain = plain_data(given)
        return written_text(given) or str(plain)

    def _is_marked_as_failed(self) -> bool:
        is_mcp_error = isinstance(self.result, dict) and self.result.get("isError") is True
        has_failed_status = str(self.status).lower() in ("error", "failed", "failure")
        return self.is_error or is_mcp_error or has_failed_status or not self.success

    @model_validator(mode="before")
    @classmethod
    def _in_any_usual_form(cls, call: Any) -> Any:
        """A bare name, or OpenAI's form with the arguments as JSON text."""
        if isinstance(call, str):
            return {"name": call}
        if not isinstance(call, dict):
            return call
        call = {key: value for key, value in (call | (call.get("function") or {})).items() if value is not None}
        texts = {key: call[key] for key in ("args", "arguments") if isinstance(call.get(key), str)}
        return call | {key: json.loads(text or "{}", **AS_WRITTEN) for key, text in texts.items()}


def plain_data(value: Any) -> Any:
    """Return the value as JSON data, which holds none of the user's objects. Raises StepError."""
    if not nests_too_deeply(value):
        whole = Scrubber().scrub(value)  # Pydantic cannot pass on half a surrogate pair.
        try:
            plain = to_jsonable_python(whole, fallback=str, inf_nan_mode="strings", bytes_mode="base64")
        except ValueError as error:
            raise StepError(f"a tool call or context that the target gave does not convert to JSON: {error}") from None
        if not nests_too_deeply(plain):  # The user's own classes nest too.
            return plain
    raise StepError(f"a tool call or context that the target gave nests more than {MAX_DEPTH} levels deep")
