"""Read `test_cases_file`."""

from pathlib import Path

from holodeck.config.document import Map, Place, Seq, read_yaml
from holodeck.errors import ConfigError


def read_cases(file: Path) -> Seq:
    content = read_yaml(file)
    cases = content.get("test_cases") if isinstance(content, Map) else content
    if not isinstance(cases, Seq):
        raise ConfigError(f"{Place(file, 1)}: this file must hold a YAML list of cases, bare or under 'test_cases'.")
    return cases
