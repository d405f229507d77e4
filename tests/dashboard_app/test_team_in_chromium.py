"""Customize, named keys, share links, several agents and a reverse proxy, as people use them."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
import yaml
from playwright.sync_api import expect

from holodeck.server.auth.keys import Keys
from tests.conftest import unavailable
from tests.support.chromium import TEAM_HOST
from tests.support.histories import AGENT, results, write_run
from tests.support.pages import choose, copied, pick, press, query
from tests.support.project import free_port, wait_until
from tests.support.web import API, get, send

BLOCK = """
review: {quality: {scale: 5}}
dashboard:
  groups:
    - {title: Top, tiles: [{outcome: true}, {stat: passrate}, {flaky: true}]}
    - {title: Below, tiles: [{latest: true}, {failures: true, public: false}]}
"""
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen 127.0.0.1:%d;
    location /evals/ {
      proxy_pass http://127.0.0.1:%d;
      proxy_http_version 1.1;
      proxy_set_header Upgrade $http_upgrade;
      proxy_set_header Connection $http_connection;
    }
  }
}
"""


@pytest.fixture
def team(history):
    history.write("agent.yaml", AGENT + BLOCK)
    return history


def kinds(page):
    return page.locator(".hd-tile").evaluate_all("tiles => tiles.map(tile => tile.dataset.kind)")


def customize(page):
    page.get_by_role("button", name="Customize").click()
    expect(page.locator(".hd-editor .hd-tile").first).to_be_visible()


def as_person(served, key):
    return f"http://{TEAM_HOST}:{served.port}/?login={key}"


def test_a_customized_dashboard_outlives_a_restart_and_can_be_copied_or_dropped(team, visit):
    agent_file = (team.folder / "agent.yaml").read_bytes()
    with team.serve() as served:
        page = visit(served.link("Local"))
        customize(page)
        page.get_by_role("button", name="Move Flaky cases:").drag_to(page.locator("[data-kind=outcome]"))
        assert kinds(page)[:3] == ["flaky", "outcome", "stat"]
        page.get_by_role("button", name="Move Outcomes:").focus()
        for _ in range(3):
            page.keyboard.press("ArrowRight")
        assert kinds(page) == ["flaky", "stat", "latest", "outcome", "failures"]
        page.get_by_label("Width of Outcomes").select_option("3")
        press(page, "Remove Latest run")

        press(page, "Add a tile")
        pick(page, "Kind", re.compile("^lowest"))
        press(page, "Add")
        expect(page.get_by_text("Fill in Lowest.")).to_be_visible()
        pick(page, "Lowest", "bleu")
        page.get_by_role("textbox", name="Title", exact=True).fill("<b>Worst</b>")
        press(page, "Add")
        expect(page.locator("[data-kind=lowest] h3")).to_have_text("<b>Worst</b>")
        page.get_by_role("spinbutton", name="Read the last").fill("7")
        page.keyboard.press("Enter")
        page.get_by_role("textbox", name="Group title").last.fill("Renamed")  # While the tiles are being redrawn.
        expect(page.locator("[data-kind=stat]")).to_contain_text("in 7 runs")
        press(page, "Add a group")
        page.keyboard.type("Last")
        page.get_by_role("button", name="Move Latest failures:").press("ArrowDown")
        press(page, "Save")
        expect(page.get_by_text("Changed on the page by")).to_be_visible()

    with team.serve() as served:
        page = visit(served.link("Local"))
        expect(page.get_by_text("Changed on the page by")).to_be_visible()
        expect(page.locator(".hd-tile")).to_have_count(5)
        assert kinds(page) == ["flaky", "stat", "lowest", "outcome", "failures"]
        top = [{"flaky": True}, {"stat": "passrate"}, {"lowest": "bleu", "title": "<b>Worst</b>"}]
        below, last = [{"outcome": True, "width": 3}], [{"failures": True, "public": False}]
        groups = [
            {"title": "Top", "tiles": top},
            {"title": "Renamed", "tiles": below},
            {"title": "Last", "tiles": last},
        ]
        assert yaml.safe_load(copied(page, "Copy as YAML")) == {"dashboard": {"runs": 7, "groups": groups}}
        page.get_by_role("button", name="Use the agent's").click()
        press(page, "Drop the saved dashboard")
        expect(page.locator("[data-kind=latest]")).to_be_visible()
    assert (team.folder / "agent.yaml").read_bytes() == agent_file


