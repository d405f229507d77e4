"""Put the cases of `test_cases_file` into the agent's document."""

import glob
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from holodeck.config.case_files import CasesRead, add_cases, read_cases
from holodeck.config.case_records import Records, is_yaml
from holodeck.config.columns import MAPPING_ADVICE
from holodeck.config.document import Map, Place, Seq
from holodeck.config.paths import existing_file, is_file, resolve
from holodeck.config.problems import Problem, Source, problems_in
from holodeck.config.schema.case_source import CaseSource
from holodeck.config.schema.evaluations import Evaluations
from holodeck.config.variables import is_pending, substitute
from holodeck.errors import ConfigError

_KEY = "test_cases_file"


class LoadedCaseFiles(NamedTuple):
    """What loading the case files found, besides the cases."""

    unset: dict[str, Place]
    """Variables that the files use and nobody has set."""
    notes: list[str]


def load_case_files(source: Source, variables: Mapping[str, str] | None, unset: dict[str, Place]) -> LoadedCaseFiles:
    """Replace `test_cases_file` in the document with the `test_cases` that its files hold.

    Without `variables`, `${NAME}` is only text in a YAML file too, as it always is in the other formats.
    """
    root = source.root
    loaded = LoadedCaseFiles({}, [])
    files = _case_source(source)
    if files is None or is_pending(files.path, unset):
        return loaded
    if root.get("test_cases") is not None:
        raise source.error(Problem((_KEY,), "set either 'test_cases' or 'test_cases_file', not both."))
    cases = Seq()
    for path in _paths(source, files.path):
        read = read_cases(path, files, needs_truth=_needs_a_ground_truth(root))
        if is_yaml(path) and variables is not None:
            loaded.unset.update(substitute(read.cases, variables))
        cases.extend(read.cases)
        cases.places.extend(read.cases.places)
        loaded.notes.extend(read.notes)
    root.put("test_cases", cases, root.places[_KEY])
    del root[_KEY]
    return loaded


def load_given_cases(source: Source, records: list[tuple[Any, Place]], place: Place) -> list[str]:
    """Put cases that were given in Python into the document, as if from a data file. Returns notes on their reading."""
    read = CasesRead(Seq(), [])
    try:
        add_cases(read, Records("cases", records), {}, needs_truth=_needs_a_ground_truth(source.root))
    except ConfigError as error:
        problem, has_advice, _ = str(error).partition(MAPPING_ADVICE)
        if not has_advice:
            raise
        raise ConfigError(f"{problem}Name them 'input' and 'ground_truth'.") from None
    source.root.put("test_cases", read.cases, place)
    return read.notes


def _case_source(source: Source) -> CaseSource | None:
    """None also for a value of the wrong kind, which the agent's schema then reports."""
    written = source.root.get(_KEY)
    if isinstance(written, str) and written.strip():
        return CaseSource(path=written)
    if not isinstance(written, Map):
        return None
    try:
        return CaseSource.model_validate(written)
    except ValidationError as error:
        raise source.error(*problems_in(error, CaseSource, source, under=(_KEY,))) from None


def _needs_a_ground_truth(root: Map) -> bool:
    with suppress(ValidationError):
        metrics = Evaluations.model_validate(root.get("evaluations")).metrics
        return any(metric.enabled and metric.reads_ground_truth for metric in metrics)
    return False


def _paths(source: Source, written: str) -> list[Path]:
    if is_file(resolve(source, written)) or not set(written) & set("*?["):
        return [existing_file(source, (_KEY,), written)]
    pattern = written.replace("\\", "/")
    found = glob.glob(os.path.expanduser(pattern), root_dir=source.file.parent, recursive=True)  # noqa: PTH111, PTH207
    paths = [resolve(source, name) for name in sorted(found)]
    # Excel keeps a lock file, ~$name.xlsx, beside a workbook that is open.
    paths = [path for path in paths if path.is_file() and not path.name.startswith("~$") and path != source.file]
    if not paths:
        raise source.error(Problem((_KEY,), f"no file matches {written!r}."))
    return paths
