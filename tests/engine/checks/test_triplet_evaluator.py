import numpy as np
import pytest

from engine.core.records import JobRecord, View
from engine.dataset.rows import iter_rejects
from engine.imaging.encoding import encode_image
from engine.video.checks.triplet_evaluator import TripletEvaluator

SOURCE, TARGET = (encode_image(np.full((36, 64, 3), level, np.uint8), "png") for level in (50, 200))
PASSING_ASSESSMENT = {
    "summary": "A dog gets up.",
    "category": "Pose / Posture",
    "same_setting": "yes",
    "clear_motion": "yes",
    "subjects_intact": "yes",
}


def evaluate_with_mock_vlm(
    assessment=None, instructions=("Make the dog stand up.",), order_responses=None, heading="left"
):
    """Returns the evaluated job and the queries that the mock VLM received."""
    queries_sent, instructions = [], iter(instructions)

    def create_response(query):
        queries_sent.append(query)
        if "instruction" in query.response_schema.model_fields:
            return {"instruction": next(instructions)}
        if "result" in query.response_schema.model_fields:
            return {"result": (order_responses or {SOURCE: "second", TARGET: "first"})[query.images[0]]}
        return PASSING_ASSESSMENT | (assessment or {})

    details = {"heading": heading, "about": "1.00 to 2.00 s"}
    view = View(image=SOURCE, later_image=TARGET, box=None, subject=None, verdicts=[], details=details)
    job = JobRecord(origin="video-1", label="dog.mp4", views=[view])
    results = TripletEvaluator("vlm", {}).evaluate_job(
        job, None, lambda role, queries: list(map(create_response, queries))
    )
    return results.apply_to_job(job), queries_sent


@pytest.mark.parametrize(
    ("responses", "reason", "query_count"),
    [
        ({"assessment": {"same_setting": "no"}}, "setting_changed", 1),
        ({"assessment": {"clear_motion": "unsure"}}, "no_clear_motion", 1),
        ({"assessment": {"subjects_intact": "no"}}, "subject_not_intact", 1),
        ({"assessment": {"summary": "A dog runs to the right."}}, "direction_not_borne_out", 1),
        ({"instructions": ["The dog is up."]}, "not_an_instruction", 2),
        ({"instructions": ["Make the dog run to the right."]}, "direction_not_borne_out", 2),
        ({"instructions": ["Make the dog run to the left."], "heading": None}, "direction_not_borne_out", 2),
        ({"instructions": ["Lift the dog's left paw."] * 2}, "direction_not_borne_out", 3),
        ({"order_responses": {SOURCE: "second", TARGET: "second"}}, "order_not_told", 4),
        ({"order_responses": {SOURCE: "first", TARGET: "second"}}, "order_not_told", 4),
        ({"order_responses": {SOURCE: "second", TARGET: "unsure"}}, "order_not_told", 4),
    ],
)
def test_evaluation_stops_at_the_first_failed_check(responses, reason, query_count):
    job, queries_sent = evaluate_with_mock_vlm(**responses)
    [reject] = iter_rejects(job)
    assert (reject.stage, reject.reason, len(queries_sent)) == ("model", reason, query_count)
    assert reject.detail.startswith("1.00 to 2.00 s, “") and "instruction" not in job.views[0].details


def test_an_unconfirmed_direction_is_requeried_and_omitted_from_the_row():
    job, queries_sent = evaluate_with_mock_vlm(
        {"summary": "It lifts its left paw."}, ["Lift its left paw.", "Lift one paw."]
    )
    [view] = job.views
    assert view.is_kept and (view.details["instruction"], view.details["summary"]) == ("Lift one paw.", None)
    assert "Do not say left" in queries_sent[2].prompt and "Lift one paw." in queries_sent[3].prompt
