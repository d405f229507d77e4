"""The kinds of tile: every subclass of Tile in these modules."""

MODULES = (
    "over_time",
    "setups",
    "which_cases",
    "what_runs_made",
    "words_and_links",
)
