"""Printing and logging, without the secrets that the command knows of."""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import click

from holodeck.cli.redaction import without_secrets
from holodeck.config.extras import MissingExtraError
from holodeck.errors import ConfigError
from holodeck.reports.formatting import visible


def say(lines: Iterable[str] | str, *, err: bool = False) -> None:
    """Print. A reader that has gone away, as `head` does, changes no exit code."""
    if text := lines if isinstance(lines, str) else "\n".join(lines):
        try:
            click.echo(without_secrets(text), err=err, color=False if os.environ.get("NO_COLOR") else None)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2 if err else 1)


def say_json(data: Any) -> None:
    say(json.dumps(data, indent=2, allow_nan=False))


def complain(error: ConfigError | str) -> None:
    prefix = "" if isinstance(error, MissingExtraError) else click.style("Error: ", fg="red", bold=True)
    say(prefix + visible(without_secrets(str(error))).replace("\n", "\n       " if prefix else "\n"), err=True)


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record), err=True)


class _File(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:  # noqa: ARG002
        """A full disk costs the log file, and no more: the terminal has had each line."""
        logging.getLogger("holodeck").removeHandler(self)
        with suppress(OSError):
            self.close()


class _Formatter(logging.Formatter):
    def __init__(self, pattern: str | None) -> None:
        super().__init__(pattern)
        self._is_custom = pattern is not None

    def format(self, record: logging.LogRecord) -> str:
        level = "" if self._is_custom or record.levelno == logging.INFO else f"{record.levelname.capitalize()}: "
        return level + visible(without_secrets(super().format(record)))


def set_up_logging(variables: Mapping[str, str], *, verbose: bool = False, quiet: bool = False) -> None:
    """Only our own logger: a library's debug output may hold whole requests."""
    named = variables.get("HOLODECK_LOG_LEVEL", "").upper() or "INFO"
    logger = logging.getLogger("holodeck")
    try:
        logger.setLevel("DEBUG" if verbose else "WARNING" if quiet else named)
        logger.handlers = [_Terminal()]
        if file := variables.get("HOLODECK_LOG_FILE"):
            logger.addHandler(_File(file, encoding="utf-8"))
        for handler in logger.handlers:
            handler.setFormatter(_Formatter(variables.get("HOLODECK_LOG_FORMAT") or None))
    except (ValueError, OSError) as error:
        raise ConfigError(f"check HOLODECK_LOG_LEVEL, HOLODECK_LOG_FILE and HOLODECK_LOG_FORMAT: {error}") from None
    logger.propagate = False
