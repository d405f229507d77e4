"""A pydantic-ai agent, and the one function through which HoloDeck tests it."""

from typing import Any

from pydantic_ai import Agent, capture_run_messages
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RetryPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

DEPOTS = {"A17": "Leeds", "B42": "Bristol"}

agent = Agent()


@agent.tool_plain
def track(parcel: str) -> str:
    """Where a parcel is."""
    return f"{parcel} is at the {DEPOTS[parcel]} depot." if parcel in DEPOTS else "There is no such parcel."


async def answer(message: str, prompt: str, model: str, history: list[dict[str, str]]) -> dict[str, Any]:
    earlier = [
        ModelRequest([UserPromptPart(turn["content"])])
        if turn["role"] == "user"
        else ModelResponse([TextPart(turn["content"])])
        for turn in history
    ]
    with capture_run_messages() as messages:
        try:
            run = await agent.run(
                message, model=f"openai-responses:{model}", instructions=prompt, message_history=earlier
            )
        except Exception as error:
            vars(error)["tool_calls"] = calls_in(messages)  # With any, HoloDeck does not run the agent again.
            raise
    return {"text": run.output, "tool_calls": calls_in(messages), "usage": run.usage}


def calls_in(messages: list[ModelMessage]) -> list[dict[str, Any]]:
    calls: list[dict[str, Any]] = []
    by_id: dict[str, dict[str, Any]] = {}
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, ToolCallPart):
            by_id[part.tool_call_id] = {"name": part.tool_name, "args": part.args_as_dict()}
            calls.append(by_id[part.tool_call_id])
        elif isinstance(part, ToolReturnPart):
            by_id[part.tool_call_id]["result"] = part.content
        elif isinstance(part, RetryPromptPart) and part.tool_name:  # A list is what was wrong with the arguments.
            by_id[part.tool_call_id] |= {"error": part.model_response(), "ran": isinstance(part.content, str)}
    return calls
