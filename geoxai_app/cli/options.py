"""Options that several commands take."""

import click

from geoxai_app.settings import EFFORTS

effort_option = click.option(
    "--effort", type=click.Choice(EFFORTS), help="How much sampling to do.  [default: standard]"
)
target_option = click.option(
    "--target", metavar="COLUMN", help="One of the study's targets, or COLUMN:YEAR.  [default: the first]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Spread repeated fits and raster windows over this Dask cluster."
)
