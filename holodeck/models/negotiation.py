"""Learn what a model refuses, so that the user need not know.

Reasoning models take no temperature, older ones no schema, and each server words its 400 differently. A refused
setting is left out, or sent another way, from then on.
"""

import asyncio
import json
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from holodeck.errors import StepError
from holodeck.models import openai_models
from holodeck.models.client import Client
from holodeck.models.cut_prompts import may_cut_prompts
from holodeck.models.formats import ollama, responses
from holodeck.models.formats.base import Refused, Wire
from holodeck.models.formats.chat import OllamaFoundError
from holodeck.models.messages import Reply, Request, SetupError, SweepError, ToolResult, UserMessage
from holodeck.models.refusals import EXTRAS, JUDGE_EXTRAS, REFUSAL_WORDING, SETTINGS, is_filtered

_SAMPLING = ("temperature", "top_p")
_SENT_ANOTHER_WAY = {"max_tokens"}


class Negotiator:
    """Sends requests to one model, in the form that it takes."""

    def __init__(
        self, name: str, role: str, wire: Wire, note: Callable[[str], None], *, is_openai: bool, swept: Collection[str]
    ) -> None:
        """`swept` are the settings that must reach the model, because the runs of a sweep differ in them."""
        self._name = name
        self._wire = wire
        self._note = note
        self._is_openai = is_openai
        self._swept = set(swept) - _SENT_ANOTHER_WAY
        self._label = name
        self._extras = EXTRAS
        if role != "model":
            self._label = f"The {role} model {name}"
            self._extras = JUDGE_EXTRAS
        self._is_ollama: asyncio.Task[bool] | None = None
        self._learned = Refused()
        self._suspects: set[str] = set()
        """Our own settings that were in a request that was refused in unknown words, and in none that was accepted."""
        self._noted: set[object] = set()
        self._last_accepted: tuple[Request, Refused] | None = None
        self._pending_refusals: dict[int, tuple[Request, StepError]] = {}
        """By identity, each request whose try without our extras met a transient error, with its first refusal."""

    def check(self, request: Request) -> None:
        """Raise SweepError if what is known already would keep a swept setting from the model."""
        self._check_swept_settings(request, self._refused(request))

    def may_be_cut(self, client: Client) -> bool:
        """Return whether the server may answer a part of a prompt. Ollama's own API is told not to."""
        return self._wire.name != "ollama" and may_cut_prompts(client.host)

    async def send(self, client: Client, request: Request) -> Reply:
        """Return the model's reply. Raises StepError."""
        # A reply of the Responses API does not name the server.
        if self._wire is responses.WIRE and self.may_be_cut(client) and ollama.may_be_cut(request):
            self._is_ollama = self._is_ollama or asyncio.create_task(ollama.is_served_by(client))
            if await asyncio.shield(self._is_ollama):
                self._switch_to_ollama()
        return await self._negotiate(client, request)

    async def _negotiate(self, client: Client, request: Request) -> Reply:
        """Ask again without each setting that the model refuses."""
        _, refusal = self._pending_refusals.pop(id(request), (None, None))
        while True:
            refused = self._refused(request)
            self._check_swept_settings(request, refused)
            # Under a rate limit, being refused once more would use up the call that the second try needs.
            if refusal and self._extras_in(request, refused):
                return await self._send_without_extras(client, request, refused, refusal)
            wire, body = self._prepare(request, refused)
            try:
                reply = await wire.send(client, body)
            except OllamaFoundError:
                self._switch_to_ollama()
            except StepError as error:
                if not self._learn(error, request, refused):
                    return await self._send_without_extras(client, request, refused, error)
            else:
                self._last_accepted = request, refused
                if self._suspects:  # A request that was under way may show that it was a stray refusal.
                    self._suspects -= set(self._extras_in(request, refused))
                self._note_what_was_left_out(request, refused)
                return reply

    def _switch_to_ollama(self) -> None:
        if self._wire.name != "ollama":
            self._wire = ollama.Ollama().wire
            self._note(f"{self._label} is served by Ollama, whose /v1 cuts long prompts, so its own API was used.")

    def _refused(self, request: Request) -> Refused:
        refused = self._learned.also(*self._suspects)
        if request.thinking_budget or (self._is_openai and openai_models.reasons(self._name, request.effort)):
            refused = refused.also(*_SAMPLING)
        if request.schema is not None and "schema" not in refused and not self._wire.takes_schema(request.schema):
            refused = refused.also("schema")
        return refused

    def _note_what_was_left_out(self, request: Request, refused: Refused) -> None:
        never_set = {name for name in _SAMPLING if getattr(request, name) is None}
        for setting in sorted(refused.settings - self._noted - never_set):
            note = SETTINGS[setting].note
            if note and self._matters(setting, request, refused):
                self._note(f"{self._label} {note}.")
                self._noted.add(setting)

    def _extras_in(self, request: Request, refused: Refused) -> list[str]:
        return [name for name in self._extras if name not in refused and self._matters(name, request, refused)]

    def _prepare(self, request: Request, refused: Refused) -> tuple[Wire, dict[str, Any]]:
        wire = self._wire
        if "chat" in refused:
            wire = responses.WIRE
        return wire, wire.body(self._name, _without(request, refused), refused)

    def _matters(self, setting: str, request: Request, refused: Refused) -> bool:
        """Whether the request differs with and without it."""
        taken = replace(refused, settings=refused.settings - {setting})
        return self._prepare(request, taken) != self._prepare(request, refused.also(setting))

    def _check_swept_settings(self, request: Request, refused: Refused) -> None:
        for setting in refused.settings.intersection(self._swept):
            if getattr(request, setting) is not None:
                problem = StepError(f"{self._name} does not take {setting}, so a sweep of it would repeat one request")
                raise SweepError.of(problem, "Sweep something else, or use --repeat.")

    def _learn(self, error: StepError, request: Request, refused: Refused) -> bool:
        """Whether the error names something to do differently."""
        if error.status not in (400, 403, 404, 422, 500):
            return False
        message = str(error)
        limit = re.search(r"max_tokens: (\d+) > (\d+)", message)
        if limit and request.max_tokens is None and int(limit[2]) < (refused.most_tokens or int(limit[1])):
            self._learned = replace(self._learned, most_tokens=int(limit[2]))
            return True
        if not REFUSAL_WORDING.search(message):
            return False
        for name, setting in SETTINGS.items():
            if (
                name not in refused
                and re.search(setting.pattern, message, re.I)
                and self._matters(name, request, refused)
            ):
                self._learned = self._learned.also(name)
                return True
        return False

    async def _send_without_extras(self, client: Client, request: Request, refused: Refused, error: StepError) -> Reply:
        """The one further try after a refusal in words that we do not know. If it fails too, the first error stands."""
        if error.status not in (400, 422) or isinstance(error, SetupError) or is_filtered(error):
            raise error
        extras = self._extras_in(request, refused)
        if not extras:
            raise error
        wire, body = self._prepare(request, refused.also(*extras))
        try:
            reply = await wire.send(client, body)
        except StepError as second:
            if second.transient:
                self._pending_refusals[id(request)] = request, error
            if second.transient or isinstance(second, SetupError):
                raise
            # The first refusal may have hidden one of a setting that the user chose.
            if self._learn(second, request, refused.also(*extras)):
                return await self._negotiate(client, request)
            raise error from None
        self._note_what_was_left_out(request, refused)
        self._remember(extras, error)
        return reply

    def _remember(self, extras: list[str], error: StepError) -> None:
        """What the model has taken before is not what it refuses, and is sent again with the next request."""
        suspects = set(extras)
        if self._last_accepted:
            suspects -= set(self._extras_in(*self._last_accepted))
        self._suspects |= suspects
        if tuple(extras) not in self._noted:
            self._noted |= {tuple(extras), *suspects}
            left_out = ", ".join(self._extras[name] for name in extras)
            self._note(f"{self._label} refused a request ({error}), and answered it without these: {left_out}.")


def _without(request: Request, refused: Refused) -> Request:
    """Return the request without those refused settings that every format leaves out in the same way."""
    if not refused.settings:
        return request
    changes: dict[str, Any] = {}
    if "max_effort" in refused and request.effort == "max":
        changes["effort"] = "xhigh"
    changes |= {name: None for name in (*_SAMPLING, "effort") if name in refused}
    if "logprobs" in refused:
        changes["logprobs"] = False
    if "schema" in refused and request.schema is not None:
        changes["schema"] = None
        schema = json.dumps(request.schema)
        if schema not in request.system:
            changes["system"] = f"{request.system}\n\nReply with JSON alone, fitting this JSON Schema:\n{schema}"
    if "tool_images" in refused:
        changes["history"] = [_without_tool_images(message) for message in request.history]
    return replace(request, **changes)


def _without_tool_images(message: UserMessage | Reply | ToolResult) -> UserMessage | Reply | ToolResult:
    if isinstance(message, ToolResult):
        return replace(message, images=())
    return message
