import json

import openai
from billing import refund

client = openai.OpenAI()
async_client = openai.AsyncOpenAI()
REFUND = {"name": "refund", "parameters": {"properties": {"order": {}, "amount": {}}}}
REQUEST = {"model": "gpt-4o", "tools": [{"type": "function", "function": REFUND}]}


def whole(messages):
    return client.chat.completions.create(messages=messages, **REQUEST).choices[0].message


def streamed(messages):
    chunks = client.chat.completions.create(
        messages=messages, stream=True, stream_options={"include_usage": True}, **REQUEST
    )
    first, *_ = chunks
    return first.choices[0].delta


def run_tools(reply, messages):
    messages.append(reply.model_dump(include={"role", "content", "tool_calls"}))
    for call in reply.tool_calls or ():
        result = refund(**json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return bool(reply.tool_calls)


async def answer_async(messages):
    while True:
        reply = (await async_client.chat.completions.create(messages=messages, **REQUEST)).choices[0].message
        if not run_tools(reply, messages):
            return reply.content


def answer(message):
    messages = [{"role": "user", "content": message}]
    if "async" in message:
        return answer_async(messages)
    while True:
        reply = streamed(messages) if "stream" in message else whole(messages)
        if not run_tools(reply, messages):
            return reply.content


conversations = {}


def confirming(message, conversation_id):
    if conversation_id not in conversations:
        messages = [{"role": "user", "content": message}]
        reply = whole(messages)
        conversations[conversation_id] = reply, messages
        if "own code" in message:
            return refund("A1", 5)
        if "at once" in message:
            return refund(**json.loads(reply.tool_calls[0].function.arguments))
        return "Shall I?"
    reply, messages = conversations[conversation_id]
    if message == "yes":
        run_tools(reply, messages)
    else:
        messages += [reply, {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "The user declined."}]
    return whole(messages).content
