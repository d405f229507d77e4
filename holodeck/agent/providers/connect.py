"""From a model's configuration to a provider that can be called."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from holodeck.agent.messages import Provider
from holodeck.agent.providers.chat import ChatProvider
from holodeck.agent.providers.openai_client import Account, open_client
from holodeck.agent.providers.responses import ResponsesProvider
from holodeck.config.checks import is_web_address
from holodeck.config.schema.model import Model
from holodeck.errors import ConfigError
from holodeck.extras import require_extra

Connection = AbstractAsyncContextManager[Provider]

_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "azure_openai": "AZURE_OPENAI_API_KEY"}


def connection(model: Model, variables: Mapping[str, str], resolve: Callable[[str], Path]) -> Connection:
    """Check keys and fetch weights now, raising ConfigError; connect when the result is entered."""
    if model.provider == "local":
        require_extra("local", "Local models")
        from holodeck.agent.providers.local.weights import find_weights

        return _local(model, find_weights(model.name, resolve))
    return _remote(model, account_for(model, variables))


def account_for(model: Model, variables: Mapping[str, str]) -> Account:
    key = model.api_key.get_secret_value().strip() if model.api_key else None
    if variable := _KEY_VARIABLES.get(model.provider):
        key = key or variables.get(variable, "").strip()
        if not key:
            raise ConfigError(
                f"provider {model.provider} needs a key. Set {variable} in the environment or in the .env beside the "
                "agent file, or set 'api_key'. For a server that takes no key, use provider openai_compatible."
            )
    if key and not (key.isascii() and key.isprintable()):
        raise ConfigError("the API key holds a character that no key has, such as a curly quote. Copy it again.")

    defaults = {
        "openai": variables.get("OPENAI_BASE_URL") or "https://api.openai.com/v1",
        "ollama": "http://localhost:11434",
    }
    endpoint = model.endpoint or defaults[model.provider]
    if not is_web_address(endpoint):
        raise ConfigError("OPENAI_BASE_URL must be an address such as https://host/v1.")
    address = urlsplit(endpoint)
    path = address.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    if model.provider == "azure_openai":
        path = f"{path.removesuffix('/v1').removesuffix('/openai')}/openai/v1"
    elif model.provider == "ollama":
        path = f"{path.removesuffix('/v1')}/v1"
    query = dict(parse_qsl(address.query)) | ({"api-version": model.api_version} if model.api_version else {})
    return Account(address._replace(path=path, query="").geturl(), key, query, is_openai=model.provider == "openai")


@asynccontextmanager
async def _remote(model: Model, account: Account) -> AsyncIterator[Provider]:
    async with open_client(account) as client:
        yield ResponsesProvider(client, model) if model.provider in _KEY_VARIABLES else ChatProvider(client, model)


@asynccontextmanager
async def _local(model: Model, weights: Path) -> AsyncIterator[Provider]:
    from holodeck.agent.providers.local.process import serve

    async with serve(weights) as (url, key), _remote(model, Account(url, key, use_proxy=False)) as provider:
        yield provider
