"""The routes that need no role: the status page, and share links."""

import functools
from collections.abc import Mapping
from datetime import UTC, datetime

from starlette.applications import Starlette
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from holodeck.api.errors import NotFoundError, RefusalError, UnavailableError
from holodeck.api.project import Project
from holodeck.reports.html.public import SharedRun, status_page, status_section
from holodeck.reports.html.tags import Html
from holodeck.runs.entry import RunEntry
from holodeck.runs.index import History
from holodeck.runs.store import UnreadableRunError
from holodeck.server.auth.keys import Keys
from holodeck.server.public_data import Public
from holodeck.server.responses import page_reply, refusal_page
from holodeck.tiles.board import View

_GONE = "This link has expired or been revoked, or only a part of it was copied."
_NOT_NOW = "Its owner has to mend a file first. Try again later."


class _Showcase:
    """One agent's public side. Anyone can ask for it without limit, so it is worked out once for each change."""

    def __init__(self, agent: Project) -> None:
        self.agent = agent
        self._public = functools.lru_cache(1)(functools.partial(Public, agent))
        self._section = functools.lru_cache(1)(self._draw_section)
        self._shared = functools.lru_cache(4)(self._open_shared)

    @property
    def public(self) -> Public:
        return self._public(self.agent.definition(), self.agent.reviews.load())

    def section(self) -> Html:
        try:
            minute = datetime.now(UTC).replace(second=0, microsecond=0)  # A range in days moves with the clock.
            return self._section(self.public, self.agent.history(), minute)
        except UnavailableError:
            return status_section(self.agent.name, None, self.agent.find_file)

    def _draw_section(self, public: Public, history: History, minute: datetime) -> Html:
        data = public.board([public.entry(run) for run in history.runs], View(now=minute))
        return status_section(self.agent.name, data, self.agent.find_file)

    def shared(self, run_id: str) -> SharedRun:
        try:
            return self._shared(self.public, self.agent.run(run_id))
        except NotFoundError:
            raise NotFoundError("The run that this link showed has been removed.") from None
        except (UnavailableError, UnreadableRunError):
            raise UnavailableError(_NOT_NOW) from None

    def _open_shared(self, public: Public, whole: RunEntry) -> SharedRun:
        run = public.entry(whole)
        tiles = public.board([run], View(runs=1, counts_partial_runs=True))
        results = public.open_run(run).report.results
        return SharedRun(run, tiles, results, public.reviews.of(run), public.has_metrics, self.agent.find_file)


def public_app(agents: Mapping[str, Project], keys: Keys, *, with_status: bool) -> Starlette:
    showcases = {agent_id: _Showcase(agent) for agent_id, agent in agents.items()}

    def status(_: Request) -> Response:
        if not with_status:
            raise NotFoundError("The status page is off. `holodeck test view --status-page` turns it on.")
        return page_reply(status_page([showcase.section() for showcase in showcases.values()]))

    def shared(request: Request) -> SharedRun:
        try:
            share = keys.shared(request.path_params["key"])
        except UnavailableError:
            raise UnavailableError(_NOT_NOW) from None
        if not share or share.agent not in showcases:
            raise NotFoundError(_GONE)
        return showcases[share.agent].shared(share.run)

    def share_page(request: Request) -> Response:
        def number(name: str) -> int:
            text = request.query_params.get(name, "")
            return int(text) if text.isdecimal() and len(text) < 10 else 0

        run, files_at = shared(request), f"{request.path_params['key']}/files/"
        position = number("attempt")
        return page_reply(run.attempt_page(position, files_at) if position else run.page(number("page"), files_at))

    def share_file(request: Request) -> Response:
        if not (download := shared(request).download(request.path_params["name"])):
            raise NotFoundError("This run shares no such file.")
        # Never as its own type: a recorded page must not run in the dashboard's origin.
        headers = {"cache-control": "no-store"}
        return FileResponse(download.path, 200, headers, "application/octet-stream", filename=download.file_name)

    def refusal(_: Request, error: Exception) -> Response:
        return refusal_page(error if isinstance(error, RefusalError) else NotFoundError(_GONE))

    routes = [
        Route("/status", status),
        Route("/share/{key}", share_page),
        Route("/share/{key}/files/{name}", share_file),
    ]
    app = Starlette(routes=routes, exception_handlers={RefusalError: refusal, 404: refusal})
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.router.redirect_slashes = False  # It would leave out a proxy's sub-path.
    return app
