"""The rows of a Parquet file, in the form in which JSON files are read."""

import io
import math
from collections.abc import Iterator
from datetime import date, time
from pathlib import Path
from typing import Any

from holodeck.config.document import Place, Unquoted, display_path
from holodeck.config.extras import require_extra
from holodeck.config.limits import MAX_FILE_BYTES, MAX_VALUES, TOO_MANY_VALUES
from holodeck.errors import ConfigError, describe

_BATCH_ROWS = 256


def parquet_rows(content: bytes, file: Path) -> Iterator[tuple[dict[str, Any], Place]]:
    """Yield each row of a Parquet file, with its place."""
    require_extra("documents", "Parquet support")
    import pyarrow
    import pyarrow.parquet

    try:
        for number, row in enumerate(_rows(pyarrow.parquet.ParquetFile(io.BytesIO(content)), file), 1):
            place = Place(file, number, f"row {number}")
            # pandas adds its index as a column.
            yield {name: _plain(item, name, place) for name, item in row.items() if "__index_level_" not in name}, place
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise ConfigError(
            f"{display_path(file)}: this is not a whole Parquet file ({describe(error)}). Export it again."
        ) from None


def _rows(parquet: Any, file: Path) -> Iterator[dict[str, Any]]:
    """A small file can stand for a great deal, so its size is checked before and as it is unpacked."""
    groups = [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]
    if sum(group.column(index).num_values for group in groups for index in range(group.num_columns)) > MAX_VALUES:
        raise ConfigError(f"{display_path(file)}: {TOO_MANY_VALUES}")
    too_large = ConfigError(
        f"{display_path(file)}: this file unpacks to over {MAX_FILE_BYTES // 1024**2} MB. Split it."
    )
    if sum(group.total_byte_size for group in groups) > MAX_FILE_BYTES:
        raise too_large
    size = 0
    for batch in map(_with_short_floats, parquet.iter_batches(_BATCH_ROWS)):
        size += batch.nbytes
        if size > MAX_FILE_BYTES:
            raise too_large
        yield from batch.to_pylist(maps_as_pydicts="strict")


def _with_short_floats(batch: Any) -> Any:
    """By way of text, so that the 32-bit 0.1 does not become 0.10000000149011612."""
    for index, field in enumerate(batch.schema):
        if field.type == "float32":
            batch = batch.set_column(index, field.name, batch.column(index).cast("string").cast("float64"))
    return batch


def _plain(value: Any, column: str, place: Place) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, dict):
        return {str(key): _plain(item, column, place) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, column, place) for item in value]
    if isinstance(value, bytes):
        raise ConfigError(
            f"{place}: the column {column!r} holds bytes, which a case cannot. Export the file without it."
        )
    if isinstance(value, float):  # pandas turns whole numbers into floats, and an empty cell into NaN.
        if math.isnan(value):
            return None
        return Unquoted(repr(value).removesuffix(".0"))
    if isinstance(value, date | time):
        return value.isoformat()
    return Unquoted(value)
