"""Parquet and GeoParquet."""

import json
from pathlib import Path

import geopandas
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs import limits


def read_parquet(path: Path) -> pd.DataFrame:
    with parquet.ParquetFile(path) as file:
        limits.check_shape(path, file.metadata.num_rows, len(file.schema_arrow))
        geometry = json.loads((file.metadata.metadata or {}).get(b"geo", "{}")).get("columns", {})
        if any(isinstance(column.get("crs"), str) for column in geometry.values()):  # such text may name files
            raise GeoXAIError(f"{path.name} is GeoParquet from before version 1.0. Save it again.")
        # A list or a record in one cell can be no predictor.
        fields = [field for field in file.schema_arrow if field.name in geometry or not pa.types.is_nested(field.type)]
        names = [field.name for field in fields]
        _check_size(path, file, names)
    table = (
        geopandas.read_parquet(path, columns=names) if geometry else parquet.read_table(path, columns=names).to_pandas()
    )
    table = table.reset_index(drop=table.index.name is None or table.index.name in table)
    for field in fields:
        if field.name in table and field.name not in geometry and table[field.name].dtype == object:
            if pa.types.is_decimal(field.type):
                table[field.name] = table[field.name].astype(float)
            elif pa.types.is_binary(field.type) or pa.types.is_large_binary(field.type):  # such as WKB
                table[field.name] = table[field.name].map(bytes.hex, na_action="ignore")
    return table


def _check_size(path: Path, file: parquet.ParquetFile, names: list[str]) -> None:
    """A text is stored once however often it is repeated, so its size is found by reading a few rows at a time."""
    stated = unpacked = 0
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        chunks = [group.column(k) for k in range(group.num_columns)]
        stated += max(group.total_byte_size, 8 * sum(chunk.num_values for chunk in chunks))
        limits.check_unpacked(path, stated)
        for chunk in chunks:
            if chunk.path_in_schema in names and chunk.physical_type.endswith("BYTE_ARRAY"):
                rows = min(max(limits.MAX_UNPACKED_BYTES // (2 * chunk.total_uncompressed_size + 1), 1), 2048)
                for batch in file.iter_batches(rows, [number], [chunk.path_in_schema], use_threads=False):
                    for cells in batch.columns:
                        unpacked += (cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells).nbytes
                    limits.check_unpacked(path, unpacked)
