"""The files and values that the user's code uses, which a run lists beside its hashes."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from holodeck.config.loader import AgentFile
from holodeck.redaction.names import is_secret_name
from holodeck.redaction.scrubber import Scrubber
from holodeck.runs.identity import files_that_differ
from holodeck.runs.metadata import EvalRunMetadata
from holodeck.usercode import file_tracking
from holodeck.usercode.fingerprints import value_digests


class UsedData:
    """What stays the same while a run lasts is a setting, and an edit to it is a change. What moves is state."""

    def __init__(self, file: AgentFile, graders: Mapping[str, Callable[..., Any]], scrubber: Scrubber) -> None:
        """Take note of the values as they are before the run."""
        self._file = file
        self._scrubber = scrubber
        self._agent = [loaded.function for name, loaded in file.functions.items() if name not in graders]
        self._graders = list(graders.values())
        if file.functions:
            file_tracking.track_around(file.folder, Path.cwd(), *_folders_of(self._agent))
        self._values_before = self._values()

    def files(self, earlier: EvalRunMetadata) -> dict[str, dict[str, str]]:
        """Return the metadata's lists of files, with those that were read so far added to them."""
        of_agent = earlier.files_read | self._files("agent")
        of_graders = earlier.grader_files_read | self._files("graders")
        # A grader may read the prompt or the agent's data, and an edit to those is still an edit to the agent.
        own_files = self._file.own_files() if of_graders else set()
        only_of_graders = {
            name: digest
            for name, digest in of_graders.items()
            if name not in of_agent and (self._file.folder / name).resolve() not in own_files
        }
        return {"files_read": of_agent, "grader_files_read": only_of_graders}

    def settings(self, earlier: EvalRunMetadata) -> dict[str, dict[str, str]]:
        """Return the metadata's lists of values, with those that are still as they were added to them."""
        lists = {}
        for name, values in self._values().items():
            unchanged = dict(sorted(values.items() & self._values_before[name].items()))
            lists[name] = getattr(earlier, name) | unchanged
        return lists

    def changed_since(self, earlier: EvalRunMetadata) -> list[str]:
        """Return the files and values that are no longer as they were in an earlier run."""
        files = file_tracking.changed_since(earlier.files_read, self._file.folder)
        values = files_that_differ(earlier.values_held, self._values_before["values_held"])
        return [*files, *values, *self.graders_changed_since(earlier)]

    def graders_changed_since(self, earlier: EvalRunMetadata) -> list[str]:
        """Return those of them that the graders use."""
        files = file_tracking.changed_since(earlier.grader_files_read, self._file.folder)
        return [*files, *files_that_differ(earlier.grader_values_held, self._values_before["grader_values_held"])]

    def _files(self, reader: file_tracking.Reader) -> dict[str, str]:
        return self._scrubber.scrub(file_tracking.files_read(reader, self._file.folder))

    def _values(self) -> dict[str, dict[str, str]]:
        of_agent, of_graders = value_digests(self._agent, self._graders, self._is_secret)
        return self._scrubber.scrub({"values_held": of_agent, "grader_values_held": of_graders})

    def _is_secret(self, name: str, text: str) -> bool:
        """The digest of one short value could be reversed, so its name is enough to leave it out."""
        return (is_secret_name(name) and " " not in name + text) or self._scrubber.finds_any(text)


def _folders_of(functions: list[Callable[..., Any]]) -> set[Path]:
    modules = [sys.modules.get(getattr(function, "__module__", "")) for function in functions]
    files = [getattr(module, "__file__", None) for module in modules]
    return {Path(file).parent for file in files if file and file_tracking.is_users_own(file)}
