"""Where the dashboard listens, and the addresses by which people reach it."""

import ipaddress
import os
import re
import socket
import struct
import sys
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

_EVERY_INTERFACE = ("0.0.0.0", "::")
_PORTS = {"http": 80, "https": 443}
# From netdevice(7).
_SIOCGIFFLAGS = 0x8913
_SIOCGIFADDR = 0x8915
_IFF_RUNNING = 0x40


@dataclass(frozen=True)
class Listener:
    """The host and port that the dashboard listens on."""

    host: str
    port: int
    public_url: str | None = None
    """Where a reverse proxy serves the dashboard, without a closing slash."""

    @property
    def base_path(self) -> str:
        """The sub-path under which a proxy serves it, or nothing."""
        return urlsplit(self.public_url or "").path

    @property
    def is_private(self) -> bool:
        """Whether only this machine can connect."""
        return self.host == "localhost" or is_loopback(self.host)

    @property
    def own_host(self) -> str:
        """The host by which this machine reaches it."""
        if self.host in (*_EVERY_INTERFACE, "127.0.0.1"):
            return "localhost"
        return self.host

    @property
    def local_url(self) -> str:
        """The address for a browser on this machine."""
        return self._url(self.own_host) + self.base_path

    @property
    def team_url(self) -> str:
        """The address for other machines."""
        if self.public_url:
            return self.public_url
        if self.host in _EVERY_INTERFACE:
            return self._url(_network_address())
        return self._url(self.host)

    def check_port(self) -> None:
        """Raise OSError if the port cannot be listened on."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        with socket.socket(family) as probe:
            if os.name != "nt":  # Lets a port be reused right after a restart. On Windows it would hide a busy one.
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((self.host, self.port))

    def _url(self, host: str) -> str:
        if ":" in host:
            host = f"[{host}]"
        return f"http://{host}:{self.port}"


def is_loopback(address: str) -> bool:
    """Say whether this IP address is the machine's own."""
    try:
        return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def as_public_url(written: str) -> str:
    """Return a URL in the form in which a browser sends it. Raises ValueError."""
    url = urlsplit(written.strip())
    is_plain = not (url.query or url.fragment or url.username) and re.fullmatch(r"(/[\w~-][\w.~-]*)*/*", url.path, re.A)
    if url.scheme not in _PORTS or not url.hostname or not is_plain:
        raise ValueError(written)
    host = _host_in_url(url.hostname)
    if url.port not in (None, _PORTS[url.scheme]):
        host += f":{url.port}"
    return f"{url.scheme}://{host}{url.path.rstrip('/')}"


def _host_in_url(name: str) -> str:
    if ":" in name:
        return f"[{name}]"
    return name.encode("idna").decode()


def _network_address() -> str:
    """Return the address of the default route. Connecting a UDP socket only looks it up, and sends nothing."""
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect(("198.51.100.1", 9))  # Reserved for documentation.
            return str(probe.getsockname()[0])
    except OSError:
        return _interface_address() or socket.gethostname()


def _interface_address() -> str | None:
    """Return the address of the first connected interface. A network with no gateway seldom has names either."""
    if sys.platform != "linux":
        return None
    import fcntl

    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for _, name in socket.if_nameindex():
            request = struct.pack("40s", os.fsencode(name))
            with suppress(OSError):  # It has no address.
                (flags,) = struct.unpack_from("16xH", fcntl.ioctl(probe, _SIOCGIFFLAGS, request))
                (packed,) = struct.unpack_from("20x4s", fcntl.ioctl(probe, _SIOCGIFADDR, request))
                address = socket.inet_ntoa(packed)
                if flags & _IFF_RUNNING and not is_loopback(address):
                    return address
    return None
