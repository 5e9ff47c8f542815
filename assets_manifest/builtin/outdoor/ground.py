"""Ground surfaces: paving, kerbs, grass, flower beds, manhole covers and fallen leaves."""

from dataclasses import replace

import numpy as np

from assets_manifest.builtin.footprint import Footprint, GroundPose
from assets_manifest.builtin.kit.boxes import create_box
from assets_manifest.builtin.kit.foliage import FLOWER_OUTLINE, create_flat_leaves, create_grass_blades
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, create_rotation_matrix, join_meshes
from assets_manifest.builtin.kit.outdoor_finishes import (
    AUTUMN_LEAVES,
    CAST_IRON,
    LAWNS,
    MULCH,
    PETALS,
    STONES,
)
from assets_manifest.builtin.kit.outlines import create_polygon, create_prism, create_rounded_rectangle
from assets_manifest.builtin.kit.round_shapes import revolve_profile
from assets_manifest.builtin.kit.sampling import sample_bernoulli, sample_choice, sample_integer
from assets_manifest.builtin.kit.sheets import UP
from assets_manifest.builtin.model import Model
from assets_manifest.builtin.outdoor.site import Site, create_region
from assets_manifest.builtin.outdoor.trees import PLANTING_SIDE, sample_planting
from engine.arrays import Array

# The offset between layers of paint and inlay: resolvable by ray casting, but invisible.
LAYER_OFFSET_METERS = 0.0005
KERB_WIDTH = 0.16
BED_HEIGHT, BED_MARGIN = 0.05, 0.12
BED_DEPTH = PLANTING_SIDE + BED_MARGIN
GRASS_BLADE_COUNT = 45_000


def create_patch(material: Material, width: float, depth: float, layer: int = 1) -> Mesh:
    """A flat rectangle on the ground, above any patch with a lower `layer`."""
    outline = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * (width / 2, depth / 2)
    return create_polygon(material, outline, layer * LAYER_OFFSET_METERS)


def create_ring(material: Material, inner: float, outer: float, layer: int = 1) -> Mesh:
    return revolve_profile(
        material, [(outer, layer * LAYER_OFFSET_METERS), (inner, layer * LAYER_OFFSET_METERS)], sides=48
    )


def add_paving(
    site: Site, footprint: Footprint, top: Material, kerb: Material, corner_radius: float = 0.3
) -> None:
    """Adds a platform of height `footprint.top`, edged with kerb stones."""
    width, depth = footprint.width, footprint.depth
    inner = create_rounded_rectangle(
        width - 2 * KERB_WIDTH, depth - 2 * KERB_WIDTH, max(corner_radius - KERB_WIDTH, 0.01)
    )
    edge = create_prism(
        kerb,
        create_rounded_rectangle(width, depth, corner_radius),
        footprint.top - LAYER_OFFSET_METERS,
        bevel=0.015,
    )
    parts = [edge, create_polygon(top, inner, footprint.top)]
    joint = create_box(
        kerb.scale_color(0.25), (0.012, KERB_WIDTH, footprint.top - LAYER_OFFSET_METERS / 2), bevel=0
    )
    for yaw_degrees, along, across in ((0, width, depth), (90, depth, width)):
        if len(xs := np.arange(corner_radius - along / 2, along / 2 - corner_radius, 0.95)):
            joints = joint.repeat_at_offsets(
                [(x, (across - KERB_WIDTH) / 2 + LAYER_OFFSET_METERS, 0) for x in xs]
            )
            parts.append(joints.repeat_radially(2).rotate_z(yaw_degrees))
    site.add_surface(join_meshes(*parts), footprint.pose)
    site.add_platform(footprint)


def add_flower_bed(site: Site, pose: GroundPose, length: float, tall: bool) -> None:
    """A planted strip inside an edging, at most `length` long."""
    rng, count = site.rng, int((length - BED_MARGIN) / PLANTING_SIDE)
    bed = create_region(
        pose, count * PLANTING_SIDE + BED_MARGIN, BED_DEPTH, site.get_ground_height(pose) + BED_HEIGHT
    )
    if not site.is_free(replace(bed, bottom=bed.top - BED_HEIGHT)):
        return
    add_paving(site, bed, MULCH, sample_choice(rng, STONES).scale_color(0.55))
    variants = [sample_planting(rng, tall) for _ in range(3)]
    for index in range(count):
        yaw_degrees = 0 if tall else sample_choice(rng, (0, 90, 180, 270))
        site.place_model(
            sample_choice(rng, variants),
            pose.apply_offset((index - (count - 1) / 2) * PLANTING_SIDE, 0, yaw_degrees),
        )


