"""An agent's cases made ready to score, and its snapshot. Any mistake found here is a ConfigError."""

import functools
import json
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from holodeck.agent.attachments import Attachments
from holodeck.config.json_schema import violation_finder
from holodeck.config.loader import AgentFile
from holodeck.config.secret_sources import secrets_of
from holodeck.config.settings import Settings
from holodeck.config.stored_agent import forms_of
from holodeck.config.tool_rules import rules_for
from holodeck.config.word_secrets import WordSecrets
from holodeck.models.pool import ModelPool
from holodeck.models.reply_cache import ReplyCache
from holodeck.models.throttle import Throttles
from holodeck.recording import LostRecords
from holodeck.redaction.scrubber import KNOWN, Scrubber
from holodeck.runner.attempt import PlannedCase
from holodeck.runner.budget import Budget
from holodeck.runner.evaluation_setup import EvaluationSetup
from holodeck.runner.held_secrets import held_secrets
from holodeck.runner.scenarios import ScenarioSetup
from holodeck.runner.used_data import UsedData
from holodeck.runs import identity
from holodeck.scoring.revisions import revisions_of
from holodeck.usercode.isolation import loaded_functions

log = logging.getLogger(__name__)
_FEW_MOCK_SETS = 2


@dataclass(frozen=True)
class Invocation:
    """How the user asked for the run."""

    agent_path: str
    """As typed."""
    cli_args: list[str] = field(default_factory=list)
    label: str | None = None
    force_ingest: bool = False
    cache: bool = False
    budget: Budget = field(default_factory=Budget)
    swept: frozenset[str] = frozenset()
    """The model's settings that differ between the runs of a sweep."""
    max_failures: int | None = None
    """No attempt is begun once this many cases have not passed."""


