"""What can be known to be wrong with a service or program as a target, without reaching it."""

import os
from collections.abc import Iterator
from typing import Any

from holodeck.config.loader import AgentFile
from holodeck.config.paths import is_file, is_folder, no_such_file
from holodeck.config.problems import Problem
from holodeck.config.schema.agent import Agent, Loc
from holodeck.config.schema.target import SESSION_ID, CommandTarget, HttpTarget, OpenAITarget, Target, may_report_calls
from holodeck.config.templates import TARGET_NAMES, names_in, plain_name

_SHELL_SYNTAX = frozenset({"|", "||", "&&", ";", "&", "<", ">", ">>", "2>", "2>&1", "2>/dev/null", ">/dev/null"})


def templates_of(target: Target) -> list[Any]:
    """Return the parts of a target in which placeholders are filled."""
    if target.http:
        return [target.http.url, target.http.headers, target.http.body]
    if target.openai:
        return [target.openai.url, target.openai.headers, target.openai.body]
    if target.command:
        return [target.command.stdin]
    return []


def given_names(target: Target) -> list[str]:
    """Return what a target's placeholders may name, besides a case's vars."""
    issuer = target.http or target.command
    if issuer and issuer.session:
        return [*TARGET_NAMES, SESSION_ID]
    return [*TARGET_NAMES]


def target_problems(file: AgentFile, target: Target) -> Iterator[Problem]:
    """Yield the problems that are particular to a service or a program."""
    loc = ("target", target.kind)
    config = target.http or target.command
    if config:
        yield from _reply_problems(loc, config, file.agent)
        used = map(plain_name, names_in(templates_of(target)))
        if isinstance(config.session, str) and SESSION_ID not in used:
            yield Problem((*loc, "session"), "the id would never be sent back. Put {{session_id}} where it belongs.")
    if target.http and target.http.method == "GET" and target.http.body is not None:
        yield Problem((*loc, "body"), "a GET request has no body. Put {{input}} in the url.")
    if target.openai:
        yield from _openai_problems(loc, target.openai)
    if target.command:
        yield from _command_problems(loc, target.command, file)


def _reply_problems(loc: Loc, config: HttpTarget | CommandTarget, agent: Agent) -> Iterator[Problem]:
    paths = config.response
    if agent.expects_tools and not may_report_calls(config) and not (agent.target and agent.target.is_listened_to):
        yield Problem(
            (*loc, "response"),
            "expected_tools needs the tool calls in the target's reply, as forbidden_tools and max_tool_calls do. "
            "Say where they are, as in "
            "response: {text: reply, tool_calls: calls}, set stream: true for a stream in a well-known format, "
            "or set otlp: true under target to take them from its OpenTelemetry spans.",
        )
    if not isinstance(config.stream, bool | None) and not paths:
        for key in ("event", "cumulative"):
            if getattr(config.stream, key) is not None:
                yield Problem((*loc, "stream", key), "this needs 'response', the path of each chunk's text.")


def _openai_problems(loc: Loc, config: OpenAITarget) -> Iterator[Problem]:
    advice = {
        "messages": "the messages come from the case. A system prompt goes under 'instructions'.",
        "model": "set 'model' beside 'url'.",
        "stream": "set 'stream' beside 'url'.",
    }
    for key in advice.keys() & (config.body or {}).keys():
        yield Problem((*loc, "body", key), advice[key])


def _command_problems(loc: Loc, config: CommandTarget, file: AgentFile) -> Iterator[Problem]:
    if names_in([config.args, config.env, config.cwd]):
        advice = "Put it under 'stdin', as in stdin: {question: \"{{input}}\"}."
        yield Problem((*loc, "args"), f"a program gets its input as data, so no placeholder is filled here. {advice}")
    for word in sorted(_SHELL_SYNTAX.intersection(config.args)):
        yield Problem(
            (*loc, "args"),
            f"the command is not run through a shell, so {word} would be an argument. Put the line in a script.",
        )
    if "=" in config.args[0]:
        yield Problem((*loc, "args"), "the command is not run through a shell. Put variables under 'env'.")
    folder = file.resolve(config.cwd or ".")
    if not is_folder(folder):
        yield Problem((*loc, "cwd"), "there is no such folder.")
    elif "/" in config.args[0]:
        program = folder / os.path.expanduser(config.args[0])  # noqa: PTH111 (never raises)
        if not is_file(program):
            yield Problem((*loc, "args", 0), no_such_file(program))
        elif not os.access(program, os.X_OK):
            yield Problem((*loc, "args", 0), "this is not executable. Run chmod +x, or name its interpreter.")
