from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from holodeck.api.project import open_agents
from holodeck.tiles.board import View
from tests.support.histories import AGENT, START, results, write_run
from tests.support.web import API, get, send

BOARD = f"{API}/helper/dashboard"
PUBLIC = [{"outcome": True}, {"stat": "passrate"}]
PRIVATE = {"failures": True, "public": False}


@pytest.fixture
def served(project):
    block = "dashboard: {runs: 5, filters: [model], tiles: [{outcome: true}, {stat: passrate}]}\n"
    project.write("agent.yaml", AGENT + block)
    for hour, (outcomes, model) in enumerate([("pppppppp", "large"), ("pppppppp", "small"), ("ffffffpp", "small")]):
        write_run(project.results, results(outcomes), hour=hour, model=model, version=f"v{hour}")
    with project.serve() as served:
        yield served


def test_reads_give_what_the_commands_print(project, served, keys):
    def read(path):
        reply = get(served, f"{API}{path}", key=keys["viewer"], Host="devbox.test")
        assert reply.status == 200, reply.text
        return reply.json

    filtered = read("/helper/dashboard?runs=2&filter=model%3Dsmall")
    assert filtered == project.run("test", "dashboard", "--json", "--runs", 2, "--filter", "model=small").json
    assert filtered["tiles"][1]["data"]["value"] == 10 / 16
    assert read("/helper/dashboard?days=1")["runs"] == 0
    assert read("/helper/compare") == project.run("test", "compare", "--json").json
    assert read("/helper/compare?base=v0&new=v1")["regressed"] == []

    (pack,) = read("")["packs"]
    assert (pack["id"], pack["runs"], pack["latest"]["pass_rate"]) == ("helper", 3, 0.25)
    first, last = read("/helper/runs?limit=2"), read("/helper/runs?limit=2&offset=2")
    assert [run["prompt_version"] for run in first["runs"] + last["runs"]] == ["v2", "v1", "v0"]
    assert (first["total"], first["next_offset"], last["next_offset"]) == (3, 2, None)
    assert read(f"/helper/runs/{last['runs'][0]['id']}")["metadata"]["params"]["model"] == "large"
    names = read("/helper/dashboard/names")
    assert {"model=small", "model=large"} <= set(names["values"])
    assert "score.bleu" in names["measures"]
    assert names["tests"][:2] == ["case 0", "case 1"]


def test_each_error_is_json_with_a_code_and_changes_nothing(project, served, keys):
    deep = b'{"tiles": %s}' % (b"[" * 150 + b"]" * 150)
    for method, path, body, status, code, hint in [
        ("POST", BOARD, {"tiles": [{"outcome": True}, {"metrc": "x"}]}, 400, "bad_dashboard", "tiles[1].metrc: "),
        (
            "POST",
            BOARD,
            {"groups": [{"tiles": [{"flaky": True, "width": 9}]}]},
            400,
            "bad_dashboard",
            "groups[0].tiles[0].width",
        ),
        ("POST", BOARD, {"tiles": [{"links": [{"preset": "Nope"}]}]}, 400, "bad_dashboard", "no such preset"),
        ("POST", BOARD, {"tiles": [{"outcome": True}] * 61}, 400, "bad_dashboard", "60 tiles"),
        ("POST", BOARD, {"runs": 3}, 400, "bad_dashboard", "send {tiles"),
        ("POST", BOARD, b"{tiles", 400, "bad_dashboard", "not JSON"),
        ("POST", BOARD, b'{"tiles": [{"note": "\\ud800"}]}', 400, "bad_dashboard", "not JSON"),
        ("POST", BOARD, deep, 400, "bad_dashboard", "levels"),
        ("POST", BOARD, b"[" * 100_000, 400, "bad_dashboard", "recursion"),
        ("POST", BOARD, b" " * 300_000, 413, "too_large", "256 KB"),
        ("PUT", BOARD, {}, 405, "bad_method", "POST"),
        ("GET", f"{BOARD}?runs=0", None, 400, "bad_request", "1 to 200"),
        ("GET", f"{BOARD}?runs=two", None, 400, "bad_request", "whole number"),
        ("GET", f"{BOARD}?runs=2&days=2", None, 400, "bad_request", "not both"),
        ("GET", f"{BOARD}?run=2", None, 400, "bad_request", "Did you mean 'runs'"),
        ("GET", f"{BOARD}?filter=small", None, 400, "bad_request", "NAME=VALUE"),
        ("GET", f"{BOARD}?filter=modle=small", None, 400, "bad_request", "Did you mean 'model'"),
        ("GET", f"{API}/helpr/dashboard", None, 404, "not_found", "Did you mean 'helper'"),
        ("GET", f"{API}/helper/runs/agent.yaml", None, 404, "not_found", ""),
        ("GET", f"{API}/helper/compare?base=v9", None, 404, "not_found", "v9"),
        ("GET", "/api/v2/packs", None, 404, "not_found", "no such route"),
        ("POST", f"{API}/helper/shares", {"run": "latest", "days": -1}, 400, "bad_request", "more than 0"),
        ("DELETE", f"{API}/helper/shares/admin", None, 404, "not_found", "no share link"),
    ]:
        reply = send(served, method, path, body, key=keys["admin"])
        assert (reply.status, reply.json["error"], hint in reply.json["message"]) == (status, code, True), reply.text
    assert send(served, "POST", BOARD, {"tiles": [{"stat": "x"}]}, key=keys["admin"]).json["place"] == "tiles[0].stat"
    assert get(served, BOARD, key="wrong").json["error"] == "unauthorized"
    assert send(served, "POST", BOARD, {"tiles": PUBLIC}, anonymous=True).json["error"] == "unauthorized"
    assert not (project.folder / ".holodeck").exists()


