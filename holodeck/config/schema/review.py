"""The `review` block: what people score."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from holodeck.config.schema.base import Block, Text


class Criterion(Block):
    scale: tuple[int, int] | None = None
    """The lowest and highest score. A single number is the highest, from 1."""
    yes_no: bool | None = None
    choices: Annotated[list[Text], Field(min_length=2, max_length=20)] | None = None
    description: str | None = None
    checks: Text | None = None
    """The evaluation whose verdicts are held against people's."""

    @field_validator("scale", mode="before", json_schema_input_type=int | list[int] | None)
    @classmethod
    def _from_one(cls, scale: Any) -> Any:
        if isinstance(scale, list) and len(scale) != 2:
            raise ValueError("write a scale as its lowest and highest score, such as [1, 5]")
        if isinstance(scale, str | int):
            return (1, scale)
        return scale

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(map(bool, (self.scale, self.yes_no, self.choices))) != 1:
            raise ValueError("set exactly one of scale: [1, 5], yes_no: true and choices: [...]")
        if self.scale and not 0 < self.scale[1] - self.scale[0] <= 10:
            raise ValueError("a scale must go from low to high, in at most 11 steps")
        if self.choices and len(set(self.choices)) < len(self.choices):
            raise ValueError("a choice is listed twice")
        if self.choices and self.checks:
            raise ValueError("choices are neither good nor bad, so they cannot check an evaluation")
        return self

    @property
    def options(self) -> list[Any]:
        """The answers that a reviewer can give."""
        if self.scale:
            return list(range(self.scale[0], self.scale[1] + 1))
        return self.choices or [True, False]

    def accepts(self, answer: object) -> bool:
        """Return whether this is one of the options. One saved before the criterion was changed may not be."""
        return answer in self.options and isinstance(answer, bool) == bool(self.yes_no)
