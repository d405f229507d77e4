"""List, read and create objects, the same way in every kind of store. Nothing here overwrites or deletes."""

from __future__ import annotations

import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from functools import cached_property, partial
from operator import call
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from holodeck.config.extras import require_extra
from holodeck.errors import StoreError
from holodeck.remote import clouds
from holodeck.remote.address import Address
from holodeck.usercode.threads import WorkerThreads

if TYPE_CHECKING:
    from obstore.store import ClientConfig, ObjectStore, RetryConfig

T = TypeVar("T")
R = TypeVar("R")

_AT_ONCE = 32
_MOST_BYTES_AT_ONCE = 64 * 1024**2
"""A run that is being checked takes about six times its size in memory."""
_PAGE = 1000
_QUICK_UPLOAD_BYTES = 1024**2
_PATIENCE = timedelta(seconds=30)
_LONGEST_TRANSFER = timedelta(hours=1)
_RETRIES: RetryConfig = {"max_retries": 4, "retry_timeout": timedelta(seconds=20)}


class DamagedError(StoreError):
    """One object cannot be used, though the store itself works."""


class Listed(NamedTuple):
    """An object, as a listing shows it."""

    key: str
    size: int
    modified: datetime


class Bucket:
    """The objects at an address. Every failure is a StoreError."""

    def __init__(self, address: Address, *, may_create: bool = False) -> None:
        """`may_create` makes a folder that is not there. A cloud's bucket is never created."""
        require_extra("cloud", "Cloud storage support")
        self.address = address
        self._settings: clouds.Settings = {"mkdir": may_create}
        with self._explaining():
            if address.scheme != "file":
                read = {"s3": clouds.s3_settings, "gs": clouds.gcs_settings, "az": clouds.azure_settings}
                self._settings = read[address.scheme](address.bucket, address.variables)
            elif not (may_create or Path(address.bucket).is_dir()):
                raise FileNotFoundError("there is no such folder. The first `holodeck test push` makes it")
            self._client = self._open(_PATIENCE)

    @cached_property
    def _patient_client(self) -> ObjectStore:
        """The time that an upload takes counts as waiting for its reply."""
        return self._open(_LONGEST_TRANSFER)

    def _open(self, patience: timedelta) -> ObjectStore:
        from obstore.store import AzureStore, GCSStore, LocalStore, S3Store

        if self.address.scheme == "file":
            return LocalStore(self.address.bucket, **self._settings)
        # Plain HTTP is only ever used with an endpoint that the user gave as http://.
        options: ClientConfig = {"allow_http": True, "timeout": _LONGEST_TRANSFER, "read_timeout": patience}
        kind = {"s3": S3Store, "gs": GCSStore, "az": AzureStore}[self.address.scheme]
        prefix = self.address.prefix or None
        client: ObjectStore = kind(
            self.address.bucket, prefix=prefix, client_options=options, retry_config=_RETRIES, **self._settings
        )
        return client

    def objects(self, folder: str, *, only_first: bool = False) -> list[Listed]:
        """Return the objects in a folder at any depth, by key. With `only_first`, one request's worth."""

        def request() -> list[Listed]:
            found: list[Listed] = []
            for page in self._client.list(folder or None, chunk_size=_PAGE):
                found += [Listed(each["path"], each["size"], each["last_modified"]) for each in page]
                if only_first and self.address.scheme != "file":  # A folder's files come in no order.
                    break
            return sorted(found)[: _PAGE if only_first else None]

        return self._make(request)

    def subfolders(self, folder: str) -> list[str]:
        """Return the folders directly inside one."""
        return self._make(lambda: list(self._client.list_with_delimiter(folder)["common_prefixes"]))

    def read(self, key: str, most_bytes: int) -> bytes | None:
        """Return an object's content, or None if it is not there. Raises DamagedError if it is too large."""

        def request() -> bytes | None:
            try:
                response = self._client.get(key)
            except FileNotFoundError:
                return None
            if response.meta["size"] > most_bytes:
                raise self.damaged(key, f"it is larger than {most_bytes / 1024**2:,.0f} MB")
            return bytes(response.bytes())

        return self._make(request)

    def create(self, key: str, content: bytes) -> bool:
        """Write an object, whole or not at all. Return False, and change nothing, if the key is taken."""
        from obstore.exceptions import AlreadyExistsError

        def request() -> bool:
            client = self._client if len(content) <= _QUICK_UPLOAD_BYTES else self._patient_client
            try:
                client.put(key, content, mode="create")
            except AlreadyExistsError:
                return False
            return True

        return self._make(request)

    def _make(self, request: Callable[[], T]) -> T:
        """The main thread must stay out of obstore, where it would not hear Ctrl+C."""
        with self._explaining():
            if threading.current_thread() is not threading.main_thread():
                return request()
            (answer,) = in_parallel(call, [request])
            return answer

    def damaged(self, key: str, reason: str) -> DamagedError:
        """Return the error for an object that cannot be used."""
        return DamagedError(
            f"cannot use {self.address}/{key}: {reason}. "
            "Delete it from the store, and push again from a machine that has the original."
        )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (StoreError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # Each cloud's library has its own errors, and obstore's panic is no Exception.
            raise StoreError(f"cannot use the store {self.address}: {_reason(error)}.") from None


def _reason(error: BaseException) -> str:
    """obstore's own text runs to many lines, and quotes the request's address, which may hold a signature."""
    text, _, detail = str(error).partition("\n\nDebug source:")
    code = re.search(r"<Code>(\w+)</Code>", text)
    status = re.search(r"status code: (\d{3})", text)
    answer = code[1] if code else status and f"HTTP {status[1]}"
    if status and status[1] in ("401", "403"):
        return f"it refused the credentials ({answer}). Check that they are current, and may list, read and write there"
    if status and status[1] == "404":
        return f"there is no such bucket ({answer}). Create it first"
    if "DefaultAzureCredential" in text:
        return "there are no Azure credentials that work. Run `az login`, or set AZURE_STORAGE_CONNECTION_STRING"
    if "redirect" in text or answer == "AuthorizationHeaderMalformed":
        return "the bucket is in another region. Set AWS_REGION to the bucket's"
    if status:
        return f"it answered with an error ({answer})"
    if "Error performing" in text:
        cause = "it did not answer in time" if "Time" in detail else "it cannot be reached"
        return f"{cause}. Check the network and the endpoint, and try again"
    return " ".join(re.sub(r"(https?://[^\s?]*)\?\S*", r"\1", text).split())[:300].rstrip(".")


def in_parallel(work: Callable[[T], R], items: Iterable[T], size: Callable[[T], int] = lambda _: 0) -> Iterator[R]:
    """Yield what `work` gives for each item, in order. Fewer run at once where their `size` in bytes is large.

    The threads are daemons, so that Ctrl+C never waits for a store that hangs.
    """
    running: deque[tuple[Future[R], int]] = deque()
    with closing(WorkerThreads()) as threads:
        for item in items:
            weight = size(item)
            while running and (len(running) >= _AT_ONCE or weight + sum(n for _, n in running) > _MOST_BYTES_AT_ONCE):
                yield running.popleft()[0].result()
            running.append((threads.submit(partial(work, item)), weight))
        for future, _ in running:
            yield future.result()
