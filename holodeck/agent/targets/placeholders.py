"""The values that fill the placeholders of a service's request, or of a program's input."""

from collections.abc import Mapping
from typing import Any

from holodeck.agent.attachments import with_files
from holodeck.agent.targets.base import TargetRequest
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.target import SESSION_ID, SessionHeader
from holodeck.config.target_checks import templates_of
from holodeck.config.templates import by_plain_name, fill, names_in, plain_name, sole_name
from holodeck.errors import StepError
from holodeck.manual_spans import snapshot
from holodeck.models.messages import SetupError
from holodeck.recording import current_scope


def names_used(agent: Agent) -> set[str]:
    """Return the names in the placeholders of an agent's target."""
    assert agent.target
    return {plain_name(name) for name in names_in(templates_of(agent.target))}


def text_of(request: TargetRequest, kind: str) -> str:
    """Return the user's message after its files' text. Raises StepError for an image, which `kind` cannot take."""
    message = with_files(request.input, request.files)
    if message.images:
        raise StepError(f"the case has an image, which {kind} cannot be sent")
    return message.text


def values_for(request: TargetRequest, text: str, agent: Agent, session: str | SessionHeader | None) -> dict[str, Any]:
    """Return each value by its plain name. Raises StepError if an earlier turn should have brought a session id."""
    values: dict[str, Any] = {
        "input": text,
        "prompt": request.prompt,
        "history": request.history,
        "conversation_id": request.conversation_id,
        "model": agent.model_name,
    }
    own = by_plain_name(request.vars)
    # A data set's column `prompt` is its input, and must not take the place of the instructions.
    values |= {name: value for name, value in own.items() if name != "input" and value != request.input}
    if current_scope().has_fixture:
        values["state"] = snapshot(current_scope().state)
    if session:
        if request.session.has_begun and request.session.id is None:
            place = session if isinstance(session, str) else f"header {session.header}"
            raise SetupError(f"the target's earlier reply had no {place}, so this turn would begin a new session")
        values[SESSION_ID] = request.session.id
    return own | values


def lacks_session_id(values: Mapping[str, Any]) -> bool:
    """Return whether the target issues an id, and has not yet."""
    return values.get(SESSION_ID, "") is None


def looks_like_json(template: str) -> bool:
    """Return whether a text begins as a JSON object or list does, and not with a placeholder."""
    return template.lstrip().startswith(('{"', "{ ", "{\n", "["))


def filled(template: Any, values: Mapping[str, Any]) -> Any:
    """Return data with its placeholders filled. Until a session id is issued, its entry is left out."""
    return fill(_without_session_id(template) if lacks_session_id(values) else template, values)


def _without_session_id(template: Any) -> Any:
    if isinstance(template, list):
        return [_without_session_id(item) for item in template]
    if not isinstance(template, dict):
        return template
    return {
        key: _without_session_id(item)
        for key, item in template.items()
        if plain_name(sole_name(item) or "") != SESSION_ID
    }
