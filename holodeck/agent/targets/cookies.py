"""The cookies that a service sets. They go back to it in the later turns of the same attempt."""

import re
from urllib.parse import unquote

import aiohttp
from yarl import URL

from holodeck.agent.targets.session import TargetSession
from holodeck.redaction.names import is_secret_name, looks_like_a_token

_NAMES_A_SESSION = re.compile(r"(?i)sess|sid")


def note_secret_cookies(response: aiohttp.ClientResponse, session: TargetSession) -> None:
    """Have those redacted that could be credentials. A language or a time zone is none."""
    for name, cookie in response.cookies.items():
        if looks_like_a_token(cookie.value) or is_secret_name(name) or _NAMES_A_SESSION.search(name):
            session.keep_secret(cookie.value)
            session.keep_secret(unquote(cookie.value))


def keep_cookies(response: aiohttp.ClientResponse, session: TargetSession) -> None:
    """Keep what a reply has set."""
    if not response.cookies:
        return
    if session.cookies is None:
        # A service under test often has a bare IP address, and sets Secure cookies without TLS.
        origin = response.url.origin()
        session.cookies = aiohttp.CookieJar(unsafe=True, quote_cookie=False, treat_as_secure_origin=origin)
    session.cookies.update_cookies(response.cookies, response.url)


def add_cookies(headers: dict[str, str], url: str, session: TargetSession) -> None:
    """Add the cookies for this address. Each takes the place of one of its name in the user's own header."""
    if session.cookies is None:
        return
    issued = session.cookies.filter_cookies(URL(url))
    if not issued:
        return
    header = next((name for name in headers if name.lower() == "cookie"), "Cookie")
    own = [pair.strip() for pair in headers.get(header, "").split(";")]
    kept = [pair for pair in own if pair and pair.partition("=")[0] not in issued]
    headers[header] = "; ".join([*kept, *(f"{name}={cookie.coded_value}" for name, cookie in issued.items())])
