"""A stand-in for the comments of GitHub's and GitLab's APIs, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

BOT = {"user": {"login": "github-actions[bot]"}, "author": {"id": 1}}
PERSON = {"user": {"login": "someone"}, "author": {"id": 2}}
TOKEN = "made-up-token-for-the-forge"

GH = """#!/bin/bash
# Takes the arguments of `gh api` that the workflow gives, and asks the stand-in.
shift; method=GET filter=empty data=()
while [ $# -gt 0 ]; do
  case $1 in
    --paginate | --silent) ;;
    --method) method=$2; shift ;;
    --jq) filter=$2; shift ;;
    --field) data=(--data-urlencode "${2/=@/@}"); shift ;;
    -*) exit 2 ;;
    *) path=$1 ;;
  esac
  shift
done
set -o pipefail
curl -sSf -X "$method" -H "Authorization: token $GH_TOKEN" "${data[@]}" "$FORGE/$path" | jq -r "$filter"
"""

_LISTS = ("/repos/acme/desk/issues/12/comments", "/projects/5/merge_requests/12/notes")
_SINGLE = {"PATCH": "/repos/acme/desk/issues/comments", "PUT": _LISTS[1]}


@contextmanager
def forge(comments):
    """Serve and change this list of comments on pull request 12, and yield the address."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url = urlsplit(self.path)
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            body = parse_qs(sent).get("body", [""])[0]
            parent, _, number = url.path.rpartition("/")
            reply = {}
            status = 200
            if TOKEN not in f"{self.headers['Authorization']} {self.headers['PRIVATE-TOKEN']}":
                status = 401
            elif url.path == "/user":
                reply = BOT["author"]
            elif url.path in _LISTS and self.command == "GET":  # For GitLab, one to a page.
                page = parse_qs(url.query).get("page")
                reply = comments[int(page[0]) - 1 : int(page[0])] if page else comments
            elif url.path in _LISTS and self.command == "POST":
                comments.append({"id": len(comments), "body": body, **BOT})
            elif parent == _SINGLE.get(self.command):
                comments[int(number)]["body"] = body
            else:
                status = 404
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_GET = do_POST = do_PUT = do_PATCH = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
