"""The configuration and prompt that a run was made with."""

from collections.abc import Iterator

import yaml

from holodeck.reports import formatting
from holodeck.reports.html.tags import Child, chip, heading, muted, notice, tag
from holodeck.reports.html.values import Block, Folded, pretty
from holodeck.runs.metadata import EvalRunMetadata


def setup(metadata: EvalRunMetadata) -> Iterator[Block]:
    agent, prompt = metadata.agent_config, metadata.prompt_version
    model, embedder = agent.model, agent.embedding_provider
    temperature = f"{model.temperature:g}" if model and model.temperature is not None else muted("not set")
    facts: dict[str, Child] = {
        "Target": agent.target.name if agent.target else None,
        "Provider": model.provider if model else None,
        "Model": model.name if model else None,
        "Temperature": None if model is None else temperature,
        "Embedding provider": embedder.provider if embedder else muted("none"),
        "Embedding model": ", ".join(
            {name: None for tool in agent.tools or () if (name := getattr(tool, "embedding_model", None))}
        ),
        "Tools": [chip(tool.name) for tool in agent.tools or ()] or muted("none"),
        "Prompt version": [prompt.version, [chip(text) for text in prompt.tags]],
        "Prompt author": prompt.author,
        "Prompt description": prompt.description,
        "Started by": metadata.started_by,
        "Git commit": metadata.git_commit and metadata.git_commit[:10],
    }
    pairs = [
        *facts.items(),
        *(agent.params or {}).items(),
        *((k, formatting.one_line(v)) for k, v in metadata.facts.items()),
        *((key, formatting.one_line(pretty(value))) for key, value in prompt.extra.items()),
    ]
    yield heading("Configuration", "as it was for this run")
    yield tag("dl", "hd-facts", (tag("div", "", tag("dt", "", k), tag("dd", "", v)) for k, v in pairs if v))
    yield from map(notice, metadata.notes)
    if metadata.prompt_text is None:
        yield tag("p", "", muted("holodeck-ai 0.7.1 wrote this run, and did not keep the prompt's text."))
    elif metadata.prompt_text:
        yield Folded("Prompt", metadata.prompt_text)
    config = agent.model_dump(mode="json", exclude_none=True, exclude={"test_cases"})
    yield Folded("Whole configuration", yaml.dump(config, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True))
