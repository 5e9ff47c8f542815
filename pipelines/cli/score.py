"""`datagen score`."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

import click

from engine.errors import DatagenError
from pipelines.cli.shared import split_names, vlm_url_option


@click.command()
@click.argument("source", metavar="RUN_OR_BENCHMARK", type=Path)
@click.option(
    "--predictions",
    type=Path,
    metavar="DIR",
    required=True,
    help="The directory of predicted images, each named ID.png.",
)
@click.option(
    "--out",
    type=Path,
    metavar="DIR",
    help="The output directory for the results.  [default: PREDICTIONS-scores]",
)
@click.option(
    "--tasks",
    default="",
    callback=split_names,
    metavar="TASK,...",
    help="The tasks to score.  [default: all]",
)
@click.option(
    "--split",
    type=click.Choice(["train", "test", "all"]),
    help="The split of a run or of a training export to score.  [default: test if only that split has "
    "predictions, else all]",
)
@click.option(
    "--only-predicted",
    is_flag=True,
    help="Skip cases without a prediction file instead of scoring them as failures.",
)
@click.option(
    "--against",
    type=Path,
    metavar="DIR",
    help="The directory of another model's predictions, for the win rate.",
)
@click.option("--yolo", metavar="MODEL", help="The object detector for the FE metric, such as yolo26x.pt.")
@click.option(
    "--sam3",
    metavar="MODEL",
    help="The model that segments the moved object for the MS metric, such as facebook/sam3.",
)
@click.option(
    "--vggt",
    metavar="MODEL|none",
    help="The camera pose estimator for the VE metric.  [default: facebook/VGGT-1B, if installed]",
)
@click.option(
    "--flow",
    metavar="raft|opencv|FILE.pth",
    help="The optical flow estimator for the motion reward and the MAS metric.  [default: raft, if "
    "installed]",
)
@click.option(
    "--vlm", metavar="MODEL", help="The VLM that rates the predictions, such as Qwen/Qwen3-VL-8B-Instruct."
)
@vlm_url_option
@click.option(
    "--vlm-concurrency",
    type=int,
    metavar="N",
    help="The maximum number of concurrent VLM requests.  [default: 8]",
)
@click.option(
    "--vlm-timeout", type=float, metavar="SECONDS", help="The timeout of one VLM request.  [default: 300]"
)
@click.option(
    "--vlm-retries",
    type=int,
    metavar="N",
    help="The maximum number of retries of one VLM request.  [default: 8]",
)
@click.option(
    "--formula",
    type=click.Choice(["paper", "code"]),
    default="paper",
    show_default=True,
    help="The definition to follow where a benchmark's paper and its code differ.",
)
def score(
    source: Path,
    predictions: Path,
    out: Path | None,
    tasks: tuple[str, ...],
    split: str | None,
    only_predicted: bool,
    against: Path | None,
    vggt: str | None,
    flow: str | None,
    formula: Literal["paper", "code"],
    **models: Any,
) -> None:
    """Score a model's predictions on a run, or on a SpatialEdit-Bench or MotionEdit directory.

    Without model options it computes the metrics that need no model, and lists what the others require.
    Model responses are cached, so the same command resumes after an interruption.
    """
    from engine.scoring.scorer import ScoringOptions
    from engine.scoring.table import format_results
    from pipelines.runs.score import (
        JSON_FILE,
        PAGE_FILE,
        ScoreRequest,
        get_default_output_directory,
        load_model_settings,
        score_predictions,
    )

    out = out or get_default_output_directory(predictions)
    options = ScoringOptions(against, flow, vggt, formula)
    request = ScoreRequest(
        source, predictions, out, load_model_settings(models), options, tasks, split, only_predicted
    )
    try:
        results = score_predictions(request, partial(click.echo, err=True))
    except KeyboardInterrupt:
        raise DatagenError(
            "Interrupted. Model responses are cached: run the same command to resume."
        ) from None
    click.echo(format_results(results))
    click.echo(f"JSON: {out / JSON_FILE}")
    click.echo(f"Page: {out / PAGE_FILE}")
