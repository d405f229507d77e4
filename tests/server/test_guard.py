import re
import stat
from contextlib import closing
from http.client import HTTPConnection

import pytest

from holodeck.config.user_dirs import state_folder
from holodeck.server.auth.keys import Keys
from tests.support.project import Project
from tests.support.web import PAGE, SOCKET, cookie_of, get, send

CLOSE_FRAME, POLICY_VIOLATION = 0x88, 1008


@pytest.fixture
def served(project):
    project.agent()
    with project.serve() as served:
        yield served


def test_nobody_reads_without_a_key_not_even_on_this_machine(project, served):
    for visitor in (
        {"anonymous": True},
        {"Host": "devbox.test"},
        {"Host": "localhost", "X_Forwarded_For": "127.0.0.1"},
    ):
        for path in ("/", "/Explorer?key=wrong&login=%C3%A9", "/_stcore/host-config", "/media/a.txt", "/favicon.png"):
            refused = get(served, path, **visitor, **PAGE, x_holodeck_visitor='{"role": "admin"}')
            assert (refused.status, "holodeck keys link" in refused.text) == (401, True)
            assert served.key not in refused.text + str(refused.headers)
        assert get(served, "/_stcore/stream", **SOCKET, **visitor).status == 403
        assert get(served, "/api/v1/packs", **visitor).status == 401
        assert get(served, "/_stcore/health", **visitor).status == 200
    link = project.run("keys", "link").out.split()[-1]
    assert link == served.link("Team").replace("agent=helper&", "")


def test_a_browser_that_opened_the_local_link_stays_signed_in_after_a_restart(project):
    project.agent()
    shares = "/api/v1/packs/helper/shares"
    with project.serve() as first:
        path = first.link("Local").removeprefix(first.url)
        own, elsewhere = cookie_of(get(first, path, anonymous=True)), cookie_of(get(first, path, Host="devbox.test"))
    with project.serve() as second:
        assert [get(second, "/Summary", Cookie=cookie).status for cookie in (own, elsewhere)] == [200, 200]
        assert [get(second, shares, Cookie=cookie).status for cookie in (own, elsewhere)] == [200, 403]
        project.run("keys", "rotate")
        assert get(second, "/Summary", Cookie=own).status == 401


def test_the_key_on_the_browsers_command_line_works_once(tmp_path):
    keys = Keys(tmp_path, login="a" * 32, one_time_login="b" * 32)
    assert keys.visitor(keys.redeem("b" * 32)).is_owner
    assert keys.visitor(keys.redeem("b" * 32)) is None


def test_the_team_key_works_under_any_host_and_leaves_a_cookie(served):
    first = get(served, f"/Summary?key={served.key}", Host="devbox.test", **PAGE)
    assert first.status == 200
    assert "HttpOnly" in first.headers["set-cookie"]
    assert first.headers["referrer-policy"] == "same-origin"
    teammate = {"Host": "devbox.test", "Origin": "http://devbox.test", "Cookie": cookie_of(first)}
    assert get(served, "/_stcore/stream", **SOCKET, **teammate).status == 101


