"""Renders the set that model_checks.py evaluates: views of built-in scenes, clean and with one planted fault.

python benchmarks/plant_faults.py
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from assets_manifest.object_metadata import build_model
from assets_manifest.origins import BuiltinObject, BuiltinScene
from blender_scripts.launch import start_blender
from engine.checks.images import SCENE_IMAGE_CHECKS, MaskedImage
from engine.checks.poses import PoseCandidate, SubjectInFrameCheck
from engine.core.scene_state import ObjectState
from engine.geometry.camera import Camera
from engine.geometry.placement import Placement
from engine.geometry.subject import Subject
from engine.geometry.visibility import compute_subject_masks
from engine.imaging.encoding import encode_mask, encode_thumbnail
from engine.imaging.exposure import meter_exposure
from engine.imaging.masks import compute_bounding_box
from engine.planning.orbits import OrbitCandidate, OrbitGrid, plan_orbit
from engine.seeds import create_rng

OUTPUT_DIRECTORY = Path(__file__).with_name("planted_faults")
IMAGE_SIZE = 256
# The last three are outside COCO's classes.
SUBJECTS = (
    ("indoor", "living room", "sofa"),
    ("indoor", "living room", "armchair"),
    ("indoor", "living room", "television"),
    ("indoor", "living room", "potted plant"),
    ("indoor", "bedroom", "bed"),
    ("indoor", "kitchen", "fridge"),
    ("indoor", "office", "office chair"),
    ("outdoor", "street", "car"),
    ("outdoor", "plaza", "bench"),
    ("indoor", "living room", "coffee table"),
    ("indoor", "bedroom", "chest of drawers"),
    ("outdoor", "plaza", "fountain"),
)
OCCLUDER = BuiltinObject("wardrobe", 0)
INTERSECTING_OBJECTS = [BuiltinObject(kind, 0) for kind in ("bicycle", "dining table", "wheelbarrow")]
MISSING_TEXTURE, NO_MATERIAL = (1, 0, 1, 1), (0.8, 0.8, 0.8, 1)
# Plain gray is no visible fault on an object that was pale already.
SATURATED_SUBJECTS = ("television", "potted plant", "bed", "car", "bench", "fountain")
DARK_STOPS = 5


def find_orbit(backend: Any, world: str, scene_type: str, noun: str, first_seed: int) -> list[OrbitCandidate]:
    """Returns valid poses around `noun` in the first scene that has one. That scene stays loaded."""
    for seed in range(first_seed, first_seed + 20):
        scene = backend.load_scene(BuiltinScene(world, seed, scene_type=scene_type))
        objects = tuple(
            replace(
                scene_object, salience=scene_object.salience * f" {scene_object.name}".endswith(f" {noun}")
            )
            for scene_object in scene.objects
        )
        if any(scene_object.salience for scene_object in objects):
            orbit = plan_orbit(
                replace(scene, objects=objects),
                OrbitGrid(),
                {},
                (IMAGE_SIZE, IMAGE_SIZE),
                0,
                create_rng(seed),
            )
            if orbit.selected:
                return orbit.selected
    raise LookupError(f"no {scene_type} has a {noun} to orbit")


@contextmanager
def add_temporarily(source: BuiltinObject, placement: Placement) -> Iterator[None]:
    from blender_scripts.scene.instances import AddedInstance, instantiate_source

    instance = AddedInstance(instantiate_source(source), ObjectState(0, None, None, placement))
    yield
    instance.delete()


def inject_faults(orbit: list[OrbitCandidate], subject_index: int) -> Iterator[tuple[str, Camera, float]]:
    """Injects each fault, and yields its name, its camera and its exposure offset in stops."""
    subject, camera = orbit[0].subject, orbit[0].camera
    bounds, right = subject.scene_object.bounds, camera.rotation[0]
    yield "clean", camera, 0
    yield "too dark", camera, -DARK_STOPS
    yield "clean", orbit[-1].camera, 0

    fov = 2 * np.degrees(np.arctan(IMAGE_SIZE / 2 / camera.focal))
    aside = subject.focus + right * orbit[0].pose.distance * np.tan(np.radians(fov / 2 + 3))
    yield "cut off", Camera.create_look_at(camera.position, aside, fov, camera.size), 0

    # Halfway to the subject, square to the line of sight, and leaving only one edge of it free.
    width, height = np.ptp(subject.points @ camera.rotation[:2].T, axis=0) / 2
    size = build_model(OCCLUDER).mesh.bounds.size
    scale = max(0.8 * width / size[0], height / size[2])
    center = (subject.focus + camera.position) / 2 + (scale * size[0] / 2 - 0.25 * width) * right
    with add_temporarily(OCCLUDER, Placement(center - [0, 0, scale * size[2] / 2], orbit[0].pose.yaw, scale)):
        yield "hidden", camera, 0

    # Through the side that the camera sees, since one that lies behind the subject is no visible fault.
    directions = subject.points - camera.position
    visible_points = (
        camera.position
        + directions * subject.rays.cast_rays(camera.position, directions).distance.clip(max=1)[:, None]
    )
    center = np.append(visible_points.mean(axis=0)[:2], bounds.center[2])
    source = INTERSECTING_OBJECTS[subject_index % len(INTERSECTING_OBJECTS)]
    size = build_model(source).mesh.bounds.size
    scale = 0.9 * bounds.size.max() / size.max()
    placement = Placement(center - [0, 0, 0.45 * scale * size[2]], orbit[0].pose.yaw + 50, scale)
    with add_temporarily(source, placement):
        yield "intersecting", camera, 0

    strip_materials(
        subject, NO_MATERIAL if subject.scene_object.name.endswith(SATURATED_SUBJECTS) else MISSING_TEXTURE
    )
    yield "untextured", camera, 0


def strip_materials(subject: Subject, color: tuple[float, ...]) -> None:
    import bpy

    plain = bpy.data.materials.new("stand-in")
    plain.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = color
    surfaces = subject.scene.surfaces
    for part in np.unique(surfaces.part[subject.triangles]):
        for slot in bpy.data.objects[surfaces.parts[part].object_path[0]].material_slots:
            slot.link, slot.material = "OBJECT", plain


def main() -> None:
    device = start_blender(threads=1)
    from blender_scripts.backend import BlenderBackend
    from blender_scripts.rendering.renderer import Renderer

    backend, index_lines = BlenderBackend(device), []
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    for subject_index, (world, scene_type, noun) in enumerate(SUBJECTS):
        orbit = find_orbit(backend, world, scene_type, noun, 100 * subject_index)
        subject, renderer, exposure = orbit[0].subject, Renderer("standard"), None
        for view_index, (fault, camera, stops) in enumerate(inject_faults(orbit, subject_index)):
            if not stops:
                frame = renderer.render(camera)
            exposure = meter_exposure([frame.color]) if exposure is None else exposure
            masks = compute_subject_masks(
                subject.rays, subject.scene_object.bounds.corners, camera, frame.depth
            )
            image = MaskedImage(backend.apply_tone_mapping(frame.color, exposure + stops), *masks)
            scores, seconds = {}, {}
            for check, candidate in [
                (SubjectInFrameCheck(), PoseCandidate(subject, camera)),
                *((check, image) for check in SCENE_IMAGE_CHECKS),
            ]:
                start = time.process_time()
                scores[check.name] = check.judge(candidate, {}).score
                seconds[check.name] = round(time.process_time() - start, 5)
            stem = f"{subject_index:02d}-{view_index}-{fault.replace(' ', '_')}"
            (OUTPUT_DIRECTORY / f"{stem}.jpg").write_bytes(encode_thumbnail(image.pixels, IMAGE_SIZE))
            (OUTPUT_DIRECTORY / f"{stem}.png").write_bytes(encode_mask(image.mask))
            entry = {
                "stem": stem,
                "fault": fault,
                "subject": subject.scene_object.name,
                "box": compute_bounding_box(image.mask),
            }
            index_lines.append(json.dumps(entry | {"figures": scores, "seconds": seconds}) + "\n")
    (OUTPUT_DIRECTORY / "index.jsonl").write_text("".join(index_lines))


if __name__ == "__main__":
    main()
