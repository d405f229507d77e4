"""The HTTP API. The guard has admitted the visitor, and each change checks the role for itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pydantic_core
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from holodeck.api import queries
from holodeck.api.errors import NotFoundError, RefusalError, UnavailableError
from holodeck.api.project import Project, agent_named
from holodeck.config.problems import suggest
from holodeck.runs.store import UnreadableRunError
from holodeck.server.auth.keys import USUAL_DAYS, Keys, Share
from holodeck.server.auth.roles import Visitor
from holodeck.server.errors import TooLargeError
from holodeck.server.responses import json_reply, refusal_json
from holodeck.server.saved_dashboards import drop_dashboard, save_dashboard
from holodeck.tiles.block import BadDashboardError

MOST_BODY_BYTES = 256 * 1024
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


@dataclass(frozen=True)
class Call:
    request: Request
    body: bytes
    agents: Mapping[str, Project]
    keys: Keys
    team_url: str

    @property
    def visitor(self) -> Visitor:
        return Visitor.of(self.request.headers)

    @property
    def agent(self) -> Project:
        return agent_named(self.agents, self.request.path_params["id"])

    @property
    def revision(self) -> str | None:
        wanted = self.request.headers.get("if-match", "*")
        return None if wanted == "*" else wanted.strip('"')

    def takes(self, *names: str) -> None:
        for name in self.request.query_params.keys() - {*names, "key"}:
            raise RefusalError(f"this takes no {name!r}. {suggest(name, names)}".strip())

    def number(self, name: str) -> int | None:
        text = self.request.query_params.get(name)
        if text is not None and not (text.isascii() and text.isdecimal() and len(text) < 12):
            raise RefusalError(f"{name} must be a whole number.")
        return None if text is None else int(text)

    def json(self) -> dict[str, Any]:
        try:
            data = pydantic_core.from_json(self.body or b"{}", allow_inf_nan=False)
        except ValueError as error:
            raise RefusalError(f"the body is not JSON: {error}.") from None
        if not isinstance(data, dict):
            raise RefusalError("the body must be a JSON object.")
        return data


def list_agents(call: Call) -> Any:
    return {"packs": [queries.agent_data(agent) for agent in call.agents.values()]}


def get_agent(call: Call) -> Any:
    return queries.agent_data(call.agent)


def get_dashboard(call: Call) -> Any:
    call.takes("runs", "days", "filter")
    pairs = [text.partition("=") for text in call.request.query_params.getlist("filter")]
    filters = {name.strip(): value for name, sign, value in pairs if sign}
    if len(filters) != len(pairs):
        raise RefusalError("write each filter as filter=NAME=VALUE, and give each name once.")
    return queries.dashboard_data(call.agent, call.number("runs"), call.number("days"), filters)


def get_block(call: Call) -> Any:
    definition = call.agent.definition()
    saved = definition.saved and {"by": definition.saved.by, "at": definition.saved.at}
    return {"dashboard": definition.require_valid()[1].written(), "saved": saved, "revision": definition.revision}


def get_names(call: Call) -> Any:
    return call.agent.definition().names(call.agent.history())


def post_dashboard(call: Call) -> Any:
    """The range and the filters stay as they are, unless the body has them."""
    agent = call.agent
    call.visitor.require("user", "change the dashboard")
    try:
        block = call.json()
    except RefusalError as error:
        raise BadDashboardError(str(error)) from None
    if block.get("tiles") is None and block.get("groups") is None:
        raise BadDashboardError("send {tiles: [...]} or {groups: [...]}.")
    present = dashboard.written() if (dashboard := agent.definition().dashboard) else {}
    kept = ["filters"] if block.keys() & {"runs", "days"} else ["filters", "runs", "days"]
    save_dashboard(agent, call.visitor, {key: present[key] for key in kept if key in present} | block, call.revision)
    return get_block(call)


def delete_dashboard(call: Call) -> Any:
    drop_dashboard(call.agent, call.visitor, call.revision)
    return get_block(call)


def list_runs(call: Call) -> Any:
    call.takes("limit", "offset")
    limit = call.number("limit")
    return queries.runs_data(call.agent, 50 if limit is None else limit, call.number("offset") or 0)


def get_run(call: Call) -> Any:
    return call.agent.whole_run(queries.named_run(call.agent, call.request.path_params["run"]))


def get_comparison(call: Call) -> Any:
    call.takes("base", "new")
    query = call.request.query_params
    return queries.comparison_data(call.agent, query.get("base", "previous"), query.get("new", "latest"))


def list_shares(call: Call) -> Any:
    return {"shares": [_share_data(call, share) for share in call.keys.shares(call.visitor, call.agent.id)]}


def post_share(call: Call) -> Any:
    call.visitor.require("admin", "share a run")
    body = call.json()
    run, days = body.get("run"), body.get("days", USUAL_DAYS)
    if body.keys() - {"run", "days"} or not isinstance(run, str) or type(days) not in (int, float, type(None)):
        raise RefusalError('send {"run": ID}, and "days": NUMBER, or null for a link that never expires.')
    share = call.keys.share(call.visitor, call.agent.id, queries.named_run(call.agent, run).id, days)
    return _share_data(call, share)


def delete_share(call: Call) -> Any:
    call.keys.unshare(call.visitor, call.agent.id, call.request.path_params["share"])
    return list_shares(call)


def _share_data(call: Call, share: Share) -> dict[str, Any]:
    return share.model_dump(exclude={"key"}) | {"link": share.link(call.team_url)}


ROUTES: dict[str, dict[str, Callable[[Call], Any]]] = {
    "/api/v1/packs": {"GET": list_agents},
    "/api/v1/packs/{id}": {"GET": get_agent},
    "/api/v1/packs/{id}/dashboard": {"GET": get_dashboard, "POST": post_dashboard, "DELETE": delete_dashboard},
    "/api/v1/packs/{id}/dashboard/block": {"GET": get_block},
    "/api/v1/packs/{id}/dashboard/names": {"GET": get_names},
    "/api/v1/packs/{id}/runs": {"GET": list_runs},
    "/api/v1/packs/{id}/runs/{run}": {"GET": get_run},
    "/api/v1/packs/{id}/compare": {"GET": get_comparison},
    "/api/v1/packs/{id}/shares": {"GET": list_shares, "POST": post_share},
    "/api/v1/packs/{id}/shares/{share}": {"DELETE": delete_share},
}


def api_routes(agents: Mapping[str, Project], keys: Keys, team_url: str) -> list[Route]:
    def route(path: str, handlers: Mapping[str, Callable[[Call], Any]]) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                if not handlers:
                    raise NotFoundError("there is no such route. /api/v1/packs lists the agents.")
                if not (handler := handlers.get("GET" if request.method == "HEAD" else request.method)):
                    allowed = ", ".join(handlers)
                    return json_reply({"error": "bad_method", "message": f"use {allowed}."}, 405, allow=allowed)
                call = Call(request, await _body(request), agents, keys, team_url)
                return await run_in_threadpool(lambda: json_reply(handler(call)))
            except BadDashboardError as error:
                return json_reply({"error": "bad_dashboard", "message": str(error), "place": error.place}, 400)
            except UnreadableRunError as error:
                return refusal_json(UnavailableError(f"this run cannot be opened: {error}."))
            except RefusalError as error:
                return refusal_json(error)

        return Route(path, endpoint, methods=_METHODS)

    # Without the last two, Streamlit would answer an unknown route with the app's HTML.
    return [route(path, handlers) for path, handlers in {**ROUTES, "/api": {}, "/api/{rest:path}": {}}.items()]


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BODY_BYTES:
                raise TooLargeError(f"a body may have {MOST_BODY_BYTES // 1024} KB.")
    except ClientDisconnect:
        raise RefusalError("the body was cut off.") from None
    return bytes(body)
