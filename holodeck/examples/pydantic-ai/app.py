"""A pydantic-ai agent, and the one function through which HoloDeck tests it."""

from typing import Any

from pydantic_ai import Agent
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart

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
    run = await agent.run(message, model=f"openai-chat:{model}", instructions=prompt, message_history=earlier)
    parts = [part for new in run.new_messages() for part in new.parts]
    results = {part.tool_call_id: part.content for part in parts if isinstance(part, ToolReturnPart)}
    calls = [
        {"name": part.tool_name, "args": part.args_as_dict(), "result": results.get(part.tool_call_id)}
        for part in parts
        if isinstance(part, ToolCallPart)
    ]
    return {"text": run.output, "tool_calls": calls, "usage": run.usage}
