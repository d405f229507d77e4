"""The status page says how an agent stands, and no more than its public tiles may."""

import html
import json
import re

from tests.support.histories import AGENT, result, results, write_run
from tests.support.web import get


def status(project, block):
    project.write("agent.yaml", f"{AGENT}dashboard: {block}")
    with project.serve("--status-page") as served:
        page = get(served, "/status").text
    return " ".join(html.unescape(re.sub("<style>.*</style>|<[^>]*>", " ", page, flags=re.S)).split())


def test_it_leads_with_what_broke_and_the_worst_change_and_says_when(project):
    runs = [
        ("v1", "small", "pppppppp"),
        ("v1", "large", "ffffffpp"),
        ("v1", "tiny", "pppppppp"),
        ("v2", "small", "fffffffp"),
        ("v2", "tiny", "bbbbbbbb"),
        ("v2", "large", "pppppppp"),
    ]
    for hour, (version, model, outcomes) in enumerate(runs):
        write_run(project.results, results(outcomes), hour=hour, version=version, model=model)
    shown = status(project, "{tiles: [{outcome: true}]}")
    assert re.search(r"Updated \d{4}-\d\d-\d\d \d\d:\d\d UTC", shown)
    assert re.search(
        r"helper tiny: ! All 8 attempts broke in the latest run\. "
        r"small: ▼ Pass rate fell from 100% to 12% on 2026-03-01, over 8 cases\. Latest run: 1 of 8 cases passed.*"
        r"large: ▲ Pass rate rose .* Last run 2026-03-01 17:00:00 UTC",
        shown,
    )


def test_a_narrowed_tile_says_so_and_outcomes_that_are_private_get_no_verdict(project):
    write_run(project.results, results("ppff"))
    narrowed = "{stat: passrate, tests: [case 0, MARK-unknown], params: {model: small}}"
    shown = status(project, f"{{tiles: [{{outcome: true, public: false, tag: MARK-private}}, {narrowed}]}}")
    assert "Pass rate model=small · case 0 100%" in shown
    assert "Last run 2026-03-01 12:00:00 UTC" in shown
    assert "Latest run" not in shown.partition("The tiles cover")[0]
    assert "MARK" not in shown


def test_setups_of_one_model_are_told_apart_without_their_params(project):
    for hour, persona in enumerate(("MARK-one", "MARK-two")):
        path = write_run(project.results, [result("a") | {"case_id": "a", "outcome": "passed"}], hour=hour)
        run = json.loads(path.read_text()) | {"schema_version": 1}
        run["metadata"]["params"] = {"model": "small", "persona": persona}
        path.write_text(json.dumps(run))
    shown = status(project, "{tiles: [{stat: passrate}]}")
    assert "small, setup 2: Latest run: 1 of 1 case passed" in shown
    assert "MARK" not in shown
    assert "persona" not in shown


def test_an_outage_does_not_empty_the_page(project):
    write_run(project.results, results("bb"))
    shown = status(project, "{tiles: [{stat: passrate, test: case 0}, {metric: MARK-metric}]}")
    assert "Pass rate case 0 Every attempt in these runs broke" in shown
    assert "MARK" not in shown