def test_another_sites_page_can_neither_read_nor_change_anything(served):
    admin = {"Cookie": cookie_of(get(served, served.link("Local").removeprefix(served.url)))}
    dashboard = "/api/v1/packs/helper/dashboard"
    foreign = [{"Origin": origin} for origin in ("http://other.test", "http://127.0.0.1:1", "null")]
    foreign += [{"Sec_Fetch_Site": site, "Sec_Fetch_Dest": "script"} for site in ("cross-site", "same-site")]
    for page in foreign:
        assert get(served, f"/Summary?key={served.key}", **page).status == 403
        assert get(served, "/_stcore/stream", **page, **SOCKET, **admin).status == 403
        for method in ("GET", "POST", "DELETE", "OPTIONS"):
            reply = send(served, method, dashboard, {"tiles": []}, **page, **admin)
            assert (reply.status, reply.json["error"]) == (403, "forbidden")
            assert "access-control-allow-origin" not in reply.headers
    rebound = {"Host": f"other.test:{served.port}", "Origin": f"http://other.test:{served.port}"}
    assert [send(served, method, dashboard, {"tiles": []}, **rebound).status for method in ("GET", "POST")] == [401] * 2
    assert get(served, f"{dashboard}/block").json["saved"] is None
    assert (
        get(served, f"/Summary?key={served.key}", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document").status == 200
    )


def test_a_named_persons_address_holds_a_key_that_only_reads_and_ends_with_theirs(project, served):
    away = {"Host": "devbox.test", **PAGE}
    made = project.run("keys", "add", "Ann", "--role", "user", "--json").json
    assert made["link"] == f"{served.link('Team').partition('/?')[0]}/?login={made['key']}"
    first = get(served, f"/Summary?login={made['key']}", **away)
    passed_on = first.headers["location"]
    key = passed_on.removeprefix("/Summary?key=")
    assert key not in (made["key"], served.key)
    assert get(served, passed_on, **away).status == 200
    assert get(served, f"/Summary?key={served.key}", Cookie=cookie_of(first), **away).headers["location"] == passed_on
    assert send(served, "DELETE", "/api/v1/packs/helper/dashboard", key=key).status == 403
    assert made["key"] not in (state_folder(project.folder) / "keys.json").read_text()

    assert project.run("keys", "rotate").code == 0
    assert get(served, f"/?key={served.key}", **away).status == 401
    assert get(served, passed_on, **away).status == 200
    assert project.run("keys", "revoke", "ann").code == 0
    assert get(served, passed_on, Cookie=cookie_of(first), **away).status == 401
    assert not re.search(f"{made['key']}|{key}", served.log.read_text())


def test_damaged_keys_shut_everyone_out(project, served):
    (state_folder(project.folder) / "keys.json").write_text("{")
    refused = get(served, f"/?key={served.key}", anonymous=True)
    assert (refused.status, str(state_folder(project.folder)) in refused.text) == (503, False)
    assert "Deleting it revokes every link" in project.run("keys", "list").err


def test_the_login_key_leaves_the_address_at_once(served):
    response = get(served, served.link("Local").removeprefix(served.url))
    assert (response.status, response.headers["location"]) == (302, f"/?agent=helper&key={served.key}")
    assert "-admin=" in cookie_of(response)
    assert get(served, "//other.test/?a=1", **PAGE).headers["location"] == f"/other.test/?a=1&key={served.key}"


def test_the_team_key_lasts_and_is_bound_to_its_folder_but_the_login_does_not_last(project, tmp_path):
    project.agent()
    with project.serve() as first:
        login = first.link("Local").partition("?")[2]
    with project.serve() as second:
        assert second.key == first.key
        assert get(second, f"/?{login}", Host="devbox.test").status == 401
    other = Project(tmp_path / "other")
    other.agent()
    with other.serve() as third:
        assert get(third, f"/?key={first.key}", Host="devbox.test").status == 401
    assert stat.S_IMODE((state_folder(project.folder) / "keys.json").stat().st_mode) == 0o600


def test_a_visitor_has_the_role_of_their_key_and_no_more_and_no_longer(project, keys):
    project.agent()
    with project.serve("--host", "127.0.0.1", "--public-url", "https://devbox.test/evals") as served:
        claim = {"x_holodeck_visitor": '{"role": "admin"}'}
        assert get(served, "/api/v1/packs/helper/shares", key=keys["viewer"], **claim).status == 403

        cookie, *rules = get(served, f"/?login={keys['user']}", Host="devbox.test").headers["set-cookie"].split("; ")
        assert {"HttpOnly", "SameSite=Lax", "Secure", "Path=/evals/"} <= set(rules)

        with closing(HTTPConnection("127.0.0.1", served.port, timeout=10)) as connection:
            connection.request("GET", "/_stcore/stream", headers=SOCKET | {"Cookie": cookie})
            assert connection.getresponse().status == 101
            Keys(project.folder).revoke("user")
            frame = connection.sock.recv(4)
        assert (frame[0], int.from_bytes(frame[2:])) == (CLOSE_FRAME, POLICY_VIOLATION)
