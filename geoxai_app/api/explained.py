"""What `explain` returns. Each result is computed when it is first asked for."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from geoxai_app.analyses.families import step_name
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.shap.fitted_model import FittedModel
from geoxai_app.service import exporting
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.exporting import exportable
from geoxai_app.service.models import global_models, needs_of
from geoxai_app.service.summary import site_report, summary
from geoxai_app.settings import Settings

if TYPE_CHECKING:
    from shap import Explanation


class Explained:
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
        self._results = self._catalogue.open(study_file.stem)
        self._results.run(["sites", *["own"] * bool(own)])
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

    def _summary(self, *needs: str) -> dict[str, Any]:
        self._results.run(needs)
        return summary(self._results)

    @property
    def summary(self) -> dict[str, Any]:
        """What `geoxai run --json` prints. It runs every analysis."""
        return self._summary(*self._results.keys)

    @property
    def dropped(self) -> pd.Series:
        """The reason why each left-out row was left out."""
        rows = self._summary("sites")["dropped"]
        return pd.Series(
            [row["reason"] for row in rows], self._frame_index[[row["row"] - 1 for row in rows]], str, "reason"
        )

    @property
    def scores(self) -> pd.DataFrame:
        """R², RMSE and MAE by model and split. `train` is in-sample."""
        scoring = [name for name in self._results.keys if name.endswith(("cross_validation", "local_comparison"))]
        found = self._summary(*scoring)["scores"]
        rows = {(model, split): scores for model, splits in found.items() for split, scores in splits.items()}
        return pd.DataFrame.from_dict(rows, orient="index", dtype=float).rename_axis(["model", "split"])

    @property
    def importance(self) -> pd.DataFrame:
        """Each predictor's share of mean |SHAP|, in %, by model."""
        return pd.DataFrame(self._summary(*(f"{model}_shap" for model in exportable(self._results)))["importance"])

    @property
    def predictions(self) -> pd.DataFrame:
        """A row per site, indexed as the frame is."""
        results, models = self._results, exportable(self._results)
        results.run(step_name(model, step) for model in models for step in ("cases", "intervals"))
        about = results.sites.table[["id", "lon", "lat", "split", "observed"]]
        return about.join(exporting.predictions(results, models)).set_axis(self._index)

    def shap(self, model: str | None = None) -> "Explanation":
        """Every site's SHAP values, in the order of `predictions`. A category's `data` is its level's number."""
        from shap import Explanation

        results, sites, model = self._results, self._results.sites, model or global_models(self._results)[0]
        if model not in exportable(results):
            raise GeoXAIError(f"model must be one of {', '.join(exportable(results))}, not “{model}”.")
        results.run(filter(results.offers, [f"{model}_shap", f"remaining_{model}_shap"]))
        values, base = exporting.every_shap(results, model)
        coded = sites.predictors.assign(**{name: sites.predictors[name].rank(method="dense") for name in sites.levels})
        names = list(sites.predictors.columns)
        return Explanation(values, base, coded.to_numpy(float), sites.predictors.to_numpy(), feature_names=names)

    def site(self, site: Any, model: str | None = None, what_if: dict[str, Any] | None = None) -> dict[str, Any]:
        """What `geoxai explain --json` prints for the site with this id, optionally with changed predictors."""
        model = model or global_models(self._results)[0]
        self._results.run(needs_of(self._results, model))
        return site_report(self._results, str(site), model, what_if)

    def save(self, folder: str | Path) -> Path:
        """Copies the study file and its data to a new folder, for `geoxai serve`. Your own model is not saved."""
        if Path(folder).exists():
            raise GeoXAIError(f"{folder} exists. Name a new folder.")
        return Path(shutil.copytree(self.study_file.parent, folder)) / self.study_file.name

    def export(self, path: str | Path, sites: Sequence[Any] = (), models: Sequence[str] = ()) -> None:
        """Writes what `geoxai export` does, by the suffix: .csv, .gpkg, or an .html report that explains `sites`."""
        from geoxai_app.web.export import export

        export(self._results, Path(path), [str(site) for site in sites], models)

    def serve(self, port: int = 0, browser: bool = True, block: bool | None = None) -> str:
        """Opens the dashboard and returns its address. A script waits here; a notebook or prompt carries on."""
        from geoxai_app.web.serving import serve

        if self._results.own:
            self._results.run(["own_shap"])  # the job's process does not have the model
        wait = not (hasattr(sys, "ps1") or "ipykernel" in sys.modules) if block is None else block
        return serve(self._catalogue, host="127.0.0.1", port=port, browser=browser, block=wait)
