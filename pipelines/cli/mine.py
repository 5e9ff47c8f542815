"""`datagen mine`."""

from pathlib import Path
from typing import Any

import click

from pipelines.cli.shared import execute_and_summarize, vlm_url_option, worker_options


@click.command()
@click.argument("videos", nargs=-1, metavar="VIDEO_OR_DIR...")
@click.option("--vlm", metavar="MODEL", help="The VLM that evaluates each pair and writes its instruction.")
@vlm_url_option
@click.option(
    "--candidates-only",
    is_flag=True,
    default=None,
    help="Write candidate pairs with null instructions, without a VLM.",
)
@click.option("--out", metavar="DIR", help="The run directory.  [default: runs/INPUTS-seedSEED]")
@click.option(
    "--window",
    type=float,
    metavar="SECONDS",
    help="The duration of a window. Both frames of a pair come from one window.  [default: 3]",
)
@click.option(
    "--stride",
    type=float,
    metavar="SECONDS",
    help="The interval between the starts of consecutive windows.  [default: --window]",
)
@click.option("--fps", type=float, help="The frame rate of numbered image files.  [default: 25]")
@click.option(
    "--frames",
    metavar="best|ends",
    help="Select each window's best pair of frames, or its first and last frame.  [default: best]",
)
@click.option(
    "--pairs-per-video", type=int, help="The maximum number of candidate pairs from one video.  [default: 20]"
)
@click.option("--pairs", type=int, help="Stop after this many pairs.  [default: no limit]")
@click.option("--seed", type=int, help="The random seed for the start times of the windows.  [default: 0]")
@worker_options
@click.option(
    "--size", metavar="512|1152x896|1mp", help="Scale frames to fit this size.  [default: the original size]"
)
@click.option(
    "--image-format", metavar="jpeg|png|webp", help="The file format of the stored images.  [default: jpeg]"
)
@click.option("--license", metavar="NAME", help="The license of the videos.  [default: unknown]")
@click.option("--attribution", metavar="TEXT", help="The attribution to store for the videos.")
@click.option(
    "--shard-size",
    type=int,
    metavar="PAIRS",
    help="The approximate maximum number of pairs in a shard.  [default: 1000]",
)
@click.option("--test-fraction", type=float, help="The fraction of videos in the test split.  [default: 0.1]")
@click.option("--limits", multiple=True, metavar="CHECK=LIMIT", help="Override a check's limit. Repeatable.")
@click.option(
    "--config",
    type=Path,
    metavar="FILE.toml",
    help="A TOML file of settings. Command-line options override it.",
)
def mine(config: Path | None, **options: Any) -> None:
    """Mine (before, instruction, after) triplets from videos, animations and numbered frames.

    Run the same command to resume an interrupted run.
    """
    from pipelines.environment.render_environment import enter_render_environment
    from pipelines.mine.command import MineCommand
    from pipelines.mine.config import load_mine_config

    settings = load_mine_config(config, options)
    enter_render_environment()
    command = MineCommand(settings)
    for notice in command.notices:
        click.echo(notice, err=True)
    execute_and_summarize(command.execute, command.run_directory)
