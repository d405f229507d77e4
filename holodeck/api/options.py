"""The options of a run, the same from the command line, Python and pytest."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

from holodeck.config.loader import AgentFile
from holodeck.config.problems import suggest
from holodeck.config.schema.runtime import Execution
from holodeck.errors import ConfigError

ReportFormat = Literal["json", "markdown", "html", "csv", "junit", "parquet"]


class RunOptions(BaseModel):
    """Each field is an option of `holodeck test`, unless it says otherwise."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    patterns: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    sections: tuple[str, ...] = ()
    failed: bool = False
    limit: PositiveInt | None = None
    shard: tuple[PositiveInt, PositiveInt] | None = None
    repeat: Annotated[int, Field(ge=1, le=1000)] | None = None
    params: dict[str, str] = Field(default_factory=dict)
    sweep: dict[str, list[str]] = Field(default_factory=dict)
    preset: str | None = None
    resume: bool = False
    prompt: Path | None = None
    max_cost: Annotated[float, Field(gt=0)] | None = None
    force_ingest: bool = False
    label: str | None = None
    baseline: str | None = None
    confirm: bool | None = None
    fail_under: Annotated[float, Field(ge=0, le=1)] | None = None
    output: tuple[Path, ...] = ()
    format: ReportFormat | None = None
    push: bool = False
    concurrency: Annotated[int, Field(ge=1, le=1000)] | None = None
    timeout: Annotated[float, Field(gt=0, le=86_400)] | None = None
    cache: bool = False
    quiet: bool | None = None
    verbose: bool | None = None

    cli_args: tuple[str, ...] = ()
    """Kept in the run file, for people to read."""
    positions: tuple[int, ...] | None = None
    """The places of the cases that pytest has selected, in its order."""
    max_failures: PositiveInt | None = None
    """pytest's `-x` and `--maxfail`."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.format and len(self.output) != 1:
            raise ConfigError(
                "--format needs exactly one --output. With several, each file's extension sets its format."
            )
        choices = self.patterns, self.tags, self.sections, self.limit, self.shard, self.failed, self.repeat, self.sweep
        if self.resume and any(choices):
            raise ConfigError(
                "--resume takes its cases and repeats from the run that it finishes, so leave out those options."
            )
        if self.shard and self.shard[0] > self.shard[1]:
            raise ConfigError("give a shard as (index, count), such as (2, 4).")
        for name in self.sweep:
            if name in self.params:
                raise ConfigError(f"{name} is given to both --param and --sweep. Keep one.")
        return self

    @property
    def has_gate(self) -> bool:
        """Whether a gate decides the verdict, and not each failed case."""
        return self.baseline is not None or self.fail_under is not None

    @property
    def execution(self) -> Execution:
        """Those that override the agent's `execution` block."""
        return Execution(
            parallel_test_cases=self.concurrency,
            llm_timeout=self.timeout,
            repeat=self.repeat,
            confirm=self.confirm,
            quiet=self.quiet,
            verbose=self.verbose,
        )

    def with_preset(self, file: AgentFile) -> Self:
        """Return these options with what their preset adds. What is given here wins."""
        presets = file.agent.presets or {}
        if self.preset not in presets:
            advice = suggest(self.preset or "", list(presets)) or "Declare it under 'presets'."
            raise ConfigError(f"there is no preset {self.preset!r}. {advice}")
        preset = presets[self.preset]
        changes = {key: getattr(self, key) or getattr(preset, key) for key in ("label", "repeat", "tags", "sections")}
        changes["params"] = preset.params | self.params
        if not self.resume:
            swept = {name: values for name, values in preset.sweep.items() if name not in self.params}
            changes["sweep"] = swept | self.sweep
        return self.model_copy(update=changes)
