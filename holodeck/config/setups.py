"""The part of an earlier run's setup that may be laid over today's agent file.

A run file is untrusted. So this is only ever text for the model, a model's name, numbers and plain params.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from holodeck.config.document import Map, Place, Seq, Unquoted
from holodeck.config.prompt import Prompt
from holodeck.config.variables import Filled, names_in
from holodeck.errors import ConfigError
from holodeck.redaction.names import is_secret_name

SAMPLING = ("temperature", "top_p", "max_tokens")
_MODEL_NAME = re.compile(r"(?!.*\.\.)\w[\w.:@/+-]{0,200}")
_ON_OR_OFF = {"true", "false", "yes", "no", "on", "off", "enabled", "disabled", "always", "never"}
_ACTS_OR_HOLDS_BACK = re.compile(
    r"(^|_)(send|deliver|notify|publish|post|write|commit|apply|execute|submit|delete|charge|pay|real|live|prod"
    r"|production|dry|dryrun|mock|mocked|fake|stub|test|sandbox|simulate|simulated|draft|preview|read_?only|noop"
    r"|offline)s?($|_)"
)
_NUMBER = re.compile(r"[-v]?\d*\.?\d+")
_PLAIN_WORDS = re.compile(r"(?i)(?!-|.*\.\S|(prod|production|staging|live|localhost)$)[\w .,+'?!-]{0,200}")
_NAMES_A_PLACE = re.compile(
    r"(^|_)(url|uri|host|hostname|server|endpoint|address|ip|domain|port|region|bucket|path|file|filename|dir"
    r"|directory|folder|cmd|command|script|program|module|dsn|db|database|user|username|account|tenant|profile"
    r"|env|environment|stage|dry|dryrun|live|sandbox)s?($|_)"
)
_HARMLESS_PLACES = re.compile(
    r"params\..*|instructions\.inline|model\.(name|temperature|top_p|max_tokens)|description"
    r"|(openai|claude)\.(effort|max_turns)|tools\.\d+\.(description|top_k|min_similarity_score)"
)


class NotRebuildableError(ConfigError):
    """An earlier setup cannot be made again from today's agent file. The message says why."""


@dataclass(frozen=True)
class SetupOverrides:
    """What takes the place of the agent file's own. No `${NAME}` in it is filled in."""

    prompt: Prompt | None = None
    model: Mapping[str, object] = field(default_factory=dict)
    """Its name and sampling settings. None takes a setting away."""
    params: Mapping[str, str] = field(default_factory=dict)
    dropped_params: Collection[str] = ()
    """Those that the agent file declares, and that the setup did not have."""


def override_model(root: Map, settings: Mapping[str, object], place: Place) -> None:
    """Put the settings into the document's model, which a judge may share and so is copied first."""
    model = Map()
    model.fill_from(root["model"])
    for key, value in settings.items():
        model.pop(key, None)
        if value is not None:
            model.put(key, Unquoted(str(value)), place)
    root["model"] = model


def check_model_name(name: str, provider: str) -> None:
    """Raise NotRebuildableError unless the name of another model is only a name."""
    if provider == "local" or not _MODEL_NAME.fullmatch(name):
        raise NotRebuildableError("its model is named by a path or an address")


def check_param(name: str, value: str, root: Map) -> None:
    """Raise NotRebuildableError if another value of this param could reach an address, path, command or credential.

    `root` is today's document. A Python target gets every param, so the name and the value must be plain too.
    """
    is_a_model = "model" in name.lower() and _MODEL_NAME.fullmatch(value)
    is_plain = is_a_model or _NUMBER.fullmatch(value) or _PLAIN_WORDS.fullmatch(value)
    places = list(_places_fed_by(name, root))
    is_harmless = all(_HARMLESS_PLACES.fullmatch(place) for place in places)
    if not is_plain or not is_harmless or _has_a_risky_name(name):
        raise NotRebuildableError(f"its param {name} may feed an address, a path, a command or a credential")
    for place in places:
        if place.startswith("params."):
            check_param(place.removeprefix("params."), value, root)


def switches_that_differ(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """Return the params whose old value, or lack of one, could have the user's code act, as by sending mail."""
    differing = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    ordinary = [name for name in differing if name not in SAMPLING and "model" not in name.lower()]
    return [name for name in ordinary if _is_a_switch(name, [side[name] for side in (old, new) if name in side])]


def _is_a_switch(name: str, values: list[str]) -> bool:
    """A number that has only become 0 or 1 is more likely a count."""
    if values[0] in ("0", "1") or not _ON_OR_OFF.isdisjoint(map(str.lower, values)):
        return True
    return any(_ACTS_OR_HOLDS_BACK.search(_snake_case(text)) for text in (name, *values))


def can_drop_param(name: str, root: Map) -> bool:
    """Return whether today's agent file can do without a param, which is not named like an address or a secret."""
    return not (any(_places_fed_by(name, root)) or _has_a_risky_name(name))


def _has_a_risky_name(param: str) -> bool:
    return is_secret_name(param) or bool(_NAMES_A_PLACE.search(_snake_case(param)))


def _snake_case(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", text).lower()


def _places_fed_by(param: str, node: object, path: str = "") -> Iterator[str]:
    if isinstance(node, Filled):
        if f"params.{param}" in names_in(node.written):
            yield path
    elif isinstance(node, Map | Seq):
        for key, item in node.items() if isinstance(node, Map) else enumerate(node):
            yield from _places_fed_by(param, item, f"{path}.{key}".lstrip("."))
