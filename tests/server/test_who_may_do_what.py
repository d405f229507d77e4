"""Every route and every action, tried as everyone."""

import ast
import tomllib
from pathlib import Path

import pytest

import dashboard_app
import holodeck.server
from holodeck.api.project import open_agents
from holodeck.runs.reviews import Review
from holodeck.server import http_api, saved_dashboards
from holodeck.server.auth.keys import Keys
from holodeck.server.auth.roles import Visitor
from holodeck.server.errors import ForbiddenError
from holodeck.server.public_routes import public_app
from holodeck.server.reviews import save_review
from holodeck.server.run_launcher import RunLauncher
from tests.support.histories import AGENT, results, write_run
from tests.support.web import SOCKET, cookie_of, get, send

EVERYONE = ("no key", "share holder", "revoked", "viewer", "user", "admin")
ANYONE, HOLDER, VIEWER, USER, ADMIN = EVERYONE, ("share holder",), EVERYONE[3:], EVERYONE[4:], EVERYONE[5:]
PACK = "/api/v1/packs/{id}"
ROUTES = {
    ("GET", "/status"): ANYONE,
    ("GET", "/share/{key}"): HOLDER,
    ("GET", "/share/{key}/files/{name}"): HOLDER,
    **{
        ("GET", f"/{page}"): VIEWER
        for page in ("", "Overview", "Summary", "Explorer", "Compare", "Dashboard", "Review")
    },
    **{("GET", f"/_stcore/{name}"): VIEWER for name in ("host-config", "stream")},
    ("GET", "/_stcore/health"): ANYONE,
    ("GET", "/favicon.png"): VIEWER,
    ("GET", "/api/v1/packs"): VIEWER,
    ("GET", PACK): VIEWER,
    ("GET", f"{PACK}/dashboard"): VIEWER,
    ("POST", f"{PACK}/dashboard"): USER,
    ("DELETE", f"{PACK}/dashboard"): USER,
    ("GET", f"{PACK}/dashboard/block"): VIEWER,
    ("GET", f"{PACK}/dashboard/names"): VIEWER,
    ("GET", f"{PACK}/runs"): VIEWER,
    ("GET", f"{PACK}/runs/{{run}}"): VIEWER,
    ("GET", f"{PACK}/runs/{{run}}/trace"): VIEWER,
    ("GET", f"{PACK}/runs/{{run}}/spans"): VIEWER,
    ("GET", f"{PACK}/runs/{{run}}/why"): VIEWER,
    ("POST", f"{PACK}/runs/{{run}}/causes"): USER,
    ("GET", f"{PACK}/causes"): VIEWER,
    ("GET", f"{PACK}/compare"): VIEWER,
    ("GET", f"{PACK}/shares"): ADMIN,
    ("POST", f"{PACK}/shares"): ADMIN,
    ("DELETE", f"{PACK}/shares/{{share}}"): ADMIN,
}
BODIES = {f"{PACK}/dashboard": {"tiles": [{"outcome": True}]}, f"{PACK}/shares": {"run": "latest"}}
BODIES[f"{PACK}/runs/{{run}}/causes"] = {"case": "a", "causes": ["rude"]}
QUERIES = {f"{PACK}/runs/{{run}}/trace": "?case=a", f"{PACK}/runs/{{run}}/spans": "?case=a&id=1"}
REVIEW = Review(run="r", case="c", reviewer="anyone", answers={})
LAUNCHER = RunLauncher()
# What the pages call, by the function that checks the role.
ACTIONS = {
    "save_review": (USER, lambda agent, keys, who: save_review(agent, who, REVIEW)),
    "_changing": (USER, lambda agent, keys, who: saved_dashboards.drop_dashboard(agent, who, None)),
    "start": (ADMIN, lambda agent, keys, who: LAUNCHER.start(who, agent.file.parent, ["--version"])),
    "stop": (ADMIN, lambda agent, keys, who: LAUNCHER.stop(who)),
    "share": (ADMIN, lambda agent, keys, who: keys.share(who, agent.id, "r", None)),
    "shares": (ADMIN, lambda agent, keys, who: keys.shares(who, agent.id)),
}
RECORDER = "from holodeck import h\ndef answer(text):\n    h.file('a.txt', __file__)\n    return text"


