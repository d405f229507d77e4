"""Programs read a trace's outline and then its spans. The public reads neither."""

from holodeck.server.auth.keys import Keys
from tests.support.histories import AGENT
from tests.support.mcp_client import call_all
from tests.support.traces import PROMPT, Traced, write_traced_run
from tests.support.web import API, get, send

PRIVATE = ("MARK", "triage", "billing", "RunnableSequence", "find_order", "Check the order", "Trace (", '"hd-trace"')


def test_http_and_mcp_give_an_outline_and_spans_and_the_public_pages_give_none(project):
    project.write("agent.yaml", AGENT + "dashboard: {tiles: [{failures: true}, {latest: true}]}")
    traced = Traced("refund").turn("Refund it.", error="MARK-error")
    write_traced_run(project.results, [traced.result(trace_gaps=[{"message": "MARK-gap"}])])
    case, outline, spans, unknown = call_all(
        project,
        ("read_case", {"case": "refund"}),
        ("read_trace", {"case": "refund"}),
        ("read_spans", {"case": "refund", "ids": ["6", "17"]}),
        ("read_spans", {"case": "refund", "ids": ["99"]}),
    )
    assert case.structured_content["trace"]["errors"][0]["id"] == "17"
    assert outline.structured_content["gaps"] == ["The trace of turn 1 may be incomplete: MARK-gap"]
    assert PROMPT[:40] not in outline.content[0].text
    model, tool = spans.structured_content["spans"]
    assert (model["input"][0]["content"], tool["input"]["order"], tool["error"]) == (PROMPT, 2, "MARK-error")
    assert unknown.is_error
    assert "no span '99'" in unknown.content[0].text

    admin = Keys(project.folder).add("admin", "admin")
    run = f"{API}/helper/runs/latest"
    with project.serve("--status-page") as served:
        assert get(served, f"{run}/trace?case=refund").json == outline.structured_content
        assert get(served, f"{run}/spans?case=refund&id=6&id=17").json == spans.structured_content
        wrong = ("trace", "spans?case=refund", "trace?case=refund&within=99", "trace?case=gone")
        assert [get(served, f"{run}/{path}").status for path in wrong] == [400, 400, 404, 404]

        key = send(served, "POST", f"{API}/helper/shares", {"run": "latest"}, key=admin).json["link"].rpartition("/")[2]
        paths = (f"/share/{key}", f"/share/{key}?attempt=1", "/status")
        pages = [get(served, path, anonymous=True).text for path in paths]
        assert get(served, f"{run}/trace?case=refund", key=key).status == 401
    assert all("refund" in page for page in pages)
    assert [text for text in PRIVATE for page in pages if text in page] == []
