"""The study file's keys that say how a file is read, and that derive sites, predictors or a target from it."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from geoxai_app.settings import MAX_LEVELS, MAX_RADIUS_METRES

Text = Annotated[str, Field(coerce_numbers_to_str=True)]
OneOrMore = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
Statistic = Literal["min", "max", "mean", "sum", "cat_max", "cat_min", "distance"]
DISTANCE = "distance"  # to the nearest feature: the one statistic that has no circle
Radii = tuple[Annotated[int, Field(gt=0, le=MAX_RADIUS_METRES)], ...]
STATISTIC_NAMES = {
    "min": "Min",
    "max": "Max",
    "mean": "Mean",
    "sum": "Total",
    "cat_max": "Main",
    "cat_min": "Rarest",
}
MOBILE_STATISTICS = ("max", "mean", "min", "sd")


@dataclass(frozen=True)
class Layout:
    """Where in a file its table is, and how it is written. What is None is guessed."""

    sheet: str | None = None
    header_row: int | None = None
    encoding: str | None = None
    decimal: str | None = None


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Raster(Section):
    file: str = Field(min_length=1)
    names: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrMore] = ()
    missing: Annotated[tuple[float, ...], OneOrMore] | None = None
    classes: dict[str, str] = Field({}, max_length=MAX_LEVELS)

    @model_validator(mode="before")
    @classmethod
    def _a_file_is_enough(cls, given: Any) -> Any:
        return {"file": given} if isinstance(given, str) else given


class BufferLayer(Section):
    name: str = Field(min_length=1)
    file: str = Field(min_length=1)
    sheet: str | None = None
    band: int | None = Field(None, ge=1)
    field: str | None = None
    where: dict[str, Annotated[tuple[Text, ...], OneOrMore]] = {}
    missing: Annotated[tuple[float, ...], OneOrMore] | None = None
    statistics: Annotated[tuple[Statistic, ...], OneOrMore] = Field(("mean",), min_length=1)
    radii: Radii = ()
    label: str = ""
    unit: str = ""
    scale: float = 1.0
    fill: float | str | None = None
    classes: dict[str, str] = Field({}, max_length=MAX_LEVELS)
    coded: bool = False

    @property
    def is_classes(self) -> bool:
        return any(statistic.startswith("cat_") for statistic in self.statistics)

    @property
    def in_circles(self) -> tuple[str, ...]:
        return tuple(statistic for statistic in self.statistics if statistic != DISTANCE)

    @model_validator(mode="after")
    def _one_kind(self) -> "BufferLayer":
        if any(statistic.startswith("cat_") != self.is_classes for statistic in self.in_circles):
            raise ValueError("a layer holds classes (cat_max, cat_min) or numbers; list it twice for both")
        if isinstance(self.fill, str) and not self.is_classes:
            raise ValueError("fill must be a number, as the layer holds numbers")
        if self.coded and not self.classes:
            raise ValueError("coded needs classes, which give the order")
        return self

    @property
    def fill_class(self) -> str | None:
        written = f"{self.fill:g}" if isinstance(self.fill, float) else self.fill
        return written and self.classes.get(written, written)


class Buffers(Section):
    radii: Radii = ()
    crs: str | None = None
    layers: tuple[BufferLayer, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _every_layer_has_radii(self) -> "Buffers":
        if bare := [layer.name for layer in self.layers if layer.in_circles and not self.radii_of(layer)]:
            raise ValueError(f"give radii, in metres, for all layers or for “{bare[0]}”")
        return self

    def radii_of(self, layer: BufferLayer) -> list[int]:
        return sorted(set(layer.radii or self.radii))

    def predictors(self) -> list[dict[str, Any]]:
        in_circles = [
            _buffer_predictor(layer, statistic, radius)
            for layer in self.layers
            for statistic in layer.in_circles
            for radius in self.radii_of(layer)
        ]
        return in_circles + [_distance_predictor(layer) for layer in self.layers if DISTANCE in layer.statistics]


def buffer_column(layer: BufferLayer, statistic: str, radius: int) -> str:
    return f"{layer.name}_{statistic}_{radius}"


def distance_column(layer: BufferLayer) -> str:
    return f"{layer.name}_{DISTANCE}"


def _in_sentence(label: str) -> str:
    return label[0].lower() + label[1:] if label[1:].islower() else label


def _distance_predictor(layer: BufferLayer) -> dict[str, Any]:
    label = f"Distance to {_in_sentence(layer.label or layer.name)}"
    return {"column": distance_column(layer), "label": label, "unit": "m", "kind": "number"}


def _buffer_predictor(layer: BufferLayer, statistic: str, radius: int) -> dict[str, Any]:
    label = layer.label or layer.name
    reach = f"{radius} m" if radius < 1000 else f"{radius / 1000:g} km"
    levels = dict.fromkeys(filter(None, [layer.fill_class, *layer.classes.values()])) if layer.coded else ()
    return {
        "column": buffer_column(layer, statistic, radius),
        "label": f"{STATISTIC_NAMES[statistic]} {_in_sentence(label)}, {reach}",
        "unit": "" if statistic == "sum" and len(layer.in_circles) > 1 else layer.unit,  # a total has another
        "kind": "category" if layer.is_classes else "number",
        "levels": tuple(levels),
        "group": label,
        "radius": radius,
    }


class Grid(Section):
    spacing: float = Field(ge=1)


class Mobile(Section):
    value: str
    time: Annotated[tuple[str, ...], OneOrMore] = Field(min_length=1, max_length=2)
    round: str | None = None
    humidity: str | None = None
    without_humidity: Literal["typical", "drop", "uncorrected"] = "typical"
    kappa: float = Field(0.4, ge=0)
    density: float = Field(1.65, gt=0)
    trim: float = Field(0.05, ge=0, lt=0.5)
    window: float = Field(30, ge=0, le=3600)
    background: float = Field(0.05, ge=0, lt=1)
    radius: float = Field(25, ge=1, le=1000)
    spacing: float | None = Field(None, ge=1)

    @property
    def columns(self) -> list[str]:
        return [f"{self.value}_{statistic}" for statistic in MOBILE_STATISTICS]


class Mortality(Section):
    target: str = "smr"
    deaths: Annotated[tuple[str, ...], OneOrMore] = Field(min_length=1)
    population: Annotated[tuple[str, ...], OneOrMore] = Field(min_length=1)
    rates: Annotated[tuple[Annotated[float, Field(ge=0)] | str, ...], OneOrMore] = ()
    rescale: bool = False
    file: str | None = None
    sheet: str | None = None
    key: str | None = None
    age: str | None = None
    few: float = Field(20, ge=0)

    @model_validator(mode="after")
    def _ages_match(self) -> "Mortality":
        ages = len(self.population)
        if len({self.file is None, self.key is None, self.age is None}) > 1:
            raise ValueError("give file, key and age together, or none of them")
        if self.file and (ages > 1 or not all(isinstance(rate, str) for rate in self.rates)):
            raise ValueError("with a file of areas by age, deaths, population and rates each name one column")
        if len(self.rates) not in (0, ages):
            raise ValueError(f"rates needs one entry for each of the {ages} population columns")
        if len(self.deaths) != ages and not (len(self.deaths) == 1 and self.rates):
            raise ValueError(f"deaths needs one column for each of the {ages} population columns, or a total and rates")
        return self

    @property
    def columns(self) -> list[str]:
        return [*self.deaths, *self.population, *(rate for rate in self.rates if isinstance(rate, str))]
