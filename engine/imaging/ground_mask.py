"""Estimates the open ground of a photograph from its edges and colors, without a model.

Ground starts at the bottom of the image. In each column it ends at the first boundary with another
material, or at the first vertical edge that is not a joint between planks or tiles.
"""

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from engine.arrays import Array

ANALYSIS_SIDE_PIXELS = 128  # pixels on the shorter side; the other lengths in pixels refer to this size
LIGHTNESS_WEIGHT = 0.5  # shadows change the lightness of one material, but hardly its chroma
MEAN_WINDOW = (7, 4)  # width and height in pixels of the means that are compared across a boundary
BOUNDARY_DISTANCE, TEXTURE_WEIGHT = 5.0, 1.5  # the threshold in Lab units, and its growth with texture
# As fractions of the height: the band that defines the ground's colors, and the band in which a boundary
# between two of those colors is a pattern or a shadow.
PALETTE_BAND, PATTERN_BAND = 0.08, 0.13
PALETTE_DISTANCE, MIN_PALETTE_FRACTION = 5.0, 0.02
# A surface is a wall if it exceeds both this fraction of the height and this multiple of the median ground's.
MAX_GROUND_HEIGHT, MAX_HEIGHT_RATIO = 0.5, 1.5
VERTICAL_EDGE_LENGTH, VERTICAL_EDGE_STEP = 13, 2.0  # pixels, and Lab units per pixel
JOINT_BAND = 0.25  # as a fraction of the height: the band in which the joints of a floor are detected
MIN_JOINT_STEP, MIN_JOINT_COHERENCE = 0.4, 0.6  # Lab units per pixel, and 0 (isotropic) to 1 (a line)
JOINT_TOLERANCE, MIN_JOINT_SLANT, MAX_JOINT_SLANT = np.radians([5, 10, 65])  # slants are from the vertical
MIN_JOINT_FRACTION = 0.025  # of the band's pixels, on each side of the vanishing point
MIN_GAP_WIDTH = 9  # pixels: ground does not continue through a narrower gap in a boundary
MIN_GROUND_SIZE = (71, 11)  # width and height in pixels of the smallest usable region


def estimate_ground_mask(photograph: Array) -> Array:
    """(H, W) bool mask of the open ground in an (H, W, 3) uint8 photograph. It may be empty."""
    height, width, _ = photograph.shape
    scale = ANALYSIS_SIDE_PIXELS / min(height, width)
    resized = cv2.resize(photograph, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    lab: Array = cv2.cvtColor(resized.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    lab[..., 0] *= LIGHTNESS_WEIGHT
    is_open = ~(_find_boundaries(lab) | (_find_vertical_edges(lab) & ~_find_joints(lab)))
    column_heights = ndimage.median_filter(np.logical_and.accumulate(is_open[::-1]).sum(axis=0), 7)
    is_wall = column_heights > MAX_GROUND_HEIGHT * len(lab)
    # If most columns have no boundary, the photograph is a seamless backdrop or open terrain.
    if is_wall.mean() < 0.5:
        ground_height = np.median(column_heights[~is_wall])
        column_heights[is_wall & (column_heights > MAX_HEIGHT_RATIO * ground_height)] = 0
    column_heights = ndimage.grey_opening(column_heights, MIN_GAP_WIDTH)
    min_width, min_height = MIN_GROUND_SIZE
    column_heights[~ndimage.binary_opening(column_heights >= min_height, np.ones(min_width))] = 0
    columns = np.arange(width) * len(column_heights) // width
    return np.asarray((np.arange(height)[::-1, None] + 0.5) * scale < column_heights[columns])


def _find_boundaries(lab: Array) -> Array:
    """Pixels at which the mean color above differs from that below by more than the local texture."""
    offset = MEAN_WINDOW[1] // 2 + 1
    means = np.pad(cv2.blur(lab, MEAN_WINDOW), ((offset, offset), (0, 0), (0, 0)), mode="edge")
    above, below = means[: -2 * offset], means[2 * offset :]
    distance = np.linalg.norm(above - below, axis=-1)
    texture = cv2.blur(np.linalg.norm(lab - cv2.medianBlur(lab, 5), axis=-1), (15, 7))
    is_boundary = distance >= ndimage.maximum_filter1d(distance, 3, axis=0)
    is_boundary &= distance > BOUNDARY_DISTANCE + TEXTURE_WEIGHT * texture

    band = slice(-round(PATTERN_BAND * len(lab)), None)
    is_boundary[band] &= ~_match_palette(lab, above[band])
    return np.asarray(is_boundary)


def _match_palette(lab: Array, colors: Array) -> Array:
    """Which of the (..., 3) `colors` are common along the bottom edge of `lab`."""
    palette = lab[-round(PALETTE_BAND * len(lab)) :].reshape(-1, 3)
    matches = KDTree(palette).query_ball_point(colors, PALETTE_DISTANCE, return_length=True)
    return np.asarray(matches >= MIN_PALETTE_FRACTION * len(palette))


def _find_vertical_edges(lab: Array) -> Array:
    steps = np.gradient(lab[..., 0], axis=1)
    rising, falling = (ndimage.grey_opening(sign * steps, (VERTICAL_EDGE_LENGTH, 1)) for sign in (1, -1))
    return ndimage.binary_dilation(np.maximum(rising, falling) > VERTICAL_EDGE_STEP, np.ones((1, 5)))


def _find_joints(lab: Array) -> Array:
    """Pixels of the ground's colors, below the vanishing point of its joints, where those look vertical."""
    is_joint = np.zeros(lab.shape[:2], bool)
    if (point := _estimate_vanishing_point(lab[..., 0])) is not None:
        y, x = np.indices(is_joint.shape)
        is_steep = np.abs(np.arctan2(x - point[0], y - point[1])) < 2 * MIN_JOINT_SLANT
        is_joint[is_steep] = _match_palette(lab, cv2.blur(lab, MEAN_WINDOW)[is_steep])
    return is_joint


def _estimate_vanishing_point(lightness: Array) -> Array | None:
    """(x, y) at which lines near the bottom edge converge from both sides. Those of a fence do not."""
    height, width = lightness.shape
    dx, dy = (cv2.Scharr(lightness, -1, *order) / 32 for order in ((1, 0), (0, 1)))
    # The structure tensor as a complex number: its argument is twice the gradient's direction.
    tensor = ndimage.gaussian_filter((dx + 1j * dy) ** 2, 1.5)
    energy, slants = ndimage.gaussian_filter(dx**2 + dy**2, 1.5), -np.angle(tensor) / 2
    is_line = np.abs(tensor) > np.maximum(MIN_JOINT_STEP**2, MIN_JOINT_COHERENCE * energy)
    band_height = round(JOINT_BAND * height)
    is_line[:-band_height] = False
    y, x = np.nonzero(is_line & (np.abs(slants) < MAX_JOINT_SLANT))
    slants = slants[y, x]
    points = np.mgrid[0:width:25j, -0.25 * height : 0.7 * height : 16j].reshape(2, -1).T
    is_aligned = np.abs(np.arctan2(x - points[:, :1], y - points[:, 1:]) - slants) < JOINT_TOLERANCE
    best = is_aligned.sum(axis=1).argmax()
    support = min(np.count_nonzero(is_aligned[best] & (sign * slants > MIN_JOINT_SLANT)) for sign in (1, -1))
    return points[best] if support >= MIN_JOINT_FRACTION * band_height * width else None
