"""Detects floating, intersecting and out-of-room objects in a blueprint, using only its triangles."""

from dataclasses import replace
from itertools import product

import numpy as np

from assets_manifest.builtin.blueprint import Blueprint, PlacedModel
from assets_manifest.builtin.kit.mesh import create_rotation_matrix, join_meshes
from engine.geometry.rays import RayCaster
from engine.geometry.surfaces import Surfaces

MAX_CONTACT_GAP_METERS = 0.004  # a smaller gap is contact
MAX_OVERLAP_METERS = 0.001  # a smaller overlap is contact
UP = np.array([0.0, 0.0, 1.0])
PROBE_DIRECTIONS = np.array(
    [direction for direction in product((-1.0, 0.0, 1.0), repeat=3) if np.abs(direction).sum() in (1, 3)]
)
SUPPORT_SAMPLE_OFFSETS = np.array([(x, y, 0) for x in (-0.3, 0.3) for y in (-0.3, 0.3)])


def find_layout_faults(blueprint: Blueprint):
    """Returns one message per fault."""
    structure, region = blueprint.structure, blueprint.camera_region
    near = (abs(structure.vertices - region.center) < region.size / 2 + 0.5).all(axis=1)
    near |= not blueprint.indoors
    room = _create_ray_caster(structure.vertices, structure.triangles[near[structure.triangles[:, 0]]])
    meshes = {piece: _offset_from_support(piece).mesh for piece in blueprint.placed_models}
    return (
        _find_structure_faults(meshes, room, blueprint.indoors)
        + _find_floating_on_tops(meshes)
        + _find_collisions(meshes)
    )


def _offset_from_support(piece):
    """Offsets `piece` from its support, so that contact is not detected as intersection."""
    x, y, z = piece.position
    lift = (
        -MAX_OVERLAP_METERS
        if piece.model.support == "ceiling"
        else MAX_OVERLAP_METERS * (2 if piece.base else 1)
    )
    return replace(piece, position=(x, y, z + lift))


def _find_structure_faults(meshes, room, indoors):
    pieces = list(meshes)
    extremes = np.array(
        [mesh.vertices[(PROBE_DIRECTIONS @ mesh.vertices.T).argmax(axis=1)] for mesh in meshes.values()]
    )
    edges = np.array([_sample_edges(mesh) for mesh in meshes.values()])
    support_directions = np.array([_get_support_direction(piece) for piece in pieces])

    def cast_rays(origins, directions):
        directions = np.broadcast_to(directions, origins.shape).reshape(-1, 3)
        return room.cast_rays(origins.reshape(-1, 3), directions).distance.reshape(len(pieces), -1)

    flags_by_fault = {
        "is outside the room": indoors & ~np.isfinite(cast_rays(extremes, UP)).all(axis=1),
        "intersects the structure": (cast_rays(edges[:, 0], edges[:, 1] - edges[:, 0]) < 1).any(axis=1),
        "floats": (cast_rays(extremes, support_directions[:, None]).min(axis=1) > MAX_CONTACT_GAP_METERS)
        & [piece.base is None for piece in pieces],
    }
    return [
        f"{pieces[index].model.name} {fault}"
        for fault, flags in flags_by_fault.items()
        for index in np.flatnonzero(flags)
    ]


def _sample_edges(mesh):
    return mesh.vertices[mesh.triangles[np.linspace(0, len(mesh.triangles) - 1, 200).astype(int), :2].T]


def _get_support_direction(piece: PlacedModel):
    return {"wall": create_rotation_matrix(piece.yaw_degrees)[:, 1], "ceiling": UP}.get(
        piece.model.support, -UP
    )


def _find_floating_on_tops(meshes):
    standing = [piece for piece in meshes if piece.base]
    if not standing:
        return []
    bases = join_meshes(*(meshes[base] for base in dict.fromkeys(piece.base for piece in standing)))
    tops = _create_ray_caster(
        bases.vertices, bases.triangles[(bases.normals[:, 2] > 0.999)[bases.triangles].all(axis=1)]
    )
    feet = [
        (SUPPORT_SAMPLE_OFFSETS * piece.model.size) @ create_rotation_matrix(piece.yaw_degrees).T
        + (*piece.position[:2], meshes[piece].bounds.low[2])
        for piece in standing
    ]
    gaps = tops.cast_rays(np.concatenate(feet), -UP).distance.reshape(len(standing), -1).max(axis=1)
    return [f"{standing[index].model.name} floats" for index in np.flatnonzero(gaps > MAX_CONTACT_GAP_METERS)]


def _find_collisions(meshes):
    pieces = list(meshes)
    low, high = np.array([(mesh.bounds.low, mesh.bounds.high) for mesh in meshes.values()]).swapaxes(0, 1)
    overlap = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low) > MAX_OVERLAP_METERS).all(
        axis=2
    )
    pairs = [(pieces[first], pieces[second]) for first, second in np.argwhere(np.triu(overlap, 1))]
    return [
        f"{a.model.name} intersects {b.model.name}"
        for a, b in pairs
        if (a.model.category == "rug") == (b.model.category == "rug")  # feet sink into a rug's pile
        and _has_intersection(meshes[a], meshes[b])
    ]


def _has_intersection(a, b):
    low, high = np.maximum(a.bounds.low, b.bounds.low), np.minimum(a.bounds.high, b.bounds.high)
    near = [
        (mesh.vertices, _select_triangles_in_box(mesh, low - MAX_OVERLAP_METERS, high + MAX_OVERLAP_METERS))
        for mesh in (a, b)
    ]
    if not all(len(triangles) for _, triangles in near):
        return False
    for (vertices, triangles), other in (near, near[::-1]):
        starts, ends = vertices[triangles.ravel()], vertices[triangles[:, [1, 2, 0]].ravel()]
        if (_create_ray_caster(*other).cast_rays(starts, ends - starts).distance < 1).any():
            return True
    return False


def _select_triangles_in_box(mesh, low, high):
    """The triangles that are not entirely outside one face of the box."""
    beyond = np.hstack([mesh.vertices < low, mesh.vertices > high]) @ (1 << np.arange(6))
    a, b, c = beyond[mesh.triangles.T]
    return mesh.triangles[a & b & c == 0]


def _create_ray_caster(vertices, triangles):
    return RayCaster(Surfaces(vertices, triangles, np.zeros(len(triangles), int), ()))
