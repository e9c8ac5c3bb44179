"""A chosen change to the training sites, set beside random changes as large."""

from typing import Any

import pandas as pd

from geoxai_app.methods.validation.scores import Scores

RANDOM_DRAWS = {"quick": 1, "standard": 3, "paper": 20}


def beside_chance(before: Scores, chosen: Scores, random: list[Scores]) -> dict[str, Any]:
    draws = pd.DataFrame(random, dtype=float)
    spread = {"draws": len(draws), "rmse_low": draws["rmse"].min(), "rmse_high": draws["rmse"].max()}
    return {"before": before, "chosen": chosen, "random": draws.mean().to_dict() | spread}
