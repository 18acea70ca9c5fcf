"""`tuner report`."""

from pathlib import Path

import click

from tuner.cli.options import json_option, print_json


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.option("--open", "show", is_flag=True, help="Also open it in a browser.")
@json_option
def report(run: Path, show: bool, as_json: bool) -> None:
    """Write a run's report as one HTML page.

    The page is RUN/report.html. It works offline, so it can be sent as it is.

    \b
    Example:
      tuner report runs/films-1 --open
    """
    from tuner.api.reporting import write_report

    path = write_report(run)
    if as_json:
        print_json({"path": str(path)})
    else:
        click.echo(path)
    if show:
        click.launch(path.resolve().as_uri())
