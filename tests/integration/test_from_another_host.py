"""The dashboard as a teammate's browser reaches it over a network: directly, and through the documented proxy."""

import shlex
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from holodeck.server.auth.keys import Keys
from tests.conftest import unavailable
from tests.support.chromium import chromium, find_chromium
from tests.support.histories import AGENT, results, write_run
from tests.support.manual import ROOT, blocks, example
from tests.support.network import SERVER_ADDRESS, TEAMMATE_ADDRESS, program, two_hosts
from tests.support.pages import TITLE, copied, press
from tests.support.project import wait_until

expect.set_options(timeout=20_000)

SHARING = [ROOT / "docs" / "sharing.md"]
(PROXY_COMMAND,) = [block.text for block in blocks("sh", pages=SHARING) if "--public-url" in block.text]
LOCATION = example("sharing.md", "proxy_pass").text
PROXY_OPTIONS = PROXY_COMMAND.removeprefix("holodeck test view").split()
PUBLIC_URL = PROXY_OPTIONS[PROXY_OPTIONS.index("--public-url") + 1]
PUBLIC_HOST = urlsplit(PUBLIC_URL).hostname
NGINX = """
daemon off; master_process off; user root; pid nginx.pid; error_log stderr; events {}
http {
  access_log access.log;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen 443 ssl http2;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    %s
  }
}
"""
NO_KEY = "This dashboard needs a link with a key"


@pytest.fixture(scope="module")
def hosts():
    with two_hosts() as both:
        yield both


@pytest.fixture(scope="module")
def browser(hosts, tmp_path_factory):
    """Chromium on the teammate's host, where the proxy's name stands for the server."""
    command = [*hosts[1].launcher, find_chromium() or unavailable("Chromium is not on PATH.")]
    script = tmp_path_factory.mktemp("teammate") / "chromium"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    script.chmod(0o755)
    with chromium(script, f"MAP {PUBLIC_HOST} {SERVER_ADDRESS}") as launched:
        yield launched


@pytest.fixture
def team(project, hosts):
    """A project on the server's host."""
    project.launcher = hosts[0].launcher
    project.write("agent.yaml", AGENT)
    write_run(project.results, results("pfp"))
    return project


@pytest.fixture
def gateway(hosts):
    hosts[0].ip(f"route add default via {TEAMMATE_ADDRESS}")
    yield
    hosts[0].ip("route delete default")


@contextmanager
def nginx(host, folder):
    """The manual's `location` block as it stands, in a server with a self-signed certificate."""
    folder.mkdir()
    request = f"req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN={PUBLIC_HOST}"
    subprocess.run([program("openssl"), *request.split()], cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(NGINX % LOCATION)
    command = [*host.launcher, program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: (folder / "nginx.pid").exists() or process.poll() is not None)  # It listens by then.
            assert process.poll() is None
            yield
        finally:
            process.terminate()


def open_failed_case(page):
    page.get_by_role("link", name="Explorer", exact=True).click()
    expect(page.locator(TITLE)).to_have_text("case 1")


def test_a_teammate_opens_the_team_link_sees_new_runs_and_sends_a_link_on(team, gateway, visit):
    with team.serve() as served:
        origin = f"http://{SERVER_ADDRESS}:{served.port}"
        assert served.link("Team").startswith(f"{origin}/?")
        page = visit(served.link("Team"))
        page.get_by_role("link", name="Summary", exact=True).click()
        expect(page.locator(".hd-headline")).to_contain_text("2 of 3")
        write_run(team.results, results("pfpp"), hour=1)
        expect(page.locator(".hd-headline")).to_contain_text("3 of 4")

        open_failed_case(page)
        expect(page.get_by_role("button", name="Share this run")).to_have_count(0)
        assert not page.evaluate("isSecureContext")  # So the browser has no clipboard API.
        link = copied(page)
        assert link.startswith(f"{origin}/Explorer?")
        expect(visit(link).locator(TITLE)).to_have_text("case 1")

        page.goto(f"{origin}/Explorer")
        expect(page.locator(TITLE)).to_have_text("case 1")
        expect(visit(f"{origin}/Explorer").get_by_text(NO_KEY)).to_be_visible()


def test_the_team_link_works_on_a_network_with_no_gateway(team, visit):
    with team.serve() as served:
        assert urlsplit(served.link("Team")).hostname == SERVER_ADDRESS
        open_failed_case(visit(served.link("Team")))


def test_the_documented_proxy_serves_everything_over_tls(team, hosts, visit, tmp_path):
    key = Keys(team.folder).add("Bo", "admin")

    def secure_visit(url):
        return visit(url, ignore_https_errors=True)

    with team.serve(*PROXY_OPTIONS, port=8501) as served, nginx(hosts[0], tmp_path / "nginx"):
        assert served.link("Team").startswith(f"{PUBLIC_URL}?")
        page = secure_visit(served.link("Team"))
        with page.expect_websocket() as opened:
            page.goto(f"{PUBLIC_URL}?login={key}")
        assert opened.value.url.startswith(PUBLIC_URL.replace("https:", "wss:"))
        open_failed_case(page)
        link = copied(page)
        assert link.startswith(f"{PUBLIC_URL}Explorer?")
        assert key not in link
        expect(secure_visit(link).locator(TITLE)).to_have_text("case 1")
        expect(secure_visit(f"{PUBLIC_URL}Explorer").get_by_text(NO_KEY)).to_be_visible()

        page.get_by_role("button", name="Download").click()
        with page.expect_download() as download:
            press(page, "CSV")
        assert "answer to case 1" in download.value.path().read_text()
        page.goto(f"{PUBLIC_URL}Explorer")  # The cookie alone signs the admin in.
        page.get_by_role("button", name="Share this run").click()
        press(page, "Make a link")
        shared = copied(page, "Copy")
        assert shared.startswith(f"{PUBLIC_URL}share/")
        expect(secure_visit(shared).get_by_text("case 1").first).to_be_visible()

        # Only a browser on the server itself gets the owner's cookie, which outlasts the local link.
        page.goto(f"{PUBLIC_URL}?{urlsplit(served.link('Local')).query}")
        cookies = [cookie for cookie in page.context.cookies() if cookie["name"].startswith("holodeck-")]
        assert {cookie["name"].rpartition("-")[2] for cookie in cookies} == {"viewer", "admin"}
        assert {(cookie["secure"], cookie["httpOnly"], cookie["path"]) for cookie in cookies} == {
            (True, True, "/evals/")
        }
    assert (tmp_path / "nginx" / "access.log").read_text() == ""
