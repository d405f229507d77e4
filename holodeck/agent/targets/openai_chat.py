"""`target: {openai: URL}`: a service that speaks OpenAI's Chat Completions API."""

import json
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from holodeck.agent.attachments import with_files
from holodeck.agent.targets.base import TargetRequest
from holodeck.agent.targets.paths import found_at
from holodeck.agent.targets.placeholders import names_used, values_for
from holodeck.agent.targets.replies import Reply, ReplyReader
from holodeck.agent.targets.reported_usage import usage_if_readable
from holodeck.agent.targets.returned import Returned, read_returned
from holodeck.agent.targets.service import HttpRequest, Service
from holodeck.agent.targets.stream_formats import checked_finish_reason
from holodeck.config.loader import AgentFile
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.target import OpenAITarget
from holodeck.config.setups import SAMPLING
from holodeck.config.templates import fill, fill_text
from holodeck.config.written_json import AS_WRITTEN
from holodeck.errors import ConfigError, StepError
from holodeck.models.formats.chat import user_message
from holodeck.models.http_replies import error_text, read_json

_ENDPOINT = "/chat/completions"


class OpenAIService(Service):
    """It is sent the conversation, and a system prompt only if the agent has instructions."""

    def __init__(self, config: OpenAITarget, file: AgentFile) -> None:
        super().__init__(_CompletionReader(offers_tools="tools" in (config.body or {})), is_model=True)
        self._agent = file.agent
        self._url = _endpoint(config.url)
        self._headers = config.headers or {}
        self._authorization = _authorization(config, file)
        self._settings = _settings(config, file.agent)
        self._body = config.body or {}
        self.takes = {"input", "prompt", "history"} | names_used(file.agent)

    def build(self, request: TargetRequest) -> HttpRequest:
        """Return the request for one turn."""
        message = with_files(request.input, request.files)
        values = values_for(request, message.text, self._agent, None)
        system = [{"role": "system", "content": request.prompt}] if request.prompt.strip() else []
        body = self._settings | fill(self._body, values)
        body = {key: value for key, value in body.items() if value is not None}
        body["messages"] = [*system, *request.history, user_message(message)]
        headers = self._authorization | {name: fill_text(value, values) for name, value in self._headers.items()}
        return HttpRequest("POST", fill_text(self._url, values, partial(quote, safe="")), headers, {"json": body})


def _endpoint(url: str) -> str:
    """From a base URL, a bare host, or the endpoint itself."""
    address = urlsplit(url)
    base = address.path.rstrip("/") or "/v1"
    return address._replace(path=base.removesuffix(_ENDPOINT) + _ENDPOINT).geturl()


def _authorization(config: OpenAITarget, file: AgentFile) -> dict[str, str]:
    """OPENAI_API_KEY goes to OpenAI alone, unless the target names it."""
    if any(name.lower() == "authorization" for name in config.headers or ()):
        if config.api_key:
            raise ConfigError("give the key once: as 'api_key', or in the Authorization header.")
        return {}
    key = config.api_key.get_secret_value().strip() if config.api_key else ""
    address = urlsplit(config.url)
    if not key and (address.scheme, address.netloc) == ("https", "api.openai.com"):
        key = file.variables.get("OPENAI_API_KEY", "").strip()
        if not key:
            raise ConfigError("OpenAI needs a key. Set OPENAI_API_KEY, or 'api_key'.")
    return {"Authorization": f"Bearer {key}"} if key else {}


def _settings(config: OpenAITarget, agent: Agent) -> dict[str, Any]:
    params = agent.params or {}
    settings: dict[str, Any] = {"model": agent.target_model or params.get("model")}
    if agent.model and not config.model:
        settings = agent.model.model_dump(include=set(SAMPLING)) | {"model": agent.model.name}
    if "temperature" in params:
        try:
            settings["temperature"] = float(params["temperature"])
        except ValueError:
            raise ConfigError("the param temperature must be a number.") from None
    if config.stream:
        settings |= {"stream": True, "stream_options": {"include_usage": True}}
    return settings


class _CompletionReader(ReplyReader):
    def __init__(self, *, offers_tools: bool) -> None:
        super().__init__()
        self._offers_tools = offers_tools

    async def read(self, reply: Reply, request: TargetRequest) -> Returned:
        returned = await super().read(reply, request)
        # An agent behind this API calls its own tools unseen, so no calls in a reply prove nothing.
        returned.reports_calls = self._offers_tools or bool(returned.tool_calls)
        return returned

    def read_whole(self, content: bytes, _charset: str, request: TargetRequest) -> Returned:
        data = read_json(content, **AS_WRITTEN)
        message = found_at(data, "choices[0].message")
        if not isinstance(message, dict) or found_at(data, "error") or found_at(data, "choices[0].error"):
            raise StepError(f"the target's reply is not a chat completion: {error_text(data or json.dumps(data))}")
        reason = checked_finish_reason(found_at(data, "choices[0].finish_reason"))
        said = {"content": None, **message, "role": "assistant", "finish_reason": reason}
        returned = read_returned([said], request.input)
        returned.usage = usage_if_readable(data.get("usage"))
        return returned
