"""The `geoxai` command. Commands import what they need, so that `--help` is immediate."""

import json
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import click

from geoxai_app import start_quickly
from geoxai_app.cli.export import export
from geoxai_app.cli.new import new
from geoxai_app.cli.options import effort_option, json_option, scheduler_option, target_option
from geoxai_app.errors import GeoXAIError
from geoxai_app.settings import Settings


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (GeoXAIError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="geoxai")
def main() -> None:
    """See why a model predicted what it did at a place, and whether to trust it.

    STUDY is the path of a study file, or the name of a built-in study. `geoxai serve` shows them all.
    """
    start_quickly()


main.add_command(new)
main.add_command(export)


@main.command()
@click.argument("studies", metavar="[STUDY]...", nargs=-1)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any but loopback needs GEOXAI_PASSWORD or --public."
)
@click.option("--port", type=click.IntRange(0, 65535), default=8050, show_default=True, help="0 picks a free port.")
@click.option("--prefix", metavar="/PATH/", help="Serve under this path, as behind a proxy.")
@click.option("--workers", type=click.IntRange(1, 64), default=1, show_default=True, help="Server processes.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option("--public", is_flag=True, help="Show the named studies, read-only, to anyone who can connect.")
@effort_option
def serve(
    studies: tuple[str, ...],
    host: str,
    port: int,
    prefix: str | None,
    workers: int,
    no_browser: bool,
    public: bool,
    effort: str | None,
) -> None:
    """Start the dashboard."""
    from geoxai_app.service.catalogue import Catalogue
    from geoxai_app.web import serving

    settings = Settings.from_environment()
    settings = replace(settings, public=public or settings.public, effort=effort or settings.effort)
    settings = replace(settings, prefix=prefix or settings.prefix)
    serving.serve(Catalogue(studies, settings), host=host, port=port, browser=not no_browser, workers=workers)


@main.command()
@click.argument("study")
@click.option("--only", metavar="A,B", help="Compute only these analyses, and those that they need.")
@scheduler_option
@target_option
@effort_option
@json_option
def run(
    study: str, only: str | None, scheduler: str | None, target: str | None, effort: str | None, as_json: bool
) -> None:
    """Compute a study's missing results, and print its scores."""
    from geoxai_app.cli.printing import print_summary, progress_bars
    from geoxai_app.service.catalogue import open_results
    from geoxai_app.service.cluster import cluster
    from geoxai_app.service.summary import summary

    results = open_results(study, target, effort)
    with cluster(scheduler) if scheduler else nullcontext(), progress_bars() as progress:
        results.run(only.replace(",", " ").split() if only else None, progress)
    if as_json:
        click.echo(json.dumps(summary(results), indent=2))
    else:
        print_summary(results)


@main.command()
@click.argument("study")
@click.argument("site")
@click.option("--model", help="One of the study's models, which a wrong name lists.  [default: forest]")
@click.option("--class", "outcome", metavar="NAME", help="The class to explain.  [default: the positive or likeliest]")
@target_option
@effort_option
@json_option
def explain(
    study: str, site: str, model: str | None, outcome: str | None, target: str | None, effort: str | None, as_json: bool
) -> None:
    """Explain the prediction at the site whose id is SITE, or at the raster cell @LAT,LON."""
    from geoxai_app.analyses.cases import CASES
    from geoxai_app.analyses.data_warnings import DATA_WARNINGS
    from geoxai_app.cli.printing import print_explanation, progress_bars
    from geoxai_app.models.base import reference_model
    from geoxai_app.service.catalogue import open_results
    from geoxai_app.service.cell_results import with_cells
    from geoxai_app.service.summary import site_report
    from geoxai_app.steps.sites import SITES

    results = open_results(study, target, effort)
    chosen = results.model(model) if model else reference_model(results)
    with progress_bars() as progress:
        results.run([SITES], progress)
        row = with_cells(results, site).row_of(site)
        results.run([DATA_WARNINGS, CASES(chosen)], progress)
    if as_json:
        click.echo(json.dumps(site_report(results, site, chosen.name, outcome=outcome), indent=2))
    else:
        print_explanation(with_cells(results, site), row, chosen, outcome)


@main.command()
@click.option("--days", type=click.FloatRange(0), default=30, show_default=True, help="0 removes all results.")
def prune(days: float) -> None:
    """Remove stored results that have not been used lately. Studies and uploads stay."""
    from geoxai_app.service.cleanup import prune as remove

    freed, kept = remove(Settings.from_environment().home, days)
    click.echo(f"Freed {freed / 1e6:,.1f} MB. {kept / 1e6:,.1f} MB of results remain.")
