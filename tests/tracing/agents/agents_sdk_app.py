from agents import (
    Agent,
    ModelSettings,
    RunConfig,
    Runner,
    ToolGuardrailFunctionOutput,
    function_tool,
    set_default_openai_api,
    tool_input_guardrail,
)
from billing import refund

set_default_openai_api("chat_completions")


@tool_input_guardrail
def not_for_vips(data):
    if "VIP" in data.context.tool_arguments:
        return ToolGuardrailFunctionOutput.reject_content("Ask a person.")
    return ToolGuardrailFunctionOutput.allow()


counted = ModelSettings(include_usage=True)
guarded_refund = function_tool(refund, tool_input_guardrails=[not_for_vips])
billing = Agent("billing", model="gpt-4o", tools=[guarded_refund], model_settings=counted)
as_tool = billing.as_tool("ask_billing", "Ask the billing agent.")
triage = Agent("triage", model="gpt-4o-mini", tools=[as_tool], model_settings=counted)
front_desk = Agent("front desk", model="gpt-4o-mini", handoffs=[billing], model_settings=counted)
careful = billing.clone(tools=[function_tool(refund, needs_approval=True)])


async def answer(message):
    agent = {"handoff": front_desk, "careful": careful}.get(message[:7], triage)
    if "untraced" in message:
        return (await Runner.run(billing, message, run_config=RunConfig(tracing_disabled=True))).final_output
    if "approved" in message:
        held = await Runner.run(careful, message)
        state = held.to_state()
        state.approve(held.interruptions[0])
        return (await Runner.run(careful, state)).final_output
    if "stream" in message:
        run = Runner.run_streamed(agent, message)
        async for _ in run.stream_events():
            pass
        return run.final_output
    return (await Runner.run(agent, message)).final_output or "Someone must approve that."
