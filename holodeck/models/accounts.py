"""From a model's configuration to a client for its server. A missing key is found here, before any call."""

import asyncio
import logging
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from holodeck.config.extras import require_extra
from holodeck.config.paths import is_web_address
from holodeck.config.schema.model import Model
from holodeck.errors import ConfigError, StepError, describe
from holodeck.models.client import Client
from holodeck.models.messages import FatalError
from holodeck.usercode.calls import in_thread

Variables = Mapping[str, str]

_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "azure_openai": "AZURE_OPENAI_API_KEY", "gemini": "GEMINI_API_KEY"}
_ENTRA_SCOPES = {
    "azure_openai": "https://cognitiveservices.azure.com/.default",
    "anthropic": "https://ai.azure.com/.default",
}


def client_for(model: Model, variables: Variables, note: Callable[[str], None]) -> Client:
    """Build the client for a model. Raises ConfigError if a key or setting is missing."""
    if model.provider == "anthropic":
        return _anthropic(model, variables)
    return _openai(model, variables, note)


def _openai(model: Model, variables: Variables, note: Callable[[str], None]) -> Client:
    from holodeck.models.openai_client import OpenAIClient

    key_variable = _KEY_VARIABLES.get(model.provider)
    is_entra = model.auth_provider == "entra"
    key = _key(model, variables)
    if key_variable and not is_entra:
        key = _required_key(model, variables, key_variable)
    base_url, query = _openai_address(model, variables, note)
    headers = _openai_headers() if model.provider == "openai" else {}  # They are no other server's business.
    token = _entra(model) if is_entra else None
    return OpenAIClient(base_url, key, headers=headers, query=query, token=token)


def _openai_headers() -> dict[str, str]:
    """Return the headers that OpenAI's own SDK takes from the environment."""
    named = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
    headers = {header: os.environ[variable] for header, variable in named.items() if variable in os.environ}
    for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n"):
        name, colon, value = line.partition(":")
        if colon:
            headers[name.strip()] = value.strip()
    return headers


def _openai_address(model: Model, variables: Variables, note: Callable[[str], None]) -> tuple[str, Variables]:
    """Return the base URL and its query, from an endpoint in any of the forms that users paste."""
    defaults = {
        "openai": variables.get("OPENAI_BASE_URL") or "https://api.openai.com/v1",
        "gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
        "ollama": "http://localhost:11434",
    }
    endpoint = model.endpoint or defaults.get(model.provider, "")
    if not is_web_address(endpoint):
        name = "OPENAI_BASE_URL" if model.provider == "openai" else "'endpoint'"
        raise ConfigError(f"{name} must be an address such as https://host/v1.")
    address = urlsplit(endpoint)
    path = address.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    if model.provider == "azure_openai":  # The portal shows addresses that go on to name a deployment.
        path = f"{path.partition('/openai/deployments/')[0].removesuffix('/v1').removesuffix('/openai')}/openai/v1"
    elif model.provider == "ollama":
        path = f"{path.removesuffix('/api/chat').removesuffix('/v1')}/v1"
    query = dict(parse_qsl(address.query))
    if model.api_version:
        query["api-version"] = model.api_version
    if model.provider == "azure_openai" and re.match(r"\d{4}-", query.get("api-version", "")):
        dated_version = query.pop("api-version")
        note(f"Azure's /openai/v1 takes no dated api-version, so {dated_version} was not sent.")
    return address._replace(path=path, query="").geturl(), query


def _anthropic(model: Model, variables: Variables) -> Client:
    import anthropic

    from holodeck.models.anthropic_client import AnthropicClient

    kind = model.auth_provider or "api_key"
    base_url = None
    if model.endpoint:  # The SDK adds /v1 itself.
        base_url = model.endpoint.rstrip("/").removesuffix("/messages").removesuffix("/v1")
    sdk_class: Any = anthropic.AsyncAnthropic
    options: dict[str, Any]
    if kind == "api_key":
        options = {"api_key": _required_key(model, variables, "ANTHROPIC_API_KEY")}
    elif kind == "custom":
        options = {"auth_token": _required_key(model, variables, "ANTHROPIC_AUTH_TOKEN")}
    elif kind == "oauth_token":
        token = _required_key(model, variables, "CLAUDE_CODE_OAUTH_TOKEN")
        options = {"auth_token": token, "default_headers": {"anthropic-beta": "oauth-2025-04-20"}}
    elif kind == "bedrock":
        require_extra("cloud", "Bedrock support")
        region = _setting(variables, kind, "AWS_REGION", "AWS_DEFAULT_REGION")
        sdk_class = anthropic.AsyncAnthropicBedrock
        options = {"aws_region": region, "api_key": _key(model, variables)}
    elif kind == "vertex":
        require_extra("cloud", "Vertex support")
        sdk_class = anthropic.AsyncAnthropicVertex
        if base_url:
            base_url += "/v1"
        options = {"region": _setting(variables, kind, "CLOUD_ML_REGION"), "access_token": _key(model, variables)}
        projects = ("ANTHROPIC_VERTEX_PROJECT_ID", "GCLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT")
        if any(map(variables.get, projects)) or not variables.get("GOOGLE_APPLICATION_CREDENTIALS"):
            options["project_id"] = _setting(variables, kind, *projects)
    else:
        if not base_url:
            _setting(variables, kind, "ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL")
        key = _key(model, variables, "ANTHROPIC_FOUNDRY_API_KEY")
        sdk_class = anthropic.AsyncAnthropicFoundry
        options = {"api_key": key}
        if not key:
            options = {"azure_ad_token_provider": _entra(model)}
    try:
        return AnthropicClient(sdk_class, kind, base_url=base_url, **options)
    except (ValueError, anthropic.AnthropicError) as error:
        raise ConfigError(f"the Anthropic SDK refuses these settings: {error}") from None


def _key(model: Model, variables: Variables, name: str = "") -> str | None:
    key = ""
    if model.api_key:
        key = model.api_key.get_secret_value().strip()
    if not key:
        key = variables.get(name, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ConfigError("the API key contains an invalid character, such as a curly quote. Copy it again.")
    return key or None


def _required_key(model: Model, variables: Variables, name: str) -> str:
    key = _key(model, variables, name)
    if key:
        return key
    otherwise = {
        "openai": " For a server that takes no key, use provider openai_compatible.",
        "azure_openai": " To sign in with Entra ID, set auth_provider: entra.",
    }
    raise ConfigError(
        f"provider {model.provider} needs a key. Set {name} in the environment or in the .env beside the agent "
        f"file, or set 'api_key'.{otherwise.get(model.provider, '')}"
    )


def _setting(variables: Variables, kind: str, *names: str) -> str:
    for name in names:
        if variables.get(name):
            return variables[name]
    raise ConfigError(f"auth_provider {kind} needs the variable {' or '.join(names)}.")


def _entra(model: Model) -> Callable[[], Awaitable[str]]:
    require_extra("cloud", "Entra ID support")
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    logging.getLogger("azure").addHandler(logging.NullHandler())  # Its warnings repeat the error that it raises.
    cached_token = get_bearer_token_provider(DefaultAzureCredential(), _ENTRA_SCOPES[model.provider])
    lock = asyncio.Lock()

    async def token() -> str:
        try:
            async with lock:
                return await asyncio.wrap_future(in_thread(cached_token))
        except Exception as error:
            problem = StepError(f"could not sign in with Entra ID: {describe(error)}")
            raise FatalError.of(problem, "Sign in with `az login`, or set the AZURE_* variables.") from None

    return token
