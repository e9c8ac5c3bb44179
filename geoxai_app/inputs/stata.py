"""Stata's .dta files."""

import warnings
from contextlib import suppress
from pathlib import Path

import pandas as pd

from geoxai_app.inputs.limits import check_shape
from geoxai_app.settings import MAX_ROWS


def read_stata(path: Path) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about labels and encodings
        with pd.read_stata(path, convert_categoricals=False, iterator=True) as reader:
            table = reader.read(MAX_ROWS + 1)
        check_shape(path, *table.shape)
        with suppress(ValueError):  # two values with one label
            for name, labelled in pd.read_stata(path).select_dtypes("category").items():
                # Where only a few values have a label, such as 99 "refused", the column holds numbers.
                if all(isinstance(level, str) for level in labelled.cat.categories):
                    table[name] = labelled
    singles = table.select_dtypes("float32").columns
    table[singles] = table[singles].astype(str).astype(float)  # 51.6182, as Stata shows it, and not 51.618198
    return table
