"""`datagen score` on remove, highlight and compose, with a mock VLM that is correct only on targets."""

import json

import pytest

from engine.scoring.scorers.aphanta import CONTROL, SOURCE_ONLY, WITH_EDIT, WITH_TARGET
from engine.scoring.scorers.long_banana import OVERALL, TARGET_SCORE
from tests.support.mock_vlm import start_mock_vlm
from tests.support.scorer_helpers import decode_request_images, make_gray_png
from tests.support.written_runs import build_image_cell, build_pair_row, write_run

SOURCE, TARGET = make_gray_png(0), make_gray_png(200)
PREDICTIONS = (TARGET, TARGET, make_gray_png(60), None)


def reply_correctly_for_targets(request):
    is_target = decode_request_images(request)[-1].mean() > 190
    if request.fields == {"holds"}:
        return {"holds": "yes" if is_target else "no"}
    return {"answer": ("Three." if "mugs" in request.prompt else 2) if is_target else "I cannot tell."}


@pytest.fixture(scope="module")
def scores(datagen, tmp_path_factory):
    """By task and name: the predictions' score, and the baseline's."""
    root, rows = tmp_path_factory.mktemp("reasoning"), []
    (root / "ours").mkdir()
    for task in ("remove", "highlight", "compose"):
        source = {} if task == "compose" else {"source_image": build_image_cell(SOURCE)}
        for index, prediction in enumerate(PREDICTIONS):
            rows.append(build_pair_row(task, index, target_image=build_image_cell(TARGET), **source))
            if prediction:
                (root / f"ours/{rows[-1]['id']}.png").write_bytes(prediction)
    write_run(root / "run", rows)
    with start_mock_vlm() as server:
        server.reply = reply_correctly_for_targets
        datagen("score", "run", "--predictions", "ours", "--vlm", "judge", "--vlm-url", server.url, cwd=root)
    tasks = json.loads((root / "ours-scores/scores.json").read_text())["tasks"]
    return {
        task: {
            score["name"]: [
                (score["overall"][side] or {}).get("value") for side in ("predictions", "baseline")
            ]
            for score in tasks[task]["scores"]
        }
        for task in tasks
    }


@pytest.mark.slow
@pytest.mark.parametrize("task", ["remove", "highlight"])
def test_half_of_the_edits_close_half_of_the_gap(scores, task):
    assert scores[task] == {
        SOURCE_ONLY: [0, None],
        WITH_EDIT: [0.5, 0],
        WITH_TARGET: [1, None],
        CONTROL: [0, None],
        "Δedit: B - A": [0.5, 0],
        "Δref: C - A": [1, None],
        "Gap: C - B": [0.5, 1],
        "B - source twice": [0.5, 0],
    }


def test_the_checklist_has_a_baseline_a_ceiling_and_only_its_own_dimensions(scores):
    assert scores["compose"] == {OVERALL: [5, 0], "Content Fidelity": [5, 0], TARGET_SCORE: [10, None]}
