"""Record mode: each row of a CSV, JSON or JSON Lines file is one entry."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from holodeck.agent.search.chunks import Chunk
from holodeck.agent.search.sources import SourceFile
from holodeck.config.document import Place, plain_text, typed
from holodeck.config.json_files import json_lines, json_value
from holodeck.config.problems import suggest
from holodeck.config.schema.tools import VectorstoreTool
from holodeck.config.tables import Table, header_row, split_csv
from holodeck.config.templates import by_plain_name, plain_name, value_at
from holodeck.errors import ConfigError


def record_chunks(file: SourceFile, tool: VectorstoreTool) -> Iterator[Chunk]:
    """Yield a chunk for each record that has text in a vector field. Raises ConfigError for an unknown field."""
    vector_fields = tool.vector_field or []
    if isinstance(tool.vector_field, str):
        vector_fields = [tool.vector_field]
    shown = [tool.id_field or "", *(tool.meta_fields or ())]
    records = [by_plain_name(record) | record for record in _records(file, tool)]
    if not records:
        raise ConfigError("this file holds no records. If it was exported, export it again.")
    for name in (*shown, *vector_fields):
        if all(_value(record, name) is None for record in records):
            raise ConfigError(f"no record has a field {name!r}. {suggest(name, list(records[0]))}")
    for record in records:
        values = (_value(record, name) for name in vector_fields)
        parts = [text for text in values if text and text.strip()]
        if parts:
            fields = {name: _value(record, name) or "" for name in shown}
            yield Chunk(file.name, tool.field_separator.join(parts), fields=fields)


def _value(record: dict[str, Any], name: str) -> str | None:
    try:
        if plain_name(name) in record:
            value = record[plain_name(name)]
        else:
            value = value_at(record, name)
    except LookupError:
        return None
    if value is None:
        return ""
    if isinstance(value, str):
        return str(value)
    return json.dumps(typed(value), ensure_ascii=False)


def _records(file: SourceFile, tool: VectorstoreTool) -> list[dict[str, Any]]:
    text = plain_text(file.content)
    if file.suffix in (".csv", ".tsv"):

        def is_header(columns: list[str]) -> bool:
            return plain_name(tool.id_field or "") in columns

        rows = split_csv(text, Path(file.name), lambda start: header_row(start, is_header), tool.delimiter)
        if not rows:
            return []
        table = Table(Path(file.name), rows, header_row(rows, is_header) or 1)
        return [record for _, record in table.records()]
    records: Any
    if file.suffix in (".jsonl", ".ndjson"):
        records = [record for record, _ in json_lines(text, Path(file.name))]
    elif file.suffix == ".json":
        records = json_value(text, Place(Path(file.name), 1))
        if tool.record_path and isinstance(records, dict):
            with suppress(LookupError):
                records = value_at(records, tool.record_path)
    else:
        raise ConfigError("with 'vector_field', the source must be a .csv, .tsv, .json or .jsonl file.")
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise ConfigError("it must hold a list of objects, at the top or at 'record_path'.")
    return records
