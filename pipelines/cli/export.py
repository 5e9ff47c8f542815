"""`datagen export`."""

from pathlib import Path
from typing import Any

import click

from engine.errors import DatagenError
from engine.runtime.progress import show_progress
from engine.text import format_count, format_list
from pipelines.cli.shared import split_names


class FormatOption(click.Option):
    """Lists the formats in its help text, importing them only when the help is shown."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        from engine.export.formats import FORMATS

        self.help = f"{format_list(list(FORMATS), 'or')}."
        return super().get_help_record(ctx)


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=Path)
@click.option("--format", cls=FormatOption, metavar="NAME", required=True)
@click.option(
    "--out",
    type=Path,
    metavar="DIR",
    help="The output directory, which must be new or empty.  [default: exports/RUN-FORMAT]",
)
@click.option(
    "--tasks",
    default="",
    callback=split_names,
    metavar="TASK,...",
    help="The tasks to export.  [default: all that the format supports]",
)
@click.option(
    "--split",
    type=click.Choice(["train", "test", "all"]),
    help="The split to export.  [default: all; test for a benchmark]",
)
@click.option(
    "--wording",
    type=click.Choice(["template", "natural", "mixed"]),
    default="template",
    show_default=True,
    help="The prompt of each pair: `instruction` (template), `instruction_human` (natural), or a random "
    "choice between them (mixed).",
)
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    metavar="PAIRS",
    help="Export a sample of this many pairs, balanced over tasks and edits.",
)
@click.option(
    "--seed", default=0, show_default=True, help="The random seed for --sample and --wording mixed."
)
def export(runs: tuple[Path, ...], out: Path | None, **options: Any) -> None:
    """Export the pairs of one or more runs in the format of a trainer or a benchmark."""
    from pipelines.runs.export import ExportSettings, export_runs

    settings = ExportSettings(**options)
    out = out or Path(
        "exports", "-".join(filter(None, [runs[0].resolve().name, settings.format, settings.split]))
    )
    try:
        with show_progress(label="Exporting") as progress:
            summary = export_runs(runs, out, settings, progress)
    except KeyboardInterrupt:
        raise DatagenError("Interrupted. Nothing was exported.") from None
    for notice in summary.notices:
        click.echo(notice, err=True)
    task_summaries = [
        format_count(split_counts.total(), f"{task} pair") for task, split_counts in summary.counts.items()
    ]
    train_count, test_count = (
        sum(split_counts[name] for split_counts in summary.counts.values()) for name in ("train", "test")
    )
    click.echo(f"Exported {format_list(task_summaries)}: {train_count:,} train, {test_count:,} test.")
    click.echo(f"Export: {out}")
