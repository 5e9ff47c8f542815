"""Plans one outdoor scene: its layout and daylight."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.builtin import scene_types
from assets_manifest.builtin.blueprint import Blueprint
from assets_manifest.builtin.indoor.stock import ModelSampler
from assets_manifest.builtin.kit.mesh import join_meshes
from assets_manifest.builtin.kit.sampling import sample_choice
from assets_manifest.builtin.outdoor import garden, plaza, street
from assets_manifest.builtin.outdoor.daylight import sample_daylight
from assets_manifest.builtin.outdoor.site import CENTER, Site, create_region
from assets_manifest.builtin.style import Style
from engine.geometry.box import Box
from engine.seeds import create_rng

CAMERA_HEIGHTS = (0.3, 14.0)


@dataclass(frozen=True)
class OutdoorSceneType:
    scene_type: str
    lay_out: Callable[[Site], None]
    subject_region_size: tuple[float, float]  # the width and depth of the densely furnished area
    camera_extent: tuple[float, float]  # along X and Y from the center
    open_azimuth: float | None = None


SCENE_TYPES = (
    OutdoorSceneType(
        scene_types.STREET,
        street.lay_out_street,
        (street.SUBJECT_REGION_LENGTH + 4, 22.0),
        (28.0, 12.0),
        open_azimuth=90.0,
    ),
    OutdoorSceneType(scene_types.GARDEN, garden.lay_out_garden, (19.0, 21.0), (10.5, 11.5)),
    OutdoorSceneType(scene_types.PLAZA, plaza.lay_out_plaza, (20.0, 20.0), (19.0, 19.0)),
)


def plan_blueprint(seed: int, furniture: Sequence[Asset] = (), scene_type: str | None = None) -> Blueprint:
    rng = create_rng("outdoor", seed)
    definition = sample_choice(
        rng, [definition for definition in SCENE_TYPES if scene_type in (None, definition.scene_type)]
    )
    sun, sky = sample_daylight(rng, definition.open_azimuth)
    site = Site(
        rng,
        ModelSampler(rng, Style.sample_style(rng), furniture),
        create_region(CENTER, *definition.subject_region_size),
    )
    definition.lay_out(site)
    (x, y), (min_height, max_height) = definition.camera_extent, CAMERA_HEIGHTS
    return Blueprint(
        scene_type=definition.scene_type,
        structure=join_meshes(*site.structure),
        placed_models=tuple(site.pieces),
        lights=(sun,),
        sky=sky,
        camera_region=Box(np.array([-x, -y, min_height]), np.array([x, y, max_height])),
        indoors=False,
    )
