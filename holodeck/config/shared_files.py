"""config.yaml: settings that several agents share, beside the agent and in ~/.holodeck."""

from pathlib import Path
from typing import Any

from holodeck.config.document import Map, Place, Seq, read_yaml
from holodeck.config.variables import user_folder


def apply_shared_files(agent: Map, agent_file: Path) -> None:
    """Fill in what the agent leaves out. The project's file is applied first, so it wins over the user's."""
    for folder in (agent_file.parent, user_folder()):
        file = next((folder / name for name in ("config.yml", "config.yaml") if (folder / name).is_file()), None)
        if file and file != agent_file and isinstance(shared := read_yaml(file), Map):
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
    return value if isinstance(value, Map) else Map()


def _items(parent: Map, key: str) -> list[tuple[Map, Place]]:
    value = parent.get(key)
    pairs = zip(value, value.places, strict=True) if isinstance(value, Seq) else ()
    return [(item, place) for item, place in pairs if isinstance(item, Map)]


def _fill_model(model: Map, providers: Map) -> None:
    if isinstance(provider := model.get("provider"), str):
        same_provider = (label for label in providers if _map(providers, label).get("provider") == provider)
        model.fill_from(_map(providers, provider if provider in providers else next(same_provider, "")))


def _name_databases(agent: Map, stores: Map) -> None:
    for tool, _ in _items(agent, "tools"):
        name: Any = tool.get("database")
        if isinstance(name, str) and (store := _map(stores, name)):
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
