"""What every kind of tile has."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from holodeck.config.document import Unquoted, typed
from holodeck.config.schema.base import Block, Text
from holodeck.runs.entry import Attempt
from holodeck.tiles.scope import MOST_RUNS, Data, Scope

OFFERS = "x-names"
"""In a field's JSON Schema: the list of `names.recorded_names` from which a form offers its values."""


def named(offers: str, description: str, default: Any = ..., **limits: Any) -> Any:
    return Field(default, description=description, json_schema_extra={OFFERS: offers}, **limits)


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
Limit = Annotated[int, Field(ge=1, le=100, description="The most that are listed.")]
Names = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Tile(Block):
    """A kind is a subclass whose first own field is named for it. Its docstring describes it to users."""

    KIND: ClassVar[str]
    VIEW: ClassVar[str]
    """Which of the shared ways of drawing takes its data."""
    WIDTH: ClassVar[int] = 1
    SPLITS_ITSELF: ClassVar[bool] = False
    """Otherwise `split` gives one whole tile's data for each value, under `parts`."""
    READS_RUNS: ClassVar[bool] = True

    title: Text | None = Field(None, description="Replaces the generated heading.")
    width: int | None = Field(None, ge=1, le=4, description="Columns of the grid.")
    test: Text | None = named("tests", "Keeps the case with this name.", None)
    tests: Names | None = named("tests", "Keeps the cases with these names.", None)
    section: Names | None = named("sections", "Keeps the cases in any of these sections.", None)
    tag: Names | None = named("tags", "Keeps the cases with any of these tags.", None)
    params: dict[str, str] = named("values", "Keeps the runs that have all of these params or facts.", {})
    split: Text | None = named("settings", "Gives each value of this param its own line, column or copy.", None)
    runs: int | None = Field(None, ge=1, le=MOST_RUNS, description="The tile's own range, in runs.")
    current: bool = Field(True, description="false also counts each try that broke and was made again.")
    public: bool = Field(True, description="false keeps the tile off the status page and out of share links.")

    @abstractmethod
    def compute(self, scope: Scope) -> Data | None:
        """Plain data, or None when there is nothing to show."""

    @abstractmethod
    def default_title(self, scope: Scope) -> str: ...

    def advice(self, scope: Scope) -> str:  # noqa: ARG002
        """What to say in place of data."""
        return "Nothing to show in these runs."

    def written(self) -> dict[str, Any]:
        """As a block holds it: the kind first, and nothing that goes without saying."""
        return {self.KIND: None, **self.model_dump(exclude_defaults=True)}

    @property
    def chooses_cases(self) -> bool:
        return bool(self.test or self.tests or self.section or self.tag)

    def keeps(self, attempt: Attempt) -> bool:
        return (
            (not (self.test or self.tests) or attempt.case == self.test or attempt.case in (self.tests or ()))
            and (not self.section or attempt.section in self.section)
            and (not self.tag or any(tag in self.tag for tag in attempt.tags))
        )
