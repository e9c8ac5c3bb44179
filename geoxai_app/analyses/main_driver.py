"""The predictor, or group of predictors, that moves each prediction most."""

import numpy as np
import pandas as pd

from geoxai_app.analyses.data_warnings import DATA_WARNINGS
from geoxai_app.models.data import Contributions
from geoxai_app.steps import Results

GROUPED_FROM = 40  # predictors; with fewer, only a layer's buffers are added up
LOCATION, REGION = "Location", "Region at that time"


def main_drivers(results: Results, contributions: Contributions) -> tuple[np.ndarray, list[str]]:
    """Each place's driver as a position among the names, or -1 where nothing moves it or it was not explained."""
    predictors = results.study.predictors
    coordinates = results[DATA_WARNINGS].coordinates if results.has(DATA_WARNINGS) else []
    names = [p.group if p.group and (p.radius or len(predictors) >= GROUPED_FROM) else p.label for p in predictors]
    names, values = [LOCATION if j in coordinates else name for j, name in enumerate(names)], contributions.values
    if contributions.location is not None:
        names, values = [*names, LOCATION], np.column_stack([values, contributions.location])
    if contributions.regional is not None:
        names, values = [*names, REGION], np.column_stack([values, contributions.regional])
    driver_of_column, drivers = pd.factorize(pd.Series(names))
    moves = np.abs(np.nan_to_num(values) @ (driver_of_column[:, None] == np.arange(len(drivers))))
    return np.where(moves.any(axis=1), moves.argmax(axis=1), -1), drivers.tolist()
