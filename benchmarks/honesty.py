"""Quoted beside true error and coverage, on synthetic designs whose truth is known."""

import tempfile
from pathlib import Path

import pandas as pd

from tests.designs import judged

DESIGNS = ("even", "clustered", "jittered", "extrapolating", "uneven noise")
SEEDS = 5


def designs(model="forest"):
    print("| Design | Headline ÷ true RMSE | Random folds ÷ true | Coverage: quoted | True | In the noisy sixth |")
    for design in DESIGNS:
        with tempfile.TemporaryDirectory() as folder:
            runs = pd.DataFrame(vars(judged(Path(folder, str(seed)), design, seed, model)) for seed in range(SEEDS))
        ratios, means = runs.quoted_rmse / runs.true_rmse, runs.mean()
        print(
            f"| {design.capitalize()} | {ratios.mean():.2f} ({ratios.min():.2f} to {ratios.max():.2f}) "
            f"| {(runs.random_rmse / runs.true_rmse).mean():.2f} | {means.quoted_coverage:.0%} "
            f"| {means.true_coverage:.0%} | {'' if pd.isna(means.noisy_coverage) else f'{means.noisy_coverage:.0%}'} |",
            flush=True,
        )
