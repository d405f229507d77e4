"""The receiver answers as the OTLP specification says, and keeps only what it asked for."""

import asyncio
import gzip
import json
import socket
import sys
from types import SimpleNamespace

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as protocol

from holodeck.tracing.otlp import inbox, remote_trace, request_body
from holodeck.tracing.otlp.receiver import receiving
from holodeck.tracing.otlp.remote_trace import RemoteTrace
from tests.support.otlp import JSON, batch, post, refund_spans, span

PROTOBUF = {"content-type": "application/x-protobuf"}
GZIP = JSON | {"content-encoding": "gzip"}
UNKNOWN_PARENT = {"traceId": "1" * 32, "spanId": "2" * 16}


@pytest.fixture
def listening():
    with receiving(0) as receiver:

        async def begin():
            return RemoteTrace(receiver.inbox.new_id())

        trace = asyncio.run(begin())
        receiver.inbox.expect(trace)
        parent = {"traceId": trace.id, "spanId": trace.traceparent.split("-")[2]}
        port = int(receiver.url.rpartition(":")[2])
        yield SimpleNamespace(port=port, trace=trace, parent=parent, inbox=receiver.inbox)


def in_protobuf(*trace_ids):
    request = protocol.ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for trace_id in trace_ids:
        made = spans.add(trace_id=bytes.fromhex(trace_id), span_id=b"12345678", name="step")
        made.attributes.add(key="bytes").value.bytes_value = b"\xff\x00"
        made.attributes.add(key="nan").value.double_value = float("nan")
    return request.SerializeToString()


def test_only_the_spans_of_an_id_that_was_issued_are_taken(listening):
    status, reply = post(listening.port, batch(refund_spans(UNKNOWN_PARENT)))
    assert (status, json.loads(reply)["partialSuccess"]["rejectedSpans"]) == (200, "2")
    _, reply = post(listening.port, batch(refund_spans(listening.parent)), path=f"/{'1' * 32}/v1/traces")
    assert b"rejectedSpans" in reply and listening.trace.is_empty

    status, reply = post(listening.port, in_protobuf(listening.trace.id, *["1" * 32] * 200), PROTOBUF)
    assert (status, protocol.ExportTraceServiceResponse.FromString(reply).partial_success.rejected_spans) == (200, 200)
    (kept,) = listening.trace.raw_spans()
    assert kept.attributes == {"bytes": "/wA=", "nan": "nan"}
    assert post(listening.port, b"anything", PROTOBUF, "/v1/metrics") == (200, b"")


def test_odd_values_and_times_become_plain_data(listening):
    deep = {"stringValue": "x"}
    for _ in range(50):
        deep = {"arrayValue": {"values": [deep]}}
    values = {
        "huge": {"intValue": "9" * 5000},
        "whole": {"intValue": "7"},
        "infinite": {"doubleValue": "-Infinity"},
        "half": "a\ud83d",
        "map": {"kvlistValue": {"values": [{"key": "k", "value": {"boolValue": False}}, {"key": "none"}]}},
        "deep": deep,
    }
    odd = span(listening.parent, "odd", values=values, endTimeUnixNano="9" * 400)
    backwards = span(listening.parent, "backwards", seconds=-5)
    pieces = iter([batch([odd, backwards])[:10], batch([odd, backwards])[10:]])
    assert post(listening.port, pieces) == (200, b"{}")
    spans = listening.trace.raw_spans()
    assert [raw.end - raw.start for raw in spans] == [0, 0]
    kept = json.loads(json.dumps(spans[0].attributes, allow_nan=False, ensure_ascii=False).encode())
    assert [kept[key] for key in ("huge", "whole", "infinite", "half")] == ["9" * 5000, 7, "-inf", "a\ufffd"]
    assert kept["map"] == {"k": False, "none": None} and "nests too deeply" in str(kept["deep"])


def test_bad_requests_are_refused_and_cost_a_trace_nothing(listening, monkeypatch, capfd):
    monkeypatch.setattr(request_body, "MAX_BYTES", 200_000)
    refused = [
        (400, b"{", JSON),
        (400, b"[" * 100_000, JSON),
        (400, b'{"resourceSpans": [7]}', JSON),
        (400, batch([{"traceId": "zz", "spanId": "zz"}]), JSON),
        (400, b"not gzip", GZIP),
        (413, gzip.compress(b" " * 300_000), GZIP),
        (413, b" " * 200_001, JSON),
        (415, b"{}", {"content-type": "text/plain"}),
        (415, b"{}", JSON | {"content-encoding": "br"}),
    ]
    for expected, content, headers in refused:
        status, reply = post(listening.port, content, headers)
        assert (status, list(json.loads(reply))) == (expected, ["message"])
    status, reply = post(listening.port, b"\xff\xff", PROTOBUF)
    assert status == 400 and "not an OTLP export request" in Status.FromString(reply).message
    assert post(listening.port, b"{}", path="/")[0] == 404
    with socket.create_connection(("127.0.0.1", listening.port)) as grpc:
        grpc.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        grpc.recv(1)
    assert "gRPC" in listening.inbox.last_refusal

    monkeypatch.setattr(inbox, "time", SimpleNamespace(monotonic=lambda: 10**9))
    assert [post(listening.port, b"{")[0] for _ in range(21)] == [400] * 20 + [429]
    assert post(listening.port, gzip.compress(batch(refund_spans(listening.parent))), GZIP) == (200, b"{}")
    assert listening.trace.is_whole() and not listening.trace.gaps
    assert capfd.readouterr() == ("", "")


def test_a_trace_is_told_when_its_spans_are_lost(listening, monkeypatch):
    monkeypatch.setitem(sys.modules, protocol.__name__, None)
    status, reply = post(listening.port, in_protobuf(listening.trace.id), PROTOBUF)
    assert status == 415 and "holodeck-ai[tracing]" in Status.FromString(reply).message
    monkeypatch.setattr(remote_trace, "MAX_BYTES", 10)
    post(listening.port, batch(refund_spans(listening.parent)))
    no_extra, too_large = listening.trace.gaps
    assert "holodeck-ai[tracing]" in no_extra and "larger than" in too_large
