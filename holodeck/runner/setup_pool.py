"""Setups that are started when an attempt first needs them, and kept running for the next."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from holodeck.runner.extra_attempts import LiveSetup, live
from holodeck.runner.plan import Plan
from holodeck.usercode.calls import in_thread
from holodeck.usercode.fresh_import import ImportTurns

Key = TypeVar("Key", bound=Hashable)
MOST_RUNNING = 4
"""Past this, the idle setup that was used longest ago is stopped."""


class _Host:
    """Keeps one setup running in a task of its own, since a tool server must be stopped by the task that started it."""

    def __init__(self, make_plan: Callable[[], Plan], turns: ImportTurns) -> None:
        self.users = 0
        self._started: asyncio.Future[LiveSetup] = asyncio.get_running_loop().create_future()
        self._is_done = asyncio.Event()
        self._task = asyncio.create_task(self._run(make_plan, turns))

    async def setup(self) -> LiveSetup:
        return await asyncio.shield(self._started)

    async def stop(self) -> None:
        self._is_done.set()
        if not self._started.done():
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self, make_plan: Callable[[], Plan], turns: ImportTurns) -> None:
        try:
            async with turns.of(self):
                plan = await asyncio.wrap_future(in_thread(make_plan))
            async with live(plan) as setup:
                self._started.set_result(setup)
                await self._is_done.wait()
        except Exception as error:
            if self._started.done():
                raise
            self._started.set_exception(error)


class SetupPool(Generic[Key]):
    """Runs the setup that each key stands for. Call `close` when done."""

    def __init__(self, plan_of: Callable[[Key], Plan], turns: ImportTurns) -> None:
        self._plan_of = plan_of
        self._hosts: dict[Key, _Host] = {}
        self._stopping: set[asyncio.Task[None]] = set()
        self._turns = turns

    @asynccontextmanager
    async def using(self, key: Key) -> AsyncIterator[LiveSetup]:
        """Give a running setup. Raises ConfigError if it cannot be planned or started."""
        host = self._hosts.pop(key, None) or _Host(lambda: self._plan_of(key), self._turns)
        self._hosts[key] = host
        host.users += 1
        self._stop_spare_ones()
        try:
            yield await host.setup()
        finally:
            host.users -= 1

    async def close(self) -> None:
        """Stop every setup."""
        await asyncio.gather(*self._stopping, *(host.stop() for host in self._hosts.values()))

    def _stop_spare_ones(self) -> None:
        for key, host in list(self._hosts.items()):
            if len(self._hosts) > MOST_RUNNING and not host.users:
                del self._hosts[key]
                self._stopping.add(asyncio.create_task(host.stop()))
