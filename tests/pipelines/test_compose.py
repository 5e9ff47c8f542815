"""Verifies compose cases against their rows, meshes and scenes."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image
from scipy.optimize import linprog
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation
from scipy.stats import chisquare

from assets_manifest.asset import Asset
from assets_manifest.backgrounds import Background
from assets_manifest.builtin.families.registry import FAMILIES
from assets_manifest.object_metadata import build_model
from assets_manifest.origins import BuiltinObject
from engine.core.check import CheckResult
from engine.core.job import JobRef
from engine.core.records import JobRecord
from engine.credits import Credit
from engine.dataset import schema
from engine.dataset.rows import build_pair_row, iter_rejects
from engine.geometry.rays import RayCaster
from engine.geometry.surfaces import Surfaces
from pipelines.render.command import EMPTY_INPUTS
from pipelines.render.config import load_render_config
from pipelines.render.inputs import Inputs
from pipelines.tasks.compose.candidates import sample_builtin_kind
from pipelines.tasks.compose.task import ComposeTask
from tests.support.checked_pairs import build_checked_pairs
from tests.support.marked_objects import save_blend
from tests.support.marked_room import add_material
from tests.support.runs import compute_camera_position, decode_image_cell, project_to_pixels
from tests.support.single_jobs import TINY_OPTIONS

pytestmark = pytest.mark.slow

COUNT_WORDS = {"one": 1, "two": 2, "three": 3}
SHAPES = {  # file: primitive, color, name
    "red_box": ("cube", (0.7, 0.02, 0.02), "box"),
    "blue_box": ("cube", (0.02, 0.05, 0.7), "box"),
    "red_box_again": ("cube", (0.69, 0.02, 0.02), "box"),
    "drum": ("cylinder", (0.02, 0.5, 0.02), "barrel"),
    "thing": ("cone", (0.7, 0.6, 0.02), ""),
}


@dataclass
class ComposeJobResult:
    """A finished job, and the states that its backend rendered."""

    job: object
    record: JobRecord = None
    scenes: list = field(default_factory=list)  # per target: the scene and removed object ids
    cameras: list = field(default_factory=list)  # of every render except probes

    def build_rows(self, record=None, seed=None):
        record, ref = record or self.record, self.job.ref
        ref = ref if seed is None else JobRef(0, seed, 0, 0)
        pairs = ComposeTask(self.job.config, EMPTY_INPUTS).build_job_pairs(ref, record)
        return [build_pair_row("compose", 0, ref.seed, record, pair) for pair in pairs]

    def get_references(self, row):
        views = {view.image: view for view in self.record.views}
        return dict(enumerate((views[image["bytes"]] for image in row["reference_images"]), start=1))

    def list_cases(self):
        """Each row, with its target's details and scene."""
        targets = [view for view in self.record.views if "placed" in view.details]
        cases_by_image = {
            view.image: (view.details, *scene) for view, scene in zip(targets, self.scenes, strict=True)
        }
        return [(row, *cases_by_image[row["target_image"]["bytes"]]) for row in self.build_rows()]


def run_recorded_job(job):
    from blender_scripts.backend import BlenderBackend

    job_result = ComposeJobResult(job)

    class RecordingBackend(BlenderBackend):
        def render_states(self, states, edit_scope, settings, *arguments):
            if not settings.is_probe:
                job_result.cameras += [state.camera.world_to_camera.ravel().tolist() for state in states]
                if (target := states[-1]).backdrop is None:
                    job_result.scenes.append(
                        (target.scene, {entry.id for entry in target.objects if entry.is_removed})
                    )
            return super().render_states(states, edit_scope, settings, *arguments)

    job_result.record = job.perform(RecordingBackend("CPU"))
    return job_result


def plan_compose_job(max_references, case_count, **options):
    config = load_render_config(
        None, TINY_OPTIONS | {"size": "128", "passes": "depth", "test_fraction": 0} | options
    )
    job = ComposeTask(config, Inputs.create_from_config(config)).plan_job(JobRef(0, 0, 0, 0))
    return replace(job, max_reference_count=max_references, backgrounds=job.backgrounds[:case_count])


