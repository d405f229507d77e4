"""From the spans that an agent emits, in this process or over OTLP, to its trace."""