class Suite:
    """An agent with its settings, its models, and the secrets to keep out of its run."""

    def __init__(self, file: AgentFile, settings: Settings, invocation: Invocation, *, says_notes: bool = True) -> None:
        """Only gathers the secrets, so that they can be kept out of whatever is raised or logged after."""
        self.file = file
        self.settings = settings
        self.invocation = invocation
        self._says_notes = says_notes
        self.forms = forms_of(file)
        self._variables_seen = dict(os.environ)
        masker = secrets_of(file, self.forms, invocation.cli_args)
        self._masker = masker
        self._masked = masker.agent(self.forms.stored)
        cli_args = masker.arguments(invocation.cli_args)
        version = file.prompt.version.model_copy(update={"extra": masker.data(file.prompt.version.extra)})
        self.scrubber = Scrubber(masker.found)
        KNOWN.add(masker.found)
        self.snapshot = self.scrubber.scrub(self._masked)
        self.cli_args = self.scrubber.scrub(cli_args)
        self.prompt_version = self.scrubber.scrub(version)
        self.notes: list[str] = []
        self._words = WordSecrets(file, self.forms)
        self.replies = None
        if invocation.cache:
            self.replies = ReplyCache(self.scrubber, Scrubber(self._words.in_any_attempt()))
        self.throttles = Throttles(settings.rate_limit_timeout, self.note)
        self.pool = ModelPool(file, settings, self.throttles, self.note, self.replies)
        self.attachments = Attachments(file, settings, self.note)
        self.lost_records = LostRecords()
        self.used_data: UsedData
        """Set once the cases are planned, as the next four are."""
        self.sources: identity.Sources = {}
        self.evaluations: EvaluationSetup
        self.cases: list[PlannedCase] = []
        self.graders: list[Callable[..., Any]] = []

    def learn_variables(self) -> None:
        """Look for secrets again. The user's code may have set some as it was imported, from a vault of its own."""
        if self._learn(set()):
            self.snapshot = self.scrubber.scrub(self.snapshot)

    def scrubber_for(self, case: PlannedCase) -> Scrubber:
        """Return the scrubber for an attempt, which may echo a short secret that only its case was given."""
        own = self._words.in_attempts_at(case.snapshot)
        if not own:
            return self.scrubber
        return Scrubber(self._masker.found | own)

    def learn_secrets(self) -> bool:
        """Look for those that the user's code holds by now, or has put in a variable. Return whether any is new.

        A password that a case or the prompt spells out is test data, and is in the snapshot anyway.
        """
        given = [loaded.function for loaded in self.file.functions.values()]
        functions = {id(function): function for function in (*given, *loaded_functions(), *self.graders)}
        held = held_secrets(functions.values()) - self._masker.found
        if held:
            written = self.snapshot.model_dump_json(exclude_defaults=True) + self.file.prompt.text
            held = {secret for secret in held if json.dumps(secret, ensure_ascii=False)[1:-1] not in written}
        return self._learn(held)

    def _learn(self, secrets: set[str]) -> bool:
        known = len(self._masker.found)
        self._masker.found |= secrets
        variables = dict(os.environ)
        if variables != self._variables_seen:
            self._variables_seen = variables
            self._masker.environment(variables)
        if len(self._masker.found) == known:
            return False
        self.scrubber.add(self._masker.found)
        KNOWN.add(self._masker.found)
        return True

    def note(self, text: str) -> None:
        """Say something once, and keep it with the run."""
        text = self.scrubber.text(text)
        if text not in self.notes:
            self.notes.append(text)
            if self._says_notes:
                log.info("%s", text)

    def planned_cases(
        self, schema: dict[str, Any] | None, *, can_be_priced: bool, is_replay: bool = False
    ) -> list[PlannedCase]:
        """Return every case, ready to run. This imports the graders and reads the attached files."""
        agent = self.file.agent
        evaluations = EvaluationSetup(self.file, self.settings, self.pool, can_be_priced)
        scenarios = ScenarioSetup(self.file, self.settings, None if is_replay else self.pool)
        self.learn_variables()
        self.used_data = UsedData(self.file, evaluations.holding_graders | scenarios.given, self.scrubber)
        hashed = self.forms.hashed
        self.sources = evaluations.sources | scenarios.sources | self._read_attachments()
        hashes = identity.case_hashes(hashed, self.sources)
        scenario_hashes = [identity.scenario_hash(hashed, case, scenarios.sources) for case in hashed.test_cases or ()]
        snapshots = self.snapshot.test_cases or []
        ids = self.case_ids(hashes)
        checks_formats = '"format": "' in json.dumps(schema)
        violation = None if schema is None else violation_finder(schema)
        self.evaluations = evaluations
        self.graders = evaluations.graders
        self.cases = [
            PlannedCase(
                case,
                snapshots[index],
                ids[index],
                identity.revised(hashes[index], revisions_of(agent, case, checks_formats=checks_formats)),
                evaluations.of_case(case),
                violation,
                rules_for(agent, case),
                scenarios.of(index, case),
                scenario_hashes[index],
            )
            for index, case in enumerate(agent.test_cases or ())
        ]
        if not is_replay:
            self._note_mock_sets()
        return self.cases

    def _note_mock_sets(self) -> None:
        sets = {case.scenario.mocked_functions for case in self.cases if case.scenario}
        if len(sets) > _FEW_MOCK_SETS and self.settings.parallel_test_cases > 1:
            self.note(
                f"The cases mock {len(sets):,} different sets of functions, and only those with the same set run at "
                "the same time. To run faster, name each of those functions under a top-level `mocks`."
            )

    def case_ids(self, hashes: list[str]) -> list[str]:
        """Return each case's id. It comes from the case as written, so no word in an environment can change it."""
        scrub = functools.partial(self.scrubber.text, only_tokens=True)
        cases = zip(self._masked.test_cases or (), hashes, strict=True)
        return identity.case_ids([(case.name and scrub(case.name), scrub(case.full_input), h) for case, h in cases])

    def _read_attachments(self) -> dict[str, str]:
        digests: dict[str, str] = {}
        for loc, question in self.file.agent.every_question():
            for index, declared in enumerate(question.files or ()):
                with self.file.locating_errors(*loc, "files", index):
                    digest = digests.get(declared.source_key) or self.attachments.check(declared)
                if digest:
                    digests[declared.source_key] = digest
        return digests
