"""An agent of the OpenAI Agents SDK. Nothing here is for HoloDeck, which traces its model and tool calls by itself."""

from agents import Agent, Runner, function_tool

DEPOTS = {"A17": "Leeds", "B42": "Bristol"}


@function_tool
def track(parcel: str) -> str:
    """Where a parcel is."""
    return f"{parcel} is at the {DEPOTS[parcel]} depot." if parcel in DEPOTS else "There is no such parcel."


async def answer(message: str, prompt: str, model: str, history: list[dict[str, str]]) -> str:
    agent = Agent("parcel desk", instructions=prompt, model=model, tools=[track])
    messages = [*history, {"role": "user", "content": message}]
    run = await Runner.run(agent, [{"type": "message", **each} for each in messages])  # llama.cpp needs the type.
    return run.final_output
