"""The use cases, as functions that print nothing and return results, and `Project`, which reads runs."""
