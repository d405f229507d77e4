"""Plain HTTP to a served dashboard, with no redirects followed and no cookies kept."""

import http.client
import json
from contextlib import closing

PAGE = {"Accept": "text/html"}
SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}
API = "/api/v1/packs"


def send(served, method, path, body=None, *, key=None, anonymous=False, **headers):
    """A body that is not bytes is sent as JSON, and `key` as a bearer token.

    A visitor on this machine has the team link's cookie, unless they are anonymous or bring a key of their own.
    """
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if not (key or anonymous or "Host" in headers):
        headers.setdefault("Cookie", "=".join(served.cookie))
    headers |= {"Authorization": f"Bearer {key}"} if key else {}
    content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    with closing(http.client.HTTPConnection("127.0.0.1", served.port, timeout=30)) as connection:
        connection.request(method, path, content, headers)
        response = connection.getresponse()
        response.text = "" if response.status == 101 else response.read().decode(errors="replace")
    is_json = response.text and response.headers.get_content_type() == "application/json"
    response.json = json.loads(response.text) if is_json else None
    return response


def get(served, path, **headers):
    return send(served, "GET", path, **headers)


def cookie_of(response):
    return "; ".join(value.partition(";")[0] for value in response.headers.get_all("set-cookie"))
