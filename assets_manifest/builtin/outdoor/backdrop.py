"""The backdrop that bounds every view: ground to the horizon, large trees and distant woods."""

from dataclasses import replace
from functools import cache

import numpy as np

from assets_manifest.builtin.footprint import Footprint
from assets_manifest.builtin.kit.foliage import create_leaf_clusters
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.outdoor_finishes import create_leaf_material
from assets_manifest.builtin.kit.round_shapes import revolve_profile
from assets_manifest.builtin.kit.sampling import Rng, sample_choice
from assets_manifest.builtin.outdoor.ground import create_patch
from assets_manifest.builtin.outdoor.site import Site
from assets_manifest.builtin.outdoor.trees import sample_far_tree
from engine.seeds import create_rng

WOODS_DISTANCE = 110.0
WOODS_CROWN_COUNT = 170
DISTANT_LEAVES = replace(create_leaf_material("#627a62"), translucency=0.0)  # lightened by atmospheric haze


def create_terrain(rng: Rng, material: Material) -> Mesh:
    """The ground at z = 0, ringed by woods."""
    return join_meshes(
        create_patch(material, 3 * WOODS_DISTANCE, 3 * WOODS_DISTANCE, 0),
        _create_woods().rotate_z(rng.uniform(0, 360)),
    )


@cache
def _create_woods() -> Mesh:
    rng = create_rng("woods")
    angles = np.linspace(0, 2 * np.pi, WOODS_CROWN_COUNT)
    heights = rng.uniform(2, 9, WOODS_CROWN_COUNT)
    crowns = np.stack([WOODS_DISTANCE * np.sin(angles), WOODS_DISTANCE * np.cos(angles), heights], axis=1)
    shade = revolve_profile(
        DISTANT_LEAVES.scale_color(0.4), [(WOODS_DISTANCE + 2, 7), (WOODS_DISTANCE, 0)], sides=48
    )
    return join_meshes(
        shade,
        create_leaf_clusters(rng, DISTANT_LEAVES, crowns, rng.uniform(3.5, 6, WOODS_CROWN_COUNT), 13000, 1.7),
    )


def add_groves(site: Site, groves: list[Footprint], count: int) -> None:
    """Places up to `count` large trees in each of `groves`."""
    tree_variants = [sample_far_tree(site.rng) for _ in range(3)]
    for grove in groves:
        for _ in range(count):
            site.place_randomly(
                sample_choice(site.rng, tree_variants), grove, 0.3, sample_choice(site.rng, (0, 90, 180, 270))
            )
