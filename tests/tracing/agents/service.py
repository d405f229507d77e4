"""The pydantic-ai agent behind an HTTP service, with the real exporter. It prints its port."""

import asyncio
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from opentelemetry import propagate, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent
from pydantic_ai_app import answer

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
Agent.instrument_all()
loop = asyncio.new_event_loop()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with trace.get_tracer("web").start_as_current_span("POST /", propagate.extract(dict(self.headers))):
            done = asyncio.run_coroutine_threadsafe(answer(message), loop)
            error = done.exception()
            self.send_response(500 if error else 200)
            self.end_headers()
            self.wfile.write(str(error or done.result()).encode())


class Server(ThreadingHTTPServer):
    request_queue_size = 128


Thread(target=loop.run_forever, daemon=True).start()
with Server(("127.0.0.1", 0), Handler) as server:
    print(server.server_port, flush=True)
    server.serve_forever()
