"""Agents that the user runs: a Python function or an HTTP service."""
