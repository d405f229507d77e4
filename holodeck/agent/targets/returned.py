"""What a target returns, read into plain data."""

import json
from typing import Annotated, Any

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import to_jsonable_python

from holodeck.config.written_json import AS_WRITTEN, written_text
from holodeck.errors import StepError
from holodeck.models.http_replies import check_size
from holodeck.redaction.scrubber import Scrubber
from holodeck.runs.nesting import MAX_DEPTH, nests_too_deeply
from holodeck.runs.results import TokenUsage, ToolInvocation


def _uncopied(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """A copy of a map would forget its repeated keys."""
    copied = validate(given)
    return given if isinstance(given, dict) else copied


_Arguments = Annotated[dict[str, Any], WrapValidator(_uncopied)]


class _Call(BaseModel):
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
    _written: dict[str, str | None]

    def make_plain(self) -> None:
        """Replace the user's objects with plain data, and keep the JSON of which that loses something."""
        given = {"args": self.args, "result": self.result, "error": self.error}
        for name, value in given.items():
            setattr(self, name, _plain(value))
        self._written = {name: written_text(value) for name, value in given.items()}

    def invocation(self) -> ToolInvocation:
        has_failed = self.error or not self.ran or self._is_marked_as_failed()
        error = self._error_text() if has_failed else None
        took = None if self.duration_ms is None else round(self.duration_ms)
        written = {"written_args": self._written["args"], "written_result": self._written["result"]}
        return ToolInvocation.of(
            self.name, self.args, self.result, error=error, duration_ms=took, ran=self.ran, **written
        )

    def _error_text(self) -> str:
        if self.error:
            return self._written["error"] or str(self.error)
        return self._written["result"] or str(self.result or "error")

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


class _Usage(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    input_tokens: NonNegativeInt = Field(validation_alias=AliasChoices("input_tokens", "prompt_tokens"))
    output_tokens: NonNegativeInt = Field(validation_alias=AliasChoices("output_tokens", "completion_tokens"))
    total_tokens: NonNegativeInt | None = None

    def counted(self) -> TokenUsage:
        return TokenUsage.of(self.input_tokens, self.output_tokens, total=self.total_tokens)


class Returned(BaseModel):
    model_config = ConfigDict(extra="forbid", from_attributes=True, allow_inf_nan=False)

    text: str
    tool_calls: list[_Call] | None = None
    context: list[Any] | str | None = None
    usage: _Usage | None = None
    cost: float | None = Field(None, ge=0)


def read_returned(returned: Any) -> Returned:
    """Return what a target gave as plain data, which holds none of the user's objects. Raises StepError."""
    if isinstance(returned, str):
        check_size(len(returned))
        return _validated({"text": returned})
    if isinstance(returned, Returned):
        return returned
    read = _validated(returned)
    for call in read.tool_calls or ():
        call.make_plain()
    if isinstance(read.context, str):
        read.context = [read.context]
    read.context = [_chunk_text(chunk) for chunk in read.context or ()]
    calls = json.dumps([(call.args, call.result) for call in read.tool_calls or ()])
    check_size(len(read.text) + len(calls) + sum(map(len, read.context)))
    return read


def _chunk_text(chunk: Any) -> str:
    if isinstance(chunk, str):
        return chunk
    plain = _plain(chunk)
    return written_text(chunk) or json.dumps(plain, ensure_ascii=False)


def _validated(returned: Any) -> Returned:
    try:
        return Returned.model_validate(returned)
    except ValidationError as error:
        first = error.errors()[0]
        problem = type(returned).__name__
        if first["loc"]:
            problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise StepError(
            f"the target must give text, or a map of text and any of tool_calls, context, usage and cost ({problem})"
        ) from None


def _plain(value: Any) -> Any:
    if not nests_too_deeply(value):
        whole = Scrubber().scrub(value)  # Pydantic cannot pass on half a surrogate pair.
        try:
            plain = to_jsonable_python(whole, fallback=str, inf_nan_mode="strings", bytes_mode="base64")
        except ValueError as error:
            raise StepError(f"a tool call or context that the target gave does not convert to JSON: {error}") from None
        if not nests_too_deeply(plain):  # The user's own classes nest too.
            return plain
    raise StepError(f"a tool call or context that the target gave nests more than {MAX_DEPTH} levels deep")
