"""Scenes made of boxes, each with the ground-truth label of its object."""

from dataclasses import dataclass, replace

import numpy as np

from engine.geometry.box import Box
from engine.geometry.surfaces import Part, Surfaces

CUBE_TRIANGLES = np.array(
    [
        triangle
        for a, b, c, d in [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
        for triangle in [(a, b, c), (a, c, d)]
    ]
)
SHELL = "shell"
WIDTH, DEPTH, HEIGHT = 7.0, 6.0, 2.8


@dataclass(frozen=True, eq=False)
class Block:
    corners: np.ndarray
    true_label: str
    material: str
    path: tuple[str, ...] = ()


def make_block(true_label, material, low, high):
    return Block(Box(np.array(low, float), np.array(high, float)).corners, true_label, material)


def transform_blocks(blocks, x=0.0, y=0.0, z=0.0, yaw_degrees=0.0):
    cos, sin = np.cos(np.radians(yaw_degrees)), np.sin(np.radians(yaw_degrees))
    rotation = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    return [replace(item, corners=item.corners @ rotation + (x, y, z)) for item in blocks]


def _make_legs(true_label, x, y, height):
    positions = [(-x, -y), (x, -y), (x, y), (-x, y)]
    return [
        make_block(true_label, "Steel", (a - 0.02, b - 0.02, 0), (a + 0.02, b + 0.02, height))
        for a, b in positions
    ]


def make_chair(true_label):
    """Its back is on the -Y side."""
    return [
        *_make_legs(true_label, 0.19, 0.19, 0.42),
        make_block(true_label, "Wood", (-0.22, -0.22, 0.42), (0.22, 0.22, 0.46)),
        make_block(true_label, "Cloth", (-0.22, -0.22, 0.46), (0.22, -0.18, 0.9)),
    ]


def make_table(true_label):
    return [
        *_make_legs(true_label, 0.65, 0.35, 0.71),
        make_block(true_label, "Wood", (-0.7, -0.4, 0.71), (0.7, 0.4, 0.75)),
    ]


def make_sofa(true_label):
    return [
        make_block(true_label, "Cloth", (-0.8, -0.4, 0), (0.8, 0.4, 0.3)),
        make_block(true_label, "Leather", (-1.0, -0.42, 0), (-0.8, 0.42, 0.6)),
        make_block(true_label, "Leather", (0.8, -0.42, 0), (1.0, 0.42, 0.6)),
        make_block(true_label, "Velvet", (-0.79, -0.4, 0.3), (0.79, -0.2, 0.85)),
        make_block(true_label, "Linen", (-0.79, -0.2, 0.3), (-0.005, 0.4, 0.45)),
        make_block(true_label, "Linen", (0.005, -0.2, 0.3), (0.79, 0.4, 0.45)),
    ]


def make_vase(true_label):
    return [
        make_block(true_label, "China", (-0.08, -0.08, 0), (0.08, 0.08, 0.2)),
        make_block(true_label, "Gold", (-0.03, -0.03, 0.2), (0.03, 0.03, 0.3)),
    ]


def make_room(without=(), window=True):
    """Floor, ceiling, skirting and four walls. The east wall has a window, 2 m by 1.2 m."""
    x, y = WIDTH / 2, DEPTH / 2
    sides = {
        "floor": [((-x, -y, -0.1), (x, y, 0))],
        "ceiling": [((-x, -y, HEIGHT), (x, y, HEIGHT + 0.1))],
        "south": [((-x, -y - 0.1, 0), (x, -y, HEIGHT)), ((-x, -y, 0), (x, -y + 0.02, 0.1))],
        "north": [((-x, y, 0), (x, y + 0.1, HEIGHT))],
        "west": [((-x - 0.1, -y, 0), (-x, y, HEIGHT))],
        "east": [((x, -y, 0), (x + 0.1, y, HEIGHT))],
    }
    if window:
        spans = [(-y, -1, 0, HEIGHT), (1, y, 0, HEIGHT), (-1, 1, 0, 1), (-1, 1, 2.2, HEIGHT)]
        sides["east"] = [((x, a, low), (x + 0.1, b, high)) for a, b, low, high in spans]
    return [
        make_block(SHELL, "Plaster", *extent)
        for side in sides
        if side not in without
        for extent in sides[side]
    ]


def make_furniture(rng):
    """A sofa, two free chairs, and a table with a vase on it and a chair pushed up against it."""
    dining = [
        *make_table("table"),
        *transform_blocks(make_vase("vase"), 0.3, 0.1, 0.75),
        *transform_blocks(make_chair("near chair"), 0, -0.22),
    ]
    groups = [dining, make_sofa("sofa"), make_chair("second chair"), make_chair("third chair")]
    positions = rng.permutation([(-1.6, -1.4), (1.6, -1.4), (1.6, 1.4), (-1.6, 1.4)]) + rng.uniform(
        -0.2, 0.2, (4, 2)
    )
    return [
        item
        for group, position in zip(groups, positions, strict=True)
        for item in transform_blocks(group, *position, yaw_degrees=rng.uniform(0, 360))
    ]


def make_village():
    """Two huts and a tower on a plot of land."""
    hut = [((-2, -3, 0), (2, 3, 3)), ((-2.3, -3.3, 3), (2.3, 3.3, 3.4))]
    tower = [((-1.5, -1.5, 0), (1.5, 1.5, 6)), ((-1.8, -1.8, 6), (1.8, 1.8, 8))]
    return [
        make_block(SHELL, "Soil", (-20, -20, -0.5), (20, 20, 0)),
        *transform_blocks([make_block("hut", "Planks", *extent) for extent in hut], -8, 2, yaw_degrees=20),
        *transform_blocks([make_block("other hut", "Planks", *extent) for extent in hut], 7, -6),
        *transform_blocks([make_block("tower", "Stone", *extent) for extent in tower], 3, 8),
    ]


def build_surfaces(blocks, scale=1.0, by_material=False):
    """Surfaces, and the true label of each triangle. Blocks without a path get exporter-style names."""
    paths = [
        item.path or (f"{item.material}.001" if by_material else f"Mesh{index:03}",)
        for index, item in enumerate(blocks)
    ]
    keys = [(path, item.material) for path, item in zip(paths, blocks, strict=True)]
    part_indices = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    surfaces = Surfaces(
        (np.vstack([item.corners for item in blocks]) * scale).astype(np.float32),
        np.vstack([CUBE_TRIANGLES + 8 * index for index in range(len(blocks))]).astype(np.int32),
        np.repeat([part_indices[key] for key in keys], len(CUBE_TRIANGLES)).astype(np.int32),
        tuple(Part(path, paths.index(path), material, False) for path, material in part_indices),
    )
    return surfaces, np.repeat([item.true_label for item in blocks], len(CUBE_TRIANGLES))