@pytest.fixture(scope="module")
def builtin(blender_session):
    """A job whose first kinds allow the "on" and "behind" relations between them."""
    job, rng = plan_compose_job(16, 7, objects="builtin"), np.random.default_rng(0)
    subjects = [BuiltinObject(family, 0) for family in ("side table", "desk lamp", "ottoman", "chair")]
    return run_recorded_job(
        replace(
            job, source=subjects[0], kinds=tuple(sample_builtin_kind(subject, rng) for subject in subjects)
        )
    )


@pytest.fixture(scope="module")
def user_files(blender_session, tmp_path_factory):
    """A job on primitives and a corrupt file, with studio and photograph backgrounds."""
    import bpy

    directory = tmp_path_factory.mktemp("own")
    lines = ["path,name,license,attribution", "broken.glb,vase,CC0,Nobody"]
    (directory / "broken.glb").write_bytes(b"glTF but not really")
    for file, (primitive, color, name) in SHAPES.items():
        blender_session.clear_scene()
        getattr(bpy.ops.mesh, f"primitive_{primitive}_add")(scale=(0.17, 0.17, 0.2))
        add_material(bpy, bpy.context.object, color)
        save_blend(bpy, directory / f"{file}.blend")
        lines.append(f"{file}.blend,{name},CC-BY-4.0,Maker of {file}")
    (directory / "manifest.csv").write_text("\n".join(lines))
    wall = tmp_path_factory.mktemp("photos") / "wall.png"
    Image.new("RGB", (200, 200), (190, 190, 190)).save(wall)
    photo = Background.create_from_entry(Asset(wall, "0", credit=Credit("CC-BY-SA-4.0", "Photographer")))
    job = plan_compose_job(8, 4, objects=str(directory))
    # Load the corrupt file first, before the job reaches its reference limit.
    kinds = tuple(sorted(job.kinds, key=lambda kind: kind[0] != "vase"))
    return run_recorded_job(replace(job, kinds=kinds, backgrounds=(Background("studio"), photo) * 2))


@pytest.fixture(params=["builtin", "user_files"])
def job_result(request):
    return request.getfixturevalue(request.param)


def get_instance_masks(row):
    """Returns the instance masks, keyed by reference image index."""
    instance_ids, copies = decode_image_cell(row["instance_mask"]), {}
    for value in np.unique(instance_ids[instance_ids > 0]).tolist():
        copies.setdefault(value % 100, []).append(instance_ids == value)
    return copies


def unproject_mask(row, mask):
    """World points of a mask's pixels, by the stored depth and camera."""
    camera, (y, x) = row["target_camera"], np.nonzero(mask)
    rays = (
        np.c_[x + 0.5, y + 0.5, np.ones(len(x))] @ np.linalg.inv(np.reshape(camera["intrinsics"], (3, 3))).T
    )
    local = np.c_[rays * decode_image_cell(row["target_depth"])[mask][:, None], np.ones(len(x))]
    return (local @ np.linalg.inv(np.reshape(camera["world_to_camera"], (4, 4))).T)[:, :3]


def is_relation_true(row, term, one, other):
    columns, other_columns = np.nonzero(one)[1], np.nonzero(other)[1]
    points, other_points = unproject_mask(row, one), unproject_mask(row, other)
    if term == "to the left of":
        return columns.max() + 2 < other_columns.min()
    if term == "to the right of":
        return is_relation_true(row, "to the left of", other, one)
    if term == "behind":
        forward = np.reshape(row["target_camera"]["world_to_camera"], (4, 4))[2, :3] * [1, 1, 0]
        return (points @ forward).min() > (other_points @ forward).max() and set(columns) & set(other_columns)
    assert term == "on"
    lowest_point = points[points[:, 2].argmin()]
    is_near = np.linalg.norm(other_points - lowest_point, axis=1).min() < 0.3 * np.ptp(points, axis=0).max()
    return is_near and lowest_point[2] > np.median(other_points[:, 2]) - 0.02


