"""Notice a server that cuts a long prompt and answers all the same, as Ollama does behind any gateway."""

import asyncio
import json
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

from holodeck.errors import StepError
from holodeck.models.messages import FatalError, Reply, Request, SetupError, UserMessage

_REFUSE_LONG_PROMPTS = (
    *(".openai.com", ".azure.com", ".anthropic.com", ".googleapis.com", ".amazonaws.com"),
    *(".deepseek.com", ".groq.com", ".mistral.ai", ".x.ai"),
)
_SMALLEST_CONTEXT = 500
_FEWEST_TOKENS = 256
"""A smaller count for a long prompt is made up, unless whole messages were dropped."""
_MOST_BYTES_PER_TOKEN = 5
"""English has a little over four."""
_IMAGE_BYTES = 4096
_LEAST_PADDING = 144
"""Tokens. More than any block to which a server rounds its counts."""
_ALIKE = 1.25
"""How far the bytes per token of two prompts may differ, for the length of one to tell of the other's."""


class Send(Protocol):
    """Makes an extra call."""

    async def __call__(self, request: Request, *, retries: bool = True) -> Reply:
        """Raises StepError."""


def may_cut_prompts(host: str) -> bool:
    """Return whether a server is not known to refuse a prompt that is too long."""
    return not host.endswith(_REFUSE_LONG_PROMPTS)


class _Size(NamedTuple):
    bytes: float
    """What was sent."""
    tokens: int
    """What the server says that it read."""

    def covers(self, other: "_Size") -> bool:
        """Whether a server that read all of this prompt has read all of the other."""
        ratio = (other.bytes / other.tokens) / (self.bytes / self.tokens)
        return other.bytes <= self.bytes and other.tokens <= self.tokens and 1 / _ALIKE < ratio < _ALIKE


