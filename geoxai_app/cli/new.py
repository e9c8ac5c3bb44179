"""`geoxai new`: a study file from a table."""

import csv
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from geoxai_app.errors import GeoXAIError

if TYPE_CHECKING:
    from geoxai_app.study.drafting import Draft


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--target", required=True, metavar="COLUMN", help="The numbers or classes to predict.")
@click.option("--task", type=click.Choice(["number", "classes"]), help="Which of those it holds.  [default: guessed]")
@click.option("--positive", metavar="CLASS", help="The class to set against the rest.  [default: guessed, of two]")
@click.option("--above", type=float, metavar="LIMIT", help="Predict whether the number exceeds this.")
@click.option("--x", metavar="COLUMN", help="Longitude or easting.  [default: guessed]")
@click.option("--y", metavar="COLUMN", help="Latitude or northing.  [default: guessed]")
@click.option("--location", metavar="COLUMN", help="WKT, GeoJSON or (lat, lon) in one cell.  [default: guessed]")
@click.option("--x-first/--y-first", default=None, help="The order of a pair in one cell.  [default: guessed]")
@click.option("--crs", help="Such as EPSG:28992. Needed unless the file states it or holds degrees.")
@click.option("--country", metavar="NAME", help="List the CRSs that put the rows in this country.")
@click.option("--name", metavar="COLUMN", help="The sites' names.  [default: guessed]")
@click.option("--id", metavar="COLUMN", help="A unique id.  [default: guessed]")
@click.option("--time", metavar="COLUMN", help="For stations over time; '' for none.  [default: guessed]")
@click.option("--month", metavar="COLUMN", help="Where --time holds only the year.  [default: guessed]")
@click.option("--day", metavar="COLUMN", help="Likewise, the day of the month.  [default: guessed]")
@click.option("--time-of-day", metavar="COLUMN", help="If it has its own column.  [default: guessed]")
@click.option("--day-first/--month-first", default=None, help="The order in a date such as 03/04/2005.")
@click.option("--station", metavar="COLUMN", help="The stations' codes.  [default: guessed]")
@click.option(
    "--rasters",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    help="A GeoTIFF whose bands are predictors, and whose cells are mapped. May be repeated.",
)
@click.option("--predictors", metavar="A,B", help="[default: all that suit]")
@click.option("--categories", metavar="A,B", default="", help="Predictors whose numbers are class codes.")
@click.option("--unit", help="The target's unit, for the charts.")
@click.option("--log", is_flag=True, help="Model the target's logarithm.")
@click.option("--sheet", help="A workbook's sheet, a layer, or a file in a zip.  [default: guessed]")
@click.option("--header-row", type=int, metavar="N", help="The row that names the columns.  [default: guessed]")
@click.option("--encoding", metavar="NAME", help="Such as windows-1250 or gbk.  [default: guessed]")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where 7,909 could be either.")
@click.option(
    "--missing", type=float, multiple=True, metavar="CODE", help="A further code for no value. May be repeated."
)
@click.option("--boundaries", type=click.Path(exists=True, dir_okay=False), help="Polygons to join the rows to.")
@click.option("--key", metavar="COLUMN", help="The table's column for that join.  [default: guessed]")
@click.option("--boundary-key", metavar="COLUMN", help="The boundaries' column for it.")
@click.option("--boundary-sheet", metavar="LAYER", help="The boundaries' layer.  [default: guessed]")
@click.option("--boundary-name", metavar="COLUMN", help="The boundaries' column of names.  [default: guessed]")
@click.option("--predict-at", type=click.Path(exists=True, dir_okay=False), help="A file of unmeasured places.")
@click.option("--predict-sheet", help="The sheet of unmeasured places.")
@click.option("--predict-x", metavar="COLUMN", help="Their longitude or easting.  [default: guessed]")
@click.option("--predict-y", metavar="COLUMN", help="Their latitude or northing.  [default: guessed]")
@click.option("--predict-crs", help="Their CRS.  [default: their own, degrees, or that of FILE]")
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to write."
)
@click.option("--force", is_flag=True, help="Replace the study file if it exists.")
def new(
    file: Path, target: str, predictors: str | None, categories: str, log: bool, output: Path, force: bool, **data: Any
) -> None:
    """Write a study file for the table or layer in FILE."""
    from geoxai_app.service.authoring import write_study
    from geoxai_app.study.locations import CrsNeeded

    if output.suffix != ".toml" or (output.exists() and not force):
        problem = "exists. Add --force to replace it" if output.suffix == ".toml" else "must end in .toml"
        raise GeoXAIError(f"The study file {output} {problem}.")
    names = [[name.strip() for name in next(csv.reader([text or ""]))] for text in (predictors, categories)]
    data |= {"file": file, "missing": list(data["missing"]) or None}
    country, rasters = data.pop("country"), data.pop("rasters")
    described = {"column": target, "log": log} | {key: data.pop(key) for key in ("task", "positive", "above", "unit")}
    try:
        draft, notices = write_study(output, data, described, names[0] or None, names[1], country, rasters)
    except CrsNeeded as question:
        raise GeoXAIError(f"{question} If you do not know it, name the country with --country.") from question
    print_draft(draft, notices)
    click.echo(f"Wrote {output}. Open it with: geoxai serve {shlex.quote(str(output))}")


def _target_role(draft: "Draft") -> str:
    target = draft.study["targets"][0]
    if "above" in target:
        return f"Target: whether it is above {target['above']:g}"
    if "positive" in target:
        return f"Target: two classes, of which {target['positive']} is the positive one"
    return f"Target: {len(draft.target_classes())} classes" if target.get("task") == "classes" else "Target: a number"


def print_draft(draft: "Draft", notices: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from geoxai_app.figures.notices import data_notices
    from geoxai_app.study.guessing import roles_of

    used = {predictor["column"]: predictor.get("kind", "") for predictor in draft.study["predictors"]}
    roles = {name: "Category" if kind == "category" else "Predictor" for name, kind in used.items()}
    reasons = (
        {name: f"Left out. {reason}" for name, reason in draft.left_out().items()}
        | {name: what[0].upper() + what[1:] for name, what in roles_of(draft.data).items()}
        | roles
        | {draft.target: _target_role(draft)}
    )
    table, console = Table("Column", "Role", box=box.SIMPLE_HEAD), Console(markup=False, emoji=False, highlight=False)
    for name in draft.columns:
        table.add_row(name, reasons.get(name, "Not chosen"))
    for name in draft.data.get("calendar") or ():
        table.add_row(name, "Predictor, from the time")
    for part in (table, *data_notices(notices)):
        console.print(part)