def evaluate_item(row, item):
    """Returns the item's type, and whether the row's masks and depth satisfy it."""
    text, copies = item["item"], get_instance_masks(row)
    first, *rest = cited = [int(image_index) for image_index in re.findall(r"image (\d+)", text)]
    assert sorted(cited) == item["references"]
    if count := re.match(r"Exactly (\w+) cop", text):
        return "count", len(copies.get(first, ())) == COUNT_WORDS[count[1]]
    if " is not in the " in text:
        return "absence", first not in copies
    if not rest:
        return "presence", first in copies
    term = re.search(r" (?:is|are) (to the \w+ of|on|behind) ", text)[1]
    return term, all(
        is_relation_true(row, term, *both) for both in itertools.product(copies[first], copies[rest[0]])
    )


def get_true_items(row):
    return [item for item in row["checklist"] if item["expected_answer"]]


def test_every_checklist_item_matches_masks_and_depth(builtin, user_files):
    dimensions = {}
    for row in builtin.build_rows() + user_files.build_rows():
        for item in row["checklist"]:
            subject, is_satisfied = evaluate_item(row, item)
            assert is_satisfied == item["expected_answer"], item
            dimensions.setdefault(item["dimension"], set()).add(subject)
    assert dimensions == {
        "Content Fidelity": {"presence", "absence"},
        "Relational Binding": {"to the left of", "to the right of", "on", "behind"},
        "Global Constraint Satisfaction": {"count"},
    }


def test_reversed_relations_are_false(builtin):
    for row in builtin.build_rows():
        for item in row["checklist"]:
            if item["dimension"] == "Relational Binding" and item["expected_answer"]:
                a, b = re.findall(r"image \d+", item["item"])
                swapped = re.sub(r"image \d+", lambda m, a=a, b=b: b if m[0] == a else a, item["item"])
                assert not evaluate_item(row, item | {"item": swapped})[1]


def test_instruction_matches_checklist_and_cites_only_image_indices(job_result):
    for row in job_result.build_rows():
        copies, references = get_instance_masks(row), job_result.get_references(row)
        relations = [item for item in get_true_items(row) if item["dimension"] == "Relational Binding"]
        stated = re.findall(r"Put (.+?)\.", row["instruction"])
        assert stated == [re.sub(" (is|are) ", " ", item["item"].lower())[:-1] for item in relations]
        assert {image_index for item in relations for image_index in item["references"]} == set(copies)
        for text in (row["instruction"], row["instruction_human"]):
            counts = re.findall(r"(one|two|three) cop\w+ of the object \w+ image (\d+)", text)
            assert {int(n): COUNT_WORDS[term] for term, n in counts} == {
                n: len(entry) for n, entry in copies.items()
            }
            assert set(map(int, re.findall(r"\d+", text))) == set(copies)
            names = {view.subject for view in references.values()} - {None}
            assert not any(name in text for name in names)


def test_each_chosen_object_has_a_hard_negative_that_the_checklist_rules_out(job_result):
    sizes = []
    for row in job_result.build_rows():
        references, chosen = job_result.get_references(row), set(get_instance_masks(row))
        sizes.append(len(references))
        absent = {tuple(item["references"]) for item in get_true_items(row) if " is not " in item["item"]}
        for image_index in chosen:
            kind = references[image_index].details["kind"]
            negatives = [
                n for n, view in references.items() if view.details["kind"] == kind and n != image_index
            ]
            assert negatives and not chosen & set(negatives)
            assert all(tuple(sorted((image_index, other))) in absent for other in negatives)
    assert 4 <= min(sizes) <= 5 and max(sizes) > 0.7 * job_result.job.max_reference_count


