"""`datagen report`."""

from pathlib import Path

import click


@click.command()
@click.argument("run", type=Path)
def report(run: Path) -> None:
    """Rebuild a run's report from its finished shards."""
    from engine.dataset.run_directory import RunDirectory
    from engine.report.page import write_report
    from pipelines.tasks.catalog import load_builtin_catalog

    run_directory = RunDirectory(run.absolute())
    write_report(run_directory, load_builtin_catalog())
    click.echo(f"Report: {run_directory.report_path}")
