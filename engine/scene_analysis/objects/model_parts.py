"""The connected components of a model file, and measurements of any subset of its triangles."""

import re
from dataclasses import replace

import numpy as np

from engine.arrays import Array
from engine.geometry.box import Box
from engine.geometry.surfaces import Surfaces, compute_area_vectors
from engine.scene_analysis.objects.strays import find_strays
from engine.scene_analysis.survey.components import (
    Extents,
    compact_labels,
    find_mesh_components,
    measure_triangles,
)

SCENERY_NAME_PATTERN = re.compile("ground|floor|shadow|backdrop|cyclorama|terrain", re.IGNORECASE)
# A surface below both limits is a fragment, and a sheet beside it is the object, not scenery.
MIN_SUBJECT_METERS, MIN_SUBJECT_FRACTION = 0.05, 0.1
MIN_SCENERY_METERS = 1.0  # wider than any plate, tray or lid


class ModelParts:
    """`surfaces` are upright and in meters. Every `selection` is a (T,) mask of their triangles."""

    def __init__(self, surfaces: Surfaces) -> None:
        self.surfaces = surfaces
        self.triangles = measure_triangles(surfaces)
        # A change of material does not separate two components.
        self.triangle_component_indices = find_mesh_components(
            replace(surfaces, part=np.zeros_like(surfaces.part))
        ).triangle_component_indices
        self.horizontal_area = np.abs(compute_area_vectors(surfaces.get_corners())[:, 2])

    def measure_components(self, selection: Array) -> tuple[Extents, Array]:
        """The components within `selection`, and the (T,) index of each triangle's component, or -1."""
        index = np.full(len(selection), -1)
        index[selection] = compact_labels(self.triangle_component_indices[selection])
        return self.triangles.merge_by_label(index), index

    def exclude_strays(self, selection: Array) -> Array:
        components, index = self.measure_components(selection)
        return selection & ~find_strays(components)[index]

    def has_area(self, selection: Array) -> bool:
        return bool(self.triangles.area[selection].any())

    def get_bounds(self, selection: Array) -> Box:
        return self.triangles.compute_bounds(selection)

    def is_named_scenery(self, selection: Array, subject: Array) -> bool:
        """Whether a node or material name marks `selection` and, unlike "floor lamp", not `subject`."""
        is_named = np.array(
            [
                bool(SCENERY_NAME_PATTERN.search(f"{part.object_path[-1]} {part.material}"))
                for part in self.surfaces.parts
            ]
        )[self.surfaces.part]
        return self.has_area_majority(is_named, selection) and not self.has_area_majority(is_named, subject)

    def has_area_majority(self, has_property: Array, selection: Array) -> bool:
        area = self.triangles.area
        return bool(area[selection & has_property].sum() > area[selection].sum() / 2)


def is_plausible_subject(subject: Box, scenery_width: float, floor_level: float) -> bool:
    """Whether `subject` is an object and not a fragment: it is large, or it stands on `floor_level`."""
    length = subject.size.max()
    if length >= MIN_SUBJECT_FRACTION * scenery_width:
        return True
    return bool(length >= MIN_SUBJECT_METERS and abs(subject.low[2] - floor_level) <= length)
