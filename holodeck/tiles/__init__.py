"""The `dashboard` block, and each kind of tile as a function from runs to plain data."""
