"""Draws one mark on each instance in an image. Marks contain no digits."""

import itertools

import cv2
import numpy as np
from scipy import ndimage

from engine.arrays import Array
from engine.imaging.masks import compute_bounding_box

MARK_COLORS = {
    "magenta": (255, 0, 255),
    "cyan": (0, 255, 255),
    "bright green": (0, 255, 0),
    "red": (255, 0, 0),
    "yellow": (255, 255, 0),
}
# As fractions of the image's shorter side.
DOT_RADIUS_FRACTION, STROKE_WIDTH_FRACTION = 0.014, 0.005
TINT_OPACITY = 0.55
MAX_BOX_OVERLAP = 0.1
HUE_TOLERANCE, MIN_SATURATION = 14, 90  # in OpenCV's steps of 2 degrees, and its saturation up to 255


def choose_mark(pixels: Array, instance_id_map: Array, rng: np.random.Generator) -> tuple[str, str]:
    """A style whose marks do not overlap, and one of the colors that are rarest in `pixels`."""
    styles = ["tint"]
    if all(
        np.hypot(*np.subtract(first, second)) > 4 * _convert_to_pixels(DOT_RADIUS_FRACTION, instance_id_map)
        for first, second in itertools.combinations(_find_interior_points(instance_id_map), 2)
    ):
        styles.append("dot")
    boxes = [
        compute_bounding_box(instance_id_map == instance_id) or (0, 0, 1, 1)
        for instance_id in range(1, instance_id_map.max() + 1)
    ]
    if all(
        compute_box_overlap(*pair) <= MAX_BOX_OVERLAP for pair in itertools.combinations(np.array(boxes), 2)
    ):
        styles.append("box")
    hue, saturation, _ = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV))
    hues = hue[saturation > MIN_SATURATION].astype(int)
    mark_hues = cv2.cvtColor(np.array([list(MARK_COLORS.values())], np.uint8), cv2.COLOR_RGB2HSV)[0, :, 0]
    fractions = (
        np.array(
            [(np.abs((hues - mark_hue + 90) % 180 - 90) < HUE_TOLERANCE).sum() for mark_hue in mark_hues]
        )
        / hue.size
    )
    style = styles[rng.integers(len(styles))]
    if style == "tint":
        # Magenta resembles a missing texture, which the VLM check rejects.
        fractions[list(MARK_COLORS).index("magenta")] = np.inf
    rarest_indices = np.flatnonzero(fractions <= fractions.min() + 0.002)
    return style, list(MARK_COLORS)[rng.choice(rarest_indices)]


def draw_marks(pixels: Array, instance_id_map: Array, style: str, color: str) -> Array:
    """A copy with a mark on each instance of (H, W) `instance_id_map`."""
    marked, rgb, stroke_width = (
        pixels.copy(),
        MARK_COLORS[color],
        _convert_to_pixels(STROKE_WIDTH_FRACTION, instance_id_map),
    )
    if style == "dot":
        for point in _find_interior_points(instance_id_map):
            radius = _convert_to_pixels(DOT_RADIUS_FRACTION, instance_id_map)
            cv2.circle(marked, point, radius + 1, (0, 0, 0), cv2.FILLED, cv2.LINE_AA)
            cv2.circle(marked, point, radius, rgb, cv2.FILLED, cv2.LINE_AA)
    elif style == "box":
        for rows, columns in filter(None, ndimage.find_objects(instance_id_map)):
            for offset in range(1, stroke_width + 1):
                corners = (
                    (columns.start - offset, rows.start - offset),
                    (columns.stop - 1 + offset, rows.stop - 1 + offset),
                )
                cv2.rectangle(marked, *corners, rgb)
    else:
        inside, dilation_kernel = instance_id_map > 0, np.ones((2 * stroke_width + 1,) * 2, np.uint8)
        marked[inside] = pixels[inside] * (1 - TINT_OPACITY) + TINT_OPACITY * np.array(rgb)
        # A black line separates adjacent instances.
        marked[inside & (cv2.dilate(instance_id_map, dilation_kernel) > instance_id_map)] = 0
    return marked


def _convert_to_pixels(fraction: float, instance_id_map: Array) -> int:
    return max(1, round(fraction * min(instance_id_map.shape)))


def _find_interior_points(instance_id_map: Array) -> list[tuple[int, int]]:
    """The pixel farthest from each instance's boundary, since a centroid can lie outside the mask."""
    points = []
    for instance_id in range(1, instance_id_map.max() + 1):
        inside = np.pad(instance_id_map == instance_id, 1).astype(np.uint8)
        x, y = cv2.minMaxLoc(cv2.distanceTransform(inside, cv2.DIST_L2, 5))[3]
        points.append((x - 1, y - 1))
    return points


def compute_box_overlap(first: Array, second: Array) -> float:
    """The fraction of the smaller of two (4,) pixel boxes that lies in the other."""
    intersection = (np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])).clip(min=0).prod()
    return float(intersection / min((box[2:] - box[:2]).prod() for box in (first, second)))
