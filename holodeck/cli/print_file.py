"""A whole report on standard output."""

import io
import sys

from holodeck.cli.output import echo
from holodeck.reports.formatting import visible


def print_file(content: str) -> None:
    """Print a report.

    Redirected, it has the bytes that --output would write, whatever the system's encoding and line ends.
    """
    if sys.stdout.isatty():
        content = visible(content)
    elif isinstance(sys.__stdout__, io.TextIOWrapper):  # sys.stdout may be a wrapper around it.
        sys.__stdout__.reconfigure(encoding="utf-8", newline="\n")
    echo(content.removesuffix("\n"))
