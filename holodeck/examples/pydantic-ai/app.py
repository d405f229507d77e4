"""A pydantic-ai agent. Nothing here is for HoloDeck, which traces its model and tool calls by itself."""

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage

DEPOTS = {"A17": "Leeds", "B42": "Bristol"}

agent = Agent(name="parcel desk")
conversations: dict[str, list[ModelMessage]] = {}


@agent.tool_plain
def track(parcel: str) -> str:
    """Where a parcel is."""
    return f"{parcel} is at the {DEPOTS[parcel]} depot." if parcel in DEPOTS else "There is no such parcel."


async def answer(message: str, prompt: str, model: str, conversation_id: str) -> str:
    earlier = conversations.get(conversation_id)
    run = await agent.run(message, model=f"openai-responses:{model}", instructions=prompt, message_history=earlier)
    conversations[conversation_id] = run.all_messages()
    return run.output
