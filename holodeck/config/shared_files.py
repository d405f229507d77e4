"""config.yaml: settings that several agents share, beside the agent and in ~/.holodeck."""

from pathlib import Path
from typing import Any

from holodeck.config.document import Map, Place, Seq, read_yaml
from holodeck.config.variables import user_folder


def shared_files_in(folder: Path) -> list[Path]:
    """Return the files of shared settings that exist in a folder. Only the first is applied."""
    paths = [folder / "config.yml", folder / "config.yaml"]
    return [path for path in paths if path.is_file()]


def apply_shared_files(agent: Map, agent_file: Path) -> None:
    """Fill in what the agent leaves out. The project's file is applied first, so it wins over the user's."""
    for folder in (agent_file.parent, user_folder()):
        files = shared_files_in(folder)
        if not files or files[0] == agent_file:
            continue
        shared = read_yaml(files[0])
        if isinstance(shared, Map):
            _apply(agent, shared)


def _apply(agent: Map, shared: Map) -> None:
    for model in (_map(agent, "model"), _map(_map(agent, "evaluations"), "model")):
        _fill_model(model, _map(shared, "providers"))
    _name_databases(agent, _map(shared, "vectorstores"))
    _add_mcp_servers(agent, shared)
    for block in ("execution", "deployment"):
        if isinstance(shared.get(block), Map):
            if agent.get(block) is None:
                agent.put(block, Map(), shared.places[block])
            _map(agent, block).fill_from(shared[block])


def _map(parent: Map, key: str) -> Map:
    value = parent.get(key)
    if isinstance(value, Map):
        return value
    return Map()


def _items(parent: Map, key: str) -> list[tuple[Map, Place]]:
    value = parent.get(key)
    if not isinstance(value, Seq):
        return []
    return [(item, place) for item, place in zip(value, value.places, strict=True) if isinstance(item, Map)]


def _fill_model(model: Map, providers: Map) -> None:
    provider = model.get("provider")
    if not isinstance(provider, str):
        return
    label = provider
    if label not in providers:
        same_provider = (other for other in providers if _map(providers, other).get("provider") == provider)
        label = next(same_provider, "")
    model.fill_from(_map(providers, label))


def _name_databases(agent: Map, stores: Map) -> None:
    for tool, _ in _items(agent, "tools"):
        name: Any = tool.get("database")
        if isinstance(name, str) and _map(stores, name):
            store = stores[name]
            database = Map()
            database.fill_from(store)
            database.fill_from(_map(store, "options"))
            database.pop("options", None)
            if database.get("provider") == "postgresql":
                database["provider"] = "postgres"
            tool["database"] = database


def _add_mcp_servers(agent: Map, shared: Map) -> None:
    for server, place in _items(shared, "mcp_servers"):
        if agent.get("tools") is None:
            agent.put("tools", Seq(), place)
        taken = [tool.get("name") for tool, _ in _items(agent, "tools")]
        if isinstance(agent["tools"], Seq) and server.get("name") not in taken:
            if "type" not in server:
                server.put("type", "mcp", place)
            agent["tools"].add(server, place)