class CutPromptCheck:
    """Asks once more, with a longer opening message. If that counts the same, the server has not read the opening.

    The longer prompt settles it for those that are well within its own length, so a run makes few such calls.
    """

    def __init__(self, model: str, note: Callable[[str], None]) -> None:
        self._model = model
        self._note = note
        self._read_whole: list[_Size] = []
        self._cut_at: set[int] = set()
        self._has_cut = False
        self._most_tokens = 0
        self._too_long_to_double = math.inf
        self._first_count: int | None = None
        self._has_true_counts: bool | None = None
        self._small_counts_are_made_up = False
        self._asking = asyncio.Lock()

    async def verify(self, request: Request, reply: Reply, send: Send) -> None:
        """Raise StepError if the reply is to a part of the prompt."""
        size = _Size(_bytes_in(request), _prompt_tokens(reply))
        if not size.tokens:
            if _is_long(size.bytes):
                self._note(
                    f"{self._model} reports no token counts, so nothing shows that it read all of a long prompt."
                )
            return
        if size.tokens < _FEWEST_TOKENS and _is_long(_bytes_in(replace(request, history=request.history[-1:]))):
            self._small_counts_are_made_up = True  # No server drops the last message.
        self._first_count = self._first_count or size.tokens
        self._most_tokens = max(self._most_tokens, size.tokens)
        if not self._is_in_doubt(request, size):
            return
        async with self._asking:  # What one attempt learns spares the others their calls.
            if not self._is_in_doubt(request, size) or not await self._is_cut(request, size, send):
                return
        raise StepError(
            f"the server cut the prompt: {self._model} read only {size.tokens:,} tokens of it. Give the server a "
            "longer context, as OLLAMA_CONTEXT_LENGTH does, or ask Ollama directly with provider ollama."
        )

    def _is_in_doubt(self, request: Request, size: _Size) -> bool:
        is_short = size.tokens < _SMALLEST_CONTEXT and not _is_long(size.bytes)
        if is_short or self._is_made_up(request, size):
            return False
        # From a server that does cut, only this is proof for a conversation: no token is shorter than a byte.
        if self._has_cut and len(request.history) > 1:
            return size.bytes > self._most_tokens
        return not any(whole.covers(size) for whole in self._read_whole)

    def _is_made_up(self, request: Request, size: _Size) -> bool:
        """A mock may give one count for every prompt."""
        if self._has_true_counts is False or size.tokens > 2 * size.bytes:
            return True
        if size.tokens >= _FEWEST_TOKENS:
            return False
        if self._small_counts_are_made_up:
            return True
        replies = [message for message in request.history if isinstance(message, Reply)]
        return all(reply.usage and size.tokens == self._first_count for reply in replies)

    async def _is_cut(self, request: Request, size: _Size, send: Send) -> bool:
        if size.tokens in self._cut_at and size.tokens == self._most_tokens:  # The context's own size.
            return True
        self._note(f"Extra calls checked that {self._model} reads the whole of a long prompt. They are in the cost.")
        padding, tokens = await self._count_padded(request, size, send)
        if not _is_the_same(tokens, size.tokens):
            longest = max(1, tokens / size.tokens / _ALIKE)  # With room for a prompt that has more tokens to a byte.
            self._read_whole.append(_Size(size.bytes * longest, round(size.tokens * longest)))
            self._most_tokens = max(self._most_tokens, tokens)
            self._has_cut |= 0 < tokens < size.tokens + padding / _ALIKE
            return False
        if self._has_true_counts is None:
            greeting = Request("Be brief.", [UserMessage("Hello.")], max_tokens=16)
            self._has_true_counts = not _is_the_same(await _count(greeting, send), size.tokens)
            # What is left of a conversation may be as short as the greeting.
            self._has_true_counts |= not _is_the_same(self._most_tokens, size.tokens)
        if self._has_true_counts:
            self._cut_at.add(size.tokens)
            self._has_cut = True
        return self._has_true_counts

    async def _count_padded(self, request: Request, size: _Size, send: Send) -> tuple[int, int]:
        """Return the padding and the count. Twice the length vouches for most, but may pass some limit."""
        if _LEAST_PADDING < size.tokens < self._too_long_to_double:
            try:
                return size.tokens, _prompt_tokens(await send(_padded(request, size.tokens), retries=False))
            except FatalError:
                raise
            except StepError:
                self._too_long_to_double = size.tokens
        return _LEAST_PADDING, await _count(_padded(request, _LEAST_PADDING), send)


async def _count(request: Request, send: Send) -> int:
    """The tokens that the server reads of a request. 0 if it refuses it, which is not to cut it."""
    try:
        return _prompt_tokens(await send(request))
    except StepError as error:
        if error.transient or isinstance(error, SetupError):
            raise
        return 0


def _is_long(size_in_bytes: float) -> bool:
    return size_in_bytes / _MOST_BYTES_PER_TOKEN >= _SMALLEST_CONTEXT


def _is_the_same(tokens: int, other: int) -> bool:
    return bool(tokens) and abs(tokens - other) <= 2


def _bytes_in(request: Request) -> int:
    texts = [request.system, *(json.dumps(vars(tool), default=str) for tool in request.tools)]
    images = 0
    for message in request.history:
        texts.append(message.text)
        if isinstance(message, Reply):
            texts += [call.name + call.arguments for call in message.calls]
        else:
            images += len(message.images)
    return sum(len(text.encode(errors="replace")) for text in texts) + _IMAGE_BYTES * images


def _prompt_tokens(reply: Reply) -> int:
    return reply.usage.prompt_tokens if reply.usage else 0


def _padded(request: Request, tokens: int) -> Request:
    """The oldest message is the first to be dropped."""
    history = list(request.history)
    index = next(index for index, message in enumerate(history) if isinstance(message, UserMessage))
    history[index] = replace(history[index], text="the " * tokens + history[index].text)
    return replace(request, history=history, max_tokens=16, thinking_budget=None)
