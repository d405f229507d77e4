"""Learn what a model refuses, so that the user need not know.

Reasoning models take no temperature, older ones no schema, and each server words its 400 differently. A refused
setting is left out, or sent another way, from then on.
"""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from holodeck.errors import StepError
from holodeck.messages import Request

_REASONING_NAMES = re.compile(r"(o1|o3|o4|gpt-5)(?!.*-chat)")
# Not "invalid" or "must be": a value out of range is the user's mistake, and is reported.
_REFUSED = re.compile(
    r"unsupported|(not|n't) (currently )?(be )?(support|allowed|permitted|available|enabled)|deprecated|cannot both|"
    r"may only be set|unrecognized|unknown (param|field|name)|only supported",
    re.I,
)
_WORDS = {
    "max_tokens": "max_completion_tokens",
    "chat": "v1/responses",
    "thinking_budget": "adaptive",
    "top_p": "top_p",
    "temperature": "temperature",
    "logprobs": "logprobs",
    "effort": "effort",
    "schema": "response_format|json_schema|text.format|output_config.format|output.format|structured output",
}
_NOTES = {
    "top_p": "does not take top_p, so it was not sent",
    "temperature": "does not take temperature, so it was not sent",
    "effort": "does not take effort, so it was not sent",
    "thinking_budget": "takes no thinking budget, so it thought adaptively",
    "schema": "has no structured output, so the schema was put in the prompt",
}


class Refusals:
    def __init__(self, model_name: str, is_openai: bool, note: Callable[[str], None]) -> None:
        self._name, self._note = model_name, note
        self.settings = {"temperature", "top_p"} if is_openai and _REASONING_NAMES.match(model_name) else set()
        self.most_tokens: int | None = None
        """The model's own limit on output, where it is below our default."""

    def adjust(self, request: Request) -> Request:
        # Thinking fixes the sampling.
        refused = self.settings | ({"temperature", "top_p"} if request.thinking_budget else set())
        if not refused:
            return request
        for setting in refused & _NOTES.keys():
            if getattr(request, setting) is not None:
                self._note(f"{self._name} {_NOTES[setting]}.")
        if "schema" in refused and request.schema is not None:
            demand = f"Reply with JSON alone, fitting this JSON Schema:\n{json.dumps(request.schema)}"
            request = replace(request, system=f"{request.system}\n\n{demand}", schema=None)
        dropped: dict[str, Any] = dict.fromkeys(refused & {"temperature", "top_p", "effort"})
        return replace(request, **dropped, logprobs=request.logprobs and "logprobs" not in refused)

    def learn(self, error: StepError, sent: Request, known: frozenset[str]) -> bool:
        """Whether to send again at once. `known` is what had been learned when the request was made."""
        if error.status not in (400, 403, 404, 422):
            return False
        message = str(error)
        if sent.max_tokens is None and (limit := re.search(r"max_tokens: (\d+) > (\d+)", message)):
            self.most_tokens = int(limit[2])
            return int(limit[2]) < int(limit[1])
        for setting, words in _WORDS.items():
            was_sent = setting == "chat" or all(getattr(sent, setting) is not unset for unset in (None, False))
            if was_sent and setting not in known and re.search(words, message) and _REFUSED.search(message):
                self.settings.add(setting)
                return True
        return False
