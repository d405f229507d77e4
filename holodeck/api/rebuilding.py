"""Make an earlier run's setup again, from today's agent file."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from holodeck.analysis.blamable import kept_prompt
from holodeck.config.loader import AgentFile
from holodeck.config.params import reusable_params
from holodeck.config.setups import (
    SAMPLING,
    NotRebuildableError,
    SetupOverrides,
    check_model_name,
    check_param,
    switches_that_differ,
)
from holodeck.config.templates import names_in, plain_name
from holodeck.errors import ConfigError
from holodeck.runner.plan import Plan, plan_run
from holodeck.runner.selection import Selection
from holodeck.runner.suite import Suite
from holodeck.runs.entry import RunEntry
from holodeck.usercode.fresh_import import on_fresh_import

log = logging.getLogger(__name__)


class AgentLoader(Protocol):
    """Loads the agent with these params."""

    def __call__(self, *, params: dict[str, str], overrides: SetupOverrides | None = None) -> AgentFile: ...


def imports_its_target(file: AgentFile) -> bool:
    """Return whether the target is Python in a file or a module, and not a function that the caller handed over."""
    target = file.agent.target
    return bool(target and target.python and target.python not in file.functions)


def announce_imports(file: AgentFile, for_what: str) -> None:
    """Say beforehand that what the target's modules do on import will be done again, if it will."""
    if imports_its_target(file):
        log.info("The target's code is imported again for %s, so what it does on import is repeated.", for_what)


def refuse_another_destination(today: AgentFile, saved: AgentFile) -> None:
    """Raise ConfigError if the params in a run file, with which `saved` was loaded, lead to another program or URL."""
    if _destination(today) == _destination(saved):
        return
    given = today.agent.params or {}
    names = [name for name, value in (saved.agent.params or {}).items() if given.get(name) != value]
    raise ConfigError(
        "that run's params change the target's command or address, which is never taken from a run file. "
        f"Give them again with --param: {', '.join(names)}."
    )


def _destination(file: AgentFile) -> object:
    target = file.agent.target
    if target and target.command:
        return target.command.args, target.command.cwd, target.command.env
    return target and target.url


@dataclass(frozen=True)
class Rebuilder:
    """Plans today's agent under other prompts, models and params."""

    today: AgentFile
    given_params: dict[str, str]
    load: AgentLoader
    make_suite: Callable[[AgentFile], Suite]
    """One that does not use the reply cache."""

    @property
    def python_target(self) -> str | None:
        """As it is written. It may build its agent only once, so each other setup imports it afresh."""
        target = self.today.agent.target
        return target.python if target else None

    def plan(self, overrides: SetupOverrides | None = None, *, is_first: bool = False) -> Plan:
        """Plan every case once. The command's first setup needs no import of its own. Raises ConfigError."""
        if not overrides:
            return self._plan_of(self.today)
        file = self.load(params=dict(overrides.params), overrides=overrides)
        file.require_variables()
        if is_first or not self.python_target:
            return self._plan_of(file)
        return self.plan_afresh(file)

    def plan_afresh(self, file: AgentFile) -> Plan:
        """Plan every case once, on another import of the Python target if it can have one. Raises ConfigError."""
        fresh = None
        if imports_its_target(file):
            fresh = on_fresh_import(partial(self._plan_of, file))
        if not fresh:
            return replace(self._plan_of(file), may_keep_a_setup=True)
        plan, modules = fresh
        return replace(plan, own_import=modules)

    def _plan_of(self, file: AgentFile) -> Plan:
        return plan_run(self.make_suite(file), Selection(), 1)

    def plan_setup_of(self, run: RunEntry, *, is_first: bool = False) -> Plan:
        """Plan every case under exactly the setup that a run had. Raises NotRebuildableError."""
        overrides = self.overrides_of(run)
        try:
            plan = self.plan(overrides, is_first=is_first)
        except ConfigError as error:
            raise NotRebuildableError(f"today's agent file does not load with it: {error}") from None
        if plan.metadata.setup_hash != run.setup_hash:
            raise NotRebuildableError("its code, tools or other settings differ from today's")
        return plan

    def overrides_of(self, run: RunEntry) -> SetupOverrides:
        """Return the prompt, model and params that a run had. Raises NotRebuildableError if they cannot be trusted."""
        target = self.today.agent.target
        host = target.name.partition("/")[0] if target and target.url else ""
        if not {"model", "prompt"}.isdisjoint(map(plain_name, names_in(host))):
            raise NotRebuildableError(
                "its model or prompt is used in the target's host name, which is never taken from a run file"
            )
        _, config = run.setup
        is_todays = self.today.prompt.version.body_hash.startswith(run.prompt_hash)
        prompt = self.today.prompt if is_todays else kept_prompt(run)
        if not prompt:
            raise NotRebuildableError("its prompt was redacted, or not kept")
        return SetupOverrides(prompt, self._model_of(config.get("model") or {}), self._params_of(config.get("params")))

    def switches_of(self, run: RunEntry) -> list[str]:
        """Return the params with which a run's setup might act where today's does not. Raises NotRebuildableError."""
        if not self.python_target:  # The agent file shows all that a param feeds.
            return []
        _, config = run.setup
        todays = self.today.agent.params or {}
        secrets_too = {name: todays[name] for name in config.get("params") or {} if name in todays}
        return switches_that_differ({**secrets_too, **self.overrides_of(run).params}, todays)

    def _model_of(self, saved: dict[str, object]) -> dict[str, object]:
        model = self.today.agent.model
        if not model or not saved:
            return {}
        if saved["name"] != model.name:
            check_model_name(str(saved["name"]), model.provider)
        return {key: saved.get(key) for key in ("name", *SAMPLING)}

    def _params_of(self, saved: dict[str, str] | None) -> dict[str, str]:
        """A secret was not saved, and keeps the value that it has today."""
        todays = self.today.agent.params or {}
        given = {name: value for name, value in self.given_params.items() if name in (saved or {})}
        reusable = reusable_params(saved)
        for name, value in reusable.items():
            if value != todays.get(name):
                check_param(name, value, self.today.source.root)
        return given | reusable
