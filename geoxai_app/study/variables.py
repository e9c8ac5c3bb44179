"""A study's targets and predictors."""

from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from geoxai_app.inputs.keys import Section, Text
from geoxai_app.settings import MAX_CLASSES, MAX_LEVELS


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
    levels: tuple[Text, ...] = Field((), max_length=MAX_LEVELS + 1)
    ordered: bool = True  # whether `levels` are one numbered input, or an input each
    group: str = ""
    radius: float | None = Field(None, gt=0)
    featured: bool = False


class Target(Variable):
    task: Literal["number", "classes"] | None = None  # a number, unless one of the next three keys is given
    classes: tuple[Text, ...] = Field((), max_length=MAX_CLASSES)  # in order; of two, the second is the positive one
    positive: Text | None = None  # the class that is set against all others
    above: float | None = None  # the number's exceedance of this is the positive class
    log: bool = False
    minimum: float | None = Field(None, allow_inf_nan=True)
    maximum: float | None = Field(None, allow_inf_nan=True)
    tolerance: float | None = Field(None, gt=0)
    years: tuple[Text, ...] = ()  # a study holds one target for each

    @field_validator("positive", mode="before")
    @classmethod
    def _true_is_a_name(cls, given: Any) -> Any:
        return str(given) if isinstance(given, bool) else given

    @model_validator(mode="after")
    def _one_kind_of_thing(self) -> "Target":
        given = [key for key in ("classes", "positive", "above") if getattr(self, key) not in (None, ())]
        if len(given) > 1:
            raise ValueError(f"give {given[0]} or {given[1]}, but not both")
        if given and self.task == "number":
            raise ValueError(f'{given[0]} makes classes, so task cannot be "number"')
        if len(self.classes) == 1 or len(set(self.classes)) < len(self.classes):
            raise ValueError("classes must list at least two, each once")
        if self.is_classes and (self.log or self.tolerance or (self.minimum, self.maximum) != (None, None)):
            raise ValueError("log, minimum, maximum and tolerance are for numbers, not classes")
        return self

    @property
    def most_classes(self) -> int:
        """As far as the study file tells, before the data are read. It is 0 for a number."""
        if self.above is not None or self.positive is not None:
            return 2
        return len(self.classes) or (MAX_CLASSES if self.task == "classes" else 0)

    @property
    def is_classes(self) -> bool:
        return self.most_classes > 0

    @property
    def name(self) -> str:
        """The same in every year. A column and its exceedance can both be targets."""
        return self.column if self.above is None else f"{self.column}_above_{self.above:.12g}"

    @property
    def limit(self) -> str:
        """`above`, with its unit."""
        return f"{self.above:,.12g} {self.unit}".strip()

    @property
    def heading(self) -> str:
        return self.label if self.above is None else f"{self.label} above {self.limit}"

    @property
    def year(self) -> str:
        return self.years[0] if self.years else ""

    @property
    def key(self) -> str:
        """What names it in an address or a command."""
        return f"{self.name}:{self.year}" if self.year else self.name

    @property
    def title(self) -> str:
        return f"{self.heading}, {self.year}" if self.year else self.heading

    @property
    def classing(self) -> tuple[Any, ...]:
        """All that decides its classes and their names."""
        return (self.classes, self.positive, None if self.above is None else self.limit) if self.is_classes else ()

    @property
    def bounding(self) -> tuple[str, ...]:
        """All that decides its bounds."""
        return str(self.minimum), str(self.maximum), str(self.is_percentage), str(bool(self.unit))

    @property
    def is_percentage(self) -> bool:
        return self.unit.strip().lower() in ("%", "percent", "per cent")
