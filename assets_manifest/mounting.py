"""Detects objects that hang from a ceiling or a wall. Jobs place objects only on level surfaces."""

import re

import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.names import WORD, infer_category, infer_name_from_label
from assets_manifest.origins import ObjectSource
from engine.arrays import Array
from engine.core.name_similarity import CONNECTIVE_PATTERN
from engine.errors import AssetError
from engine.geometry.placement import ObjectHull
from engine.geometry.surfaces import Surfaces, compute_area_vectors

MOUNTED_CATEGORIES = frozenset({"ceiling lamp", "wall lamp", "mounted lamp", "range hood", "curtain"})
MOUNTED_NOUN = re.compile(
    r"\b(chandelier|sconce|urinal|downlight|(cooker|extractor|range) hood|smoke (detector|alarm)|light switch"
    r"|(surveillance|security|cctv) camera|(wall|ceiling) (mounted|hung)|ceiling fixture|dartboard"
    r"|shower head|curtain rod|disco ball"
    r"|(track|recessed|overhead|suspension|flush mount) (light|lamp))\b"
)
COMPOUND_WORD = re.compile(r"\b(ceiling|wall|hanging|pendant)(?=lamp|light|fan|clock|shelf|mirror)")
MOUNT_PHRASE = re.compile(r"\b(?:on|for) (?:the |a )?(?=(?:ceiling|wall)\b)")
STAND_PHRASE = re.compile(r"\b(with|on) (a )?(stand|easel|tripod)\b")
# With one of MOUNTABLE_NOUNS, in either order: libraries write both `Wall_Lamp` and `Lamp_Wall`.
MOUNT_WORDS = frozenset({"ceiling", "wall", "hanging", "pendant", "suspended", "mounted"})
LAMP_NOUNS = frozenset({"lamp", "light", "lantern", "spotlight", "bulb"})
MOUNTABLE_NOUNS = LAMP_NOUNS | frozenset(
    """fan clock mirror shelf bookshelf cabinet cupboard tv television monitor speaker phone
    telephone plant planter basket pot rack hook picture painting art heater radiator sink toilet projector
    camera sign socket chair""".split()  # noqa: SIM905
)
STANDING_WORDS = frozenset({"floor", "standing", "table", "desk", "bedside", "street"})
PANEL_CATEGORIES = frozenset({"picture", "mirror", "clock", "whiteboard", "television"})
MIN_PANEL_DEPTH_RATIO = 0.12  # depth / height: a thinner panel cannot stand
PROFILE_LAYER_COUNT = 24
# A pendant lamp has a shade, a cord and an optional flat canopy. Fractions of its width and height.
MAX_CORD_WIDTH_FRACTION, MIN_CORD_HEIGHT_FRACTION, MAX_CANOPY_HEIGHT_FRACTION, MIN_SHADE_HEIGHT_FRACTION = (
    0.15,
    0.25,
    0.13,
    0.12,
)
MIN_PLATE_AREA_FRACTION = 0.01  # of a wall lamp's squared diagonal


def require_free_standing(source: ObjectSource, surfaces: Surfaces) -> None:
    """Raises AssetError for a mounted asset. `surfaces` are its triangles, upright."""
    if not isinstance(source, Asset):
        return
    if is_mounted(source, surfaces.compute_bounds().size) or (
        _is_generic_lamp(source) and (_has_cord(surfaces) or _has_wall_plate(surfaces))
    ):
        raise AssetError(
            "mounted_object",
            f"the {source.name or 'object'} is made to hang from a ceiling or a wall, and objects are placed "
            'only on floors and tables; if it does stand, start its manifest name with "standing"',
        )


