"""`geoxai export`."""

from contextlib import nullcontext
from pathlib import Path

import click

from geoxai_app.cli.options import effort_option, scheduler_option, target_option


def _keys(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("Write it as KEY=VALUE, such as colour=residual.")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command()
@click.argument("study")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A table (.csv, .gpkg), a map (.tif), the dashboard (.html), a figure (.svg, .png) or the methods (.txt).",
)
@click.option("--site", "sites", multiple=True, metavar="ID", help="A site to open on, print or draw. May be repeated.")
@click.option("--model", "models", multiple=True, help="May be repeated.  [default: the leading ones]")
@click.option("--view", "keys", multiple=True, metavar="KEY=VALUE", callback=_keys, help="A key of the page's address.")
@click.option("--figure", "name", metavar="NAME", help="Which figure; a wrong name lists them.  [default: site]")
@click.option("--columns", type=click.IntRange(1, 2), help="A figure's width: 89 or 180 mm.")
@click.option("--pick", "picked", multiple=True, metavar="ID", help="A site for a figure to stress. May be repeated.")
@click.option("--no-caption", is_flag=True, help="Leave the caption out of the figure.")
@scheduler_option
@target_option
@effort_option
def export(
    study: str,
    output: Path,
    sites: tuple[str, ...],
    models: tuple[str, ...],
    keys: dict[str, str],
    name: str | None,
    columns: int | None,
    picked: tuple[str, ...],
    no_caption: bool,
    scheduler: str | None,
    target: str | None,
    effort: str | None,
) -> None:
    """Write every site's results, the map as a GeoTIFF, the dashboard as one file, a figure, or the methods."""
    from geoxai_app.cli.printing import progress_bars
    from geoxai_app.service.catalogue import open_results
    from geoxai_app.service.cluster import cluster
    from geoxai_app.web import export as writing

    results = open_results(study, target, effort)
    with cluster(scheduler) if scheduler else nullcontext(), progress_bars() as progress:
        if name or columns or picked or no_caption:
            writing.kind_of(output, writing.PICTURES)
            view = writing.view_of(results, keys, sites, models)
            plate = writing.figure(results, name or "site", view, picked, columns, not no_caption, progress)
            writing.write_figure(plate, output)
            note = plate.caption
        else:
            note = writing.export(results, output, sites, models, progress, keys)
    click.echo(f"Wrote {output}. {note}".strip())
