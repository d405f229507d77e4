"""Notice a server that cuts a long prompt and answers all the same, as Ollama does behind any gateway."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from holodeck.errors import StepError
from holodeck.models.messages import Reply, Request, UserMessage

_REFUSE_LONG_PROMPTS = (".openai.com", ".azure.com", ".anthropic.com", ".googleapis.com", ".amazonaws.com")
_FEWEST_TOKENS = 256
"""A smaller count for a long prompt is more likely made up than true."""
_SMALLEST_CONTEXT = 1024
_USUAL_CHARACTERS_PER_TOKEN = 5.0
"""At most. English has a little over four."""
_PADDING = "1 2 3 4 5 6 7 8 9 " * 16
"""Longer than any block to which a server rounds its counts."""

Send = Callable[[Request], Awaitable[Reply]]


def may_cut_prompts(host: str) -> bool:
    """Return whether a server is not known to refuse a prompt that is too long."""
    return not host.endswith(_REFUSE_LONG_PROMPTS)


class CutPromptCheck:
    """Where a server's count of tokens is suspect, asks once more with a longer opening message.

    If that counts the same, the server has not read the opening.
    """

    def __init__(self, model: str, note: Callable[[str], None]) -> None:
        self._model = model
        self._note = note
        self._most_characters_per_token = _USUAL_CHARACTERS_PER_TOKEN
        self._is_no_limit: set[int] = set()
        self._is_a_limit: set[int] = set()
        self._has_true_counts: bool | None = None
        self._asking = asyncio.Lock()

    async def verify(self, request: Request, reply: Reply, send: Send) -> None:
        """Raise StepError if the reply is to a part of the prompt."""
        tokens = _prompt_tokens(reply)
        if not self._is_suspect(request, tokens):
            return
        async with self._asking:  # What one attempt learns spares the others their calls.
            if not self._is_suspect(request, tokens) or not await self._is_cut(request, tokens, send):
                return
        raise StepError(
            f"the server cut the prompt: {self._model} read only {tokens:,} tokens of it. Give the server a longer "
            "context, as OLLAMA_CONTEXT_LENGTH does, or ask Ollama directly with provider ollama."
        )

    def _is_suspect(self, request: Request, tokens: int) -> bool:
        if tokens < _FEWEST_TOKENS or self._has_true_counts is False:
            return False
        per_token = _characters(request) / tokens
        fills_a_context = _is_round(tokens) and per_token > 1 and tokens not in self._is_no_limit
        return fills_a_context or per_token > self._most_characters_per_token

    async def _is_cut(self, request: Request, tokens: int, send: Send) -> bool:
        if tokens in self._is_a_limit:
            return True
        self._note(f"{self._model} seemed to have cut a long prompt, so an extra call checked that. It is in no cost.")
        if not await _counts_the_same(_padded(request), tokens, send):
            self._is_no_limit.add(tokens)
            self._most_characters_per_token = max(self._most_characters_per_token, 1.1 * _characters(request) / tokens)
            return False
        if self._has_true_counts is None:  # A mock may give one count for every prompt.
            greeting = Request("Be brief.", [UserMessage("Hello.")], max_tokens=16)
            self._has_true_counts = not await _counts_the_same(greeting, tokens, send)
        if _is_round(tokens):
            self._is_a_limit.add(tokens)
        return self._has_true_counts


async def _counts_the_same(request: Request, tokens: int, send: Send) -> bool:
    """A server that refuses the request has not cut it."""
    try:
        return abs(_prompt_tokens(await send(request)) - tokens) <= 2
    except StepError as error:
        if error.transient:
            raise
        return False


def _is_round(tokens: int) -> bool:
    return tokens > _SMALLEST_CONTEXT // 2 and 1 in (tokens.bit_count(), (tokens + 1).bit_count())


def _characters(request: Request) -> int:
    return len(request.system) + sum(len(message.text) for message in request.history)


def _prompt_tokens(reply: Reply) -> int:
    return reply.usage.prompt_tokens if reply.usage else 0


def _padded(request: Request) -> Request:
    """The oldest message is the first to be dropped."""
    history = list(request.history)
    index = next(index for index, message in enumerate(history) if isinstance(message, UserMessage))
    history[index] = replace(history[index], text=_PADDING + history[index].text)
    return replace(request, history=history, max_tokens=16, thinking_budget=None)