def rebuild_meshes(job_result, details):
    """Yields the placed meshes, rebuilt from the origins of their references."""
    for placed in details["placed"]:
        family, seed = job_result.record.views[placed["reference"]].details["origin"].rsplit("-", 1)
        model = build_model(BuiltinObject(family.replace("_", " "), int(seed, 16))).mesh
        vertices = Rotation.from_euler("z", placed["turn"], degrees=True).apply(model.vertices)
        yield Surfaces(vertices + placed["position"], model.triangles, None, ())


def test_instance_id_matches_reference_index(builtin):
    for row, details, *_ in builtin.list_cases():
        copies, camera_position = get_instance_masks(row), compute_camera_position(row["target_camera"])
        image_index = {view.image: n for n, view in builtin.get_references(row).items()}
        for placed, mesh in zip(details["placed"], rebuild_meshes(builtin, details), strict=True):
            points = unproject_mask(
                row, copies[image_index[builtin.record.views[placed["reference"]].image]].pop(0)
            )
            hit_distance = RayCaster(mesh).cast_rays(camera_position, points - camera_position).distance
            assert (np.abs(hit_distance - 1) < 0.002).mean() > 0.97
        assert not any(copies.values())


def do_hulls_overlap(one, other):
    planes = np.concatenate([ConvexHull(mesh.vertices).equations for mesh in (one, other)])
    return linprog(np.zeros(3), A_ub=planes[:, :3], b_ub=-planes[:, 3], bounds=(None, None)).success


