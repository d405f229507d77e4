"""Runs as HTML fragments, styled by the files in styles/."""