def test_a_title_that_was_just_typed_sends_nothing_after_the_click_that_follows(team, visit):
    # Streamlit drops a click whose callback another message interrupts.
    with team.serve() as served:
        page = visit(served.link("Local"))
        customize(page)
        late = page.get_by_role("textbox", name="Group title").last.evaluate("""async (title) => {
            title.value = "Renamed";
            for (const kind of ["input", "change"]) title.dispatchEvent(new Event(kind, { bubbles: true }));
            const layout = Object.keys(sessionStorage).find((key) => key.endsWith("-layout"));
            sessionStorage.removeItem(layout);
            await new Promise((done) => setTimeout(done, 400));
            return sessionStorage.getItem(layout);
        }""")
        assert late is None
        press(page, "Save")
        expect(page.get_by_role("heading", name="Renamed")).to_be_visible()


def test_a_users_tile_starts_private_and_is_saved_together_with_a_newer_save(team, visit):
    user, admin = (Keys(team.folder).add(name, role) for name, role in (("Ann", "user"), ("Bo", "admin")))
    board = f"{API}/helper/dashboard"
    with team.serve() as served:
        page = visit(as_person(served, user))
        customize(page)
        expect(page.locator("[data-do=edit]")).to_have_count(1)
        press(page, "Add a tile")
        pick(page, "Kind", re.compile("^matrix"))
        press(page, "Add")
        expect(page.locator("[data-kind=matrix]")).to_contain_text("private")

        theirs = get(served, f"{board}/block").json["dashboard"] | {"filters": ["model"]}
        assert send(served, "POST", board, theirs, key=admin).status == 200
        press(page, "Save")
        expect(page.get_by_text("Changed on the page by Ann")).to_be_visible()
        assert get(served, f"{board}/block").json["dashboard"]["filters"] == ["model"]

        reader = visit(page.url)
        expect(reader.locator("[data-kind=matrix]")).to_be_visible()
        expect(reader.get_by_role("button", name=re.compile("Customize|Use the agent"))).to_have_count(0)
        page.get_by_role("link", name="Review").click()
        expect(page.get_by_text("Reviewing as Ann")).to_be_visible()

        assert team.run("keys", "revoke", "Ann").code == 0
        for ended in (page, reader):
            expect(ended.get_by_text("This dashboard needs a link with a key")).to_be_visible()


def test_the_admin_shares_a_run_and_revokes_the_link(team, visit):
    with team.serve() as served:
        page = visit(served.link("Local").replace("/?", "/Explorer?"))
        page.get_by_role("button", name="Share this run").click()
        press(page, "Make a link")
        expect(page.get_by_text(re.compile("Ends 20"))).to_be_visible()
        link = copied(page, "Copy")
        assert link.startswith(served.link("Team").partition("/?")[0])
        outsider = visit(f"http://{TEAM_HOST}:{served.port}/share/{link.rpartition('/')[2]}")
        outsider.locator("summary", has_text="case 0").click()
        expect(outsider.get_by_text("answer to case 0")).to_be_visible()
        assert kinds(outsider) == ["outcome", "stat", "latest"]
        press(page, "Revoke")
        expect(page.get_by_text(re.compile("Ends 20"))).to_have_count(0)
        assert outsider.reload().status == 404
        rotated = team.run("keys", "rotate").out.split("key=")[1].split()[0]
        expect(page).to_have_url(re.compile(f"key={rotated}"))


