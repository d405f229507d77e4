import json
from pathlib import Path

import pytest

import holodeck
from holodeck.runs.store import read_run
from tests.runner.conftest import forks  # noqa: F401

FILES = Path(__file__).with_name("files")


def user(text):
    return {"role": "user", "content": text}


def says(text):
    return {"role": "assistant", "content": text}


def calls(name, args, result):
    """A tool call and its result, as OpenAI has them."""
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result},
    ]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def said(result):
    return [
        (message.turn, message.role, message.content or result.call_at(message.tool_call).name)
        for message in result.conversation
    ]


@pytest.fixture
def imported(project):
    """Imports a file, or content, or records, and gives each run as it reads back."""

    def run(source, *more, **options):
        if not isinstance(source, Path):
            source = project.write("log.jsonl", source if isinstance(source, bytes) else lines(source, *more))
        return [read_run(each.path) for each in holodeck.import_runs(source, project=project.folder, **options)]

    return run