def is_mounted(asset: Asset, size: Array) -> bool:
    """Decides by the asset's labels and by `size`, its width, depth and height."""
    words = _get_label_words(asset)
    if words[:1] == ["standing"]:
        return False
    categories = {asset.category, infer_category(asset.category), infer_category(asset.name)}
    if (
        categories & MOUNTED_CATEGORIES
        or (MOUNTED_NOUN.search(" ".join(words)) and not STANDING_WORDS.intersection(words))
        or (MOUNT_WORDS.intersection(words) and MOUNTABLE_NOUNS.intersection(words))
        or {"wall", "mounted"} <= set(words)
    ):
        return True
    is_panel = bool(categories & PANEL_CATEGORIES) and not STANDING_WORDS.intersection(words)
    return is_panel and bool(size[:2].min() < MIN_PANEL_DEPTH_RATIO * size[2])


def _get_label_words(asset: Asset) -> list[str]:
    """Returns the singular words of the asset's label, without accessories ("with ...").

    A name inferred from the path omits words such as "wall", so the path component is used instead.
    """
    source_labels = (
        label
        for label in (asset.path.stem, asset.path.parent.name)
        if infer_name_from_label(label) == asset.name
    )
    label = next(source_labels, asset.name or "")
    phrase = " ".join(word.lower() for word in WORD.findall(label))
    phrase = MOUNT_PHRASE.sub("", COMPOUND_WORD.sub(r"\1 ", phrase))
    words = [
        re.sub("lves$", "lf", word).removesuffix("s") for word in CONNECTIVE_PATTERN.split(phrase)[0].split()
    ]
    return ["standing", *words] if STAND_PHRASE.search(phrase) else words


def _is_generic_lamp(asset: Asset) -> bool:
    words = {*_get_label_words(asset), *(asset.category or "").split()}
    return bool(words & LAMP_NOUNS) and not words & STANDING_WORDS and "lantern" not in words


def _has_cord(surfaces: Surfaces) -> bool:
    """Whether the width profile, from the top down, shows an optional canopy, a long cord and a shade."""
    corners = surfaces.get_corners()
    bounds = surfaces.compute_bounds()
    low, high = corners.min(axis=1), corners.max(axis=1)
    levels = np.linspace(bounds.high[2], bounds.low[2], PROFILE_LAYER_COUNT + 1)
    widths = np.zeros(PROFILE_LAYER_COUNT)
    for layer in range(PROFILE_LAYER_COUNT):
        spans_layer = (low[:, 2] <= levels[layer]) & (high[:, 2] >= levels[layer + 1])
        if spans_layer.any():
            widths[layer] = (high[spans_layer, :2].max(axis=0) - low[spans_layer, :2].min(axis=0)).max()
    canopy_end = int(MAX_CANOPY_HEIGHT_FRACTION * PROFILE_LAYER_COUNT)
    is_wide = widths[canopy_end:] > MAX_CORD_WIDTH_FRACTION * widths.max()
    return bool(
        widths.argmax() >= canopy_end
        and is_wide.argmax() >= MIN_CORD_HEIGHT_FRACTION * PROFILE_LAYER_COUNT
        and is_wide.sum() >= MIN_SHADE_HEIGHT_FRACTION * PROFILE_LAYER_COUNT
    )


def _has_wall_plate(surfaces: Surfaces) -> bool:
    """Whether its convex hull has a flat vertical face above its bottom, and none opposite to that."""
    shape = ObjectHull.create_from_vertices(surfaces.vertices[np.unique(surfaces.triangles)])
    corners, box = shape.collision_mesh.surfaces.get_corners(), shape.box
    areas, tolerance = np.linalg.norm(compute_area_vectors(corners), axis=1), 0.005 * box.diagonal
    for axis in (0, 1):
        faces = [
            (np.abs(corners[..., axis] - side[axis]) < tolerance).all(axis=1) for side in (box.low, box.high)
        ]
        opposite, plate = sorted(faces, key=lambda face: areas[face].sum())
        is_large = areas[plate].sum() > max(
            MIN_PLATE_AREA_FRACTION * box.diagonal**2, 4 * areas[opposite].sum()
        )
        if is_large and corners[plate, :, 2].min() > box.low[2] + 4 * tolerance:
            return True
    return False
