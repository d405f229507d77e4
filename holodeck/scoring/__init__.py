"""Evaluations: from an answer to scores."""
