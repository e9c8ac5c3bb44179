"""What a study file may say. docs/study-file.md describes each key."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.recipes import RECIPES
from geoxai_app.inputs.sources import Source
from geoxai_app.settings import MAX_PREDICTORS

FORMAT = 1


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Variable(Section):
    column: str = Field(min_length=1)
    label: str
    unit: str = ""

    @model_validator(mode="before")
    @classmethod
    def _a_name_is_enough(cls, given: Any) -> Any:
        given = {"column": given} if isinstance(given, str) else given
        return {"label": str(given.get("column"))} | given if isinstance(given, dict) else given


class Predictor(Variable):
    kind: Literal["number", "category"] | None = None


class Target(Variable):
    log: bool = False
    minimum: float | None = None
    tolerance: float | None = Field(None, gt=0)

    @property
    def model_unit(self) -> str:
        """The unit of predictions, residuals and contributions."""
        return f"log {self.unit or self.label.lower()}" if self.log else self.unit


class Data(Section):
    file: str | None = None
    sheet: str | None = None
    recipe: str | None = None
    boundaries: str | None = None
    key: str | None = None
    boundary_key: str | None = None
    predict_at: str | None = None
    predict_sheet: str | None = None
    id: str | None = None
    name: str | None = None
    x: str | None = None
    y: str | None = None
    crs: str | None = None
    split: str | None = None
    split_places: Literal["first", "train", "keep"] = "first"
    group: str | None = None
    region: str | None = None
    folds: str | None = None
    exclude: tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...] = ()
    missing: tuple[float, ...] | None = None
    outline: str | None = None

    @model_validator(mode="after")
    def _complete(self) -> "Data":
        if (self.file is None) == (self.recipe is None):
            raise ValueError("give either file or recipe")
        if self.recipe and self.recipe not in RECIPES:
            raise ValueError(f"recipe must be one of: {', '.join(RECIPES)}")
        if (self.x is None) != (self.y is None):
            raise ValueError("give both x and y, or neither")
        if (self.boundaries is None) != (self.key is None):
            raise ValueError("give both boundaries and key, or neither")
        if self.recipe and self.predict_sheet and not self.predict_at:
            raise ValueError("predict_sheet needs a file to look in")
        return self


class ForestSettings(Section):
    # With fewer trees, some training site would be in every tree's bag.
    trees: int = Field(100, ge=50, le=2000)
    columns_per_split: int | None = Field(None, ge=1)
    min_node_size: int | None = Field(None, ge=1, le=100_000)


class NetworkSettings(Section):
    hidden: list[Annotated[int, Field(ge=1, le=64)]] = Field([20, 5], min_length=1, max_length=4)
    penalty: float | None = Field(None, ge=0)


class CaseSettings(Section):
    neighbours: int = Field(11, ge=2, le=100)
    distance_factor: float = Field(1.5, gt=0)


class ValidationSettings(Section):
    folds: int = Field(5, ge=2, le=20)
    block_km: float | None = Field(None, ge=0.0001)
    level: float = Field(0.9, ge=0.5, le=0.99)


class SitingSettings(Section):
    candidates: Literal["unmeasured", "validation"] | None = None
    count: int = Field(25, ge=1, le=1000)


class LocalSettings(Section):
    """The defaults are those of the R package SpatialML."""

    bandwidth: float | None = Field(None, gt=0)
    search: tuple[Annotated[float, Field(gt=0)], ...] = Field((), max_length=200)
    fixed: bool = False
    local_weight: float = Field(1.0, ge=0, le=1)
    trees: int = Field(500, ge=1, le=2000)
    columns_per_split: int | None = Field(None, ge=1)
    min_node_size: int = Field(5, ge=1, le=100_000)


class Published(Section):
    """A figure from a paper, and the keys that lead to ours in the study's summary."""

    label: str
    value: float
    figure: tuple[str, ...] = Field(min_length=1)


class Study(Section):
    format: int = FORMAT
    title: str = Field(min_length=1)
    summary: str = ""
    citation: str = ""
    notes: tuple[str, ...] = ()
    site_noun: str = Field("site", min_length=1)
    sites_noun: str = Field("sites", min_length=1)
    first_site: str | None = Field(None, coerce_numbers_to_str=True)
    second_site: str | None = Field(None, coerce_numbers_to_str=True)
    skip: tuple[Literal["cross_validation", "autocorrelation", "pruning", "siting"], ...] = ()
    seed: int = Field(0, ge=0, lt=2**31)
    targets: tuple[Target, ...] = Field(min_length=1)
    predictors: tuple[Predictor, ...] = Field(min_length=1, max_length=MAX_PREDICTORS)
    data: Data
    sources: tuple[Source, ...] = ()
    forest: ForestSettings = ForestSettings()
    network: NetworkSettings = NetworkSettings()
    cases: CaseSettings = CaseSettings()
    validation: ValidationSettings = ValidationSettings()
    siting: SitingSettings = SitingSettings()
    local: LocalSettings | None = None
    published: tuple[Published, ...] = ()

    @field_validator("format")
    @classmethod
    def _known_format(cls, given: int) -> int:
        if given != FORMAT:
            raise ValueError(f"this release reads format {FORMAT}, not {given}; upgrade GeoXAI")
        return given

    @model_validator(mode="after")
    def _each_column_has_one_role(self) -> "Study":
        columns = [variable.column for variable in (*self.targets, *self.predictors)]
        for variable in (*self.targets, *self.predictors):
            if columns.count(variable.column) > 1:
                raise ValueError(f"“{variable.column}” is listed twice among the targets and predictors")
        return self

    @property
    def all_sources(self) -> tuple[Source, ...]:
        """The listed sources, and files that [data] names without listing."""
        listed = {source.file for source in self.sources}
        files = dict.fromkeys((self.data.file, self.data.boundaries, self.data.predict_at, self.data.outline))
        named = (file for file in files if file and file not in listed)
        return self.sources + tuple(Source(file=file) for file in named)

    @property
    def map_credit(self) -> str:
        return "; ".join(dict.fromkeys(source.map_credit for source in self.sources if source.map_credit))

    def target(self, column: str | None) -> Target:
        for target in self.targets:
            if column is None or column == target.column:
                return target
        known = ", ".join(target.column for target in self.targets)
        raise GeoXAIError(f"“{column}” is not a target of {self.title}. Its targets are: {known}.")
