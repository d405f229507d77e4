"""The kinds of tile: every subclass of Tile in these modules."""

MODULES = (
    "over_time",
    "setups",
    "cases",
    "outputs",
    "notes_and_links",
)
