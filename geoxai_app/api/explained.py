"""What `explain` returns. Each result is computed when it is first asked for."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import warn

import pandas as pd

from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.contributions import REMAINING_SHAP, SHAP
from geoxai_app.analyses.cross_validation import CROSS_VALIDATION
from geoxai_app.analyses.data_warnings import DATA_WARNINGS
from geoxai_app.analyses.forward import FORWARD
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.api.figure import SavedFigure
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.shap.fitted_model import FittedModel
from geoxai_app.models.base import Model
from geoxai_app.service import exporting
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.runner import Runner
from geoxai_app.service.summary import site_report, summary
from geoxai_app.service.warnings import data_warnings
from geoxai_app.settings import Settings
from geoxai_app.steps import Result
from geoxai_app.steps.sites import SITES

if TYPE_CHECKING:
    from shap import Explanation


class Explained:
    """The results of `explain`."""

    def __init__(
        self, study_file: Path, index: pd.Index, left_out: dict[str, str], own: FittedModel | None, effort: str | None
    ) -> None:
        settings = Settings.from_environment()
        self.study_file = study_file
        self._catalogue = Catalogue(
            [study_file],
            replace(settings, effort=effort or settings.effort, public=False, password="", prefix="/"),
            own,
        )
        self._results = Runner.of(self._catalogue.open(study_file.stem))
        self._results.run([SITES, DATA_WARNINGS])
        for sentence in data_warnings(self._results):
            warn(sentence, stacklevel=3)
        self._frame_index, self._index = index, index[self._results.sites.table["row"].to_numpy() - 1]
        used = self._results.sites.predictors.columns
        self.left_out = pd.Series(
            {name: why for name, why in left_out.items() if name not in used and not name.startswith("geoxai ")},
            name="reason",
            dtype=str,
        )

    def __repr__(self) -> str:
        sites = self._results.sites
        return (
            f"<Explained {self._results.target.column}: {len(sites):,} sites, {sites.predictors.shape[1]} predictors>"
        )

    def _named(self, model: str | None) -> Model:
        """The default never depends on what has been computed."""
        return self._results.model(model) if model else self._results.models[0]

    def _run(self, models: Sequence[Model], *steps: ModelStep[Result]) -> None:
        self._results.run(filter(self._results.offers, (step(model) for model in models for step in steps)))

    def _computed(self, models: Sequence[Model], *steps: ModelStep[Result]) -> dict[str, Any]:
        """The summary, once these models have these steps."""
        self._run(models, *steps)
        return summary(self._results)

    @property
    def summary(self) -> dict[str, Any]:
        """What `geoxai run --json` prints. It runs every analysis."""
        self._results.run()
        return summary(self._results)

    @property
    def headline(self) -> dict[str, Any] | None:
        """The score to quote: its `model` and `split`, with the `scores` there."""
        return self._computed(self._results.models, PREDICTIONS, CROSS_VALIDATION)["headline"]

    @property
    def warnings(self) -> list[str]:
        """What to know before trusting the headline's model. Clean data give none."""
        headline = self.headline
        model = self._results.model(headline["model"] if headline else None)
        return self._computed([model], INTERVALS, PREDICTION_SETS)["warnings"][model.name]

    @property
    def dropped(self) -> pd.Series:
        """The reason why each left-out row was left out."""
        rows = self._results[SITES].notices["dropped"]
        return pd.Series(
            [row["reason"] for row in rows], self._frame_index[[row["row"] - 1 for row in rows]], str, "reason"
        )

    @property
    def scores(self) -> pd.DataFrame:
        """By model and split, of which `train` is in-sample.

        They are `r2`, `rmse` and `mae`, or for classes `auc`, `log_loss`, `brier`, `accuracy` and `balanced_accuracy`.
        """
        by_model = self._computed(self._results.models, PREDICTIONS, CROSS_VALIDATION, FORWARD)["scores"]
        rows = {(model, split): scores for model, splits in by_model.items() for split, scores in splits.items()}
        return pd.DataFrame.from_dict(rows, orient="index", dtype=float).rename_axis(["model", "split"])

    @property
    def importance(self) -> pd.DataFrame:
        """Each predictor's share of mean |SHAP|, in %, by model."""
        return pd.DataFrame(self._computed(self._results.models_with(), SHAP)["importance"])

    @property
    def predictions(self) -> pd.DataFrame:
        """Each model's prediction, interval, case and applicability: a row for each site, indexed as the frame is."""
        results, models = self._results, self._results.models_with()
        self._run(models, CASES, INTERVALS, PREDICTION_SETS)
        parts = [exporting.observations(results), exporting.predictions(results, models)]
        return (
            results.sites.table.filter(["id", "station", "time", "lon", "lat", "split"])
            .join(parts)
            .set_axis(self._index)
        )

    def shap(self, model: str | None = None) -> "Explanation":
        """Every site's SHAP values.

        Parameters
        ----------
        model : str, optional
            A model's name. By default your own, or else the forest.

        Returns
        -------
        shap.Explanation
            In the order of `predictions`. A category's `data` is its level's number. For classes, the values
            add up to the probability of the positive one of two, or else of each site's likeliest.
        """
        from shap import Explanation

        sites, chosen = self._results.sites, self._named(model)
        self._results.run([REMAINING_SHAP(chosen)])
        shap = exporting.every_shap(self._results, chosen)
        coded = sites.predictors.assign(**{name: sites.predictors[name].rank(method="dense") for name in sites.levels})
        names = list(sites.predictors.columns)
        return Explanation(
            shap.values, shap.base, coded.to_numpy(float), sites.predictors.to_numpy(), feature_names=names
        )

    def site(
        self, site: Any, model: str | None = None, what_if: dict[str, Any] | None = None, outcome: Any = None
    ) -> dict[str, Any]:
        """Explains one site.

        Parameters
        ----------
        site : str or int
            The site's id.
        model : str, optional
            A model's name. By default your own, or else the forest.
        what_if : dict, optional
            Other values for some predictors, by column. None is a missing value.
        outcome : label, optional
            The class whose probability is explained. By default the positive one of two, or else the likeliest.

        Returns
        -------
        dict
            What `geoxai explain --json` prints.
        """
        chosen = self._named(model)
        self._run([chosen], CASES, INTERVALS, PREDICTION_SETS, FORWARD)
        return site_report(self._results, str(site), chosen.name, what_if, None if outcome is None else str(outcome))

    def save(self, folder: str | Path) -> Path:
        """Copies the study file and its data, but not your own model, for `geoxai serve`.

        Parameters
        ----------
        folder : str or Path
            A folder that does not exist yet.

        Returns
        -------
        Path
            The copy of the study file.
        """
        if Path(folder).exists():
            raise GeoXAIError(f"{folder} exists. Name a new folder.")
        return Path(shutil.copytree(self.study_file.parent, folder)) / self.study_file.name

    def export(self, path: str | Path, sites: Sequence[Any] = (), models: Sequence[str] = (), **view: Any) -> None:
        """Writes what `geoxai export` does.

        Parameters
        ----------
        path : str or Path
            Its suffix chooses the format: .csv, .gpkg, .html, .txt (the methods) or .svg or .png (the four views).
        sites : sequence, optional
            The ids of the sites that an .html file opens on and prints.
        models : sequence of str, optional
            The models to include. By default the leading ones.
        **view
            Keys of the page's address, such as `tab` or `colour`, for an .html file to open on.
        """
        from geoxai_app.web.export import export

        export(self._results, Path(path), [str(site) for site in sites], models, keys=view)

    def figure(
        self,
        name: str = "site",
        *,
        columns: int | None = None,
        picked: Sequence[Any] = (),
        caption: bool = True,
        what_if: dict[str, Any] | None = None,
        **view: Any,
    ) -> SavedFigure:
        """One of the dashboard's figures, laid out for print.

        Parameters
        ----------
        name : str, default "site"
            "site" (its four views), "map", "waterfall", "network", "importance" and so on. A wrong name lists them.
        columns : {1, 2}, optional
            Its width in a journal's columns: 89 or 180 mm. By default maps and several panels take two.
        picked : sequence, optional
            The ids of sites to stress.
        caption : bool, default True
            Whether the caption is drawn below it.
        what_if : dict, optional
            Other values for some of the site's predictors, by column.
        **view
            Keys of the page's address, such as `site`, `model`, `colour`, `predictor` or `bandwidth`.

        Returns
        -------
        SavedFigure
            With `svg`, `caption` and `save`. A notebook shows it inline.
        """
        from geoxai_app.web.export import figure, view_of

        keys = view | {"model": self._named(view.get("model")).name} | ({"whatif": what_if} if what_if else {})
        shown = view_of(self._results, keys)
        return SavedFigure(figure(self._results, name, shown, [str(site) for site in picked], columns, caption))

    def methods(self, model: str | None = None) -> str:
        """A methods paragraph with this study's settings, scores and references.

        Parameters
        ----------
        model : str, optional
            A model's name. By default your own, or else the forest.

        Returns
        -------
        str
        """
        from geoxai_app.web.export import methods_text

        return methods_text(self._results, self._named(model).name)

    def serve(self, port: int = 0, browser: bool = True, block: bool | None = None, proxy: str | None = None) -> str:
        """Opens the dashboard.

        Parameters
        ----------
        port : int, default 0
            0 picks a free one.
        browser : bool, default True
            Whether to open a browser.
        block : bool, optional
            Whether to wait here. By default a script does, and a notebook or prompt carries on.
        proxy : str, optional
            The base URL of a remote Jupyter server that has jupyter-server-proxy, such as "/". On JupyterHub it is
            found by itself, and "" serves without it.

        Returns
        -------
        str
            The dashboard's address. Behind Jupyter that is a path on its server, with a key that only you have.
        """
        from geoxai_app.web.serving import serve

        wait = not (hasattr(sys, "ps1") or "ipykernel" in sys.modules) if block is None else block
        jupyter = os.environ.get("JUPYTERHUB_SERVICE_PREFIX", "") if proxy is None else proxy
        address = serve(self._catalogue, host="127.0.0.1", port=port, browser=browser, block=wait, jupyter=jupyter)
        if jupyter and "ipykernel" in sys.modules:
            from IPython.display import HTML, display

            display(HTML(f'<a href="{escape(address)}" target="_blank">Open the dashboard</a>'))
        return address
