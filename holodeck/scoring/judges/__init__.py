"""Evaluations that ask a model."""
