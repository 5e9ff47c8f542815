"""Recomputes every answer from the question text, the stored masks and the rendered geometry."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pytest
from scipy import ndimage

from engine.core.job import JobRef
from engine.geometry.rays import RayCaster
from pipelines.render.config import load_render_config
from pipelines.render.inputs import Inputs
from pipelines.tasks.registry import load_task
from tests.support.checked_pairs import build_checked_pairs
from tests.support.runs import decode_image_cell
from tests.support.single_jobs import run_single_job

pytestmark = pytest.mark.slow

JOBS = [
    ("remove", "indoor", 23),
    ("remove", "indoor", 7),
    ("highlight", "indoor", 7),
]


@dataclass(eq=False)
class SceneSnapshot:
    """The camera and geometry in Blender at the time of a render."""

    camera: object
    surfaces: object

    @cache  # noqa: B019
    def compute_masks(self, without=None):
        """Returns the mask of every visible object, keyed by its Blender name."""
        roots = np.array([part.object_path[0] for part in self.surfaces.parts])
        rays = RayCaster(self.surfaces, (roots != without)[self.surfaces.part])
        camera = self.camera
        hit = rays.cast_rays(camera.position, camera.directions(camera.pixel_grid().reshape(-1, 2))).triangle
        visible_names = np.where(hit < 0, "", roots[self.surfaces.part[hit]]).reshape(
            camera.height, camera.width
        )
        return {name: visible_names == name for name in np.unique(visible_names)}


@pytest.fixture(scope="module")
def jobs(blender_session):
    from blender_scripts.rendering.renderer import Renderer
    from blender_scripts.scene.surfaces import read_surfaces

    snapshots, render = {}, Renderer.render

    def record_and_render(renderer, camera, seed=0, window=None):
        if window is None:
            snapshots[tuple(camera.world_to_camera.ravel())] = SceneSnapshot(camera, read_surfaces())
        return render(renderer, camera, seed, window)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Renderer, "render", record_and_render)
        results = [
            (task, *run_single_job(task, seed, scenes=scenes, size="160")) for task, scenes, seed in JOBS
        ]
    for _, _, rows in results:
        for row in rows:
            row["snapshot"] = snapshots[tuple(row["source_camera"]["world_to_camera"])]
    return results


def select_task_rows(jobs, task_name):
    rows = [row for task, _, rows in jobs if task == task_name for row in rows]
    assert len(rows) >= 4
    return rows


def select_masks_by_noun(masks, noun):
    return {name: mask for name, mask in masks.items() if re.search(rf"(^| ){noun}(\.\d+)?$", name)}


def compute_answer(question, masks):
    if count_match := re.search(r"ow many (.+?)(?:(?<=ch)e)?s are in", question):
        return str(len(select_masks_by_noun(masks, count_match[1])))
    select_extreme = min if "to the left" in question else max

    def compute_center_x(name):
        return np.nonzero(masks[name])[1].mean()

    if colored := re.search(r"what colour is the (.+) furthest", question):
        return select_extreme(select_masks_by_noun(masks, colored[1]), key=compute_center_x).split()[0]
    names, words = (
        re.split(", | or ", item) for item in re.search(r": (.+)\? .+: (.+)\.", question).groups()
    )
    answers_by_name = {
        match: word
        for name, word in zip(names, words, strict=True)
        for match in select_masks_by_noun(masks, name.removeprefix("the "))
    }
    assert len(set(answers_by_name.values())) == len(answers_by_name)
    return answers_by_name[select_extreme(answers_by_name, key=compute_center_x)]


def find_mask_owner(mask, masks):
    name = max(masks, key=lambda name: (masks[name] & mask).sum())
    assert (masks[name] & mask).sum() > 0.9 * (masks[name] | mask).sum()
    return name


def test_count_matches_scene_and_instance_mask(jobs):
    for row in select_task_rows(jobs, "highlight"):
        masks, instance_ids = row["snapshot"].compute_masks(), decode_image_cell(row["instance_mask"])
        assert row["answer"] == compute_answer(row["question"], masks) == str(instance_ids.max())
        owners = [
            find_mask_owner(instance_ids == instance_id, masks)
            for instance_id in range(1, instance_ids.max() + 1)
        ]
        assert sorted(owners) == sorted(select_masks_by_noun(masks, row["subject"]))
        for side in ("source", "target"):
            assert ((decode_image_cell(row[f"{side}_mask"]) > 0) == (instance_ids > 0)).all()


def test_marks_cover_only_instances_and_text_does_not_leak_count(jobs):
    for row in select_task_rows(jobs, "highlight"):
        instance_ids = decode_image_cell(row["instance_mask"])
        changed = (decode_image_cell(row["source_image"]) != decode_image_cell(row["target_image"])).any(
            axis=-1
        )
        for window in ndimage.find_objects(instance_ids):
            around = tuple(slice(max(item.start - 5, 0), item.stop + 5) for item in window)
            assert (decode_image_cell(row["source_image"]) != decode_image_cell(row["target_image"]))[
                around
            ].any()
            changed[around] = False
        assert not changed.any()
        words = " ".join(
            row[name] for name in ("instruction", "instruction_human", "target_caption", "question")
        )
        assert not re.search(r"\d|\b(two|both|three|four|five|six|seven|eight)\b", words)


def test_an_answer_is_true_without_the_object_and_false_with_it(jobs):
    rows = select_task_rows(jobs, "remove")
    for row in rows:
        before, instance_ids = row["snapshot"].compute_masks(), decode_image_cell(row["instance_mask"])
        (removed,) = select_masks_by_noun(before, row["subject"])
        assert find_mask_owner(instance_ids == 1, before) == removed
        assert ((decode_image_cell(row["source_mask"]) > 0) == (instance_ids == 1)).all()
        assert (
            compute_answer(row["question"], row["snapshot"].compute_masks(without=removed)) == row["answer"]
        )
        assert compute_answer(row["question"], before) != row["answer"]
        stored = {
            find_mask_owner(instance_ids == n, before): instance_ids == n
            for n in range(2, instance_ids.max() + 1)
        }
        assert compute_answer(row["question"], stored) == row["answer"]
    assert {re.search(r"gone, (\w+)", row["question"])[1] for row in rows} == {"how", "what", "which"}


def test_removal_changes_object_and_keeps_most_pixels_identical(jobs):
    untouched = []
    for row in select_task_rows(jobs, "remove"):
        change = np.abs(
            decode_image_cell(row["source_image"]).astype(int) - decode_image_cell(row["target_image"])
        ).max(axis=-1)
        assert change[decode_image_cell(row["source_mask"]) > 0].mean() > 15
        untouched.append((change == 0).mean())
    assert np.median(untouched) > 0.7


@pytest.mark.parametrize("task", ["remove", "highlight"])
def test_answer_distribution_is_balanced(jobs, task):
    for _, _, rows in jobs:
        assert len({row["answer"] for row in rows}) == len(rows)
    answers = Counter(row["answer"] for row in select_task_rows(jobs, task))
    assert max(answers.values()) <= answers.total() / 3
    assert all(re.fullmatch("[a-z]+|[0-9]+", answer) for answer in answers)


def test_pairing_needs_no_inputs_and_drops_a_case_with_a_rejected_view(jobs):
    for task, record, rows in jobs:
        task_instance, ref = (
            load_task(task)(load_render_config(None, {}), Inputs((), (), (), ())),
            JobRef(0, 0, 0, 0),
        )
        pairs = task_instance.build_job_pairs(ref, record)
        assert [pair.columns["question"] for pair in pairs] == [row["question"] for row in rows]
        for side in ("source", "target"):
            modified = record.model_copy(deep=True)
            check_results = getattr(task_instance.build_job_pairs(ref, modified)[0], side).verdicts
            check_results[0] = check_results[0].model_copy(update={"reason": "too_dark"})
            assert task_instance.build_job_pairs(ref, modified) == pairs[1:]


def test_model_checks_keep_every_case_and_a_rewording_keeps_its_mark(jobs):
    for task, record, rows in jobs:
        task_instance = load_task(task)(load_render_config(None, {}), Inputs((), (), (), ()))
        record, pair = (
            record.model_copy(deep=True),
            partial(task_instance.build_job_pairs, JobRef(0, 0, 0, 0)),
        )
        reworded = [item.instruction_human for item in build_checked_pairs(record, pair, "Please {}".format)]
        assert reworded == [f"Please {row['instruction_human']}" for row in rows]
        if task == "highlight":
            record.views[0].details["wording"]["instruction_human"] = boxed = "Draw a red box around each."
            for change in ("box", "outline"), ("red", "blue"):
                first = build_checked_pairs(record, pair, lambda text, change=change: text.replace(*change))[
                    0
                ]
                assert first.instruction_human == boxed
