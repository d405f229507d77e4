"""`user`: who talks to the agent in a case whose turns are not scripted."""

from typing import Self

from pydantic import PositiveInt, model_validator

from holodeck.config.schema.base import Block, FunctionReference, Text
from holodeck.config.schema.model import Model


class SimulatedUser(Block):
    goal: Text | None = None
    persona: Text | None = None
    model: Model | None = None
    python: FunctionReference | None = None
    max_turns: PositiveInt = 10

    @model_validator(mode="after")
    def _is_a_model_or_a_function(self) -> Self:
        self.exactly_one_of("goal", "python")
        for key in ("persona", "model"):
            if self.python and getattr(self, key):
                raise ValueError(f"{key!r} is for a user with a 'goal', and a Python user would ignore it. Remove it")
        return self

    @property
    def title(self) -> str:
        """What stands for the user where a case is listed by its input."""
        return self.goal or f"user: {str(self.python).rpartition(':')[2]}"
