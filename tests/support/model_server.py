"""A scripted model on loopback, for faults and timing.

It follows words in the last user message:

    SAY text           answer with the text (otherwise it repeats the message)
    CALL name {json}   call that tool, then answer with the tool's result
    LOOP name {json}   call that tool for ever
    HTTP 500           answer with that status
    SLEEP 1.5          wait that many seconds first
    EMPTY, CUT, REFUSE give an empty, cut-off or refused reply

`python -m tests.support.model_server --latency 0.2` serves until it is stopped, and prints its address.
"""

import argparse
import asyncio
import json
import re
import threading
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Received:
    path: str
    headers: dict
    query: dict
    body: dict
    time: float


@dataclass
class Said:
    text: str = ""
    call: tuple | None = None
    stop: str = "done"
    logprobs: list | None = None


@dataclass
class ModelServer:
    latency: float = 0
    judge_latency: float = 0
    keeps_requests: bool = True
    requests: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    """Responses to give first, one per request: keyword arguments of aiohttp's Response, or a name in BREAKDOWNS."""
    scripts: dict = field(default_factory=dict)
    """By user message, such responses to give first. A function among them edits the reply that would be given."""
    judge: Callable = field(default_factory=lambda: agreeable)
    """From a judge's material and schema to its verdict: data, a Said, or an HTTP status."""
    gate: Callable | None = None
    """From a request's body to a response that refuses it, as in `faults`, or to None."""
    most_at_once: int = 0
    open: int = 0

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        app.router.add_post("/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{self.origin}/v1"

    async def _handle(self, request):
        body = json.loads(await request.read())
        if self.keeps_requests:
            headers = {name.lower(): value for name, value in request.headers.items()}
            self.requests.append(Received(request.path, headers, dict(request.query), body, time.monotonic()))
        if self.faults:
            return await _give(self.faults.pop(0), request)
        if self.gate and (refusal := self.gate(body)):
            return await _give(refusal, request)
        if request.path.endswith("/embeddings"):
            return web.json_response(embeddings(body))
        if not (form := FORMATS.get(request.path.rpartition("/")[2])):
            return web.Response(status=404, text="404 page not found")
        read, write = form
        asked, tool_result = read(body)
        if self.scripts.get(asked):
            if callable(fault := self.scripts[asked].pop(0)):
                fault(reply := write(script(asked, tool_result), body))
                return web.json_response(reply)
            return await _give(fault, request)
        is_judge = "impartial evaluator" in _system(body)
        self.open += 1
        self.most_at_once = max(self.most_at_once, self.open)
        try:
            if (
                pause := self.judge_latency
                if is_judge
                else self.latency + float(_after("SLEEP", r"[\d.]+", asked) or 0)
            ):
                await asyncio.sleep(pause)
        finally:
            self.open -= 1
        if is_judge:
            said = self.judge(json.loads(asked), json.loads(_system(body).rpartition("\n")[2]))
            if isinstance(said, int):
                return web.json_response({"error": {"message": "scripted failure"}}, status=said)
            return web.json_response(write(said if isinstance(said, Said) else Said(json.dumps(said)), body))
        if status := _after("HTTP", r"\d{3}", asked):
            return web.json_response({"error": {"message": "scripted failure"}}, status=int(status))
        return web.json_response(write(script(asked, tool_result), body))


BREAKDOWNS = {
    "reset": b"",
    "reset in mid-reply": b'HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n{"id": ',
    "not HTTP": b"SSH-2.0-server\r\n\r\n",
    "silence": b"",
    "silence in mid-reply": b'HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n{"id": ',
}
"""What is sent before the connection is dropped, or goes silent."""


async def _give(fault, request):
    if isinstance(fault, dict) and "endless" in fault:
        await (response := web.StreamResponse(status=fault["endless"])).prepare(request)
        while True:
            await response.write(b" " * 2**20)
    if isinstance(fault, dict):
        return web.Response(**fault)
    request.transport.write(BREAKDOWNS[fault])
    await asyncio.sleep(600 if "silence" in fault else 0.02)
    request.transport.abort()
    return web.Response()


def _after(word, pattern, text):
    found = re.search(rf"\b{word} ({pattern})", text, re.S)
    return found and found[1]


def script(asked, tool_result):
    if call := _after("LOOP", r"\S+ .*", asked) or (tool_result is None and _after("CALL", r"\S+ .*", asked)):
        return Said(call=tuple(call.split(" ", 1)))
    if tool_result is not None:
        return Said(tool_result)
    if "EMPTY" in asked:
        return Said("")
    stop = "cut" if "CUT" in asked else "refuse" if "REFUSE" in asked else "done"
    return Said(_after("SAY", ".*", asked) or asked, stop=stop)


def _text(content):
    return content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)


