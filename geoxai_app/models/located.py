"""GeoShapley values with a column for each of the study's predictors, though some of them are coordinates."""

from dataclasses import replace

import numpy as np

from geoxai_app.methods.shap.geo_shapley import GeoShapley


def padded(effects: GeoShapley, coordinates: list[int]) -> GeoShapley:
    """For values in which the `coordinates` played as the location: they get columns of zeros."""
    at = np.sort(np.array(coordinates, int)) - np.arange(len(coordinates))
    primary, interaction = (np.insert(part, at, 0, axis=1) for part in (effects.primary, effects.interaction))
    return replace(effects, primary=primary, interaction=interaction)


def absorbed(effects: GeoShapley, coordinates: list[int]) -> GeoShapley:
    """For values in which they played as predictors: their effects go to the location."""
    is_coordinate = np.isin(np.arange(effects.primary.shape[1]), coordinates)
    location = effects.location + (effects.primary + effects.interaction)[:, is_coordinate].sum(axis=1)
    primary, interaction = (np.where(is_coordinate, 0, part) for part in (effects.primary, effects.interaction))
    return replace(effects, location=location, primary=primary, interaction=interaction)
