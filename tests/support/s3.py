"""SeaweedFS, a real S3 server, on loopback, and a proxy in front of it that counts and delays requests."""

import asyncio
import itertools
import re
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.project import wait_until

KEY, SECRET = "madeup", "made-up-secret-for-tests"
BUCKET = "evals"
_prefixes = itertools.count()


def credentials(endpoint):
    """With keys given, no SDK looks anywhere else for them."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@dataclass
class S3:
    port: int

    def __post_init__(self):
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3", endpoint_url=self.url, config=Config(retries={"max_attempts": 0}, max_pool_connections=32)
        )

    def new_store(self):
        return f"s3://{BUCKET}/team-{next(_prefixes)}"

    def objects(self, store):
        """Each key under a store's address, with its ETag and its time."""
        prefix = store.removeprefix(f"s3://{BUCKET}/") + "/"
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        listed = (each for page in pages for each in page.get("Contents", ()))
        return {each["Key"].removeprefix(prefix): (each["ETag"], each["LastModified"]) for each in listed}

    def takes_writes(self):
        with suppress(BotoCoreError, ClientError):
            self.client.create_bucket(Bucket=BUCKET)
        with suppress(BotoCoreError, ClientError):
            return self.client.put_object(Bucket=BUCKET, Key="ready", Body=b"x" * 10_000)


def _free_ports(count):
    """SeaweedFS also binds each port plus 10,000. Both lie below those that the system hands out."""
    for port in range(12_000, 20_000):
        with suppress(OSError), socket.socket() as low, socket.socket() as high:
            low.bind(("127.0.0.1", port))
            high.bind(("127.0.0.1", port + 10_000))
            count -= 1
            yield port
        if not count:
            return


def find_weed():
    return shutil.which("weed")


@contextmanager
def seaweedfs(folder):
    master, volume, filer, s3 = list(_free_ports(4))
    (folder / "data").mkdir(parents=True)
    command = [find_weed(), "server", "-dir=data", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += [f"-master.port={master}", f"-volume.port={volume}", f"-filer.port={filer}", "-s3", f"-s3.port={s3}"]
    command += ["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=256", "-volume.max=40"]
    variables = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "HOME": str(folder)}
    with (folder / "weed.log").open("wb") as log:
        process = subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log)
    try:
        server = S3(s3)
        wait_until(server.takes_writes, 120)
        yield server
    finally:
        process.kill()
        process.wait()


class Proxy:
    """`requests` has each method and path. `hold` may name a request that is then never passed on."""

    def __init__(self, server, delay_s=0):
        self.requests = []
        self.hold = lambda request: False
        self.is_holding = threading.Event()
        self._target = server.port
        self._delay_s = delay_s

    def __enter__(self):
        started = threading.Event()

        async def serve():
            self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
            server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
            self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            started.set()
            await self._stop.wait()
            server.close()

        self._thread = threading.Thread(target=lambda: asyncio.run(serve()))
        self._thread.start()
        started.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _connect(self, client_in, client_out):
        server_in, server_out = await asyncio.open_connection("127.0.0.1", self._target)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(self._copy(client_in, server_out), self._copy(server_in, client_out))

    async def _copy(self, reader, writer):
        try:
            with suppress(ConnectionError):
                while data := await reader.read(2**20):
                    request = re.match(rb"(GET|PUT|HEAD|POST|DELETE) \S+", data)
                    if request:
                        self.requests.append(request[0].decode())
                        if self.hold(self.requests[-1]):
                            self.is_holding.set()
                            await self._stop.wait()
                            return
                        await asyncio.sleep(self._delay_s)
                    writer.write(data)
                    await writer.drain()
        finally:
            writer.close()
