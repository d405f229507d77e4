"""Notice a server that cuts a long prompt and answers all the same, as Ollama does behind any gateway."""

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
_PADDING = "1 2 3 4 5 6 7 8 9 " * 4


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

    async def verify(self, request: Request, reply: Reply, send: Callable[[Request], Awaitable[Reply]]) -> None:
        """Raise StepError if the reply is to a part of the prompt."""
        tokens = _prompt_tokens(reply)
        if tokens < _FEWEST_TOKENS:
            return
        per_token = (len(request.system) + sum(len(message.text) for message in request.history)) / tokens
        is_round = tokens > _SMALLEST_CONTEXT // 2 and 1 in (tokens.bit_count(), (tokens + 1).bit_count())
        fills_a_context = is_round and per_token > 1 and tokens not in self._is_no_limit
        if not fills_a_context and per_token <= self._most_characters_per_token:
            return
        if tokens not in self._is_a_limit:
            self._note(f"{self._model} was asked once more where it seemed to have cut a long prompt.")
            if abs(_prompt_tokens(await send(_padded(request))) - tokens) > 2:
                self._is_no_limit.add(tokens)
                self._most_characters_per_token = max(self._most_characters_per_token, 1.1 * per_token)
                return
        if is_round:
            self._is_a_limit.add(tokens)
        raise StepError(
            f"the server cut the prompt: {self._model} read only {tokens:,} tokens of it. Give the server a longer "
            "context, as OLLAMA_CONTEXT_LENGTH does, or ask Ollama directly with provider ollama."
        )


def _prompt_tokens(reply: Reply) -> int:
    return reply.usage.prompt_tokens if reply.usage else 0


def _padded(request: Request) -> Request:
    """The oldest message is the first to be dropped."""
    history = list(request.history)
    index = next(index for index, message in enumerate(history) if isinstance(message, UserMessage))
    history[index] = replace(history[index], text=_PADDING + history[index].text)
    return replace(request, history=history, max_tokens=16, thinking_budget=None)
