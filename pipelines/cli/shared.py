"""Options and the run summary that several commands share."""

from collections.abc import Callable
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import click

from engine.errors import DatagenError

if TYPE_CHECKING:
    from engine.dataset.run_directory import RunDirectory

vlm_url_option = click.option(
    "--vlm-url",
    metavar="URL",
    help="The URL of an OpenAI-compatible server. The API key is read from DATAGEN_VLM_KEY.",
)
stored_plugin_option = click.option(
    "--plugin",
    multiple=True,
    metavar="FILE.py",
    help="A plugin file that RUN was generated with, unchanged. Repeat for each plugin.",
)
CHECK_OPTIONS = (
    click.option(
        "--checks", metavar="yolo,sam2,sam3,vlm|none", help="The model checks to apply to the views."
    ),
    click.option(
        "--yolo",
        metavar="MODEL",
        help="The detector for the yolo check: an Ultralytics .pt file or a transformers model.  [default: "
        "yolo26x.pt]",
    ),
    click.option(
        "--sam2",
        metavar="MODEL",
        help="The model for the sam2 check.  [default: facebook/sam2.1-hiera-large]",
    ),
    click.option("--sam3", metavar="MODEL", help="The model for the sam3 check.  [default: facebook/sam3]"),
    click.option(
        "--vlm", metavar="MODEL", help="The model for the vlm check.  [default: Qwen/Qwen3-VL-8B-Instruct]"
    ),
    vlm_url_option,
    click.option(
        "--rewrite/--no-rewrite",
        default=None,
        help="Paraphrase the natural instructions and the captions with the VLM.",
    ),
    click.option(
        "--limits", multiple=True, metavar="CHECK=LIMIT", help="Override a check's limit. Repeatable."
    ),
)


def combine_options(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: reduce(lambda command, option: option(command), reversed(options), command)


check_options = combine_options(*CHECK_OPTIONS)
worker_options = combine_options(
    click.option(
        "--workers", type=int, help="The maximum number of worker processes.  [default: one per core]"
    ),
    click.option(
        "--address",
        metavar="auto|HOST:PORT",
        help="The address of a Ray cluster to use instead of this machine.",
    ),
    click.option(
        "--hang-timeout",
        type=float,
        metavar="SECONDS",
        help="Replace a worker that reports no progress for this long.",
    ),
)


def execute_and_summarize(
    execute: Callable[[Callable[[str], None]], list[str]], run_directory: "RunDirectory", verb: str = "Made"
) -> None:
    """Executes a run and prints its summary. Raises DatagenError if `execute` returns shortfalls."""
    from engine.dataset.notices import describe_missing_train_split, describe_pending_shards
    from engine.dataset.shards import sum_statistics_by_task
    from engine.text import format_count, format_list

    try:
        shortfalls = execute(partial(click.echo, err=True))
    except KeyboardInterrupt:
        raise DatagenError("Interrupted. Finished jobs are kept: run the same command to resume.") from None
    statistics_by_task = sum_statistics_by_task(run_directory.iter_shards())
    counts = [
        format_count(statistics.pairs, f"{task} pair") for task, statistics in statistics_by_task.items()
    ]
    click.echo(f"{verb} {format_list(counts)}.")
    for task, statistics in statistics_by_task.items():
        for check, outcomes in statistics.model_outcomes.items():
            if skipped_count := outcomes["not applicable"]:
                click.echo(
                    f"{check} did not apply to {skipped_count:,} of "
                    f"{format_count(outcomes.total(), f'{task} view')}."
                )
    for notice in (*describe_missing_train_split(run_directory), *describe_pending_shards(run_directory)):
        click.echo(notice, err=True)
    click.echo(f"Data:   {run_directory.root}")
    click.echo(f"Report: {run_directory.report_path}")
    if shortfalls:
        raise DatagenError("\n".join(shortfalls))


def split_names(context: click.Context, option: click.Parameter, text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))
