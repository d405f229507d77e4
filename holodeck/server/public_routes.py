"""The routes that need no role: the status page, and share links."""

import functools
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from starlette.applications import Starlette
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from holodeck.api.board_cache import BoardCache
from holodeck.api.errors import NotFoundError, RefusalError, UnavailableError
from holodeck.api.project import Project
from holodeck.reports.html.public import SharedRun
from holodeck.reports.html.status import status_page, status_section, unavailable_section
from holodeck.reports.html.tags import Html
from holodeck.runs.entry import RunEntry
from holodeck.runs.store import UnreadableRunError
from holodeck.server.auth.keys import Keys
from holodeck.server.public_data import Public
from holodeck.server.query_params import whole_number
from holodeck.server.responses import page_reply, refusal_page
from holodeck.tiles.board import View

_GONE = "This link has expired or been revoked, or only a part of it was copied."
_NOT_NOW = "The agent's configuration has an error. Try again later, or tell the person who sent this link."


class _PublicPages:
    """One agent's public pages. Anyone can ask for them without limit, so they are made once for each change."""

    def __init__(self, agent: Project) -> None:
        self.agent = agent
        self._public = functools.lru_cache(1)(functools.partial(Public, agent))
        self._sections = BoardCache(self._draw_section, size=1)
        self._shared = functools.lru_cache(4)(self._open_shared)

    @property
    def public(self) -> Public:
        """The public data as it is now. Raises UnavailableError."""
        return self._public(self.agent.definition(), self.agent.reviews.load(self.agent.history().runs))

    def section(self) -> Html:
        """Return the agent's part of the status page."""
        try:
            public = self.public
        except UnavailableError:
            return unavailable_section(self.agent.name)
        return self._sections.get(public, public.dashboard, self.agent.history().runs, View())

    def _draw_section(self, public: Public, runs: Sequence[RunEntry], view: View) -> Html:
        stripped = [public.entry(run) for run in runs]
        last_run_at = runs[-1].created_at if runs else None
        standings = public.standings(stripped, view)
        data = public.board(stripped, view)
        return status_section(self.agent.name, data, standings, last_run_at, self.agent.find_file)

    def shared(self, run_id: str) -> SharedRun:
        """Return a run as its share link shows it."""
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
        return SharedRun(run, tiles, results, public.reviews.given_on(run), public.has_metrics, self.agent.find_file)


def public_app(agents: Mapping[str, Project], keys: Keys, *, with_status: bool) -> Starlette:
    """Return the app that serves /status and /share to visitors without a key."""
    pages = {agent_id: _PublicPages(agent) for agent_id, agent in agents.items()}

    def status(_: Request) -> Response:
        if not with_status:
            raise NotFoundError("The status page is off. `holodeck test view --status-page` turns it on.")
        return page_reply(status_page([each.section() for each in pages.values()], datetime.now(UTC)))

    def shared(request: Request) -> SharedRun:
        try:
            share = keys.shared(request.path_params["key"])
        except UnavailableError:
            raise UnavailableError(_NOT_NOW) from None
        if not share or share.agent not in pages:
            raise NotFoundError(_GONE)
        return pages[share.agent].shared(share.run)

    def share_page(request: Request) -> Response:
        run = shared(request)
        files_at = f"{request.path_params['key']}/files/"
        position = whole_number(request.query_params.get("attempt"))
        if position:
            return page_reply(run.attempt_page(position, files_at))
        page = whole_number(request.query_params.get("page")) or 0
        return page_reply(run.page(page, files_at))

    def share_file(request: Request) -> Response:
        download = shared(request).download(request.path_params["name"])
        if not download:
            raise NotFoundError("This run shares no such file.")
        # Never as its own type: a recorded page must not run in the dashboard's origin.
        headers = {"cache-control": "no-store"}
        return FileResponse(download.path, 200, headers, "application/octet-stream", filename=download.file_name)

    def refusal(_: Request, error: Exception) -> Response:
        if isinstance(error, RefusalError):
            return refusal_page(error)
        return refusal_page(NotFoundError(_GONE))

    routes = [
        Route("/status", status),
        Route("/share/{key}", share_page),
        Route("/share/{key}/files/{name}", share_file),
    ]
    app = Starlette(routes=routes, exception_handlers={RefusalError: refusal, 404: refusal})
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.router.redirect_slashes = False  # It would leave out a proxy's sub-path.
    return app
