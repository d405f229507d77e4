from urllib.parse import urlencode

import yaml

from holodeck.server import http_api
from tests.support.mcp_client import call_all
from tests.support.planted import plant_secrets
from tests.support.web import API, get, send


def test_no_secret_is_in_a_page_a_reply_a_saved_dashboard_or_the_servers_log(project, model, keys, visit):
    planted = plant_secrets(project, model)
    agent = yaml.safe_load((project.folder / "agent.yaml").read_bytes())
    tiles = [{"note": "Key: ${CI_KEY}"}, {"links": [{"url": "https://a.test/?t=${JUDGE_KEY}"}, {"preset": "nightly"}]}]
    agent["dashboard"] = {"tiles": [*tiles, {"latest": True}, {"failures": True}, {"output": "log.txt"}]}
    project.write("agent.yaml", yaml.safe_dump(agent).encode())
    project.run("test", *planted.args, env=planted.env)
    cases = list(project.last_results())

    with project.serve("--status-page", env=planted.env) as served:
        share = send(served, "POST", f"{API}/helper/shares", {"run": "latest"}, key=keys["admin"]).json["link"]
        paths = [
            path.format(id="helper", run="latest", share="")
            for path, methods in http_api.ROUTES.items()
            if "GET" in methods
        ]
        queries = {
            "compare": ["?base=latest"],
            "trace": [f"?{urlencode({'case': case})}" for case in cases],
            "spans": [f"?{urlencode({'case': case, 'id': 1})}" for case in cases],
        }
        paths = [path + query for path in paths for query in queries.get(path.rpartition("/")[2], [""])]
        replies = [
            get(served, path, key=keys["admin"]) for path in (*paths, "/status", "/share/" + share.rpartition("/")[2])
        ]
        assert {reply.status for reply in replies} == {200}
        block = get(served, f"{API}/helper/dashboard/block").json["dashboard"]
        assert send(served, "POST", f"{API}/helper/dashboard", block, key=keys["admin"]).status == 200

        frames, page = [], visit(f"{served.url}/status")
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
        page.goto(f"{served.url}/Dashboard?preset=nightly&login={keys['admin']}")
        page.get_by_role("button", name="Start").wait_for()
        page.keyboard.press("Escape")
        page.get_by_role("link", name="Explorer", exact=True).click()
        page.get_by_text("Whole configuration").click()
        page.get_by_text("connection_string").wait_for()

    tools = call_all(project, ("pack_dashboard", {}), *(("read_case", {"case": case}) for case in cases))
    served_texts = [
        *(reply.text for reply in replies),
        *(reply.content[0].text for reply in tools),
        served.log.read_text(),
    ]
    assert [planted.in_text(text) for text in (*served_texts, b"".join(frames))] == [[]] * (len(served_texts) + 1)
    assert planted.in_files(project.folder / ".holodeck") == {}
    assert not [key for key in keys.values() if key in served.log.read_text()]
