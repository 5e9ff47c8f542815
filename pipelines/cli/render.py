"""`datagen render`."""

from pathlib import Path
from typing import Any

import click

from engine.text import format_list
from pipelines.cli.shared import check_options, execute_and_summarize, worker_options
from pipelines.tasks.catalog import list_render_task_names


@click.command()
@click.option(
    "--scenes",
    multiple=True,
    metavar="indoor|outdoor|PATH",
    help=f"The scenes for the {format_list(list_render_task_names('scenes'))} tasks. Repeatable.",
)
@click.option(
    "--objects",
    multiple=True,
    metavar="builtin|PATH",
    help=f"The objects for the {format_list(list_render_task_names('objects'))} tasks. Repeatable.",
)
@click.option(
    "--backgrounds",
    multiple=True,
    metavar="builtin|studio|PATH|diffusers:MODEL",
    help="The backgrounds for objects. PATH contains HDRIs or photographs, and diffusers:MODEL names a "
    "text-to-image model. Repeatable.  [default: builtin]",
)
@click.option(
    "--background-steps",
    type=int,
    help="The number of inference steps for diffusers:MODEL.  [default: the model's]",
)
@click.option(
    "--background-guidance",
    type=float,
    help="The guidance scale for diffusers:MODEL.  [default: the model's]",
)
@click.option("--background-negative-prompt", metavar="TEXT", help="The negative prompt for diffusers:MODEL.")
@click.option(
    "--front",
    metavar="+Z|-Z|+X|-X",
    help="The glTF axis that objects face, for objects without a front in a manifest.",
)
@click.option(
    "--tasks",
    metavar="TASK,...",
    help=f"The tasks to render, from {format_list(list_render_task_names())}, or from a plugin.  "
    f"[default: {', '.join(list_render_task_names(only_default=True))}]",
)
@click.option(
    "--plugin", multiple=True, metavar="FILE.py", help="A Python file that defines tasks. Repeatable."
)
@click.option("--passes", metavar="depth,normal", help="Additional render passes to store with each view.")
@click.option(
    "--furniture",
    multiple=True,
    metavar="PATH",
    help="3D models to use as furniture in built-in rooms. Repeatable.",
)
@click.option("--licenses", metavar="CC0,CC-BY", help="Use only assets under these licenses.")
@click.option("--pairs", type=int, help="The number of pairs to generate.  [default: 200]")
@click.option("--seed", type=int, help="The random seed for all scenes and poses.  [default: 0]")
@worker_options
@click.option("--out", metavar="DIR", help="The run directory.  [default: runs/INPUTS-seedSEED]")
@click.option(
    "--size",
    metavar="512|1152x896|1mp",
    help="The image size: a side length, WIDTHxHEIGHT, or megapixels.  [default: 512]",
)
@click.option(
    "--quality",
    metavar="draft|standard|high|reference",
    help="The render quality preset.  [default: standard]",
)
@click.option(
    "--image-format", metavar="jpeg|png|webp", help="The file format of the stored images.  [default: jpeg]"
)
@click.option(
    "--shard-size",
    type=int,
    metavar="PAIRS",
    help="The approximate number of pairs in a shard.  [default: 1000]",
)
@click.option(
    "--test-fraction",
    type=float,
    help="The fraction of origins (source scenes and objects) in the test split.  [default: 0.05]",
)
@check_options
@click.option(
    "--config",
    type=Path,
    metavar="FILE.toml",
    help="A TOML file of settings. Command-line options override it.",
)
@click.option("--dry-run", is_flag=True, help="Print the plan and its estimated size, and write nothing.")
def render(config: Path | None, dry_run: bool, **options: Any) -> None:
    """Render editing pairs into Parquet shards, with a report.

    Run the same command to resume an interrupted run. A larger --pairs extends a finished run.
    """
    from pipelines.environment.render_environment import enter_render_environment
    from pipelines.render.command import RenderCommand
    from pipelines.render.config import load_render_config

    settings = load_render_config(config, options)
    if not dry_run:
        enter_render_environment()
    command = RenderCommand(settings)
    for notice in command.notices:
        click.echo(notice, err=True)
    if dry_run:
        click.echo("\n".join(command.describe_plan()))
        return
    execute_and_summarize(command.execute, command.run_directory)
