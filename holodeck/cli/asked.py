"""What the options that `holodeck test` and its commands share ask for."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from holodeck.api.baseline import NamedBaseline
from holodeck.api.run_lookup import Runs
from holodeck.cli.ending import Ending
from holodeck.cli.redaction import hide_secrets
from holodeck.config.schema.runtime import Execution
from holodeck.config.secret_sources import secrets_at_hand


def ending_of(given: Mapping[str, Any], runs: Runs) -> Ending:
    """From `options.output_options` and `options.gate_options`."""
    baseline = NamedBaseline(given["baseline"], runs) if given["baseline"] else None
    return Ending(given["outputs"], given["form"], baseline, given["fail_under"])


def execution_of(given: Mapping[str, Any]) -> Execution:
    return Execution(**{key: given[key] for key in Execution.model_fields if key in given})


def project_of(agent_config: Path) -> Path:
    return (agent_config if os.path.isdir(agent_config) else agent_config.parent).absolute()  # noqa: PTH112 (never raises)


def hide_secrets_at_hand(agent_config: Path) -> None:
    """A mistake in the agent file is reported with its variables filled in."""
    hide_secrets(secrets_at_hand(project_of(agent_config), sys.argv[1:]).found)
