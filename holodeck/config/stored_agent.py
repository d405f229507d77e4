"""An agent as a run may keep it, and as its hashes see it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from holodeck.config.document import Map
from holodeck.config.loader import AgentFile, complete_cases
from holodeck.config.problems import Source
from holodeck.config.references import VariableRedactor, rewritten
from holodeck.config.schema.agent import Agent, Loc
from holodeck.config.variables import Filled


@dataclass(frozen=True)
class AgentForms:
    """An agent in the two forms that hold no secret, with the values that were taken out."""

    stored: Agent
    """With `${NAME}` for each value that is not plainly public."""
    hashed: Agent
    """With `***` for each secret that came from a variable."""
    withheld: VariableRedactor


def forms_of(file: AgentFile) -> AgentForms:
    """Return the agent as a run stores it and as it is hashed."""
    withheld = VariableRedactor()
    return AgentForms(_form(file, withheld, "stored"), _form(file, withheld, "hashed"), withheld)


def _form(file: AgentFile, withheld: VariableRedactor, which: Literal["stored", "hashed"]) -> Agent:
    """A field that takes no reference holds a number, a boolean or one of a few words, and so keeps its value."""
    typed_fields: set[Loc] = set()

    def rewrite(text: Filled, loc: Loc, before: object) -> str:
        forms = withheld.forms(text, loc, before)
        is_masked_anyway = loc[-1] == "api_key" and loc[-2:-1] in (("model",), ("embedding_provider",))
        if loc in typed_fields or is_masked_anyway:
            return text
        rewritten_text: str = getattr(forms, which)
        return rewritten_text

    while True:
        try:
            return _rebuilt(file, rewrite)
        except ValidationError as error:
            found = {file.source.find(detail["loc"]).loc for detail in error.errors()}
            if found <= typed_fields:
                raise
            typed_fields |= found


def _rebuilt(file: AgentFile, rewrite: Callable[[Filled, Loc, object], str]) -> Agent:
    original = file.source.root
    root: Map = rewritten(original, rewrite)
    if root is original:
        return file.agent
    cases = ("test_cases", "evaluations")
    of_cases = (*cases, "mocks", "fixture")
    if all(root.get(key) is original.get(key) for key in of_cases):  # Thousands of them need not be read again.
        agent = Agent.model_validate({key: value for key, value in root.items() if key not in cases})
        agent = agent.with_cases_of(file.agent)
    else:
        agent = Agent.model_validate(root)
        complete_cases(agent, Source(root, file.source.file))
    return agent.with_written_model_of(file.agent)
