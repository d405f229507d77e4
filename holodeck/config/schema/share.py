"""The `share` block: what stays off the status page and out of share links."""

from pydantic import Field

from holodeck.config.schema.base import Block, Tags


class Sharing(Block):
    texts: bool = Field(True, description="false hides every h.text.")
    metrics: bool = Field(True, description="false hides every metric: time, tokens, cost and any h.metric.")
    reviews: bool = Field(True, description="false hides review scores and notes.")
    outputs: Tags = Field(default_factory=list, description="The names of texts, files and images to hide.")
