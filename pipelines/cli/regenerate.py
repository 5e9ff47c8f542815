"""`datagen regenerate`."""

import re
from pathlib import Path
from typing import Any

import click

from pipelines.cli.shared import execute_and_summarize, stored_plugin_option, vlm_url_option, worker_options

SHARD_RANGE_PATTERN = re.compile(r"\s*([0-9]{1,6})(?:-([0-9]{1,6}))?\s*")


def _parse_shard_indices(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> list[int]:
    shard_indices: set[int] = set()
    for part in ",".join(texts).split(","):
        match = SHARD_RANGE_PATTERN.fullmatch(part)
        if not (match and (index_range := range(int(match[1]), int(match[2] or match[1]) + 1))):
            raise click.BadParameter(f"{part!r} should be like 3 or 10-19 (an index or a range).")
        shard_indices.update(index_range)
    return sorted(shard_indices)


@click.command()
@click.argument("run", type=Path)
@click.option(
    "--shard",
    "shards",
    multiple=True,
    required=True,
    callback=_parse_shard_indices,
    metavar="3,10-19",
    help="The indices or index ranges of the shards to regenerate. Repeatable.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    metavar="SEED",
    help="The new random seed.  [default: each shard's current seed, which repairs it, or the seed of an"
    " interrupted regenerate]",
)
@worker_options
@vlm_url_option
@stored_plugin_option
@click.option(
    "--config",
    type=Path,
    metavar="FILE.toml",
    help="A TOML file with new input paths or VLM server settings.",
)
def regenerate(run: Path, shards: list[int], seed: int | None, config: Path | None, **options: Any) -> None:
    """Regenerate shards with a new seed, or repair them.

    Other shards are not modified, and a shard is replaced only when its replacement is complete.
    """
    from pipelines.environment.render_environment import enter_render_environment
    from pipelines.runs.regenerate import RegenerateCommand

    command = RegenerateCommand(run, shards, seed, config, options)
    enter_render_environment()
    execute_and_summarize(command.execute, command.run_directory, "The run holds")
