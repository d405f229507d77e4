"""What OpenAI's two wire formats have in common."""

from typing import Any

from holodeck.config.schema.model import Model


def set_by_user(model: Model, limit_key: str) -> dict[str, Any]:
    settings = {"temperature": model.temperature, "top_p": model.top_p, limit_key: model.max_tokens}
    return {key: value for key, value in settings.items() if value is not None}


def effort_name(effort: str) -> str:
    return "xhigh" if effort == "max" else effort


def schema_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {"name": "response", "schema": schema, "strict": _is_strict(schema)}


def _is_strict(schema: Any) -> bool:
    """Strict mode is refused unless every object requires all its properties and allows no others."""
    if isinstance(schema, list):
        return all(map(_is_strict, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(schema.get("properties", ()))
    ):
        return False
    return all(map(_is_strict, schema.values()))
