"""Separates the object in a model file from the scenery and the fragments that were saved with it."""

from dataclasses import replace

import numpy as np

from engine.arrays import Array
from engine.geometry.surfaces import Surfaces
from engine.scene_analysis.ground_tilt import find_leveling_rotation, is_upright
from engine.scene_analysis.objects.ground_planes import find_ground_plane
from engine.scene_analysis.objects.model_parts import ModelParts
from engine.scene_analysis.objects.studio_backdrops import find_backdrop

MAX_SCENERY_LAYERS = 3  # a shadow card on a plane in a backdrop
PROPORTION_TOLERANCE = 0.05


def isolate_object(
    surfaces: Surfaces, true_size: tuple[float, float, float] | None = None
) -> tuple[Array, Array]:
    """The (T,) mask of the object within `surfaces`, and the (3, 3) rotation that undoes its ground's tilt.

    `surfaces` are in meters, with Z up.
    A `true_size` with the proportions of the whole file declares its base or backdrop part of the object.
    """
    model = ModelParts(surfaces)
    all_triangles, rotation = np.ones(len(surfaces.triangles), bool), np.eye(3)
    if not model.has_area(all_triangles):
        return all_triangles, rotation
    without_strays = model.exclude_strays(all_triangles)
    selection: Array | None
    # Tilted ground first, since a cut at one height would also remove a part of the object.
    if tilted := _exclude_tilted_ground(surfaces, without_strays):
        selection, rotation = tilted
    else:
        selection = _exclude_scenery(model)
    if selection is None or (
        true_size and _has_proportions(model.get_bounds(without_strays).size, np.array(true_size))
    ):
        return without_strays, np.eye(3)
    return selection, rotation


def _exclude_tilted_ground(surfaces: Surfaces, without_strays: Array) -> tuple[Array, Array] | None:
    """As `isolate_object`, or None if there is no tilted ground within the (T,) mask `without_strays`."""
    if (estimate := find_leveling_rotation(surfaces, without_strays)) is None:
        return None
    selection = _exclude_scenery(ModelParts(replace(surfaces, vertices=surfaces.vertices @ estimate.T)))
    # The estimate may have come from the object's own slopes, and what was removed may be a wall.
    if (
        selection is None
        or (rotation := find_leveling_rotation(surfaces, without_strays & ~selection)) is None
    ):
        return None
    return selection, np.eye(3) if is_upright(surfaces, selection) else rotation


def _exclude_scenery(model: ModelParts) -> Array | None:
    """(T,) mask of the object, or None if the model has no scenery."""
    selection = np.ones(len(model.surfaces.triangles), bool)
    for _ in range(MAX_SCENERY_LAYERS):
        scenery = find_backdrop(model, selection)
        if scenery is None:
            scenery = find_ground_plane(model, selection)
        if scenery is None:
            break
        selection = selection & ~scenery
    return None if selection.all() else model.exclude_strays(selection)


def _has_proportions(size: Array, expected: Array) -> bool:
    return np.allclose(size / size.max(), expected / expected.max(), rtol=PROPORTION_TOLERANCE, atol=1e-3)
