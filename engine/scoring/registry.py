"""The scorers that a task may declare, and the readers of released benchmarks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from engine.core.catalog import Catalog
from engine.scoring.datasets import motion_bench, spatial_bench
from engine.scoring.scorer import Case, Scorer
from engine.scoring.scorers import aphanta, camera_scores, long_banana, motion_edit, object_scores

# Runs store these names for their plugins' tasks.
SCORERS: Mapping[str, type[Scorer]] = {
    "pixel_match": object_scores.PixelMatchScorer,
    "pixel_match_by_scale": object_scores.PixelMatchByScaleScorer,
    "pixel_match_by_view": object_scores.PixelMatchByViewScorer,
    "moving_score": object_scores.MovingScorer,
    "rotation_score": object_scores.RotationScorer,
    "vggt_viewpoint_error": camera_scores.VggtViewpointScorer,
    "geometric_viewpoint_error": camera_scores.GeometricViewpointScorer,
    "framing_error": camera_scores.FramingScorer,
    "optical_flow": motion_edit.FlowScorer,
    "vlm_ratings": motion_edit.VlmRatingScorer,
    "win_rate": motion_edit.WinRateScorer,
    "question_answering": aphanta.AphantaScorer,
    "checklist": long_banana.ChecklistScorer,
}
# Each reader returns None for a directory that does not have its benchmark's layout.
BENCHMARK_READERS: Sequence[Callable[[Path, Catalog], Iterable[Case] | None]] = (
    spatial_bench.read_cases,
    motion_bench.read_cases,
)
