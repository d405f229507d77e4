"""Runs as text, files and figures."""
