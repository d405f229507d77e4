"""Which proxy the environment names for an address.

aiohttp can look this up itself, but does so in a thread for every request, ignores ALL_PROXY and networks in NO_PROXY,
and sends passwords from `~/.netrc`.
"""

import ipaddress
from contextlib import suppress
from urllib.request import getproxies

from yarl import URL

from holodeck.config.paths import is_web_address
from holodeck.errors import ConfigError


def proxy_for(address: URL) -> str | None:
    """Return the proxy's URL, or None if the address is reached directly. Raises ConfigError."""
    proxies = getproxies()
    kind = address.scheme if proxies.get(address.scheme) else "all"
    proxy = proxies.get(kind)
    if not proxy or any(_covers(entry.strip(), address) for entry in proxies.get("no", "").split(",")):
        return None
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    if not is_web_address(proxy):  # aiohttp would speak HTTP to a SOCKS proxy.
        raise ConfigError(
            f"{kind.upper()}_PROXY must be an HTTP proxy, such as http://host:3128. "
            f"To reach {address.host} directly, add it to NO_PROXY."
        )
    return proxy


def _covers(entry: str, address: URL) -> bool:
    """An entry of NO_PROXY is `*`, a network, or a domain with an optional scheme and port."""
    host = address.host or ""
    if entry == "*":
        return True
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    try:
        pattern = URL(entry if "://" in entry else f"all://{entry}")
    except ValueError:
        return False
    if pattern.scheme not in ("all", address.scheme) or pattern.explicit_port not in (None, address.port):
        return False
    domain = (pattern.host or "").removeprefix("*")
    return bool(domain) and (host == domain or host.endswith(f".{domain.removeprefix('.')}"))
