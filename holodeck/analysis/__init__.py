"""Pure functions from runs to the numbers that every interface shows."""
