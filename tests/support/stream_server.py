"""Serve replies piece by piece on loopback, as a streaming service does."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Streamed:
    text: str
    content_type: str = "text/event-stream"
    ending: str = "whole"
    """Or `dropped` before the last chunk, `held` open, or `closed` with no framing at all."""


def events(*data, **options):
    """Each is an event's data, or its name and its data."""
    written = []
    for each in data:
        name, value = each if isinstance(each, tuple) else (None, each)
        label = f"event: {name}\r\n" if name else ""
        written.append(f"{label}data: {value if isinstance(value, str) else json.dumps(value)}\r\n\r\n")
    return Streamed("".join(written), **options)


def lines(*data, content_type="application/x-ndjson", **options):
    return Streamed("".join(f"{json.dumps(each, ensure_ascii=False)}\n" for each in data), content_type, **options)


@contextmanager
def streaming(reply):
    """`reply(body)` gives what to stream, which is sent a few bytes at a time. Yields the origin and the bodies."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            with suppress(ConnectionError):
                self._stream(reply(bodies[-1]))

        def _stream(self, streamed):
            is_chunked = streamed.ending != "closed"
            self.send_response(200)
            self.send_header("Content-Type", streamed.content_type)
            self.send_header("Connection", "close")
            if is_chunked:
                self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            content = streamed.text.encode()
            for start in range(0, len(content), 23):
                piece = content[start : start + 23]
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece) if is_chunked else piece)
            if streamed.ending == "whole":
                self.wfile.write(b"0\r\n\r\n")
            if streamed.ending == "held":
                self.rfile.read()

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", bodies
        server.shutdown()
