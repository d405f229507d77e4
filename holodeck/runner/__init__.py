"""Runs an agent's cases and records the run."""
