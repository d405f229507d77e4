"""Import and call the user's own Python: tools and graders."""

import ast
import asyncio
import contextvars
import functools
import hashlib
import importlib
import importlib.util
import inspect
import itertools
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from types import ModuleType
from typing import Any

from holodeck.errors import ConfigError, StepError, describe
from holodeck.folders import folder_id


class UserCodeError(Exception):
    """The user's function raised or exited. The message names what it raised."""


def function_in_file(file: Path, name: str, project: Path) -> Callable[..., Any]:
    with _importing(file.name, project, file.parent):
        module = in_thread(lambda: _module_from(file.resolve()), wrap_errors=False).result()
    return _function(module, name, file.name)


def function_in_module(module_name: str, name: str, project: Path) -> Callable[..., Any]:
    with _importing(module_name, project):
        module = in_thread(lambda: importlib.import_module(module_name), wrap_errors=False).result()
    return _function(module, name, module_name)


@contextmanager
def _importing(what: str, *folders: Path) -> Iterator[None]:
    """The user's folders come first while their code loads, and last after, where they shadow nothing of ours."""
    entries = list(dict.fromkeys(str(folder) for folder in folders))
    sys.path[:0] = entries
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ConfigError(f"importing {what} raised {describe(error)}") from error
    finally:
        sys.path[:] = [entry for entry in sys.path if entry not in entries] + entries


def _module_from(file: Path) -> ModuleType:
    """One module per file, shared with any `import` of it, so that tools and graders see the same state."""
    importable = importlib.util.find_spec(file.stem) if file.stem.isidentifier() else None
    if importable and importable.origin and Path(importable.origin).resolve() == file:
        return importlib.import_module(file.stem)
    name = f"holodeck_user_{folder_id(file)}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        if spec is None or spec.loader is None:
            raise ImportError(f"{file.name} is not a Python file")
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def _function(module: ModuleType, name: str, where: str) -> Callable[..., Any]:
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise ConfigError(f"{where} has no function named {name!r}")
    return function


async def call(function: Callable[[], Any], *, timeout: float | None = None, what: str = "") -> Any:
    """Run a sync or async function off the runner's event loop, so that it can neither stall nor end the run."""
    try:
        async with asyncio.timeout(timeout):
            result = await asyncio.wrap_future(in_thread(function))
            if inspect.isawaitable(result):
                result = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_guarded(result), _user_loop()))
            return result
    except TimeoutError:
        raise StepError(f"{what} did not return within {timeout:g} s (execution.tool_timeout)") from None


_idle_workers: list[SimpleQueue[Callable[[], None]]] = []


def in_thread(function: Callable[[], Any], *, wrap_errors: bool = True) -> Future[Any]:
    """Run on a daemon thread: a pool would wait at exit for a function that hangs.

    The thread that was used last is used next. With one case at a time, a module's import and all its calls so
    share a thread, as an SQLite connection needs.
    """
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    context = contextvars.copy_context()
    try:
        jobs = _idle_workers.pop()
    except IndexError:
        threading.Thread(target=_work, args=[jobs := SimpleQueue()], daemon=True).start()

    def job() -> None:
        try:
            finish = functools.partial(future.set_result, context.run(function))
        except BaseException as error:
            finish = functools.partial(future.set_exception, UserCodeError(describe(error)) if wrap_errors else error)
        _idle_workers.append(jobs)
        finish()

    jobs.put(job)
    return future


def _work(jobs: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        jobs.get()()


async def _guarded(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except BaseException as error:
        raise UserCodeError(describe(error)) from None


@functools.cache
def _user_loop() -> asyncio.AbstractEventLoop:
    """One loop for all async user code, so that clients and locks shared between calls keep working."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def file_of(module_name: str) -> Path | None:
    file = getattr(sys.modules.get(module_name), "__file__", None)
    return Path(file) if file else None


def source_digest(project: Path, file: Path | None) -> str:
    """A digest of a Python file and of the project's files that it imports, whatever their line ends."""
    pending, texts = [file] if file else [], {}
    while pending:
        if (path := pending.pop().resolve()) not in texts and path.suffix == ".py":
            texts[path] = importlib.util.decode_source(path.read_bytes())
            pending += _local_imports(texts[path], path.parent, project)
    return hashlib.sha256("\0".join(sorted(texts.values())).encode()).hexdigest()


def _local_imports(source: str, folder: Path, project: Path) -> Iterator[Path]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            roots, names = [folder, project], [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            roots = [folder, *folder.parents][node.level - 1 : node.level] if node.level else [folder, project]
            names = [node.module or "", *(f"{node.module or ''}.{alias.name}" for alias in node.names)]
        else:
            continue
        for root, name in itertools.product(roots, names):
            stem = root.joinpath(*name.split("."))
            yield from (path for path in (Path(f"{stem}.py"), stem / "__init__.py") if path.is_file())
