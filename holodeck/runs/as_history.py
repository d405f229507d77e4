"""A turn that took place, as the `history` that a case gives its agent."""

from collections.abc import Iterable

from holodeck.config.schema.history import ChatMessage, PastCall
from holodeck.runs.results import ToolInvocation


def as_history(question: str, events: Iterable[object]) -> list[ChatMessage]:
    """Return a user's message and the agent's texts and tool calls as chat messages. Other events are left out."""
    messages = [ChatMessage(role="user", content=question)] if question else []
    for event in events:
        if isinstance(event, str) and event:
            messages.append(ChatMessage(role="assistant", content=event))
        elif isinstance(event, ToolInvocation):
            if not messages or messages[-1].role != "assistant" or messages[-1].tool_calls:
                messages.append(ChatMessage(role="assistant"))
            result = event.error if event.result is None else event.result
            messages[-1].tool_calls = [PastCall.model_construct(name=event.name, args=event.args, result=result)]
    return messages
