"""What every kind of tile has."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from holodeck.config.document import Unquoted, typed
from holodeck.config.schema.base import Block, Text
from holodeck.runs.entry import Attempt
from holodeck.tiles.scope import MOST_RUNS, Data, Scope

__all__ = ["MOST_RUNS", "Limit", "NameOrTrue", "On", "Tile"]


def _switched_on(value: bool) -> bool:
    if not value:
        raise ValueError("write true, or remove the tile")
    return value


def _name_or_true(value: Any) -> Any:
    if isinstance(value, Unquoted) and isinstance(switch := typed(value), bool):
        return _switched_on(switch)
    return str(value) if isinstance(value, str) else value


On = Annotated[bool, AfterValidator(_switched_on)]
NameOrTrue = Annotated[Text | On, BeforeValidator(_name_or_true)]
Limit = Annotated[int, Field(ge=1, le=100)]
Names = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Tile(Block):
    """A kind is a subclass whose first own field is named for it."""

    KIND: ClassVar[str]
    VIEW: ClassVar[str]
    """Which of the shared ways of drawing takes its data."""
    WIDTH: ClassVar[int] = 1
    SPLITS_ITSELF: ClassVar[bool] = False
    """Otherwise `split` gives one whole tile's data for each value, under `parts`."""

    title: Text | None = None
    width: int | None = Field(None, ge=1, le=4)
    test: Text | None = None
    tests: Names | None = None
    section: Names | None = None
    tag: Names | None = None
    params: dict[str, str] = Field(default_factory=dict)
    split: Text | None = None
    runs: int | None = Field(None, ge=1, le=MOST_RUNS)
    current: bool = True
    public: bool = True

    @abstractmethod
    def compute(self, scope: Scope) -> Data | None:
        """Plain data, or None when there is nothing to show."""

    @abstractmethod
    def default_title(self, scope: Scope) -> str: ...

    def advice(self, scope: Scope) -> str:  # noqa: ARG002
        """What to say in place of data."""
        return "Nothing to show in these runs."

    @property
    def chooses_cases(self) -> bool:
        return bool(self.test or self.tests or self.section or self.tag)

    def keeps(self, attempt: Attempt) -> bool:
        return (
            (not (self.test or self.tests) or attempt.case == self.test or attempt.case in (self.tests or ()))
            and (not self.section or attempt.section in self.section)
            and (not self.tag or any(tag in self.tag for tag in attempt.tags))
        )
