"""A chosen change to the training sites, set beside random changes as large."""

from typing import Any

import pandas as pd

from geoxai_app.methods.validation.scores import Scores
from geoxai_app.study.task import Task

RANDOM_DRAWS = {"quick": 1, "standard": 3, "paper": 20}


def beside_chance(task: Task, before: Scores, chosen: Scores, random: list[Scores]) -> dict[str, Any]:
    draws = pd.DataFrame(random, dtype=float)
    losses = draws[task.loss]
    spread = {"draws": len(draws), f"{task.loss}_low": losses.min(), f"{task.loss}_high": losses.max()}
    return {"before": before, "chosen": chosen, "random": draws.mean().to_dict() | spread}
