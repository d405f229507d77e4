"""Runs as HTML fragments, styled by style.css."""
