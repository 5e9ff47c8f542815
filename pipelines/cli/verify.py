"""`datagen verify`."""

from pathlib import Path

import click

from engine.errors import DatagenError
from pipelines.cli.shared import stored_plugin_option


@click.command()
@click.argument("run", type=Path)
@stored_plugin_option
def verify(run: Path, plugin: tuple[str, ...]) -> None:
    """Verify that a run is complete and correct, and print how to repair any fault.

    Checks the checksums, counts, columns, images, ids and splits, and the instructions against the geometry.
    Writes nothing. A plugin's custom audit runs only with --plugin.
    """
    from engine.dataset.run_directory import RunDirectory
    from engine.runtime.progress import show_progress
    from engine.text import format_count
    from pipelines.runs.verify import verify_run

    run_directory = RunDirectory(run.absolute())
    with show_progress(len(run_directory.list_known_shards()), 0, "shards") as on_progress:
        audit, notices = verify_run(run_directory, plugin, on_progress)
    for notice in notices:
        click.echo(notice)
    for fault in audit.faults:
        click.echo(f"{fault.location}: {fault.problem}.")
    for remedy in dict.fromkeys(fault.remedy for fault in audit.faults):
        click.echo(f"To repair: {remedy}")
    if audit.faults:
        raise DatagenError(f"{run_directory.root} has {format_count(len(audit.faults), 'fault')}.")
    click.echo(
        f"Verified {format_count(audit.pair_count, 'pair')} in {format_count(audit.shard_count, 'shard')}."
    )
