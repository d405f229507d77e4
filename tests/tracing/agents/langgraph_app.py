import pydantic
from billing import refund
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.caches import InMemoryCache
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt

billing = create_agent(ChatOpenAI(model="gpt-4o", stream_usage=True), [refund], name="billing")


def ask_billing(input: str) -> str:
    """Ask the billing agent."""
    return billing.invoke({"messages": [("user", input)]})["messages"][-1].content


triage = create_agent(ChatOpenAI(model="gpt-4o-mini", stream_usage=True), [ask_billing], name="triage")


async def answer_async(state):
    return (await triage.ainvoke(state))["messages"][-1].content


model = ChatOpenAI(model="gpt-4o")
thread = {"configurable": {"thread_id": "1"}}


def by_hand(*tools):
    graph = StateGraph(MessagesState)
    graph.add_node("ask", lambda state: {"messages": model.bind_tools([refund]).invoke(state["messages"])})
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "ask").add_conditional_edges("ask", tools_condition).add_edge("tools", "ask")
    return graph.compile(InMemorySaver())


@tool("refund")
def refund_if_approved(order: str, amount: int) -> str:
    """Refund an order."""
    return interrupt("May I?") and refund(order, amount)


@tool
def call_an_agent(order: str) -> str:
    """Hand the order to a person."""
    return "called"


def rejected(state):
    agent = create_agent(
        model, [refund], middleware=[HumanInTheLoopMiddleware({"refund": True})], checkpointer=InMemorySaver()
    )
    agent.invoke(state, thread)
    agent.invoke(Command(resume={"decisions": [{"type": "reject"}]}), thread)


def structured(state):
    schema = pydantic.create_model("refund", order=str, amount=int)
    model.with_structured_output(schema, method="function_calling").invoke(state["messages"])


def cached(state):
    caching = ChatOpenAI(model="gpt-4o", cache=InMemoryCache())
    for _ in range(2):
        caching.invoke(state["messages"])


STYLES = {
    "cached": cached,
    "rejected": rejected,
    "structured": structured,
    "paused": lambda state: by_hand(refund_if_approved).invoke(state, thread),
    "missing": lambda state: by_hand(call_an_agent).invoke(state, thread),
    "direct": lambda _: call_an_agent.invoke({"order": "A1"}),
}


def answer(message):
    state = {"messages": [("user", message)]}
    style = message.partition(".")[0]
    if style in STYLES:
        STYLES[style](state)
        return "Done."
    if "async" in message:
        return answer_async(state)
    if "messages" in message:
        return triage.invoke(state)
    if "stream" in message:
        return [chunk.content for chunk, _ in triage.stream(state, stream_mode="messages") if chunk.content][-1]
    return triage.invoke(state)["messages"][-1].content