def test_a_user_changes_private_tiles_and_only_an_admin_the_public_ones(project, served, keys):
    def save(role, block):
        reply = send(served, "POST" if block else "DELETE", BOARD, block, key=keys[role])
        return reply.json.get("error", "saved")

    agent_file = (project.folder / "agent.yaml").read_bytes()
    for block in (
        {"tiles": [*PUBLIC, {"flaky": True}]},
        {"tiles": PUBLIC[:1]},
        {"tiles": PUBLIC[::-1]},
        {"tiles": [PUBLIC[0] | {"public": False}, PUBLIC[1]]},
        {"tiles": [PUBLIC[0] | {"runs": 200}, PUBLIC[1]]},
        {"groups": [{"title": "Public words", "tiles": PUBLIC}]},
        {"tiles": PUBLIC, "runs": 6},
        {"tiles": PUBLIC, "days": 5},
    ):
        assert save("user", block) == "public_tiles_admin_only", block
    assert save("user", {"tiles": [PUBLIC[0] | {"width": 1}, PRIVATE, PUBLIC[1]]}) == "saved"
    saved = get(served, f"{BOARD}/block").json
    assert (saved["saved"]["by"], saved["dashboard"]["runs"], saved["dashboard"]["filters"]) == ("user", 5, ["model"])
    shown = project.run("test", "dashboard", "--json").json
    assert [tile["kind"] for tile in shown["tiles"]] == ["outcome", "failures", "stat"]
    assert (
        save("user", {"groups": [{"tiles": PUBLIC}, {"title": "Ours", "tiles": [PRIVATE]}], "filters": []}) == "saved"
    )
    assert save("user", None) == "saved"

    assert save("admin", {"tiles": [PRIVATE], "days": 7}) == "saved"
    assert save("user", None) == "public_tiles_admin_only"
    (project.folder / ".holodeck/helper/dashboard.yaml").write_text("<<<<<<< HEAD\n")
    assert "dashboard.yaml" in get(served, BOARD).json["message"]
    assert [save("user", None), save("user", {"tiles": PUBLIC})] == ["public_tiles_admin_only"] * 2
    assert save("admin", None) == "saved"
    assert get(served, BOARD).json["range"] == {"runs": 5}
    assert (project.folder / "agent.yaml").read_bytes() == agent_file


def test_of_several_saves_from_one_revision_only_one_is_kept(served, keys):
    revision = get(served, f"{BOARD}/block").json["revision"]

    def save(number):
        return send(served, "POST", BOARD, {"tiles": [{"note": str(number)}]}, key=keys["admin"], If_Match=revision)

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(save, range(8)))
    assert sorted(reply.status for reply in replies) == [200] + [409] * 7
    winner = next(number for number, reply in enumerate(replies) if reply.status == 200)
    assert get(served, BOARD).json["tiles"][0]["data"] == {"markdown": str(winner)}


def test_a_run_leaves_a_range_in_days_as_the_clock_passes_it(project):
    project.write("agent.yaml", AGENT + "dashboard: {days: 1, tiles: [{stat: runs}]}")
    for hour in (0, 5):
        write_run(project.results, results("p"), hour=hour)
    agent = open_agents([project.folder])["helper"]
    times = [START + timedelta(hours=hours) for hours in (6, 24, 24.01, 29, 29.01, 10)]
    assert [agent.board(agent.state(), View(now=now))["runs"] for now in times] == [2, 2, 1, 1, 0, 2]


def test_a_mistake_that_is_fixed_in_another_file_goes_away(project):
    agent = open_agents([project.write("agent.yaml", AGENT)])["helper"]
    project.write("agent.yaml", AGENT + "test_cases_file: more.csv")
    assert agent.definition() is agent.definition()
    assert "more.csv" in agent.definition().problem
    project.write("more.csv", "input\nHello")
    assert agent.definition().problem is None
