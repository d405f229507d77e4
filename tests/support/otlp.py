"""OTLP written by hand, and a service that reports whatever spans a test tells it to."""

import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.project import free_port

JSON = {"content-type": "application/json"}


def attributes(values):
    typed = {key: value if isinstance(value, dict) else {"stringValue": value} for key, value in values.items()}
    return [{"key": key, "value": value} for key, value in typed.items()]


def span(parent, name, operation="", values=None, *, start=None, seconds=0.0, **more):
    start = time.time() if start is None else start
    return {
        "traceId": parent["traceId"],
        "spanId": secrets.token_hex(8),
        "parentSpanId": parent["spanId"],
        "name": name,
        "startTimeUnixNano": str(int(start * 1e9)),
        "endTimeUnixNano": str(int((start + seconds) * 1e9)),
        "attributes": attributes({"gen_ai.operation.name": operation, **(values or {})}),
        **more,
    }


def refund_spans(parent, **options):
    """A tool call, and the agent that it is within."""
    agent = span(parent, "desk", "invoke_agent", **options)
    return [span(agent, "refund", "execute_tool", {"gen_ai.tool.call.arguments": "{}"}, **options), agent]


def batch(spans, sender="desk"):
    resource = {"attributes": attributes({"service.name": sender})}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}).encode()


def post(port, content, headers=JSON, path="/v1/traces"):
    """Return the status and body of the reply."""
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("POST", path, content, headers)
        reply = connection.getresponse()
        return reply.status, reply.read()
    finally:
        connection.close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["content-length"])))
        _, trace_id, span_id, flags = self.headers["traceparent"].split("-")
        assert flags == "01"
        parent = {"traceId": trace_id, "spanId": span_id}
        self.server.asked.append((text, parent))
        status = self.server.handle(text, parent) or 200
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"settled")

    def log_message(self, *_):
        pass


class Service(ThreadingHTTPServer):
    """`handle(text, parent)` is called for each request, and may return a status."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.asked = []
        self.handle = lambda text, parent: None
        self.otlp_port = free_port()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.target = {"http": {"url": self.url, "body": "{{input}}"}, "otlp": self.otlp_port}

    def export(self, spans, sender="desk"):
        assert post(self.otlp_port, batch(spans, sender)) == (200, b"{}")


@contextmanager
def reporting_service():
    with Service() as service:
        threading.Thread(target=service.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield service
        finally:
            service.shutdown()