def test_several_agents_get_an_overview_and_a_picker(project, visit):
    for name, outcomes in (("sales", "ppff"), ("support", "pppf")):
        project.write(f"{name}/agent.yaml", AGENT.replace("helper", name))
        write_run(project.folder / name / "results" / name, results(outcomes), agent=name, version=name)
    key = project.run("keys", "add", "Ann", "--json").json["key"]
    with project.serve("sales/agent.yaml", "support/agent.yaml", "--status-page") as served:
        page = visit(as_person(served, key))
        expect(page.locator(".hd-tile .hd-big")).to_have_text(["50%", "75%"])
        page.get_by_role("link", name="support", exact=True).click()
        expect(page.locator(".hd-headline")).to_contain_text("3 of 4")
        choose(page, "Prompt version", "support")
        expect(page).to_have_url(re.compile("version=support"))
        page.keyboard.press("Escape")
        choose(page, "Agent", "sales")
        expect(page.locator(".hd-headline")).to_contain_text("2 of 4")
        assert re.findall("<h1>(.*?)</h1>", get(served, "/status").text) == ["sales", "support"]
        assert project.run("keys", "rotate", "--agent", "sales").code == 0
        assert get(served, f"/?key={served.key}", Host=TEAM_HOST).status == 401
    with project.serve("sales/agent.yaml") as served:
        assert get(served, f"{API}/support").status == 404
    project.write("twin/agent.yaml", AGENT.replace("helper", "Sales"))
    assert "both have the id 'sales'" in project.run("test", "view", "sales", "twin").err


def test_another_agents_runs_do_not_stay_in_the_address(project, visit):
    for name in ("sales", "support"):
        project.write(f"{name}/agent.yaml", AGENT.replace("helper", name))
    for hour, name in enumerate(("sales", "sales", "support", "support")):
        write_run(project.folder / name / "results" / name, results("pf"), hour=hour, agent=name)
    with project.serve("sales/agent.yaml", "support/agent.yaml") as served:
        page = visit(f"{served.url}/Compare?agent=sales&key={served.key}")
        expect(page).to_have_url(re.compile("base="))
        of_sales = query(page)["new"]
        choose(page, "Agent", "support")
        expect(page).to_have_url(re.compile("agent=support&base="))
        assert query(page)["new"] != of_sales
        expect(page.get_by_role("combobox", name="Base")).to_be_visible()


@contextmanager
def nginx(folder, port, upstream):
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin") or unavailable("nginx is not installed.")
    (folder / "nginx.conf").write_text(NGINX % (port, upstream))

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(listens)
            yield
        finally:
            process.terminate()


def test_everything_works_behind_nginx_under_a_sub_path(team, visit, tmp_path):
    port, key = free_port(), Keys(team.folder).add("Bo", "admin")
    viewer_key = Keys(team.folder).visitor(key).viewer_key
    public = f"http://{TEAM_HOST}:{port}/evals"
    with team.serve("--public-url", f"{public}/", "--status-page") as served, nginx(tmp_path, port, served.port):
        assert served.link("Team").startswith(f"{public}/?agent=helper&key=")
        assert get(served, "/evals/Summary", anonymous=True).status == 401
        for path in ("/evals/Summary", "/Summary"):  # A proxy may also strip the sub-path.
            assert get(served, f"{path}?login={key}").headers["location"] == f"/evals/Summary?key={viewer_key}"
        page = visit(f"{public}/?login={key}")
        page.locator("[data-kind=failures]").get_by_role("link").first.click()
        expect(page).to_have_url(re.compile(f"^{public}/Explorer"))
        page.get_by_role("button", name="Download").click()
        with page.expect_download() as download:
            press(page, "CSV")
        assert "answer to case 0" in download.value.path().read_text()
        page.keyboard.press("Escape")
        link = copied(page, "Copy link")
        assert link.startswith(f"{public}/Explorer?")
        assert key not in link
        expect(visit(link).locator(".hd-attempt h2")).to_have_text("case 0")

        options = {"method": "POST", "body": '{"run": "latest"}'}
        share = page.evaluate("(o) => fetch('api/v1/packs/helper/shares', o).then((reply) => reply.json())", options)
        expect(visit(share["link"]).get_by_text("One run, of")).to_be_visible()
        expect(visit(f"{public}/status").locator("[data-kind=stat]")).to_be_visible()
        assert get(served, served.link("Local").removeprefix(served.url)).headers["location"].startswith("/evals/?")
        assert visit(f"{public}/Summary").get_by_text("needs a link with a key").is_visible()
