"""The `presets` block: named sets of options."""

from pydantic import Field

from holodeck.config.schema.base import Block, Tags


class Preset(Block):
    params: dict[str, str] = Field(default_factory=dict)
    sweep: dict[str, Tags] = Field(default_factory=dict)
    label: str | None = None
    repeat: int | None = Field(None, ge=1, le=1000)
    tags: Tags = Field(default_factory=list)
    sections: Tags = Field(default_factory=list)
