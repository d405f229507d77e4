"""Tiles that hold the user's own words and buttons."""

from typing import Literal, Self

from pydantic import Field, model_validator

from holodeck.config.paths import is_web_address
from holodeck.config.schema.base import Block, Text
from holodeck.redaction.names import MASK, VARIABLE
from holodeck.tiles.scope import Data, Scope
from holodeck.tiles.tile import On, Tile, named


class NoteTile(Tile):
    """Your own words."""

    KIND = "note"
    VIEW = "note"
    SPLITS_ITSELF = True
    READS_RUNS = False

    note: Text = Field(
        description="Markdown, shown without HTML or images.", json_schema_extra={"contentMediaType": "text/markdown"}
    )

    def default_title(self, scope: Scope) -> str:
        return "Note"

    def compute(self, scope: Scope) -> Data | None:
        return {"markdown": self.note}


class Link(Block):
    """One button of a links tile."""

    preset: Text | None = named("presets", "Opens New run with this preset.", None)
    compare: Literal["last"] | None = Field(None, description="Compares the last two runs.")
    export: On | None = Field(None, description="Offers the last run's reports.")
    url: Text | None = Field(None, description="Opens this address.")
    label: Text | None = Field(None, description="The button's text.")

    @model_validator(mode="after")
    def _has_one_action(self) -> Self:
        self.exactly_one_of("preset", "compare", "export", "url")
        if self.url and not _may_be_a_web_address(self.url):
            raise ValueError("a url must start with https:// or http://")
        return self


def _may_be_a_web_address(url: str) -> bool:
    """Nothing is known of a part that waits for a variable, or that is redacted."""
    known = VARIABLE.sub(MASK, url)
    return known.startswith(MASK) or is_web_address(known.replace(MASK, "1"))


class LinksTile(Tile):
    """Buttons that start a preset, compare, export or open a page."""

    KIND = "links"
    VIEW = "buttons"
    SPLITS_ITSELF = True
    READS_RUNS = False

    links: list[Link] = Field(min_length=1, max_length=20, description="The buttons, in order.")

    def default_title(self, scope: Scope) -> str:
        return "Links"

    def compute(self, scope: Scope) -> Data | None:
        return {"links": [_action(link) | _label_and_runs(link, scope) for link in self.links]}


def _action(link: Link) -> Data:
    """A button whose address is not known has the reason in its place."""
    if link.url and VARIABLE.search(link.url):
        return {"unavailable": f"no value for {', '.join(VARIABLE.findall(link.url))}"}
    if link.url and (MASK in link.url or not is_web_address(link.url)):
        return {"unavailable": "its address holds a secret"}
    return link.model_dump(exclude_none=True)


def _label_and_runs(link: Link, scope: Scope) -> Data:
    if link.compare:
        return {"label": link.label or "Compare the last two runs", "runs": [run.id for run in scope.runs[-2:]]}
    if link.export:
        return {"label": link.label or "Export", "runs": [run.id for run in scope.runs[-1:]]}
    if link.preset:
        return {"label": link.label or f"Run {link.preset}"}
    return {"label": link.label or link.url}
