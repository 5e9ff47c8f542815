"""Loads the background scene in which an object is placed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.backgrounds import Background
from assets_manifest.builtin.scene_types import OUTDOOR_SCENE_TYPES
from assets_manifest.object_metadata import TABLE_CATEGORIES, ObjectMetadata
from assets_manifest.origins import BuiltinScene
from engine.arrays import Array
from engine.core.input_cache import get_local_path
from engine.core.job_progress import run_steps
from engine.core.render_backend import RenderBackend
from engine.core.scene_state import SceneState
from engine.credits import Credit
from engine.errors import AssetError
from engine.geometry.camera import Camera
from engine.geometry.ground import compute_above_ground_mask
from engine.geometry.scene_map import SceneMap
from engine.imaging.exposure import meter_exposure
from engine.imaging.frame import Frame
from engine.imaging.ground_mask import estimate_ground_mask
from engine.imaging.photographs import composite_over_photograph, read_photograph
from engine.imaging.sizes import Size
from engine.models.background_generator import build_background_prompt
from engine.planning.placement_plans import Framing, PlacementPlan, find_tables
from engine.runtime.background_service import generate_background

SCENE_FRAMING = Framing(tilt=(8, 22), rows=(0.56, 0.92))
# An HDRI's walls and trees are near its horizon, so an object's base stays well below it.
PANORAMA_FRAMING = Framing(tilt=(10, 18), rows=(0.66, 0.93))
# Photographs are mostly taken level, with their ground in the lowest quarter.
PHOTOGRAPH_FRAMING = Framing(tilt=(2, 6), rows=(0.8, 0.96))
GROUND_TOP_MARGIN = 0.025  # of the image height, for the part of a footprint behind its center
GENERATED_CREDIT = Credit("generated", "")


@dataclass(frozen=True, eq=False)
class BackgroundScene:
    scene: SceneMap
    scene_type: str  # as requested; that of `scene` may be unknown
    framing: Framing
    credits: tuple[Credit, ...] = ()
    tables: list[int] | None = None  # None places the object on the ground
    photograph: Array | None = None
    max_exposure: float = np.inf
    is_image: bool = False  # a photograph or a panorama

    def find_lookalikes(self, metadata: ObjectMetadata) -> set[int]:
        """Returns the indices of the scene objects that the name in `metadata` also matches."""
        return {
            index
            for index, scene_object in enumerate(self.scene.objects)
            if metadata.could_refer_to(scene_object.name, scene_object.category)
        }

    def build_state(self, plan: PlacementPlan, smallest_radius: float, seed: int) -> SceneState:
        """Returns the background alone, with the plan's camera and without the plan's obstacles."""
        state = SceneState.create_from_scene(self.scene, seed).remove_objects(*plan.removed_indices)
        clip_scale = min(1.0, 5 * smallest_radius)  # so that no tiny object is clipped
        return replace(
            state, camera=plan.camera, clip_scale=clip_scale, ground_radius=plan.compute_ground_radius()
        )

    def create_tone_mapper(
        self, backend: RenderBackend, camera: Camera, plate: Frame, exposure: float | None = None
    ) -> tuple[Callable[[Frame], Array], float]:
        """Also returns the exposure, metered on `plate`. With a photograph, `plate` must have no objects."""
        photograph, tone_map = self.photograph, backend.apply_tone_mapping
        if photograph is None:
            exposure_stops = (
                min(meter_exposure([plate.color]), self.max_exposure) if exposure is None else exposure
            )
            return lambda frame: tone_map(frame.color, exposure_stops), exposure_stops
        plate_pixels = tone_map(plate.color, 0)
        return lambda frame: composite_over_photograph(
            tone_map(frame.color, 0), plate_pixels, photograph, compute_above_ground_mask(camera, frame.depth)
        ), 0.0


def mask_background_depth(frame: Frame, camera: Camera, object_mask: Array) -> Frame:
    """Sets the proxy ground's depth to infinity: the true depth of an HDRI or a photograph is unknown."""
    has_known_depth = object_mask | compute_above_ground_mask(camera, frame.depth)
    return replace(frame, depth=np.where(has_known_depth, frame.depth, np.inf))


def load_background_scene(
    backend: RenderBackend,
    background: Background,
    metadata: ObjectMetadata,
    scene_type: str,
    furniture: tuple[Asset, ...],
    size: Size,
    rng: np.random.Generator,
) -> BackgroundScene:
    seed = int(rng.integers(2**63))
    if background.kind == "builtin" and not metadata.needs_empty_scene:
        scene = backend.load_scene(
            BuiltinScene(
                "outdoor" if scene_type in OUTDOOR_SCENE_TYPES else "indoor", seed, furniture, scene_type
            )
        )
        tables = find_tables(scene, TABLE_CATEGORIES) if metadata.on_table else []
        usable_tables = [
            table
            for table in tables
            if not metadata.could_refer_to(scene.objects[table].name, scene.objects[table].category)
        ]
        return BackgroundScene(scene, scene_type, SCENE_FRAMING, scene.credits, usable_tables or None)
    if not background.is_image:
        return BackgroundScene(backend.load_studio(rng), scene_type, SCENE_FRAMING)
    if background.file is None:
        photograph, credit = (
            run_steps(
                generate_background(
                    build_background_prompt(metadata.name, scene_type, metadata.on_table), size, seed
                )
            ),
            GENERATED_CREDIT,
        )
    elif background.kind == "photo":
        photograph, credit = read_photograph(_get_local_path(background.file), size), background.file.credit
    else:
        scene, max_exposure = backend.load_panorama(_get_local_path(background.file), rng)
        credits = (background.file.credit,)
        return BackgroundScene(
            scene, scene_type, PANORAMA_FRAMING, credits, max_exposure=max_exposure, is_image=True
        )
    framing = compute_photograph_framing(photograph)
    if framing is None and background.file:
        name = background.file.path.name
        raise AssetError("no_ground", f"the background {name} shows no open ground along its bottom edge")
    scene = backend.load_photograph(photograph, rng)
    # The prompt of a generated background requests ground in its lower half, so it is never rejected.
    return BackgroundScene(
        scene, scene_type, framing or PHOTOGRAPH_FRAMING, (credit,), photograph=photograph, is_image=True
    )


def compute_photograph_framing(photograph: Array) -> Framing | None:
    """Returns PHOTOGRAPH_FRAMING, limited to the rows of open ground, or None if there is none."""
    mask = estimate_ground_mask(photograph)
    if not mask.any():
        return None
    if mask[len(mask) // 2 :].all():
        return PHOTOGRAPH_FRAMING
    ground_top = 1 - float(np.median(mask.mean(axis=0)[mask[-1]]))
    top, bottom = PHOTOGRAPH_FRAMING.rows
    return Framing(PHOTOGRAPH_FRAMING.tilt, (max(top, ground_top + GROUND_TOP_MARGIN), bottom), mask)


def _get_local_path(file: Asset) -> Path:
    return get_local_path(file.content_hash, file.path)
