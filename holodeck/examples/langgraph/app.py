"""A LangGraph agent. Nothing here is for HoloDeck, which traces its model and tool calls by itself."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

DEPOTS = {"A17": "Leeds", "B42": "Bristol"}


def track(parcel: str) -> str:
    """Where a parcel is."""
    return f"{parcel} is at the {DEPOTS[parcel]} depot." if parcel in DEPOTS else "There is no such parcel."


async def answer(message: str, prompt: str, model: str, history: list[dict[str, str]]) -> str:
    chat = ChatOpenAI(model=model, use_responses_api=True)
    graph = create_agent(chat, [track], system_prompt=prompt, name="parcel_desk")
    state = await graph.ainvoke({"messages": [*history, {"role": "user", "content": message}]})
    return state["messages"][-1].text
