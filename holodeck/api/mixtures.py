"""The edits between two runs' setups, and today's agent with any choice of them made to the older one."""

from dataclasses import replace
from pathlib import Path

from holodeck.analysis.blamable import kept_prompt
from holodeck.analysis.blaming import Mixture
from holodeck.analysis.prompt_edits import PromptEdits
from holodeck.analysis.quoted_params import QuotedParams
from holodeck.api.rebuilding import Rebuilder
from holodeck.config.loader import AgentFile
from holodeck.config.params import reusable_params
from holodeck.config.setups import NotRebuildableError, SetupOverrides, can_drop_param
from holodeck.errors import ConfigError
from holodeck.runner.budget import UnpricedError
from holodeck.runner.plan import Plan
from holodeck.runs.blame import Edit, Limit
from holodeck.runs.entry import RunEntry
from holodeck.runs.identity import files_that_differ


class Mixtures:
    """Making one imports the user's code, and raises ConfigError if either setup cannot be trusted or loaded.

    What a param's change brings about, in the model's settings or in a prompt that quotes it, is that one edit.
    """

    def __init__(self, rebuilder: Rebuilder, base: RunEntry, new: RunEntry) -> None:
        self._rebuilder = rebuilder
        self.edits: list[Edit] = []
        """Those of the prompt come first."""
        self.limits: list[Limit] = []
        self._old = self._overrides_of(base)
        self._new = self._overrides_of(new)
        if base.params.get("provider") != new.params.get("provider"):  # Only today's account is ever called.
            self.limits.append("other provider")
            self._old = replace(self._old, model=self._new.model)
        old_plan = self._plan_of(base, self._old)
        self.new_plan = self._plan_of(new, self._new)
        is_rebuilt = (old_plan.metadata.setup_hash, self.new_plan.metadata.setup_hash) == (
            base.setup_hash,
            new.setup_hash,
        )
        if not is_rebuilt or self._other_files_differ(base, new):
            self.limits.append("other changes")

        params = self._param_edits(base, new)
        by_params_alone = [self._with_params_alone(side) for side in (self._old, self._new) if params]
        self._prompt_follows_params = _texts(by_params_alone) == self._prompts
        self._model_follows_params = [key for key in self._new.model if self._follows(key, by_params_alone)]
        self._quoted = QuotedParams(self._prompts, _texts(by_params_alone))
        self._todays_prompts: dict[Mixture, str] = {}
        self._prompt_edits = self._split_prompt(base, new)
        self.edits += [*self._model_edits(), *params]
        self.model_edits = frozenset(at for at, edit in enumerate(self.edits) if edit.changes_the_model)
        self._planned = {self.setup_of(self.every_edit): self.new_plan}

    @property
    def every_edit(self) -> Mixture:
        """The mixture that is the new setup."""
        return frozenset(range(len(self.edits)))

    def prompt(self, mixture: Mixture) -> str | None:
        """Return a mixture's prompt, or None if it is that of its plan."""
        if not self._prompt_edits:
            return None
        text = self._prompt_edits.text(mixture)
        if not self._quoted:
            return text
        return self._quoted.filled(text, self._todays_prompt(self.settings_in(mixture)))

    def has_old_model(self, mixture: Mixture) -> bool:
        """Return whether the runs differ in their model, and a mixture has the old one."""
        return bool(self.model_edits) and mixture.isdisjoint(self.model_edits)

    def settings_in(self, mixture: Mixture) -> Mixture:
        """Return a mixture's edits outside the prompt."""
        return frozenset(position for position in mixture if not self.edits[position].is_of_prompt)

    def setup_of(self, mixture: Mixture) -> Mixture:
        """Return the edits that need a plan of their own. Only a Python target can hold on to a prompt."""
        if self._rebuilder.python_target and not self.new_plan.may_keep_a_setup:
            return mixture
        return self.settings_in(mixture)

    def plan(self, setup: Mixture) -> Plan:
        """Return a plan, not started before, for what `setup_of` gave. Raises ConfigError."""
        return self._planned.pop(setup, None) or self._rebuilder.plan(self._overrides(self.settings_in(setup)))

    def in_place_of(self, undone: Mixture) -> Mixture:
        """Return the other edits that added text where these removed some."""
        if not self._prompt_edits:
            return frozenset()
        return frozenset(self._prompt_edits.in_place_of(undone)) - undone

    def _todays_prompt(self, settings: Mixture) -> str:
        if settings not in self._todays_prompts:
            self._todays_prompts[settings] = self._with_params_alone(self._overrides(settings)).prompt.text
        return self._todays_prompts[settings]

    def _other_files_differ(self, base: RunEntry, new: RunEntry) -> bool:
        """A target may read the prompt's own file, whose change is no other one."""
        today = self._rebuilder.today
        prompt_file = Path(today.prompt.version.file_path or today.source.file).resolve()
        changed = files_that_differ(base.files_read, new.files_read)
        return any((today.folder / name).resolve() != prompt_file for name in changed)

    def _overrides(self, settings: Mixture) -> SetupOverrides:
        model = {key: value for key, value in self._new.model.items() if key not in self._model_follows_params}
        params = dict(self._new.params)
        dropped = set(self._new.dropped_params)
        for position in self.settings_in(self.every_edit) - settings:
            edit = self.edits[position]
            name = edit.name or "name"
            if edit.kind != "param":
                model[name] = self._old.model[name]
            elif name in self._old.params:
                params[name] = self._old.params[name]
            else:
                del params[name]
                dropped.add(name)
        return SetupOverrides(None if self._prompt_follows_params else self._new.prompt, model, params, dropped)

    def _overrides_of(self, run: RunEntry) -> SetupOverrides:
        today = self._rebuilder.today
        try:
            overrides = self._rebuilder.overrides_of(run)
        except NotRebuildableError as error:
            raise _cannot_run(run, error) from None
        lacking = [name for name in today.declared_params if name not in _saved_params(run)]
        return replace(overrides, dropped_params=[name for name in lacking if can_drop_param(name, today.source.root)])

    def _plan_of(self, run: RunEntry, overrides: SetupOverrides) -> Plan:
        try:
            return self._rebuilder.plan(overrides)
        except UnpricedError:
            raise
        except ConfigError as error:
            raise _cannot_run(run, error) from None

    def _with_params_alone(self, side: SetupOverrides) -> AgentFile:
        return self._rebuilder.load(params=dict(side.params), overrides=replace(side, prompt=None, model={}))

    @property
    def _prompts(self) -> list[str]:
        return [side.prompt.text if side.prompt else "" for side in (self._old, self._new)]

    def _follows(self, key: str, by_params_alone: list[AgentFile]) -> bool:
        values = [getattr(file.agent.model, key, None) for file in by_params_alone]
        return values == [self._old.model.get(key), self._new.model[key]]

    def _split_prompt(self, base: RunEntry, new: RunEntry) -> PromptEdits | None:
        old_text, new_text = self._prompts
        if old_text == new_text or self._prompt_follows_params:
            return None
        factory = self.new_plan.agent_factory
        if not (factory and factory.takes_prompt):
            self.limits.append("prompt not taken")
            return None
        for run in (base, new):
            if run.setup[0] and not kept_prompt(run):  # Today's stood in, and its pieces could spell out a secret.
                raise _cannot_run(run, NotRebuildableError("its prompt was redacted"))
        split = PromptEdits(self._quoted.with_new_values(old_text), new_text)
        self.edits += split.edits
        return split

    def _model_edits(self) -> list[Edit]:
        edits = []
        for key, now in self._new.model.items():
            was = self._old.model.get(key, now)
            if was == now or key in self._model_follows_params:
                continue
            if key == "name":
                edits.append(Edit(kind="model", old=_as_text(was), new=_as_text(now)))
            else:
                edits.append(Edit(kind="setting", name=key, old=_as_text(was), new=_as_text(now)))
        return edits

    def _param_edits(self, base: RunEntry, new: RunEntry) -> list[Edit]:
        """A param that a run did not keep, or that today's agent file cannot do without, stays as it is."""
        before = _saved_params(base)
        after = _saved_params(new)
        fixed = {name for saved in (before, after) for name in saved.keys() - reusable_params(saved).keys()}
        for saved, side in ((before, self._old), (after, self._new)):
            fixed |= set(self._rebuilder.today.declared_params) - saved.keys() - set(side.dropped_params)
        return [
            Edit(kind="param", name=name, old=before.get(name, ""), new=after.get(name, ""))
            for name in before | after
            if before.get(name) != after.get(name) and name not in fixed
        ]


def _saved_params(run: RunEntry) -> dict[str, str]:
    _, config = run.setup
    return config.get("params") or {}


def _texts(files: list[AgentFile]) -> list[str]:
    return [file.prompt.text for file in files]


def _as_text(value: object) -> str:
    return "" if value is None else str(value)


def _cannot_run(run: RunEntry, error: ConfigError) -> ConfigError:
    return ConfigError(f"the setup of {run.id} cannot be run again: {str(error).removesuffix('.')}.")
