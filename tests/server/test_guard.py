import http.client
import stat
from contextlib import closing

import pytest

from holodeck.folders import state_folder
from tests.support.project import Project

PAGE = {"Accept": "text/html"}
SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}


@pytest.fixture
def served(project):
    project.agent()
    with project.serve() as served:
        yield served


def get(served, path, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", served.port, timeout=10)) as connection:
        connection.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        response.text = "" if response.status == 101 else response.read().decode(errors="replace")
        return response


def cookie_of(response):
    return "; ".join(value.partition(";")[0] for value in response.headers.get_all("set-cookie"))


def test_only_a_direct_local_visit_reads_without_a_key(served):
    assert get(served, "/Summary").status == 200
    assert get(served, "/_stcore/stream", **SOCKET).status == 101
    for stranger in (
        {"Host": "devbox.test"},
        {"Host": "localhost.devbox.test"},
        {"X_Forwarded_For": "127.0.0.1"},
        {"Forwarded": "for=x"},
    ):
        for path in (
            "/",
            "/Explorer?key=wrong&login=%C3%A9",
            "/_stcore/health",
            "/_stcore/host-config",
            "/media/a.txt",
            "/favicon.png",
        ):
            refused = get(served, path, **stranger, x_holodeck_role="admin")
            assert (refused.status, "Ask the person" in refused.text) == (401, True)
        assert get(served, "/_stcore/stream", **SOCKET, **stranger).status == 403


def test_the_team_key_works_under_any_host_and_leaves_a_cookie(served):
    first = get(served, f"/Summary?key={served.key}", Host="devbox.test", **PAGE)
    assert first.status == 200
    assert "HttpOnly" in first.headers["set-cookie"]
    assert first.headers["referrer-policy"] == "same-origin"
    teammate = {"Host": "devbox.test", "Origin": "http://devbox.test", "Cookie": cookie_of(first)}
    assert get(served, "/_stcore/stream", **SOCKET, **teammate).status == 101


def test_another_sites_page_gets_nothing_even_with_a_key(served):
    for origin in ("http://other.test", "http://127.0.0.1:1", "null"):
        assert get(served, f"/Summary?key={served.key}", Origin=origin).status == 403
        assert get(served, "/_stcore/stream", Origin=origin, **SOCKET).status == 403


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
    assert stat.S_IMODE((state_folder(project.folder) / "secret").stat().st_mode) == 0o600
