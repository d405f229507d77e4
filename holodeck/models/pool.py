"""Every model that a run uses. Asking for one checks its keys; they all connect, and close, together."""

from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from holodeck.config.extras import require_extra
from holodeck.config.loader import AgentFile
from holodeck.config.schema.model import Model
from holodeck.config.settings import Settings
from holodeck.errors import ConfigError, describe
from holodeck.models.accounts import client_for
from holodeck.models.callers import ModelCaller, Server
from holodeck.models.cut_prompts import CutPromptCheck
from holodeck.models.embedders import LocalEmbedder, RemoteEmbedder
from holodeck.models.formats import anthropic_messages, chat, responses
from holodeck.models.formats.base import Wire
from holodeck.models.formats.ollama import Ollama
from holodeck.models.negotiation import Negotiator
from holodeck.models.prices import pricer_for
from holodeck.models.reply_cache import ReplyCache
from holodeck.models.retries import RetryPolicy
from holodeck.models.throttle import Throttles

DEFAULT_EMBEDDINGS = {
    "local": "Xenova/all-MiniLM-L6-v2",
    "ollama": "nomic-embed-text:latest",
    "gemini": "gemini-embedding-001",
}
SIMULATED_USER = "simulated user"
"""The role of a model that plays the user."""
_OPENAI_EMBEDDINGS = "text-embedding-3-small"
_OPENAI_PROVIDERS = ("openai", "azure_openai")


class ModelPool:
    """Creates a run's callers and embedders, and shares one client among those of an account."""

    def __init__(
        self,
        file: AgentFile,
        settings: Settings,
        throttles: Throttles,
        note: Callable[[str], None],
        replies: ReplyCache | None,
    ) -> None:
        self._file = file
        self._settings = settings
        self._throttles = throttles
        self._note = note
        self._replies = replies
        self._ollamas: dict[tuple[str, str], Ollama] = {}
        self._servers: dict[object, Server] = {}
        self._callers: dict[object, ModelCaller] = {}
        self._local_embedders: dict[str, LocalEmbedder] = {}

    def caller(self, model: Model, role: str = "model", swept: Collection[str] = ()) -> ModelCaller:
        """Return the caller for a model in a role. Raises ConfigError if its key is missing.

        The role is `model` for the agent's own, and otherwise says what the model is used for.
        """
        key = (role, _account(model), model.name, repr(model.price))
        if key not in self._callers:
            server = self._server(model)
            wire = self._wire(model, role, server)
            is_openai = model.provider in _OPENAI_PROVIDERS
            price = None
            if model is self._file.agent.model:
                price = self._file.agent.price
            self._callers[key] = ModelCaller(
                name=model.name,
                role=role,
                server=server,
                negotiator=Negotiator(model.name, role, wire, self._note, is_openai=is_openai, swept=swept),
                cut_prompts=None if model.provider == "local" else CutPromptCheck(model.name, self._note),
                pricer=pricer_for(model, price),
                cache=self._replies,
                identity=[wire.name, model.name, server.address],
            )
        return self._callers[key]

    def _wire(self, model: Model, role: str, server: Server) -> Wire:
        if model.provider == "anthropic":
            return anthropic_messages.WIRE
        if model.provider == "ollama":
            return self._ollamas.setdefault((server.address, model.name), Ollama()).wire
        # OpenAI's judges speak Chat Completions, where log-probabilities are found on the most models.
        if model.provider in _OPENAI_PROVIDERS and role == "model":
            return responses.WIRE
        return chat.WIRE

    def unpriced(self) -> str | None:
        """The name of a model that answers, judges or plays the user, and whose price is unknown."""
        spenders = (caller for caller in self._callers.values() if caller.role in ("model", "judge", SIMULATED_USER))
        return next((caller.name for caller in spenders if not caller.pricer), None)

    def embedder(
        self, name: str | None = None, dimensions: int | None = None, account: Model | None = None
    ) -> RemoteEmbedder | LocalEmbedder:
        """Return an embedder: of `embedding_provider`, else the agent's own provider, else the embedded model."""
        agent = self._file.agent
        account = account or agent.embedding_provider
        if account is None and not agent.target:
            account = agent.model
        if account is None or account.provider in ("local", "anthropic"):
            return self._local_embedder(name or DEFAULT_EMBEDDINGS["local"], dimensions)
        name = name or DEFAULT_EMBEDDINGS.get(account.provider, _OPENAI_EMBEDDINGS)
        server = self._server(account)
        # Only this family can shorten its vectors; for the others the setting just states their width.
        if "text-embedding-3" not in name:
            dimensions = None
        price = account.price if account.name == name else None
        pricer = pricer_for(account.model_copy(update={"name": name, "price": price}))
        identity = f"{server.address} {name} {dimensions}"
        return RemoteEmbedder(name, identity, server, dimensions, pricer)

    def _local_embedder(self, name: str, dimensions: int | None) -> LocalEmbedder:
        if name not in self._local_embedders:
            require_extra("local", "Local embeddings")
            from holodeck.models.local.embeddings import LocalEmbeddings

            if "/" not in name and not self._file.resolve(name).is_dir():
                raise ConfigError(
                    f"{name} is not a Hugging Face model. Set 'embedding_provider' to the provider that serves it."
                )
            try:
                self._local_embedders[name] = LocalEmbedder(name, LocalEmbeddings(name, self._file.resolve).vectors)
            except ConfigError:
                raise
            except Exception as error:  # ONNX Runtime's errors share no base class.
                raise ConfigError(f"could not load the embedding model {name}: {describe(error)}") from None
        embedder = self._local_embedders[name]
        if dimensions:
            width = len(embedder.vectors(["a"])[0])
            if width != dimensions:
                raise ConfigError(f"{name} gives vectors of {width} numbers, not {dimensions}.")
        return embedder

    def _server(self, model: Model) -> Server:
        if model.provider == "local":
            require_extra("local", "Local models")
            from holodeck.models.local.weights import find_weights

            weights = find_weights(model.name, self._file.resolve)
            address = f"{weights} {weights.stat().st_size} {weights.stat().st_mtime_ns}"
            return self._servers.setdefault(weights, Server(address, self._policy(weights, model.name, at_once=1)))
        key = _account(model)
        if key not in self._servers:
            at_once = self._settings.parallel_test_cases
            if model.provider != "ollama":
                at_once = max(16, 4 * at_once)  # Room for each case's judges.
            elif self._file.agent.provider != "ollama":
                at_once = 1
            client = client_for(model, self._file.variables, self._note)
            policy = self._policy(client.account, client.host, at_once)
            self._servers[key] = Server(str(client.base_url), policy, client)
        return self._servers[key]

    def _policy(self, account: object, name: str, at_once: int) -> RetryPolicy:
        throttle = self._throttles.of(account, name, at_once)
        return RetryPolicy(self._settings.llm_timeout, self._settings.retries, throttle)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """Start the local servers, and on exit stop them and close every client."""
        async with AsyncExitStack() as stack:
            for key, server in self._servers.items():
                if isinstance(key, Path):
                    from holodeck.models.local.process import serve
                    from holodeck.models.openai_client import OpenAIClient

                    base_url, api_key = await stack.enter_async_context(serve(key))
                    server.client = OpenAIClient(base_url, api_key, use_proxy=False)
                assert server.client
                stack.push_async_callback(server.client.close)
            yield


def _account(model: Model) -> object:
    return model.provider, model.endpoint, model.api_key, model.api_version, model.auth_provider