def _last_asked(messages):
    return next(_text(message["content"]) for message in reversed(messages) if message.get("role") == "user")


def read_chat(body):
    last = body["messages"][-1]
    return _last_asked(body["messages"]), last["content"] if last["role"] == "tool" else None


def write_chat(said, body):
    message = {"role": "assistant", "content": said.text}
    if said.call:
        function = {"name": said.call[0], "arguments": said.call[1]}
        message |= {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
    elif said.stop == "refuse":
        message |= {"content": None, "refusal": said.text}
    reason = "tool_calls" if said.call else "length" if said.stop == "cut" else "stop"
    return {
        "id": "chat_1",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [
            {
                "index": 0,
                "message": message,
                "finish_reason": reason,
                "logprobs": said.logprobs and {"content": said.logprobs},
            }
        ],
        "usage": {"prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 30},
    }


def write_ollama(said, body):
    message = {"role": "assistant", "content": said.text}
    if said.call:
        message["tool_calls"] = [{"function": {"name": said.call[0], "arguments": json.loads(said.call[1])}}]
    counts = {"prompt_eval_count": 20, "eval_count": 10}
    reason = "length" if said.stop == "cut" else "stop"
    return {"model": body["model"], "message": message, "done": True, "done_reason": reason, **counts}


def read_responses(body):
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    output = items[-1].get("output")
    return _last_asked(items), output and _text(output)


def write_responses(said, body):
    if said.call:
        item = {"type": "function_call", "call_id": "call_1", "name": said.call[0], "arguments": said.call[1]}
    else:
        part = {"type": "output_text", "text": said.text, "annotations": []}
        part = {"type": "refusal", "refusal": said.text} if said.stop == "refuse" else part
        item = {"type": "message", "role": "assistant", "content": [part]}
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": body["model"],
        "status": "incomplete" if said.stop == "cut" else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if said.stop == "cut" else None,
        "output": [{"id": "item_1", "status": "completed", **item}],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 20,
            "output_tokens": 10,
            "total_tokens": 30,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def read_messages(body):
    asked = [message for message in body["messages"] if message["content"][-1]["type"] == "text"]
    last = body["messages"][-1]["content"][-1]
    return _last_asked(asked), _text(last["content"]) if last["type"] == "tool_result" else None


def write_messages(said, body):
    content = [{"type": "thinking", "thinking": "Let me see.", "signature": "signed"}] if "thinking" in body else []
    if said.call:
        content.append({"type": "tool_use", "id": "use_1", "name": said.call[0], "input": json.loads(said.call[1])})
    elif said.text:
        content.append({"type": "text", "text": said.text})
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": body.get("model", "from-the-path"),
        "content": content,
        "stop_reason": "tool_use"
        if said.call
        else {"cut": "max_tokens", "refuse": "refusal"}.get(said.stop, "end_turn"),
        "usage": {"input_tokens": 15, "cache_read_input_tokens": 5, "output_tokens": 10},
    }


def embeddings(body):
    """A bag of words, so that texts that share words are close."""
    vectors = [[0.0] * body.get("dimensions", 256) for _ in body["input"]]
    for vector, text in zip(vectors, body["input"], strict=True):
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % len(vector)] += 1
    data = [{"object": "embedding", "index": index, "embedding": vector} for index, vector in enumerate(vectors)]
    return {"object": "list", "model": body["model"], "data": data, "usage": {"prompt_tokens": 5, "total_tokens": 5}}


def _system(body):
    return body.get("system") or body.get("instructions") or str(body.get("messages", [{}])[0].get("content"))


def marks(material, verdict_on):
    """A judge's reply about the numbered items in its material."""
    items = next(value for value in material.values() if isinstance(value, dict))
    return {
        "verdicts": [
            {"number": int(n), "reason": f"Because {n}.", "verdict": verdict_on(item)} for n, item in items.items()
        ]
    }


def agreeable(material, schema):
    """Says yes to everything, and scores 8 out of 10 or 5 out of 5."""
    if "verdicts" in schema.get("properties", ()):
        return marks(material, lambda _: "yes")
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {name: agreeable(material, part) for name, part in schema["properties"].items()}
    return {"array": ["One statement."], "integer": 8, "string": "It holds."}[schema["type"]]


FORMATS = {
    "completions": (read_chat, write_chat),
    "chat": (read_chat, write_ollama),
    "responses": (read_responses, write_responses),
    **dict.fromkeys(("messages", "invoke", "small:rawPredict"), (read_messages, write_messages)),
}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--latency", type=float, default=0, help="seconds before each reply")
    with ModelServer(parser.parse_args().latency, keeps_requests=False) as server:
        print(server.url, flush=True)
        threading.Event().wait()
