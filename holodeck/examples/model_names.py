"""The models that the starters, examples and docs name. A test finds each place that names another."""

STARTER_MODELS = {
    "openai": "gpt-6-luna",
    "azure_openai": "gpt-6-luna",
    "anthropic": "claude-haiku-4-5",
    "gemini": "gemini-3.8-flash",
    "ollama": "llama3.2",
    "openai_compatible": "my-model",
    "local": "ibm-granite/granite-4.0-350m",
}
LARGER_OPENAI_MODEL = "gpt-6-sol"
"""For the docs' examples that need two models."""
