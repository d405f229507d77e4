from billing import refund
from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, Tool

billing = Agent("openai-chat:gpt-4o", name="billing", tools=[refund])
triage = Agent("openai-chat:gpt-4o-mini", name="triage", instructions="Send refunds to billing.")


@triage.tool_plain
async def ask_billing(input: str) -> str:
    """Ask the billing agent."""
    return (await billing.run(input)).output


def ask_first(order: str, amount: int) -> str:
    raise ApprovalRequired


careful = Agent("openai-chat:gpt-4o", tools=[Tool(ask_first, name="refund")], output_type=[str, DeferredToolRequests])


async def answer(message):
    if "careful" in message:
        return str((await careful.run(message)).output)
    if "stream" in message:
        async with triage.run_stream(message) as run:
            return await run.get_output()
    return (await triage.run(message)).output
