"""From a red run to its causes: in the terminal, over HTTP and through MCP."""

from holodeck.server.auth.keys import Keys
from tests.support.mcp_client import call_all
from tests.support.project import case
from tests.support.web import get, send

API = "/api/v1/packs/helper"
REFUND = [{"name": "refund", "args": {"order": 7}}]


def test_a_red_run_leads_to_its_causes_and_to_the_failing_span(project):
    tool = project.function_tool("refund", "def refund(order: int):\n    return 'done'")
    cases = [case(f"rude {n}", f"SAY no {n}", "yes") for n in range(12)]
    cases += [case(f"order {n}", f'CALL refund {{"order": {n}}}', "done", expected_tools=REFUND) for n in (7, 8, 9)]
    cases += [case("loops", 'LOOP refund {"order": 1}', "done"), case("busy", "HTTP 529", "yes")]
    project.agent(*cases, tools=[tool], execution={"retries": 0})

    ran = project.run("test")
    assert ran.code == 3
    assert " 1. equality failed\n    13 attempts in 13 cases; 12 would pass if this alone were fixed" in ran.out
    assert "actual    no 0" in ran.out and "no 1" not in ran.out and ran.out.count("\n") < 50

    groups = project.run("test", "why", "agent.yaml", "--json").json["groups"]
    assert groups[1] == {
        "kind": "wrong_argument",
        "title": "refund was called with the wrong order",
        "tool": "refund",
        "argument": "order",
        "attempts": 2,
        "cases": ["order 8", "order 9"],
    }
    assert {(group["kind"], group["title"]) for group in groups[2:]} == {
        ("limit", "The tool loop reached its limit"),
        ("provider", "The provider answered 529"),
    }
    said = project.run("test", "why", project.run_files()[0]).out
    assert "1 of 17 attempts broke and 15 failed." in said and "example   order 8" in said
    missing = project.run("test", "why", "v9")
    assert missing.code == 2 and "neither a run nor a prompt version" in missing.err

    with project.serve("--status-page") as served:
        tagged = {"case": "rude 1", "causes": ["misread the policy"]}
        assert send(served, "POST", f"{API}/runs/latest/causes", tagged).status == 403
        as_ann = {"key": Keys(project.folder).add("Ann", "user")}
        assert send(served, "POST", f"{API}/runs/latest/causes", tagged, **as_ann).json["causes"] == tagged["causes"]
        for body, status in (({"case": "nope"}, 404), ({"causes": "rude"}, 400), ({"causes": ["x" * 101]}, 400)):
            assert send(served, "POST", f"{API}/runs/latest/causes", tagged | body, **as_ann).status == status
        assert get(served, f"{API}/causes").json == {"causes": ["misread the policy"]}
        over_http = get(served, f"{API}/runs/latest/why").json["groups"]
        behind = get(served, f"{API}/runs/latest/why?group={over_http[1]['key']}").json["attempts"]
        assert get(served, f"{API}/runs/latest/why?group=nope").status == 404
        public = get(served, "/status", anonymous=True).text
    assert [each["case"] for each in behind] == ["order 8", "order 9"]
    titles = [group["title"] for group in over_http]
    assert titles[-1] == "misread the policy" and not any(title in public for title in titles)

    example = over_http[1]["example"]
    why, spans, read = call_all(
        project,
        ("why_failed", {}),
        ("read_spans", {"case": example["case"], "ids": [example["span"]]}),
        ("read_case", {"case": "busy"}),
    )
    assert why.structured_content["groups"] == over_http
    (span,) = spans.structured_content["spans"]
    assert (span["name"], span["input"]) == ("refund", {"order": 8})
    assert read.structured_content["failures"][0]["status"] == 529
