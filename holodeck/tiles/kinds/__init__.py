"""The kinds of tile. `tiles.block.KINDS` lists them."""
