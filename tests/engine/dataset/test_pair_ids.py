from dataclasses import replace

import pytest

from engine.core.check import CheckResult
from engine.core.records import JobRecord, Pair, View
from engine.credits import Credit
from engine.dataset.rows import build_pair_row
from tests.support.runs import read_rows
from tests.support.synthetic_run import NoiseTask, run_synthetic_jobs


def get_id(view_changes=None, license="CC0-1.0", **pair_changes):
    views = [
        View(image=image, box=None, subject="mug", verdicts=[]).model_copy(update=view_changes)
        for image in (b"source", b"target")
    ]
    job = JobRecord(origin="file-0", label="mug.glb", views=views, credits=[Credit(license, "")])
    pair = replace(Pair(*views, "Move the mug.", "Please move it.", "A mug."), **pair_changes)
    return build_pair_row("move", 0, 0, job, pair)["id"]


def test_every_change_of_content_changes_the_id():
    ids = [
        get_id(),
        get_id({"image": b"another background"}),
        get_id({"mask": b"mask"}),
        get_id({"passes": {"depth": b"depth"}}),
        get_id({"subject": "cup"}),
        get_id({"later_image": b"best frame"}),
        get_id({"later_image": b"last frame"}),
        get_id(license="CC-BY-4.0"),
        get_id(instruction="Move the cup."),
        get_id(columns={"source_image": b"red box"}),
        get_id(columns={"reference_images": [b"a", b"b"]}),
        get_id(columns={"reference_images": [b"b", b"a"]}),
        get_id(columns={"answer": "2"}),
        get_id(columns={"checklist": [{"item": "It is red.", "references": [1]}]}),
    ]
    assert len(set(ids)) == len(ids)


def test_filter_outputs_do_not_change_the_id():
    check_results = [CheckResult(check="brightness", score=0.5, limit=0.2)]
    assert (
        get_id({"verdicts": check_results}, instruction_human="Kindly move it.", target_caption="")
        == get_id()
    )
    frames = {"later_image": b"frame"}
    candidate = get_id(frames, instruction="", columns={"motion_category": None, "motion_summary": None})
    assert get_id(frames, columns={"motion_category": "Pose", "motion_summary": "It turns."}) == candidate


@pytest.mark.parametrize("other", [NoiseTask(image_size=9), NoiseTask(text="other words")])
def test_runs_with_one_seed_and_other_content_share_no_id(tmp_path, other):
    run_synthetic_jobs(tmp_path / "first", 12)
    run_synthetic_jobs(tmp_path / "second", 12, other)
    first, second = ({row["id"] for row in read_rows(tmp_path / name)} for name in ("first", "second"))
    assert len(first | second) == 24