def add_tree_in_pit(site: Site, tree: Model, pose: GroundPose) -> None:
    if piece := site.place_model(tree, pose):
        trunk = tree.mesh.vertices[tree.mesh.vertices[:, 2] < 0.05].mean(axis=0)
        pit = replace(pose.apply_offset(*trunk[:2].tolist()), yaw_degrees=0.0)
        site.add_surface(
            join_meshes(create_patch(STONES[1], 1.3, 1.3, 3), create_patch(MULCH, 1.1, 1.1, 4)),
            pit,
            piece.position[2],
        )
        add_weeds(site, create_region(pit, 1.1, 1.1), 14, piece.position[2])
        site.reserve_footprint(create_region(pit, 1.3, 1.3))


def add_manhole_cover(site: Site, pose: GroundPose) -> None:
    """A manhole or a service hatch."""
    rim = CAST_IRON.scale_color(0.5)
    if sample_bernoulli(site.rng, 0.55):
        lid = join_meshes(
            create_ring(STONES[1].scale_color(0.6), 0.0, 0.42, 3),
            create_ring(rim, 0.0, 0.34, 4),
            create_ring(CAST_IRON, 0.0, 0.3, 5),
        )
    else:
        lid = join_meshes(create_patch(rim, 0.7, 0.5, 3), create_patch(CAST_IRON, 0.62, 0.42, 4))
    site.add_surface(lid, pose, site.get_ground_height(pose))


def add_fallen_leaves(site: Site, footprint: Footprint, count: int, z: float) -> None:
    rng = site.rng
    positions = _sample_clustered_points(site, footprint, count)
    dead = replace(sample_choice(rng, AUTUMN_LEAVES[:2]).scale_color(0.4), translucency=0.0)
    site.add_surface(
        create_flat_leaves(rng, dead, positions, UP + rng.normal(0, 0.08, positions.shape), 0.085),
        z=z + 0.005,
    )


def add_grass(site: Site, lawn: Material, footprint: Footprint, excluded: list[Footprint]) -> None:
    """Adds tufts of grass, which soften the edges of paths and the bases of objects."""
    rng = site.rng
    roots = np.repeat(_sample_points(site, footprint, GRASS_BLADE_COUNT // 3), 3, axis=0)
    roots[:, :2] += rng.normal(0, 0.02, (len(roots), 2))
    daisies = _sample_clustered_points(site, footprint, sample_integer(rng, 50, 700))
    roots, daisies = (
        positions[
            ~np.any([_is_inside(footprint_to_skip, positions) for footprint_to_skip in excluded], axis=0)
        ]
        for positions in (roots, daisies)
    )
    site.add_surface(create_grass_blades(rng, replace(lawn, translucency=0.4), roots, 0.06, 0.012))
    upwards = UP + rng.normal(0, 0.25, daisies.shape)
    site.add_surface(
        create_flat_leaves(rng, sample_choice(rng, PETALS[1:3]), daisies, upwards, 0.026, FLOWER_OUTLINE),
        z=0.03,
    )


def add_weeds(site: Site, footprint: Footprint, tuft_count: int, z: float) -> None:
    roots = np.repeat(_sample_points(site, footprint, tuft_count), 14, axis=0)
    roots[:, :2] += site.rng.normal(0, 0.018, (len(roots), 2))
    site.add_surface(create_grass_blades(site.rng, LAWNS[0], roots, 0.09, 0.012), z=z)


def _sample_clustered_points(site: Site, footprint: Footprint, count: int) -> Array:
    """Up to `count` points in loose clusters."""
    centers = _sample_points(site, footprint, count // 12 + 1)
    positions = site.rng.choice(centers, count) + site.rng.normal(0, 0.3, (count, 3)) * (1, 1, 0)
    return positions[_is_inside(footprint, positions)]


def _sample_points(site: Site, footprint: Footprint, count: int) -> Array:
    local = site.rng.uniform(-0.5, 0.5, (count, 3)) * (footprint.width, footprint.depth, 0)
    return local @ create_rotation_matrix(footprint.pose.yaw_degrees).T + (
        footprint.pose.x,
        footprint.pose.y,
        0,
    )


def _is_inside(footprint: Footprint, points: Array) -> Array:
    local = (points - (footprint.pose.x, footprint.pose.y, 0)) @ create_rotation_matrix(
        footprint.pose.yaw_degrees
    )
    return np.asarray((abs(local[:, 0]) < footprint.width / 2) & (abs(local[:, 1]) < footprint.depth / 2))
