"""Which proxy the environment names for an address.

aiohttp can look this up itself, but does so in a thread for every request, ignores ALL_PROXY and networks in NO_PROXY,
and sends passwords from `~/.netrc`.
"""

import ipaddress
from contextlib import suppress
from urllib.request import getproxies

from yarl import URL


def proxy_for(address: URL) -> str | None:
    """Return the proxy's URL, or None if the address is reached directly."""
    proxies = getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or any(_covers(entry.strip(), address) for entry in proxies.get("no", "").split(",")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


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
