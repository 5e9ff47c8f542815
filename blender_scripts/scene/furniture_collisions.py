"""Removes intersecting furniture. A blueprint knows only the bounding box of an imported model."""

from functools import cache

import bpy

from assets_manifest.builtin.blueprint import PlacedModel
from assets_manifest.builtin.footprint import Footprint
from blender_scripts.scene.surfaces import read_surfaces
from engine.geometry.ground import MAX_RUG_HEIGHT_METERS
from engine.geometry.intersection import CollisionMesh, do_meshes_intersect

RESTING_TOLERANCE_METERS = 0.005

Roots = dict[PlacedModel, bpy.types.Object | None]  # None for a built-in model that is not in the scene yet


def remove_intersecting_models(roots: Roots) -> Roots:
    """Of two intersecting models, removes the later one and the models that it supports."""

    @cache
    def get_mesh(placed: PlacedModel) -> CollisionMesh:
        mesh = read_surfaces(roots[placed]) if roots[placed] else placed.mesh
        return CollisionMesh.create_from_triangles(mesh.vertices, mesh.triangles)

    get_footprint = cache(Footprint.create_from_piece)

    def has_intersection(placed: PlacedModel, earlier: PlacedModel) -> bool:
        is_rug = any(
            item.position[2] + item.model.size[2] <= MAX_RUG_HEIGHT_METERS for item in (placed, earlier)
        )
        return (
            bool(roots[placed] or roots[earlier])
            and not is_rug
            and get_footprint(placed).overlaps(get_footprint(earlier))
            and do_meshes_intersect(get_mesh(placed), get_mesh(earlier), RESTING_TOLERANCE_METERS)
        )

    kept: Roots = {}
    for placed, root in roots.items():
        has_support = placed.base is None or placed.base in kept
        if has_support and not any(has_intersection(placed, earlier) for earlier in kept):
            kept[placed] = root
        elif root:
            bpy.data.batch_remove([root, *root.children_recursive])
    return kept
