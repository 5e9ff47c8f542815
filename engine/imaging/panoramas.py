"""Measures the light and the ground of an HDRI: (H, 2H, 3) linear radiance, with the zenith on top."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter, percentile_filter

from engine.arrays import Array
from engine.imaging.exposure import LUMINANCE_WEIGHTS

GROUND_SAMPLE_DEGREES = (45, 72)  # below the horizon: always ground, and excludes the tripod
VIEW_DEGREES, EDGE_PERCENTILE, EDGE_MARGIN_DEGREES = 60, 97, 2
OPEN_AZIMUTH_FRACTION, OPEN_TOLERANCE_DEGREES = 0.15, 5  # of all azimuths, and from the best one
MAX_WHITE_RADIANCE = 1.5  # of a white surface, after exposure


@dataclass(frozen=True)
class OpenDirection:
    azimuth: float  # radians counterclockwise from +X
    edge: float  # radians below the horizon; only ground lies lower


def compute_ground_radiance(panorama: Array) -> Array:
    """The (3,) radiance of white, horizontal, diffuse ground under `panorama`."""
    return _average_sky_radiance(panorama, np.sin(np.radians(_compute_elevations(panorama))))


def compute_max_exposure(panorama: Array) -> float:
    """In stops, by incident metering. Reflective metering of dark ground would overexpose the object."""
    sky = _average_sky_radiance(panorama, np.ones(len(panorama)))
    # A low sun lights an object's side far more than it lights the ground.
    return float(
        np.log2(MAX_WHITE_RADIANCE / (np.maximum(sky, compute_ground_radiance(panorama)) @ LUMINANCE_WEIGHTS))
    )


def sample_open_direction(panorama: Array, rng: np.random.Generator) -> OpenDirection:
    """One of the directions in which the ground extends farthest."""
    width = panorama.shape[1]
    window = round(width * VIEW_DEGREES / 360)
    edges = percentile_filter(_find_ground_edges(panorama), EDGE_PERCENTILE, size=window, mode="wrap")
    max_edge_degrees = min(np.quantile(edges, OPEN_AZIMUTH_FRACTION), edges.min() + OPEN_TOLERANCE_DEGREES)
    column = rng.choice(np.flatnonzero(edges <= max_edge_degrees))
    return OpenDirection(
        np.pi - 2 * np.pi * (column + 0.5) / width, np.radians(edges[column] + EDGE_MARGIN_DEGREES)
    )


def _find_ground_edges(panorama: Array) -> Array:
    """(W,) degrees below the horizon at which the ground color changes abruptly."""
    log_colors = median_filter(np.log(panorama + 0.1 * np.median(panorama) + 1e-9), (3, 3, 1))
    depression_degrees = -_compute_elevations(panorama)
    ground_color = np.median(
        log_colors[
            (depression_degrees > GROUND_SAMPLE_DEGREES[0]) & (depression_degrees < GROUND_SAMPLE_DEGREES[1])
        ],
        axis=(0, 1),
    )
    is_abrupt = _compute_contrast(log_colors - np.roll(log_colors, -3, axis=0)) > 0.5
    is_edge = (
        is_abrupt
        & (_compute_contrast(log_colors - ground_color) > 1)
        & (depression_degrees < GROUND_SAMPLE_DEGREES[0])[:, None]
    )
    return np.asarray((is_edge * depression_degrees[:, None]).max(axis=0))


def _compute_contrast(log_ratios: Array) -> Array:
    """Values above 1 indicate another material. Shadows change brightness, so hue has more weight."""
    brightness = log_ratios.mean(axis=-1)
    return np.hypot(brightness / 0.8, np.linalg.norm(log_ratios - brightness[..., None], axis=-1) / 0.25)


def _average_sky_radiance(panorama: Array, row_weights: Array) -> Array:
    elevations = np.radians(_compute_elevations(panorama))
    weights = row_weights * np.cos(elevations) * (elevations > 0)
    return np.asarray(weights @ panorama.mean(axis=1) / weights.sum()).clip(min=1e-9)


def _compute_elevations(panorama: Array) -> Array:
    return 90 - 180 * (np.arange(len(panorama)) + 0.5) / len(panorama)
