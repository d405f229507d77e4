"""The HTTP API. The guard has admitted the visitor, and each change checks the role for itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pydantic_core
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from holodeck.api import case_queries, queries, why_queries
from holodeck.api.errors import NotFoundError, RefusalError, UnavailableError
from holodeck.api.project import Project, agent_named
from holodeck.config.problems import suggest
from holodeck.reports import retests
from holodeck.runs.reasons import reasons
from holodeck.runs.store import UnreadableRunError
from holodeck.server.auth.keys import DEFAULT_DAYS, Keys, Share
from holodeck.server.auth.roles import Visitor
from holodeck.server.errors import TooLargeError
from holodeck.server.query_params import whole_number
from holodeck.server.responses import json_reply, refusal_json
from holodeck.server.reviews import default_reviewer, tag_attempt
from holodeck.server.saved_dashboards import drop_dashboard, save_dashboard
from holodeck.tiles.block import BadDashboardError, Dashboard

MOST_BODY_BYTES = 256 * 1024
_DEFAULT_LIMIT = 50
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


@dataclass(frozen=True)
class Call:
    """One request, with all that its handler needs."""

    request: Request
    body: bytes
    agents: Mapping[str, Project]
    keys: Keys
    team_url: str

    @property
    def visitor(self) -> Visitor:
        """Who made the request."""
        return Visitor.of(self.request.headers)

    @property
    def agent(self) -> Project:
        """The agent that the path names."""
        return agent_named(self.agents, self.request.path_params["id"])

    @property
    def revision(self) -> str | None:
        """The revision of the dashboard that a change must find, if the request names one."""
        wanted = self.request.headers.get("if-match", "*")
        if wanted == "*":
            return None
        return wanted.strip('"')

    def allow_only(self, *names: str) -> None:
        """Refuse any other query parameter."""
        for name in self.request.query_params:
            if name not in (*names, "key"):
                raise RefusalError(f"this takes no {name!r}. {suggest(name, names)}".strip())

    def number(self, name: str) -> int | None:
        """Return a query parameter as a number, or None if it is not given."""
        text = self.request.query_params.get(name)
        number = whole_number(text)
        if text is not None and number is None:
            raise RefusalError(f"{name} must be a whole number.")
        return number

    def json(self) -> dict[str, Any]:
        """Return the body, which must be a JSON object."""
        try:
            data = pydantic_core.from_json(self.body or b"{}", allow_inf_nan=False)
        except ValueError as error:
            raise RefusalError(f"the body is not JSON: {error}.") from None
        if not isinstance(data, dict):
            raise RefusalError("the body must be a JSON object.")
        return data


def list_agents(call: Call) -> Any:
    """List the agents that are served."""
    return {"packs": [queries.agent_data(agent) for agent in call.agents.values()]}


def get_agent(call: Call) -> Any:
    """Describe one agent."""
    return queries.agent_data(call.agent)


def get_dashboard(call: Call) -> Any:
    """Return the tiles' data, for a range and filters."""
    call.allow_only("runs", "days", "filter")
    pairs = [text.partition("=") for text in call.request.query_params.getlist("filter")]
    filters = {name.strip(): value for name, sign, value in pairs if sign}
    if len(filters) != len(pairs):
        raise RefusalError("write each filter as filter=NAME=VALUE, and give each name once.")
    return queries.dashboard_data(call.agent, call.number("runs"), call.number("days"), filters)


def get_block(call: Call) -> Any:
    """Return the dashboard as it would be written in the agent file, with its revision."""
    definition = call.agent.definition()
    _, dashboard = definition.require_valid()
    saved = None
    if definition.saved:
        saved = {"by": definition.saved.by, "at": definition.saved.at}
    return {"dashboard": dashboard.written(), "saved": saved, "revision": definition.revision}


def get_names(call: Call) -> Any:
    """Return the names that a tile's fields can take."""
    return call.agent.definition().names(call.agent.history())


def post_dashboard(call: Call) -> Any:
    """Save a dashboard. The range and the filters stay as they are, unless the body has them."""
    agent = call.agent
    call.visitor.require("user", "change the dashboard")
    try:
        block = call.json()
    except RefusalError as error:
        raise BadDashboardError(str(error)) from None
    if block.get("tiles") is None and block.get("groups") is None:
        raise BadDashboardError("send {tiles: [...]} or {groups: [...]}.")
    block = _settings_to_keep(agent.definition().dashboard, block) | block
    save_dashboard(agent, call.visitor, block, call.revision)
    return get_block(call)


def _settings_to_keep(present: Dashboard | None, block: Mapping[str, Any]) -> dict[str, Any]:
    if not present:
        return {}
    kept = ["filters"]
    if "runs" not in block and "days" not in block:
        kept += ["runs", "days"]
    written = present.written()
    return {key: written[key] for key in kept if key in written}


def delete_dashboard(call: Call) -> Any:
    """Drop the saved dashboard."""
    drop_dashboard(call.agent, call.visitor, call.revision)
    return get_block(call)


def list_runs(call: Call) -> Any:
    """List a page of runs, newest first."""
    call.allow_only("limit", "offset")
    limit = call.number("limit")
    if limit is None:
        limit = _DEFAULT_LIMIT
    return queries.runs_data(call.agent, limit, call.number("offset") or 0)


