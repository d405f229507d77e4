"""Printing and logging, without the secrets that the command knows of."""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import click

from holodeck.config.extras import MissingExtraError
from holodeck.errors import ConfigError
from holodeck.redaction.scrubber import KNOWN
from holodeck.reports.formatting import visible


def echo(lines: Iterable[str] | str, *, err: bool = False) -> None:
    """Print, with secrets redacted. A reader that has gone away, as `head` does, changes no exit code."""
    text = lines if isinstance(lines, str) else "\n".join(lines)
    if not text:
        return
    color = None  # Click decides, by whether this is a terminal.
    if os.environ.get("NO_COLOR"):
        color = False
    try:
        click.echo(KNOWN.text(text), err=err, color=color)
    except OSError:
        descriptor = 2 if err else 1
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def echo_json(data: Any) -> None:
    """Print data as strict, indented JSON."""
    echo(json.dumps(data, indent=2, allow_nan=False))


def echo_error(error: ConfigError | str) -> None:
    """Print an error to standard error."""
    message = visible(KNOWN.text(str(error)))
    if not isinstance(error, MissingExtraError):
        message = click.style("Error: ", fg="red", bold=True) + message.replace("\n", "\n       ")
    echo(message, err=True)


class _TerminalHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        echo(self.format(record), err=True)


class _FileHandler(logging.FileHandler):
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
        text = visible(KNOWN.text(super().format(record)))
        if self._is_custom or record.levelno == logging.INFO:
            return text
        return f"{record.levelname.capitalize()}: {text}"


def set_up_logging(variables: Mapping[str, str], *, verbose: bool = False, quiet: bool = False) -> None:
    """Send the log to the terminal, and to HOLODECK_LOG_FILE if that is set.

    Only our own logger: a library's debug output may hold whole requests.
    """
    level = variables.get("HOLODECK_LOG_LEVEL", "").upper() or "INFO"
    if verbose:
        level = "DEBUG"
    elif quiet:
        level = "WARNING"
    file = variables.get("HOLODECK_LOG_FILE")
    logger = logging.getLogger("holodeck")
    try:
        logger.setLevel(level)
        logger.handlers = [_TerminalHandler()]
        if file:
            logger.addHandler(_FileHandler(file, encoding="utf-8"))
        for handler in logger.handlers:
            handler.setFormatter(_Formatter(variables.get("HOLODECK_LOG_FORMAT") or None))
    except (ValueError, OSError) as error:
        raise ConfigError(f"check HOLODECK_LOG_LEVEL, HOLODECK_LOG_FILE and HOLODECK_LOG_FORMAT: {error}") from None
    logger.propagate = False
