import anthropic
from billing import refund

client = anthropic.Anthropic()
async_client = anthropic.AsyncAnthropic()
TOOLS = [{"name": "refund", "input_schema": {"type": "object"}}]
REQUEST = {"model": "claude-haiku-4-5", "max_tokens": 100, "tools": TOOLS}


def whole(messages):
    return client.messages.create(messages=messages, **REQUEST)


def streamed(messages):
    with client.messages.stream(messages=messages, **REQUEST) as stream:
        return stream.get_final_message()


def run_tools(reply, messages):
    calls = [block for block in reply.content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": refund(**call.input)} for call in calls]
    messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    return bool(calls)


async def answer_async(messages):
    while True:
        reply = await async_client.messages.create(messages=messages, **REQUEST)
        if not run_tools(reply, messages):
            return reply.content[0].text


def answer(message):
    messages = [{"role": "user", "content": message}]
    if "async" in message:
        return answer_async(messages)
    while True:
        reply = streamed(messages) if "stream" in message else whole(messages)
        if not run_tools(reply, messages):
            return reply.content[0].text