def get_run(call: Call) -> Any:
    """Return the whole of a run, with why each attempt did not pass, and what its retests showed."""
    run = call.agent.cached_run(call.agent.stored_side(call.request.path_params["run"]).last)
    data = run.model_dump(mode="json")
    for result, written in zip(run.report.results, data["report"]["results"], strict=True):
        written["reasons"] = reasons(result)
    for retest, written in zip(run.report.retests, data["report"]["retests"], strict=True):
        written["result"]["reasons"] = reasons(retest.result)
    confirmation = run.metadata.confirmation
    data["retests"] = retests.data(confirmation) if confirmation else None
    return data


def get_why(call: Call) -> Any:
    """Return a run's failures grouped by cause and its patterns, or a page of the attempts behind one of them."""
    run = call.request.path_params["run"]
    query = call.request.query_params
    if "group" in query:
        call.allow_only("group", "offset")
        return why_queries.group_data(call.agent, run, query["group"], call.number("offset") or 0)
    call.allow_only("base", "group")
    return why_queries.why_data(call.agent, run, query.get("base"))


def list_causes(call: Call) -> Any:
    """List the causes that reviewers have given so far, the most used first."""
    return {"causes": call.agent.state().reviews.causes_used}


def post_causes(call: Call) -> Any:
    """Set the causes that the visitor gives an attempt, and return everybody's."""
    call.visitor.require("user", "tag an attempt")
    body = call.json()
    case, repeat, causes = body.get("case"), body.get("repeat", 1), body.get("causes")
    has_texts = isinstance(causes, list) and all(isinstance(cause, str) for cause in causes)
    if body.keys() - {"case", "repeat", "causes"} or not (isinstance(case, str) and type(repeat) is int and has_texts):
        raise RefusalError('send {"case": NAME, "repeat": NUMBER, "causes": [TEXT, ...]}.')
    run = call.agent.stored_side(call.request.path_params["run"]).last
    reviewer = default_reviewer(call.agent, call.visitor)
    tag_attempt(call.agent, call.visitor, run, (case, repeat), body["causes"], reviewer)
    given = call.agent.state().reviews.causes_of(run).get((case, repeat), [])
    return {"run": run.id, "case": case, "repeat": repeat, "causes": given}


def get_trace(call: Call) -> Any:
    """Return a page of the outline of an attempt's trace."""
    call.allow_only("case", "repeat", "within", "minor", "offset")
    within = call.request.query_params.get("within")
    offset = call.number("offset") or 0
    return case_queries.trace_data(call.agent, *_attempt(call), within, offset, with_minor=bool(call.number("minor")))


def get_spans(call: Call) -> Any:
    """Return some spans of an attempt's trace in full."""
    call.allow_only("case", "repeat", "id")
    return case_queries.chosen_spans_data(call.agent, *_attempt(call), call.request.query_params.getlist("id"))


def _attempt(call: Call) -> tuple[str, str, int | None]:
    case = call.request.query_params.get("case")
    if not case:
        raise RefusalError("name the case, as case=NAME.")
    return call.request.path_params["run"], case, call.number("repeat")


def get_comparison(call: Call) -> Any:
    """Compare two runs or prompt versions."""
    call.allow_only("base", "new")
    query = call.request.query_params
    return queries.comparison_data(call.agent, query.get("base", "previous"), query.get("new", "latest"))


def list_shares(call: Call) -> Any:
    """List the agent's live share links."""
    return {"shares": [_share_data(call, share) for share in call.keys.shares(call.visitor, call.agent.id)]}


def post_share(call: Call) -> Any:
    """Make a share link for a run."""
    call.visitor.require("admin", "share a run")
    body = call.json()
    run = body.get("run")
    days = body.get("days", DEFAULT_DAYS)
    if body.keys() - {"run", "days"} or not isinstance(run, str) or type(days) not in (int, float, type(None)):
        raise RefusalError('send {"run": ID}, and "days": NUMBER, or null for a link that never expires.')
    share = call.keys.share(call.visitor, call.agent.id, call.agent.stored_side(run).last.id, days)
    return _share_data(call, share)


def delete_share(call: Call) -> Any:
    """Revoke a share link."""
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
    "/api/v1/packs/{id}/runs/{run}/why": {"GET": get_why},
    "/api/v1/packs/{id}/runs/{run}/causes": {"POST": post_causes},
    "/api/v1/packs/{id}/causes": {"GET": list_causes},
    "/api/v1/packs/{id}/runs/{run}/trace": {"GET": get_trace},
    "/api/v1/packs/{id}/runs/{run}/spans": {"GET": get_spans},
    "/api/v1/packs/{id}/compare": {"GET": get_comparison},
    "/api/v1/packs/{id}/shares": {"GET": list_shares, "POST": post_share},
    "/api/v1/packs/{id}/shares/{share}": {"DELETE": delete_share},
}


def api_routes(agents: Mapping[str, Project], keys: Keys, team_url: str) -> list[Route]:
    """Return the API's routes over these agents."""

    def route(path: str, handlers: Mapping[str, Callable[[Call], Any]]) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                if not handlers:
                    raise NotFoundError("there is no such route. /api/v1/packs lists the agents.")
                method = "GET" if request.method == "HEAD" else request.method
                handler = handlers.get(method)
                if not handler:
                    allowed = ", ".join(handlers)
                    return json_reply({"error": "bad_method", "message": f"use {allowed}."}, 405, allow=allowed)
                call = Call(request, await _read_body(request), agents, keys, team_url)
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


async def _read_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BODY_BYTES:
                raise TooLargeError(f"a request body may be at most {MOST_BODY_BYTES // 1024} KB.")
    except ClientDisconnect:
        raise RefusalError("the body was cut off.") from None
    return bytes(body)
