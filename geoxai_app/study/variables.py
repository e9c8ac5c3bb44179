"""A study's targets and predictors."""

from typing import Any, Literal

from pydantic import Field, model_validator

from geoxai_app.inputs.keys import Section, Text
from geoxai_app.settings import MAX_LEVELS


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
    log: bool = False
    minimum: float | None = Field(None, allow_inf_nan=True)
    maximum: float | None = Field(None, allow_inf_nan=True)
    tolerance: float | None = Field(None, gt=0)
    years: tuple[Text, ...] = ()  # a study holds one target for each

    @property
    def year(self) -> str:
        return self.years[0] if self.years else ""

    @property
    def key(self) -> str:
        """What names it in an address or a command."""
        return f"{self.column}:{self.year}" if self.year else self.column

    @property
    def title(self) -> str:
        return f"{self.label}, {self.year}" if self.year else self.label

    @property
    def bounding(self) -> tuple[str, ...]:
        """All that decides its bounds."""
        return str(self.minimum), str(self.maximum), str(self.is_percentage), str(bool(self.unit))

    @property
    def is_percentage(self) -> bool:
        return self.unit.strip().lower() in ("%", "percent", "per cent")
