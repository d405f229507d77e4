from billing import refund
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

billing = create_agent(ChatOpenAI(model="gpt-4o", stream_usage=True), [refund], name="billing")


def ask_billing(input: str) -> str:
    """Ask the billing agent."""
    return billing.invoke({"messages": [("user", input)]})["messages"][-1].content


triage = create_agent(ChatOpenAI(model="gpt-4o-mini", stream_usage=True), [ask_billing], name="triage")


async def answer_async(state):
    return (await triage.ainvoke(state))["messages"][-1].content


def answer(message):
    state = {"messages": [("user", message)]}
    if "async" in message:
        return answer_async(state)
    if "stream" in message:
        return [chunk.content for chunk, _ in triage.stream(state, stream_mode="messages") if chunk.content][-1]
    return triage.invoke(state)["messages"][-1].content
