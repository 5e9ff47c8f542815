"""The geometric viewpoint error (VE), on a rendered orbit and renders with known pose errors."""

import numpy as np
import pytest

from benchmarks.pose_ladder import compute_rank_correlation, render_pose_sweeps
from engine.imaging.encoding import encode_image
from engine.scoring.scorers.camera_scores import FAILED_VE
from pipelines.runs.score import ScoreRequest, score_predictions
from tests.support.scorer_helpers import make_shifted_square
from tests.support.written_runs import build_image_cell, write_run


@pytest.fixture(scope="module")
def ladder(blender_session):
    [ladder] = render_pose_sweeps("indoor", 0, 160, ["yaw"], (0, 3, 7, 12, 20))
    return ladder


@pytest.mark.slow
@pytest.mark.parametrize("knowledge", ["a default run", "--passes depth"])
def test_ve_rises_with_the_true_error(ladder, knowledge):
    measured = ladder.measure_errors(knowledge)
    assert compute_rank_correlation(measured) >= 0.9
    assert measured == pytest.approx(ladder.true_errors, abs=0.03)


def test_target_has_low_error_with_a_single_pair(ladder):
    assert ladder.measure_errors("one pair alone")[0] < 0.02


@pytest.mark.slow
def test_targets_score_best_sources_worse_and_unrelated_images_are_unsolved(ladder, tmp_path):
    rows = [
        {name: build_image_cell(cell) if isinstance(cell, bytes) else cell for name, cell in row.items()}
        | {"source_depth": None, "target_depth": None}
        for row in ladder.case.orbit[:6]
    ]
    images = [row["target_image"]["bytes"] for row in rows[:4]]
    images += [
        encode_image(make_shifted_square(0), "png"),
        encode_image(np.zeros((64, 64, 3), np.uint8), "png"),
    ]
    for row, image in zip(rows, images, strict=True):
        (tmp_path / f"{row['id']}.png").write_bytes(image)
    run = write_run(tmp_path / "run", rows, job_size=len(rows))
    results = score_predictions(ScoreRequest(run, tmp_path, tmp_path / "out"), print)

    predicted_errors, baseline_errors = (
        [getattr(case_result, side)["VE (geometry)"].score for case_result in results.case_scores]
        for side in ("values", "baseline")
    )
    assert predicted_errors == pytest.approx([0] * 4 + [FAILED_VE] * 2, abs=0.01)
    for row, error in zip(rows, baseline_errors, strict=True):
        rotation_degrees = max(abs(row["delta_yaw"]), abs(row["delta_pitch"]))
        assert error == pytest.approx((1 + rotation_degrees / 90) / 2, abs=0.03)
    all_cases, solved = (score.overall for score in results.tasks["camera"].scores[-2:])
    assert (all_cases.unsolved, all_cases.baseline_unsolved, solved.cases) == (2, 0, 4)
    assert set(results.tasks["camera"].scores[-2].by["edit"]) == {"yaw", "pitch", "yaw and pitch", "zoom"}
