"""Which rows train a model, and which test it."""

from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.numbers import to_text
from geoxai_app.study.holdout import stratified_test
from geoxai_app.study.schema import Data

LEAST_LEFT = 0.25  # of a split's rows
SPLIT_SPELLINGS = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
    "reference": "reference",
}


def read_splits(
    table: pd.DataFrame, data: Data, observed: pd.Series, places: pd.Series, seed: int
) -> tuple[pd.Series, dict[str, list]]:
    """Each row's split, and the notices."""
    given = _splits(table, data, observed.notna())
    splits = _one_split_a_place(given, places, data.split_places)
    # A split that the rule would all but empty was meant to share its places, as one by year does.
    left = splits.value_counts().reindex(given.unique(), fill_value=0) / given.value_counts()
    if emptied := set(left.index[left < LEAST_LEFT]):
        ruled = given.mask(given.isin(emptied) | ("train" in emptied), "unmeasured")
        splits = _one_split_a_place(ruled, places, data.split_places).where(ruled != "unmeasured", given)
    notices = {"rows_moved": splits.index[splits != given].tolist()}
    if data.test_share:
        splits = _with_test_share(splits, observed, places.to_numpy(), data.test_share, seed)
    return splits, notices | {"splits_at_training_places": _at_training_places(splits, places)}


def _at_training_places(splits: pd.Series, places: pd.Series) -> list[dict[str, Any]]:
    held_out = splits[~splits.isin(["train", "unmeasured"])]
    shared = places[held_out.index].isin(places[splits == "train"]).groupby(held_out)
    return [{"split": split, "count": int(rows.sum()), "of": len(rows)} for split, rows in shared if rows.any()]


def _with_test_share(splits: pd.Series, observed: pd.Series, places: np.ndarray, share: float, seed: int) -> pd.Series:
    if (splits == "test").any():
        raise GeoXAIError("The split column already has test rows. Leave test_share out of [data].")
    training, drawn = (splits == "train").to_numpy(), splits.copy()
    held = stratified_test(observed.to_numpy()[training], places[training], share, seed)
    drawn[training] = np.where(held, "test", "train")
    return drawn


def _splits(table: pd.DataFrame, data: Data, measured: pd.Series) -> pd.Series:
    given = to_text(table[data.split]) if data.split else pd.Series("train", table.index)
    splits = given.str.lower().map(SPLIT_SPELLINGS).where(measured, "unmeasured")
    if splits.isna().any():
        row = splits.isna().idxmax()
        raise GeoXAIError(f"Row {row} of “{data.split}” is “{given[row]}”. Use train, validation, test or reference.")
    return splits


def _one_split_a_place(splits: pd.Series, places: pd.Series, rule: str) -> pd.Series:
    """A test row at a training place would be scored on what the model has already seen."""
    if rule == "keep":
        return splits
    measured = splits[splits != "unmeasured"]
    if rule == "train":
        measured = measured.sort_values(key=lambda split: split != "train", kind="stable")
    return measured.groupby(places).transform("first").reindex(splits.index, fill_value="unmeasured")
