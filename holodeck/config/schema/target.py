"""`target`: an agent that the user runs, in place of our tool loop."""

import re
import shlex
from contextlib import suppress
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from holodeck.config.schema.base import Block, FreeMap, FreeValue, Secret, Text
from holodeck.config.variables import Filled, Reference

SESSION_ID = "session_id"
"""The placeholder for the id that a target issued."""

_OTLP_PORT = 4318
_KINDS = ("python", "http", "openai", "command")
_VALUE_MARK = "\0"
_FILE_OR_MODULE = re.compile(r"(?!-)[\w./-]+\.\w{1,12}")


class ResponsePaths(Block):
    """Where each part stands in the JSON reply, or in the events of a stream."""

    text: Text | None = None
    messages: Text | None = None
    tool_calls: Text | None = None
    context: Text | None = None
    usage: Text | None = None
    cost: Text | None = None

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        if self.text is None and self.messages is None:
            raise ValueError("set 'text' or 'messages'")
        return self


class StreamOptions(Block):
    event: Text | None = None
    end: Text | None = None
    cumulative: bool | None = None


class SessionHeader(Block):
    header: Text


class HttpTarget(Block):
    url: Text
    method: Literal["POST", "PUT", "GET"] = "POST"
    headers: dict[str, str] | None = None
    body: FreeValue = None
    response: Text | ResponsePaths | None = None
    stream: StreamOptions | bool | None = None
    session: Text | SessionHeader | None = None


class OpenAITarget(Block):
    url: Text
    model: Text | None = None
    api_key: Secret | None = None
    stream: bool = False
    headers: dict[str, str] | None = None
    body: FreeMap | None = None


def _words(command: Any) -> Any:
    """Split a command line as a shell would. A variable's value stays within its word, unless it is the whole line."""
    if not isinstance(command, str):
        return command
    parts = [part for part in command.parts if part] if isinstance(command, Filled) else []
    if len(parts) < 2:
        parts = [str(command)]
    values = iter([part.value for part in parts if isinstance(part, Reference)])
    line = "".join(_VALUE_MARK if isinstance(part, Reference) else part for part in parts)
    try:
        words = shlex.split(line)
    except ValueError:
        raise ValueError("a quote in this command is not closed. Close it, or write the words as a list") from None
    return [re.sub(_VALUE_MARK, lambda mark: next(values, mark[0]), word) for word in words]


class CommandTarget(Block):
    args: Annotated[list[str], Field(min_length=1), BeforeValidator(_words, json_schema_input_type=str | list[str])]
    cwd: Text | None = None
    env: dict[str, str] | None = None
    stdin: FreeValue = "{{input}}"
    response: Text | ResponsePaths | None = None
    stream: StreamOptions | bool | None = None
    session: Text | None = None
    sources: list[Text] | None = None

    @property
    def name(self) -> str:
        """The program, and the script or module that it is given. Other arguments may be secrets."""
        program, *arguments = self.args
        pairs = zip(self.args, arguments, strict=False)
        scripts = [word for before, word in pairs if before == "-m" or _is_a_script(word, before)]
        return " ".join(PurePath(word).name for word in [program, *scripts[:1]])


def may_report_calls(config: HttpTarget | CommandTarget) -> bool:
    """Return whether a reply has a path to its tool calls, or may be a stream in a well-known format."""
    paths = config.response
    has_a_path = isinstance(paths, ResponsePaths) and (paths.tool_calls or paths.messages)
    return bool(has_a_path or (config.stream and not paths))


def _is_a_script(word: str, before: str) -> bool:
    return bool(_FILE_OR_MODULE.fullmatch(word)) and not before.startswith("--")


def _url_alone(written: Any) -> Any:
    return {"url": written} if isinstance(written, str) else written


def _args_alone(written: Any) -> Any:
    return {"args": written} if isinstance(written, str | list) else written


_OpenAI = Annotated[OpenAITarget, BeforeValidator(_url_alone, json_schema_input_type=str | OpenAITarget)]
_Command = Annotated[
    CommandTarget, BeforeValidator(_args_alone, json_schema_input_type=str | list[str] | CommandTarget)
]


def _switch_or_port(written: Any, read: ValidatorFunctionWrapHandler) -> Any:
    with suppress(ValueError):
        value = read(written)
        if type(value) is not int or 0 < value < 2**16:
            return value
    raise ValueError("this must be true, false or a port from 1 to 65535")


class Target(Block):
    python: str | None = Field(None, pattern=r"^.+:\w+$")
    http: HttpTarget | None = None
    openai: _OpenAI | None = None
    command: _Command | None = None
    otlp: Annotated[bool | int | None, WrapValidator(_switch_or_port)] = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        self.exactly_one_of(*_KINDS)
        if self.python and self.otlp is not None:
            raise ValueError("a Python target is traced in HoloDeck's own process. Remove 'otlp'")
        return self

    @property
    def is_listened_to(self) -> bool:
        """Whether its spans are received over OTLP."""
        return bool(self.command) if self.otlp is None else bool(self.otlp)

    @property
    def otlp_port(self) -> int:
        """Where its spans are received, if `otlp` is on."""
        return _OTLP_PORT if self.otlp is True else self.otlp or 0

    @property
    def kind(self) -> str:
        """The key that is set."""
        return next(kind for kind in _KINDS if getattr(self, kind) is not None)

    @property
    def url(self) -> str | None:
        """The address, if the target is a service."""
        service = self.http or self.openai
        return service.url if service else None

    @property
    def name(self) -> str:
        """The function, the program, or the URL without its scheme, login and query."""
        if self.url:
            return self.url.partition("://")[2].partition("?")[0].rpartition("@")[2]
        if self.command:
            return self.command.name
        return self.python or ""
