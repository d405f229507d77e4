"""The keywords of `holodeck.evaluate`: the keys of an agent file, and the options of `holodeck test`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypedDict

from pydantic import ValidationError

from holodeck.api.options import ReportFormat, RunOptions
from holodeck.api.rebuilding import AgentLoader
from holodeck.api.results import EvalResult
from holodeck.config.loader import agent_file_in, load_agent
from holodeck.config.paths import is_file, no_such_file
from holodeck.config.problems import suggest
from holodeck.config.python_values import PythonValues, as_text
from holodeck.errors import ConfigError

if TYPE_CHECKING:
    import pandas

AgentPath: TypeAlias = str | os.PathLike[str]
Block: TypeAlias = Mapping[str, Any]
Function: TypeAlias = Callable[..., Any]
Scalar: TypeAlias = str | int | float | bool
Sweep: TypeAlias = Mapping[str, Iterable[Scalar]]


class AgentKeys(TypedDict, total=False):
    """The keys of an agent file. Each takes what it takes there, and some take Python objects too."""

    name: str
    description: str
    author: str
    model: Block
    target: Function | str | Block
    """A function, `"app.py:answer"`, or the block."""
    price: Block
    embedding_provider: Block
    instructions: str | os.PathLike[str] | Block
    """A text is the prompt itself, and a Path is its file."""
    response_format: Block | AgentPath | type
    """A JSON Schema, its file, or a Pydantic model."""
    tools: Sequence[Function | Block]
    """A function is a tool with its own name and docstring."""
    evaluations: Sequence[Function | Block] | Function | Block
    """The list of metrics, or the block that holds it. A function is a grader."""
    forbidden_tools: Sequence[str | Function | Block]
    max_tool_calls: int
    mocks: Mapping[str, Function | Block]
    """By the name of a tool. A function is called in its place."""
    fixture: Function | str
    cases: "Iterable[Block] | pandas.DataFrame | AgentPath"
    """The cases, or their file."""
    test_cases: "Iterable[Block] | pandas.DataFrame"
    test_cases_file: AgentPath | Block
    imported_cases: Sequence[Block]
    templates: bool
    presets: Block
    review: Block
    dashboard: Block
    share: Block
    store: AgentPath
    execution: Block
    openai: Block
    claude: Block
    observability: Block
    deployment: Block


class Options(TypedDict, total=False):
    """The options of `holodeck test`."""

    patterns: str | Sequence[str]
    """`-k`: only cases whose name holds one of these."""
    tags: str | Sequence[str]
    sections: str | Sequence[str]
    failed: bool
    limit: int | None
    shard: tuple[int, int] | str | None
    """Such as (2, 4) or "2/4"."""
    repeat: int | None
    params: Mapping[str, Scalar]
    preset: str | None
    resume: bool
    prompt: AgentPath | None
    """A prompt file to use in place of the agent's instructions."""
    max_cost: float | None
    force_ingest: bool
    label: str | None
    baseline: AgentPath | EvalResult | None
    """A run file, an earlier result, `previous`, `latest` or a prompt version."""
    confirm: bool | None
    """False is `--no-confirm`."""
    fail_under: float | None
    output: AgentPath | Sequence[AgentPath]
    format: ReportFormat | None
    push: bool
    """Afterwards, do what `holodeck.push` does. If that fails, StoreError is raised, and the run is still saved."""
    concurrency: int | None
    timeout: float | None
    cache: bool
    quiet: bool
    """Show no progress, even in a notebook."""
    verbose: bool
    """Show progress, and print each run's verdict with every failure."""


class Arguments(AgentKeys, Options, total=False):
    """Every keyword of `holodeck.evaluate`."""

    folder: AgentPath
    """For an agent without a file: where its results/ and .env are, and its paths start. By default the present one."""
    progress: bool | None
    """Whether to show progress. By default it is shown only in a notebook."""


class CheckedArguments(NamedTuple):
    """A call's arguments, checked."""

    load: AgentLoader
    options: RunOptions
    agent_path: str
    folder: Path
    shows_progress: bool | None


def read_arguments(agent: AgentPath | None, arguments: Mapping[str, Any]) -> CheckedArguments:
    """Check a call's arguments and sort them into the agent's keys and the options. Raises ConfigError."""
    known = [*Arguments.__annotations__, "sweep"]
    for name in arguments:
        if name not in known:
            raise ConfigError(f"evaluate() has no argument {name!r}. {suggest(name, known)}")
    given = {name: value for name, value in arguments.items() if value is not None}
    keys = {name: value for name, value in given.items() if name in AgentKeys.__annotations__}
    options = _options({name: value for name, value in given.items() if name in (*Options.__annotations__, "sweep")})
    if options.prompt and not is_file(options.prompt):
        raise ConfigError(f"prompt: {no_such_file(options.prompt)} To give the text itself, use `instructions`.")
    path = _agent_file(agent, given.get("folder"))
    values = PythonValues(keys, is_whole_agent=agent is None and bool(keys))
    load = partial(load_agent, path, prompt_file=options.prompt, values=values)
    shows_progress = given.get("progress", options.verbose or None)
    if options.quiet:
        shows_progress = False
    return CheckedArguments(load, options, os.fspath(agent or ""), path.parent, shows_progress)


def _agent_file(agent: AgentPath | None, folder: AgentPath | None) -> Path:
    """For an agent without a file, it is the place where that would be."""
    if agent is None:
        if folder and is_file(Path(folder)):
            raise ConfigError(f"folder: {folder} is a file. Give an agent file as the first argument.")
        return Path(folder or "", "agent.yaml").expanduser().absolute()
    if not isinstance(agent, str | os.PathLike):
        raise ConfigError("the first argument is the path of an agent file. Give a function as `target=`.")
    if folder:
        raise ConfigError("an agent file's runs are kept beside it, so `folder` does not apply. Leave one of them out.")
    return agent_file_in(Path(agent).expanduser())


def _options(given: dict[str, Any]) -> RunOptions:
    for name in ("patterns", "tags", "sections", "output"):
        if isinstance(given.get(name), str | os.PathLike):
            given[name] = [given[name]]
    if isinstance(given.get("shard"), str):
        given["shard"] = given["shard"].split("/")
    if isinstance(given.get("params"), Mapping):
        given["params"] = {name: as_text(value) for name, value in given["params"].items()}
    if isinstance(given.get("sweep"), Mapping):
        given["sweep"] = {name: _swept_values(values) for name, values in given["sweep"].items()}
    if "baseline" in given:
        given["baseline"] = run_name(given["baseline"])
    try:
        return RunOptions(**given)
    except ValidationError as error:
        problems = (f"{problem['loc'][0]}: {problem['msg']}." for problem in error.errors())
        raise ConfigError("\n".join(problems)) from None


def _swept_values(values: Any) -> Any:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return values  # The options say what is wrong with it.
    return [as_text(value) for value in values]


def run_name(run: Any) -> Any:
    """Return the name by which a project finds a run that is given as a result or a path."""
    if isinstance(run, EvalResult):
        if not run.path:
            raise ConfigError("that result has no saved run.")
        return str(run.path)
    if isinstance(run, os.PathLike):
        return os.fspath(run)
    return run
