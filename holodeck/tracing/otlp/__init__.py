"""Spans from another process, over OTLP/HTTP."""
