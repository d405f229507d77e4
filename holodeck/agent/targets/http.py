"""`target: {http: {url, headers, body, response, stream, session}}`."""

import re
from functools import partial
from urllib.parse import quote

from holodeck.agent.targets.base import TargetRequest
from holodeck.agent.targets.placeholders import lacks_session_id, names_used, text_of, values_for
from holodeck.agent.targets.replies import ReplyReader
from holodeck.agent.targets.request_body import RequestBody
from holodeck.agent.targets.service import HttpRequest, Service
from holodeck.config.loader import AgentFile
from holodeck.config.schema.target import SESSION_ID, HttpTarget, SessionHeader
from holodeck.config.templates import fill_text, names_in, plain_name

_ID_IN_A_QUERY = re.compile(rf"(?<=[?&])[^&=]+=\{{\{{\s*{SESSION_ID}\s*\}}\}}(&|$)")


class HttpService(Service):
    """A service with a request and a reply of its own."""

    def __init__(self, config: HttpTarget, file: AgentFile) -> None:
        id_header = config.session.header if isinstance(config.session, SessionHeader) else None
        super().__init__(ReplyReader(config), id_header=id_header)
        self._config = config
        self._agent = file.agent
        self._body = RequestBody(config, file.source.find(("target", "http", "body")).value)
        self._headers = config.headers or {}
        self.takes = names_used(file.agent)
        if id_header and SESSION_ID not in self.takes:
            self._headers = self._headers | {id_header: f"{{{{{SESSION_ID}}}}}"}
            self.takes.add(SESSION_ID)

    def build(self, request: TargetRequest) -> HttpRequest:
        """Return the request for one turn. Until a session id is issued, what would carry it is left out."""
        config = self._config
        values = values_for(request, text_of(request, "an HTTP target"), self._agent, config.session)
        url = config.url
        templates = self._headers
        if lacks_session_id(values):
            url = _ID_IN_A_QUERY.sub("", url).rstrip("?&")
            templates = {name: value for name, value in templates.items() if not _has_the_id(value)}
        headers = {name: fill_text(value, values) for name, value in templates.items()}
        payload = self._body.payload(values, headers)
        return HttpRequest(config.method, fill_text(url, values, partial(quote, safe="")), headers, payload)


def _has_the_id(template: str) -> bool:
    return SESSION_ID in map(plain_name, names_in(template))
