"""What every kind of tile has."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from holodeck.config.document import Unquoted, typed
from holodeck.config.schema.base import Block, Text, as_list
from holodeck.tiles.case_filter import CaseFilter
from holodeck.tiles.scope import MOST_RUNS, Data, Scope

OFFERS = "x-names"
"""In a field's JSON Schema: the list of `names.recorded_names` from which a form offers its values."""


def named(offers: str, description: str, default: Any = ..., **limits: Any) -> Any:
    """Return a field whose values a form offers from the recorded names of the kind `offers`."""
    return Field(default, description=description, json_schema_extra={OFFERS: offers}, **limits)


def _switched_on(value: bool) -> bool:
    if not value:
        raise ValueError("write true, or remove the tile")
    return value


def _name_or_true(value: Any) -> Any:
    if isinstance(value, Unquoted):
        switch = typed(value)
        if isinstance(switch, bool):
            return _switched_on(switch)
    if isinstance(value, str):
        return str(value)
    return value


On = Annotated[bool, AfterValidator(_switched_on)]
NameOrTrue = Annotated[Text | On, BeforeValidator(_name_or_true)]
Limit = Annotated[int, Field(ge=1, le=100, description="The maximum number of rows.")]
Names = Annotated[list[Text], BeforeValidator(as_list)]


class Tile(Block):
    """A kind is a subclass whose first own field is named for it. Its docstring describes it to users.

    The JSON Schema, the reference and the Customize form all read the fields' descriptions. A kind's own field that
    is only switched on needs none, and takes the docstring.
    """

    KIND: ClassVar[str]
    VIEW: ClassVar[str]
    """Which of the shared ways of drawing takes its data."""
    WIDTH: ClassVar[int] = 1
    SPLITS_ITSELF: ClassVar[bool] = False
    """Otherwise `split` gives one whole tile's data for each value, under `parts`."""
    READS_RUNS: ClassVar[bool] = True

    title: Text | None = Field(None, description="Replaces the generated heading.")
    width: int | None = Field(None, ge=1, le=4, description="How many of the grid's four columns it takes.")
    test: Text | None = named("tests", "Shows only the case with this name.", None)
    tests: Names | None = named("tests", "Shows only the cases with these names.", None)
    section: Names | None = named("sections", "Shows only the cases in any of these sections.", None)
    tag: Names | None = named("tags", "Shows only the cases with any of these tags.", None)
    params: dict[str, str] = named("values", "Shows only the runs with all of these params or h.info values.", {})
    split: Text | None = named(
        "settings", "Gives each value of this param its own line, column or copy of the tile.", None
    )
    runs: int | None = Field(
        None, ge=1, le=MOST_RUNS, description="The number of runs to show, overriding the page's range."
    )
    current: bool = Field(True, description="false also counts each retried error as a broken attempt.")
    public: bool = Field(True, description="false keeps the tile off the status page and out of share links.")

    @abstractmethod
    def compute(self, scope: Scope) -> Data | None:
        """Return the tile as plain data, or None when there is nothing to show."""

    @abstractmethod
    def default_title(self, scope: Scope) -> str:
        """Return the heading of a tile that has no `title`."""

    def advice(self, scope: Scope) -> str:  # noqa: ARG002
        """Return what to say in place of data."""
        return "Nothing to show in these runs."

    def written(self) -> dict[str, Any]:
        """Return the tile as a block holds it: the kind first, and no defaults."""
        return {self.KIND: None, **self.model_dump(exclude_defaults=True)}

    @property
    def shows_outcomes(self) -> bool:
        """Whether it tells how many of its attempts passed."""
        return False

    @property
    def sums_spending(self) -> bool:
        """Whether it adds up cost or tokens, of which a run's own figure has its retests' too."""
        return False

    @property
    def cases(self) -> CaseFilter:
        """The cases that the tile reads. It is false if that is all of them."""
        tests = [self.test] if self.test else []
        tests += self.tests or ()
        return CaseFilter(list(dict.fromkeys(tests)), self.section or (), self.tag or ())