def test_each_route_answers_only_those_that_the_table_names(project, keys):
    project.write("app.py", RECORDER)
    project.write(
        "agent.yaml",
        "name: helper\ntarget: {python: app.py:answer}\ntest_cases: [{name: a, input: a}]\ndashboard: {tiles: [outcome: true]}",
    )
    write_run(project.results, results("pf"))
    assert project.run("test").code == 0
    run, store = project.run_files()[-1], Keys(project.folder)
    held, other = (store.share(Visitor("admin"), "helper", run.stem, None) for _ in range(2))
    keys |= {"no key": None, "share holder": held.key, "revoked": store.add("gone", "admin")}
    places = {
        "id": "helper",
        "run": run.stem,
        "share": other.id,
        "name": next(run.with_suffix(".files").iterdir()).name,
    }
    with project.serve("--status-page") as served:
        cookies = {who: cookie_of(get(served, f"/?login={keys[who]}")) for who in ("revoked", *VIEWER)}
        store.revoke("gone")
        for (method, path), allowed in ROUTES.items():
            for who in EVERYONE:
                key = keys[who]
                url = path.format(**places, key=key) + (f"?key={key}" if key and "/api/" not in path else "")
                url += QUERIES.get(path, "")
                headers = {"Host": "devbox.test", "Cookie": cookies.get(who, "")} | (SOCKET if "stream" in path else {})
                status = send(
                    served, method, url, BODIES.get(path) if method == "POST" else None, key=key, **headers
                ).status
                refusal = 404 if allowed == HOLDER else 403 if who in VIEWER or "stream" in path else 401
                assert status in ((200, 101) if who in allowed else (refusal,)), (method, path, who)


@pytest.mark.parametrize("action", ACTIONS)
def test_each_action_checks_the_role_where_the_change_is_made(project, keys, action):
    allowed, act = ACTIONS[action]
    agent, store = open_agents([project.write("agent.yaml", AGENT)])["helper"], Keys(project.folder)
    with pytest.raises(ForbiddenError):
        act(agent, store, Visitor.of({}))
    for role, key in keys.items():
        if role in allowed:
            act(agent, store, store.visitor(key))
        else:
            with pytest.raises(ForbiddenError):
                act(agent, store, store.visitor(key))
    LAUNCHER.close()


def test_no_route_or_action_is_missing_from_the_tables(project):
    app = Path(dashboard_app.__file__).parent
    pages = tomllib.loads((app / ".streamlit" / "pages.toml").read_text())["pages"]
    served = {(method, path) for path, handlers in http_api.ROUTES.items() for method in handlers}
    served |= {("GET", f"/{page['url_path']}") for page in pages}
    for route in public_app({}, Keys(project.folder), with_status=True).routes:
        served |= {(method, route.path) for method in route.methods - {"HEAD"}}
    assert served <= ROUTES.keys()
    assert "routes=api_routes(agents, keys, loader.team_url())," in (app / "serve.py").read_text()

    sources = [path for path in Path(holodeck.server.__file__).parent.rglob("*.py") if path.name != "http_api.py"]
    functions = [n for path in sources for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.FunctionDef)]
    assert {function.name for function in functions if ".require(" in ast.unparse(function)} == ACTIONS.keys()


def test_a_named_user_reviews_under_their_own_name(project):
    agent = open_agents([project.write("agent.yaml", AGENT)])["helper"]
    save_review(agent, Visitor("user", "Ann"), REVIEW)
    (saved,) = project.folder.glob(".holodeck/helper/reviews/*.json")
    assert Review.model_validate_json(saved.read_bytes()).reviewer == "Ann"
