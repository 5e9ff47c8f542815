"""The reason that is reported for a job without a pair."""

import pytest

from engine.core.check import CheckResult
from engine.core.job import JobRef
from engine.core.records import JobRecord, Reject, View
from engine.runtime.stop_policy import EmptyJobResult
from tests.support.catalog import CATALOG
from tests.support.scorer_helpers import make_gray_png
from tests.support.single_jobs import run_single_job


def make_check_results(checks):
    """`checks` are space-separated names. A leading "!" marks a failed check."""
    return [
        CheckResult(
            check=name, score=0, limit=1, reason=CATALOG.checks[name].reason if token != name else None
        )
        for token in checks.split()
        for name in [token.removeprefix("!")]
    ]


def make_reject(checks):
    return Reject.create_from_check_results("gate", make_check_results(checks))


def make_view(checks):
    return View(image=make_gray_png(9), box=None, subject=None, verdicts=make_check_results(checks))


POSES = [make_reject("!inside_room")] * 9 + [make_reject("inside_room !clearance")] * 3
PLACEMENTS = [make_reject("!frame_margin")] * 5 + [make_reject("frame_margin !free_space")]
LOOKALIKES = [make_reject("!look_difference")] * 9
REFERENCES = [make_view("look_difference brightness"), *[make_view("look_difference !clear_outline")] * 2]
NOTHING_TO_ASK = Reject(stage="gate", reason="nothing_to_ask", detail="")
NO_PARTNER = Reject(stage="gate", reason="no_partner", detail="")
BROKEN_FILE = Reject(stage="load", reason="corrupt_file", detail="")
BAD_BACKGROUND = Reject(stage="load", reason="bad_background", detail="")


@pytest.mark.parametrize(
    ("rejects", "views", "expected"),
    [
        (POSES[:9], [], "outside_room"),
        (POSES, [], "too_close_to_surface"),
        ([*POSES, NOTHING_TO_ASK, *POSES], [], "nothing_to_ask"),
        ([*POSES, make_reject("removal_share !separable")], [], "shares_a_mesh"),
        ([*POSES, NOTHING_TO_ASK], [make_view("lookalikes !brightness")], "too_dark"),
        (POSES, [make_view("inside_room brightness")], "unpaired"),
        (POSES, [*[make_view("!mask_share !detail")] * 3, make_view("mask_share !detail")], "featureless"),
        ([*[make_reject("!view_difference")] * 7, *PLACEMENTS], [], "object_intersects"),
        ([*LOOKALIKES, BROKEN_FILE, NO_PARTNER], REFERENCES, "no_partner"),
        ([*LOOKALIKES, *PLACEMENTS, BAD_BACKGROUND], REFERENCES, "object_intersects"),
        ([*LOOKALIKES, BAD_BACKGROUND], REFERENCES, "bad_background"),
        ([NO_PARTNER], [*REFERENCES, make_view("frame_margin !brightness")], "too_dark"),
        ([BROKEN_FILE], REFERENCES[1:], "outline_lost"),
        ([BROKEN_FILE], [], "corrupt_file"),
    ],
)
def test_the_reason_comes_from_the_latest_stage_reached(rejects, views, expected):
    record = JobRecord(origin="a", label="a", rejects=rejects, views=views)
    assert EmptyJobResult.create_from_record(JobRef(0, 0, 0, 0), record).reason == expected


@pytest.mark.slow
def test_a_scene_without_labels_reports_nothing_to_ask(blender, shared_data):
    record, rows = run_single_job("remove", scenes=str(shared_data / "scenes/white_room.glb"))
    result = EmptyJobResult.create_from_record(JobRef(0, 0, 0, 0), record)
    assert (rows, result.reason) == ([], "nothing_to_ask")
    assert "Name the file's objects" in result.example
