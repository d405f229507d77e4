"""The configuration and prompt that a run was made with."""

from collections.abc import Iterator

import yaml

from holodeck.config.schema.agent import Agent
from holodeck.reports import formatting
from holodeck.reports.html.tags import Child, chip, definition, heading, muted, notice, outside_link, tag
from holodeck.reports.html.values import Block, Folded
from holodeck.reports.json_layout import pretty
from holodeck.runs.metadata import EvalRunMetadata


def setup(metadata: EvalRunMetadata) -> Iterator[Block]:
    """Show a run's settings, its notes, its prompt and its whole configuration."""
    agent = metadata.agent_config
    facts = [*_agent_facts(agent), *_run_facts(metadata)]
    yield heading("Configuration", "as it was for this run")
    yield tag("dl", "hd-facts", [definition(name, value) for name, value in facts if value])
    yield from map(notice, metadata.notes)
    if metadata.prompt_text is None:
        yield tag("p", "", muted("holodeck-ai 0.7.1 wrote this run, and did not keep the prompt's text."))
    elif metadata.prompt_text:
        yield Folded("Prompt", metadata.prompt_text)
    config = agent.model_dump(mode="json", exclude_none=True, exclude={"test_cases"})
    yield Folded("Whole configuration", yaml.dump(config, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True))


def _agent_facts(agent: Agent) -> Iterator[tuple[str, Child]]:
    if agent.target:
        yield "Target", agent.target.name
    if agent.model:
        yield "Provider", agent.model.provider
        yield "Model", agent.model.name
        if agent.model.temperature is None:
            yield "Temperature", muted("not set")
        else:
            yield "Temperature", f"{agent.model.temperature:g}"
    if agent.embedding_provider:
        yield "Embedding provider", agent.embedding_provider.provider
    else:
        yield "Embedding provider", muted("none")
    tools = agent.tools or []
    embedding_models = dict.fromkeys(getattr(tool, "embedding_model", None) for tool in tools)
    yield "Embedding model", ", ".join(name for name in embedding_models if name)
    yield "Tools", [chip(tool.name) for tool in tools] or muted("none")


def _run_facts(metadata: EvalRunMetadata) -> Iterator[tuple[str, Child]]:
    prompt = metadata.prompt_version
    yield "Prompt version", [prompt.version, *map(chip, prompt.tags)]
    yield "Prompt author", prompt.author
    yield "Prompt description", prompt.description
    yield "Started by", metadata.started_by
    if metadata.git_commit:
        yield "Git commit", [metadata.git_commit[:10], chip("uncommitted changes") if metadata.git_dirty else None]
    if metadata.git_branch:
        yield "Branch", formatting.one_line(metadata.git_branch)
    if metadata.pull_request is not None:
        yield "Pull request", f"#{metadata.pull_request}"
    if metadata.ci_url:
        yield "CI job", outside_link(metadata.ci_url, formatting.one_line(metadata.ci_url, 80))
    yield from (metadata.agent_config.params or {}).items()
    for name, fact in metadata.facts.items():
        yield name, formatting.one_line(fact)
    for name, value in prompt.extra.items():
        yield name, formatting.one_line(pretty(value))
