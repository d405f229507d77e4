"""Where the dashboard listens, and the addresses by which people reach it."""

import ipaddress
import os
import socket
from dataclasses import dataclass

_EVERY_INTERFACE = ("0.0.0.0", "::")


@dataclass(frozen=True)
class Listener:
    host: str
    port: int

    @property
    def is_private(self) -> bool:
        """Whether only this machine can connect."""
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def own_host(self) -> str:
        return "localhost" if self.host in _EVERY_INTERFACE else self.host

    @property
    def local_url(self) -> str:
        return self._url(self.own_host)

    @property
    def team_url(self) -> str:
        return self._url(_network_address() if self.host in _EVERY_INTERFACE else self.host)

    def claim(self) -> None:
        """Raises OSError if the port cannot be had."""
        with socket.socket(socket.AF_INET6 if ":" in self.host else socket.AF_INET) as probe:
            if os.name != "nt":  # Lets a port be reused right after a restart. On Windows it would hide a busy one.
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((self.host, self.port))

    def _url(self, host: str) -> str:
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def _network_address() -> str:
    """The address of the default route. Connecting a UDP socket only looks the route up, and sends nothing."""
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect(("198.51.100.1", 9))  # Reserved for documentation.
            return str(probe.getsockname()[0])
    except OSError:
        return socket.gethostname()
