"""A scripted model for a triage agent and its billing sub-agent, in OpenAI's and Anthropic's formats, whole or streamed.

It reads `Refund <amount> on <order>`. It calls the first of `transfer_to_billing`, `ask_billing` and `refund` that it
is offered and has not called yet, and otherwise repeats the last result. Each reply counts 1,000 tokens in and 100 out.
"""

import json
import re
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def _decide(body):
    asked = re.findall(r"Refund (\w+) on (\w+)", json.dumps(body["messages"]))
    if not asked:  # Anthropic's tool runner leaves the history on the server, and sends only the results.
        return "It is settled.", None
    amount, order = asked[-1]
    arguments = {
        "transfer_to_billing": {},
        "ask_billing": {"input": f"Refund {amount} on {order}"},
        "refund": {"order": order, "amount": int(amount) if amount.isdecimal() else amount},
    }
    offered = [tool.get("function", tool)["name"] for tool in body.get("tools", ())]
    this_turn = json.dumps(body["messages"]).rpartition('"role": "user", "content": "')[2]
    for name in arguments:
        if name in offered and f'"name": "{name}"' not in this_turn:
            return None, (f"call_{uuid.uuid4().hex[:8]}", name, arguments[name])
    return f"Order {order} is settled.", None


def _openai(body, text, call):
    message = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[1], "arguments": json.dumps(call[2])}
        message["tool_calls"] = [{"index": 0, "id": call[0], "type": "function", "function": function}]
    reply = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 1, "model": body["model"]}
    choice = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    if not body.get("stream"):
        return reply | {"object": "chat.completion", "choices": [choice | {"message": message}], "usage": usage}
    reply["object"] = "chat.completion.chunk"
    chunks = [reply | {"choices": [{"index": 0, "delta": message}]}, reply | {"choices": [choice | {"delta": {}}]}]
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append(reply | {"choices": [], "usage": usage})
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def _anthropic(body, text, call):
    block = {"type": "text", "text": text}
    empty, delta = block | {"text": ""}, {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": call[2]}
        empty, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    reply = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": body["model"]}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    if not body.get("stream"):
        return reply | stop | {"content": [block], "usage": {"input_tokens": 1000, "output_tokens": 100}}
    events = {
        "message_start": {"message": reply | {"content": [], "usage": {"input_tokens": 1000, "output_tokens": 1}}},
        "content_block_start": {"index": 0, "content_block": empty},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": stop, "usage": {"output_tokens": 100}},
        "message_stop": {},
    }
    return "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events.items())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.paths.append(self.path)
        reply = {}
        if "messages" in body:
            write = _anthropic if "/messages" in self.path else _openai
            reply = write(body, *_decide(body))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if isinstance(reply, str) else "application/json")
        self.end_headers()
        self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def refund_desk():
    """Yield the server, with the `paths` that it was asked and the `env` that points the SDKs at it."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        origin = f"http://127.0.0.1:{server.server_port}"
        server.paths = []
        server.env = {
            "OPENAI_BASE_URL": f"{origin}/v1",
            "OPENAI_API_KEY": "sk-made-up-for-the-test",
            "ANTHROPIC_BASE_URL": origin,
            "ANTHROPIC_API_KEY": "sk-ant-made-up-for-the-test",
        }
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
