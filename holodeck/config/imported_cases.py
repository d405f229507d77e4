"""`imported_cases`: checks for conversations that were imported, and that no case asks."""

from dataclasses import replace

from holodeck.config.document import Map, Seq
from holodeck.config.loader import AgentFile, complete_cases, validated_agent
from holodeck.config.problems import Source

_KEY = "imported_cases"
_NOT_ASKED = "(an imported conversation)"


def with_imported_cases(file: AgentFile) -> AgentFile:
    """Return the agent with a case for each entry, in place of any case of that name. Raises ConfigError."""
    if not file.agent.imported_cases:
        return file
    written = file.source.root
    names = {entry.name for entry in file.agent.imported_cases}
    cases = Seq()
    for position, case in enumerate(file.agent.test_cases or ()):
        if case.name not in names:
            cases.add(written["test_cases"][position], written["test_cases"].places[position])
    for entry, place in zip(written[_KEY], written[_KEY].places, strict=True):
        asking = Map()
        asking.put("input", _NOT_ASKED, place)
        asking.fill_from(entry)
        cases.add(asking, place)
    root = Map()
    root.put("test_cases", cases, written.places[_KEY])
    root.fill_from(written)
    source = Source(root, file.source.file)
    agent = validated_agent(source, dict(file.unset)).with_written_model_of(file.agent)
    problems = complete_cases(agent, source)
    if problems:
        raise source.error(*problems)
    return replace(file, agent=agent, source=source)
