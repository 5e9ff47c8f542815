"""Every caller of a VLM loses only the candidate that gets no answer."""

from types import SimpleNamespace

import numpy as np
import pytest

from engine.core.records import JobRecord, View
from engine.dataset.rows import iter_rejects
from engine.imaging.encoding import encode_image
from engine.instructions.rewrites import DISCARD_REASON, rewrite_pairs
from engine.models.registry import ModelSettings
from engine.models.vlm import NO_ANSWER
from engine.runtime.model_check_evaluator import ViewEvaluator
from engine.scoring.scorer import ScoringOptions
from engine.video.checks.triplet_evaluator import TripletEvaluator
from pipelines.render.labeling import BuiltinObject, LabelPrediction, predict_labels
from pipelines.runs.filter import FilterCommand
from pipelines.runs.score import ScoreRequest, score_predictions
from tests.support.mock_vlm import NO_FAULT, start_mock_vlm
from tests.support.runs import extract_stored_run, read_rejects, read_rows
from tests.support.written_runs import build_pair_row, write_run

IMAGES = [encode_image(np.full((16, 16, 3), level, np.uint8), "png") for level in (0, 60, 120, 180)]
MOTION_ANSWER = {
    "summary": "A dog gets up.",
    "category": "Pose / Posture",
    "instruction": "Make the dog stand up.",
    **dict.fromkeys(("same_setting", "clear_motion", "subjects_intact"), "yes"),
}


def build_job(**view_fields):
    views = [View(image=image, box=None, subject="dog", verdicts=[], **view_fields) for image in IMAGES[:2]]
    return JobRecord(origin="origin", label="label", views=views)


def answer_nothing(role, queries):
    return [NO_ANSWER] * len(queries)


def test_a_view_is_rejected_once_whatever_the_limits():
    def ask(role, queries):
        return [NO_ANSWER if query.images[0] == IMAGES[0] else NO_FAULT for query in queries]

    job, limits = build_job(), dict.fromkeys(("vlm_intersection", "vlm_viewpoint", "vlm_composition"), 1)
    job = ViewEvaluator({"vlm": "model"}, limits).evaluate_job(job, None, ask).apply_to_job(job)
    [reject] = iter_rejects(job)
    assert (reject.stage, reject.reason, len(reject.figures)) == ("model", "vlm_no_answer", 1)
    assert [view.is_kept for view in job.views] == [False, True]


@pytest.mark.parametrize("refused_round", [0, 1, 2])
def test_a_mined_candidate_is_rejected_in_any_round(refused_round):
    round_indices = iter(range(3))

    def ask(role, queries):
        answers = [
            MOTION_ANSWER | {"result": "first" if query.images[:1] == (IMAGES[3],) else "second"}
            for query in queries
        ]
        return [NO_ANSWER, *answers[1:]] if next(round_indices) == refused_round else answers

    job = build_job(later_image=IMAGES[3], details={"heading": None, "about": "1 to 2 s"})
    job = TripletEvaluator("model", {}).evaluate_job(job, None, ask).apply_to_job(job)
    assert [reject.reason for reject in iter_rejects(job)] == ["vlm_no_answer"]
    assert [view.details.get("instruction") for view in job.views] == [None, "Make the dog stand up."]


def test_an_object_stays_unlabelled():
    views = [np.zeros((32, 32, 3), np.uint8)] * 8
    assert predict_labels([(BuiltinObject("car", 0), views, {"name", "front"})], answer_nothing) == [
        LabelPrediction()
    ]


def test_a_text_keeps_its_original_wording():
    view = build_job().views[0]
    pair = SimpleNamespace(
        source=view, target=view, names=(), instruction_human="Turn it.", target_caption="A dog."
    )
    rewrites = rewrite_pairs([pair], "model", answer_nothing)
    assert [(each.text, each.verdict.reason) for each in rewrites.values()] == [
        ("Turn it.", DISCARD_REASON),
        ("A dog.", DISCARD_REASON),
    ]


@pytest.mark.slow
def test_a_filtered_run_finishes_with_a_report_and_caches_the_refusal(tmp_path):
    pytest.importorskip("openai")
    run = extract_stored_run("2", tmp_path / "run")
    with start_mock_vlm() as server:
        server.reply = lambda request: (
            None if request.body["messages"] == server.requests[0].body["messages"] else NO_FAULT
        )
        options = {"checks": "vlm", "vlm": "judge", "vlm_url": server.url, "out": str(tmp_path / "first")}
        FilterCommand(run, None, options).execute(lambda message: None)
    FilterCommand(tmp_path / "first", None, {"out": str(tmp_path / "second")}).execute(lambda message: None)
    for output_directory in (tmp_path / "first", tmp_path / "second"):
        assert [row["reason"] for row in read_rejects(output_directory) if row["stage"] == "model"] == [
            "vlm_no_answer"
        ]
        assert read_rows(output_directory)
        assert "vlm_no_answer" in (output_directory / "report/index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("task", ["rotate", "motion", "remove", "compose"])
def test_scoring_finishes_and_counts_the_unanswered_case(tmp_path, task):
    pytest.importorskip("openai")
    row, predictions = build_pair_row(task, 0), tmp_path / "predictions"
    predictions.mkdir()
    (predictions / f"{row['id']}.png").write_bytes(IMAGES[1])
    run = write_run(tmp_path / "run", [row])
    with start_mock_vlm() as server:
        server.reply = lambda request: None
        models = ModelSettings(checks=("vlm",), vlm_url=server.url)
        request = ScoreRequest(run, predictions, tmp_path / "scores", models, ScoringOptions(flow="opencv"))
        results = score_predictions(request, lambda message: None)
    [marks] = results.case_scores
    assert len(marks.unanswered) == 1 and any("reply in 1 case" in note for note in results.notes)
    judged_scores = [score for score in results.tasks[task].scores if models.vlm in score.estimator]
    # Aphanta's scores are differences from the answer without an edit, so none can be computed.
    assert bool(judged_scores) == (task != "remove")
    assert all(score.overall.unsolved == 1 for score in judged_scores)
