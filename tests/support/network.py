"""Two hosts on a network of their own: network namespaces joined by a veth pair. They need no privileges."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from tests.conftest import unavailable

SERVER_ADDRESS = "10.77.0.1"
TEAMMATE_ADDRESS = "10.77.0.2"


def program(name):
    """The path of a program, also of one that is only on root's PATH."""
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or unavailable(f"{name} is not installed.")


@dataclass
class Host:
    pid: int

    @property
    def launcher(self):
        """What goes before a command, to run it on this host."""
        return [program("nsenter"), f"--target={self.pid}", "--user", "--net", "--preserve-credentials"]

    def ip(self, command):
        done = subprocess.run([*self.launcher, program("ip"), *command.split()], capture_output=True, text=True)
        if done.returncode:
            unavailable(f"`ip {command}` failed in a network namespace: {done.stderr}")


@contextmanager
def _host(*unshare):
    """The namespace lasts until its first process's input is closed, so it cannot outlive the tests."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*unshare, "--net", "sh", "-c", "echo ready; read end"], text=True, **pipes) as process:
        if not process.stdout.readline():
            unavailable(f"This system gives no network namespace: {process.stderr.read()}")
        yield Host(process.pid)


@contextmanager
def two_hosts():
    """Yields the server's host and a teammate's. Each can reach the other and nothing else."""
    with ExitStack() as stack:
        server = stack.enter_context(_host(program("unshare"), "--user", "--map-root-user"))
        teammate = stack.enter_context(_host(*server.launcher, program("unshare")))
        server.ip(f"link add name lan type veth peer name lan netns {teammate.pid}")
        for host, address in ((server, SERVER_ADDRESS), (teammate, TEAMMATE_ADDRESS)):
            host.ip(f"address add {address}/24 dev lan")
            host.ip("link set dev lan up")
            host.ip("link set dev lo up")
        yield server, teammate
