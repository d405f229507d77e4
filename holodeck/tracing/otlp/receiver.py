"""An OTLP/HTTP server on loopback. It has threads of its own, so calls on different event loops can share a port."""

import errno
import logging
import re
import selectors
import socket
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from holodeck.errors import ConfigError
from holodeck.tracing.otlp.decoding import JSON, PROTOBUF
from holodeck.tracing.otlp.inbox import Inbox
from holodeck.tracing.otlp.request_body import RefusedError, read_body, unpacked
from holodeck.tracing.otlp.responses import error_response, export_response

log = logging.getLogger(__name__)

_MAX_CONNECTIONS = 32
_PATH = re.compile(r"(?:/(?P<trace>[0-9a-f]{32}))?/+v1/(?P<signal>traces|metrics|logs)/?(\?.*)?")
_NOT_EXPECTED = "HoloDeck accepts only the spans of test cases that are running."


class Receiver:
    """Listens on a port, or with 0 on a free one, until it is closed. Raises ConfigError if it cannot."""

    def __init__(self, port: int) -> None:
        self.inbox = Inbox()
        self._listeners = _listen(port)
        self.url = f"http://127.0.0.1:{self._listeners[0].getsockname()[1]}"
        self._stop, self._stopped = socket.socketpair()
        self._room = threading.Semaphore(_MAX_CONNECTIONS)
        self._thread = threading.Thread(target=self._accept, name="holodeck-otlp", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Free the port."""
        self._stop.send(b".")
        self._room.release()
        self._thread.join()
        for each in (*self._listeners, self._stop, self._stopped):
            each.close()

    def _accept(self) -> None:
        with selectors.DefaultSelector() as selector:
            for each in (*self._listeners, self._stopped):
                selector.register(each, selectors.EVENT_READ, each)
            while True:
                self._room.acquire()
                ready = [key.data for key, _ in selector.select()]
                if self._stopped in ready:
                    return
                try:
                    threading.Thread(target=self._serve, args=ready[0].accept(), daemon=True).start()
                except (OSError, RuntimeError):
                    self._room.release()

    def _serve(self, connection: socket.socket, address: Any) -> None:
        try:
            with connection:
                _Handler(connection, address, self.inbox)
        except Exception as error:  # No request may disturb the run.
            log.debug("A request to the OTLP receiver failed: %s", type(error).__name__)
        finally:
            self._room.release()


def _listen(port: int) -> list[socket.socket]:
    """On both of the addresses that `localhost` may stand for."""
    with ExitStack() as opened:
        try:
            listeners = [opened.enter_context(socket.create_server(("127.0.0.1", port), backlog=1024))]
            if port:
                listeners += _listen_on_ipv6(port)
        except OSError as error:
            raise ConfigError(_why_not(port, error)) from None
        opened.pop_all()
    for listener in listeners:
        listener.setblocking(False)
    return listeners


def _listen_on_ipv6(port: int) -> list[socket.socket]:
    try:
        return [socket.create_server(("::1", port), family=socket.AF_INET6, backlog=1024)]
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise
        return []


def _why_not(port: int, error: OSError) -> str:
    if error.errno != errno.EADDRINUSE:
        return f"Cannot listen for the target's spans on port {port}: {error.strerror}. Give target.otlp another port."
    other = port + 1 if port < 65535 else port - 1
    return (
        f"Cannot listen for the target's spans: port {port} is in use, perhaps by a collector or another run.\n"
        f"Stop that, or set `otlp: {other}` under `target` and start the service with "
        f"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:{other}.\n"
        "Shards that run at once on one machine each need a port and a copy of the service: `otlp: ${OTLP_PORT}`."
    )


class _Handler(BaseHTTPRequestHandler):
    """One request for each connection, so that no exporter is still connected to the receiver of an earlier run."""

    protocol_version = "HTTP/1.1"
    timeout = 10
    raw_requestline: bytes

    def __init__(self, connection: socket.socket, address: Any, inbox: Inbox) -> None:
        self._inbox = inbox
        super().__init__(connection, address, None)  # type: ignore[arg-type]

    def parse_request(self) -> bool:
        if self.raw_requestline.startswith(b"PRI * HTTP/2"):
            self._inbox.last_refusal = "it is gRPC. Use the exporter for OTLP over HTTP"
        return super().parse_request()

    def do_POST(self) -> None:
        media_type = self.headers.get_content_type()
        path = _PATH.fullmatch(self.path)
        addressed_to = (path and path["trace"]) or ""
        try:
            content = read_body(self.headers, self.rfile)
            if not path:
                raise RefusedError(HTTPStatus.NOT_FOUND, "it was not sent to /v1/traces")
            rejected = 0
            if path["signal"] == "traces":  # Metrics and logs are dropped, so that their exporters do not complain.
                rejected = self._take(unpacked(self.headers, content), media_type, addressed_to)
        except RefusedError as refusal:
            self._inbox.note_refusal(refusal, addressed_to)
            reply_type = PROTOBUF if media_type == PROTOBUF else JSON
            self._reply(refusal.status, reply_type, error_response(reply_type, f"Refused, since {refusal}"))
        else:
            self._reply(HTTPStatus.OK, media_type, export_response(media_type, rejected, _NOT_EXPECTED))

    def _take(self, content: bytes, media_type: str, addressed_to: str) -> int:
        if media_type not in (JSON, PROTOBUF):
            reason = f"its Content-Type is neither {PROTOBUF} nor {JSON}"
            raise RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, reason, content)
        return self._inbox.take(content, media_type, addressed_to)

    def _reply(self, status: HTTPStatus, media_type: str, content: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Connection", "close")
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """It would write each request to standard error."""


_receivers: dict[int, Receiver] = {}
_users = Counter[int]()
_lock = threading.Lock()


@contextmanager
def receiving(port: int) -> Iterator[Receiver]:
    """Yield this process's receiver on a port, which stays open until its last user is done."""
    with _lock:
        if not _users[port]:
            _receivers[port] = Receiver(port)
        _users[port] += 1
    try:
        yield _receivers[port]
    finally:
        with _lock:
            _users[port] -= 1
            if not _users[port]:
                _receivers.pop(port).close()
