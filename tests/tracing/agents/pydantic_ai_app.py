from billing import refund
from pydantic_ai import Agent

billing = Agent("openai-chat:gpt-4o", name="billing", tools=[refund])
triage = Agent("openai-chat:gpt-4o-mini", name="triage", instructions="Send refunds to billing.")


@triage.tool_plain
async def ask_billing(input: str) -> str:
    """Ask the billing agent."""
    return (await billing.run(input)).output


async def answer(message):
    if "stream" in message:
        async with triage.run_stream(message) as run:
            return await run.get_output()
    return (await triage.run(message)).output
