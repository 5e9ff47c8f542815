"""`datagen filter`."""

from pathlib import Path
from typing import Any

import click

from pipelines.cli.shared import check_options, execute_and_summarize, stored_plugin_option


@click.command()
@click.argument("run", type=Path)
@click.option("--out", metavar="DIR", required=True, help="The directory of the new run.")
@check_options
@stored_plugin_option
@click.option(
    "--config",
    type=Path,
    metavar="FILE.toml",
    help="A TOML file of settings. Command-line options override it.",
)
def filter(run: Path, config: Path | None, **options: Any) -> None:
    """Re-evaluate a run's views with other checks or limits, without rendering.

    Omitted settings keep their values from RUN. RUN is not modified.
    """
    from pipelines.runs.filter import FilterCommand

    command = FilterCommand(run, config, options)
    for notice in command.notices:
        click.echo(notice, err=True)
    execute_and_summarize(command.execute, command.run_directory)