def test_objects_are_supported_and_do_not_intersect(builtin):
    for _, details, scene, removed_ids in builtin.list_cases():
        placed = list(zip(details["placed"], rebuild_meshes(builtin, details), strict=True))
        ground = RayCaster(scene.surfaces, ~np.isin(scene.triangle_object_indices, list(removed_ids)))
        for entry, mesh in placed:
            above = np.add(entry["position"], [0, 0, 0.02])
            if entry["support"] is None:
                assert ground.cast_rays(above, np.array([0, 0, -1.0])).distance[0] == pytest.approx(
                    0.02, abs=0.003
                )
                continue
            support = next(other for one, other in placed if one["reference"] == entry["support"])
            feet = mesh.vertices[:: 1 + len(mesh.vertices) // 300] * [1, 1, 0] + [0, 0, 5]
            tops = 5 - RayCaster(support).cast_rays(feet, np.array([0, 0, -1.0])).distance
            assert np.isfinite(tops).mean() > 0.7
            assert tops.max() == pytest.approx(mesh.vertices[:, 2].min(), abs=0.008)
        for (one, mesh), (other, other_mesh) in itertools.combinations(placed, 2):
            if one["support"] != other["reference"] and other["support"] != one["reference"]:
                assert not do_hulls_overlap(mesh, other_mesh)


def test_scene_objects_in_reference_categories_are_removed(builtin):
    removed_count = 0
    for row, _, scene, removed_ids in builtin.list_cases():
        kinds = {FAMILIES[view.details["kind"]].category for view in builtin.get_references(row).values()}
        similar_ids = {
            index
            for index, scene_object in enumerate(scene.objects)
            if scene_object.category in {*kinds, "mirror"}
        }
        assert similar_ids <= removed_ids
        removed_count += len(similar_ids)
    assert removed_count


def test_a_target_shows_another_view_than_the_reference(job_result):
    def compute_azimuth(camera, position, yaw_degrees):
        x, y, _ = compute_camera_position(camera) - position
        return np.degrees(np.arctan2(x, -y)) - yaw_degrees

    for row, details, *_ in job_result.list_cases():
        for placed in details["placed"]:
            view = job_result.record.views[placed["reference"]]
            before = compute_azimuth(view.camera.model_dump(), 0, view.details["turn"])
            after = compute_azimuth(row["target_camera"], placed["position"], placed["turn"])
            assert abs((after - before + 180) % 360 - 180) > 22
            assert project_to_pixels(row["target_camera"], [placed["position"]])[1] > 0


def test_a_reference_is_rendered_once_however_often_it_is_used(builtin):
    uses = Counter(image["bytes"] for row in builtin.build_rows() for image in row["reference_images"])
    assert sum(uses.values()) > 2 * len(uses)
    assert len(builtin.cameras) == len(builtin.record.views)
    assert all(builtin.cameras.count(view.camera.world_to_camera) == 1 for view in builtin.record.views)


def test_reference_order_is_uniformly_random(builtin):
    target = max(
        (view for view in builtin.record.views if view.is_kept),
        key=lambda v: len(v.details.get("references", ())),
    )
    views = [view for view in builtin.record.views if view is target or "placed" not in view.details]
    record, index_counts, gaps = builtin.record.model_copy(update={"views": views}), Counter(), []
    for seed in range(200):
        (row,) = builtin.build_rows(record, seed)
        index_counts.update(set(get_instance_masks(row)))
        gaps += [np.ptp(item["references"]) for item in row["checklist"] if "distinct" in item["item"]]
    count = len(target.details["references"])
    assert chisquare([index_counts[image_index] for image_index in range(1, count + 1)]).pvalue > 0.01
    # The expected distance between two distinct random indices.
    assert np.mean(gaps) == pytest.approx((count + 1) / 3, rel=0.1)


def test_a_rejected_reference_is_never_used(builtin):
    failed_result = CheckResult(check="brightness", score=0, limit=1, reason="too_dark")
    before, outcomes = {row["target_image"]["bytes"]: row for row in builtin.build_rows()}, Counter()
    for index, view in enumerate(builtin.record.views):
        views = list(builtin.record.views)
        views[index] = view.model_copy(update={"verdicts": [failed_result]})
        rows = builtin.build_rows(builtin.record.model_copy(update={"views": views}))
        after = {row["target_image"]["bytes"]: row for row in rows}
        for key, row in before.items():
            image_index = next((n for n, entry in builtin.get_references(row).items() if entry is view), None)
            if image_index in get_instance_masks(row) or row["target_image"]["bytes"] == view.image:
                assert key not in after
            elif image_index is None:
                assert after[key] == row
            elif len(row["reference_images"]) > 4:
                assert set(builtin.get_references(row)) - set(builtin.get_references(after[key])) == {
                    len(row["reference_images"])
                }
                assert view not in builtin.get_references(after[key]).values()
                assert all(
                    evaluate_item(after[key], item)[1] == item["expected_answer"]
                    for item in after[key]["checklist"]
                )
                assert after[key]["id"] != row["id"]
                outcomes["renumbered"] += 1
            else:
                assert key not in after
    assert outcomes["renumbered"]


def test_rows_have_no_source_and_the_target_mask_is_an_instance(job_result):
    rows = job_result.build_rows()
    assert len(rows) >= len(job_result.job.backgrounds) - 2
    for row in pa.Table.from_pylist(rows, schema.PAIRS).to_pylist():
        assert all(value is None for name, value in row.items() if name.startswith("source_"))
        assert any(
            np.array_equal(decode_image_cell(row["target_mask"]) > 0, masks[0])
            for masks in get_instance_masks(row).values()
        )


def test_a_job_does_not_depend_on_the_jobs_before_it(user_files, builtin):
    repeated = run_recorded_job(user_files.job).record
    assert repeated.model_dump(exclude={"seconds"}) == user_files.record.model_dump(exclude={"seconds"})


def test_chosen_object_color_is_closest_to_its_reference(user_files):
    def compute_chromaticity(image, mask):
        color = image[mask].mean(axis=0)
        return color / color.sum()

    for row in user_files.build_rows():
        references = user_files.get_references(row)
        chromaticities = {
            n: compute_chromaticity(
                decode_image_cell({"bytes": v.image}), decode_image_cell({"bytes": v.mask}) > 0
            )
            for n, v in references.items()
        }
        for image_index, masks in get_instance_masks(row).items():
            same_kind = [
                n
                for n, view in references.items()
                if view.details["kind"] == references[image_index].details["kind"]
            ]
            for mask in masks:
                observed = compute_chromaticity(decode_image_cell(row["target_image"]), mask)
                assert (
                    min(
                        same_kind, key=lambda n, observed=observed: np.abs(chromaticities[n] - observed).sum()
                    )
                    == image_index
                )


def test_duplicate_and_corrupt_files_are_rejected_and_unique_object_gets_tinted_copy(user_files):
    references = [view for view in user_files.record.views if "kind" in view.details]
    files = {}
    for view in references:
        files.setdefault(view.subject, []).append(view.details["credit"]["attribution"])
    assert len(files["box"]) == len(set(files["box"])) == 2
    box_origins = {view.details["origin"] for view in references if view.subject == "box"}
    assert len(box_origins) == 1, "files of one shape share an origin"
    assert len(files["barrel"]) == len(files[None]) == 2
    assert len(set(files["barrel"])) == len(set(files[None])) == 1
    rejects = list(iter_rejects(user_files.record))
    assert any(entry.reason == "objects_look_alike" and entry.subject == "box" for entry in rejects)
    assert sum(entry.stage == "load" and "broken.glb" in entry.detail for entry in rejects) == 1


def test_one_tiny_file_without_a_name_or_a_material_is_enough(blender, tmp_path):
    blender.ops.mesh.primitive_monkey_add(size=0.03)
    job_result = run_recorded_job(
        plan_compose_job(6, 2, objects=str(save_blend(blender, tmp_path / "a17.blend")))
    )
    assert job_result.build_rows()
    for row in job_result.build_rows():
        references = job_result.get_references(row)
        assert row["origin"] in {
            references[image_index].details["origin"] for image_index in get_instance_masks(row)
        }
        assert "on a plain studio floor" in row["instruction"]


def test_row_credits_exactly_its_visible_assets(user_files):
    has_photograph = []
    for row in user_files.build_rows():
        attributions = {
            view.details["credit"]["attribution"] for view in user_files.get_references(row).values()
        } - {""}
        has_photograph.append("in the foreground" in row["checklist"][0]["item"])
        assert attributions and all(attribution.startswith("Maker of") for attribution in attributions)
        assert set(row["attribution"].split("; ")) == attributions | (
            {"Photographer"} if has_photograph[-1] else set()
        )
        assert ("CC-BY-SA-4.0" in row["license"]) == has_photograph[-1]
        assert set(row["attribution"].split("; ")) <= {
            credit.attribution for credit in user_files.record.credits
        }
    assert set(has_photograph) == {True, False}


def test_a_rewording_may_be_long_but_changes_no_number(builtin):
    pair = partial(ComposeTask(builtin.job.config, EMPTY_INPUTS).build_job_pairs, builtin.job.ref)
    texts = [entry.instruction_human for entry in pair(builtin.record)]
    assert max(map(len, texts)) > 300

    def reword_instructions(reword):
        return [entry.instruction_human for entry in build_checked_pairs(builtin.record, pair, reword)]

    assert reword_instructions("Please {}".format) == [f"Please {text}" for text in texts]
    assert reword_instructions(partial(re.sub, r"image \d+", "image 99", count=1)) == texts
    assert reword_instructions(partial(re.sub, r"image (?=\d)", "photo ")) == texts


def test_a_rewording_changes_no_name_in_a_caption(builtin):
    record = builtin.record.model_copy()
    record.views = [
        view if "placed" in view.details else view.model_copy(update={"subject": "round watering can"})
        for view in record.views
    ]
    pair = partial(ComposeTask(builtin.job.config, EMPTY_INPUTS).build_job_pairs, builtin.job.ref)
    pairs = build_checked_pairs(record, pair, lambda text: text.replace("watering can", "watering"))
    assert pairs and all("watering can" in entry.target_caption for entry in pairs)
