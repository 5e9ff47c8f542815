"""Time of day and weather: a scattering sky, clouds and a matching sun."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from assets_manifest.builtin.blueprint import Clouds, PhysicalSky, Sun
from assets_manifest.builtin.kit.material import Color, Texture
from assets_manifest.builtin.kit.sampling import Rng, sample_choice, sample_integer
from assets_manifest.builtin.kit.textures import apply_soft_step, generate_noise
from engine.arrays import Array

CLOUD_PATTERN_COUNT = 3
SKY_STRENGTH = 0.2
# The RGB optical depth of clear air at the zenith. It reddens a low sun.
EXTINCTION = np.array([0.07, 0.115, 0.2])


@dataclass(frozen=True)
class Weather:
    elevations: tuple[float, float]
    sun_irradiance: float  # watts per square meter above the atmosphere
    sun_angle: float
    cloud_covers: tuple[float, ...]  # -2 is clear, 0 is half covered, 2 is overcast
    cloud_color: Color
    visible_sky_fraction: float = 0.45


MIDDAY = Weather((42, 65), 8.0, 0.8, (-1.8, -1.0, -0.4), (2.6, 2.55, 2.5))
AFTERNOON = Weather((24, 42), 8.0, 0.8, (-1.8, -1.0, -0.4), (2.3, 2.2, 2.05))
EVENING = Weather((10, 20), 6.0, 1.0, (-1.0, -0.4), (1.7, 1.35, 1.05), 0.35)
HAZY = Weather((30, 55), 3.2, 7.0, (0.6,), (1.3, 1.3, 1.3), 0.65)
OVERCAST = Weather((40, 65), 1.3, 40.0, (1.5,), (1.0, 1.01, 1.04), 0.8)
WEATHERS = (MIDDAY, MIDDAY, MIDDAY, AFTERNOON, AFTERNOON, AFTERNOON, EVENING, EVENING, HAZY, OVERCAST)


def sample_daylight(rng: Rng, open_azimuth: float | None = None) -> tuple[Sun, PhysicalSky]:
    """`open_azimuth` is the axis along which a low sun is unobstructed, from either end."""
    weather = sample_choice(rng, WEATHERS)
    elevation, azimuth = rng.uniform(*weather.elevations), rng.uniform(0, 360)
    if open_azimuth is not None and elevation < 42:
        azimuth = open_azimuth + sample_choice(rng, (0, 180)) + rng.uniform(-1.3, 1.3) * elevation
    transmittance = np.exp(-EXTINCTION / math.sin(math.radians(elevation)))
    red, green, blue = (transmittance / transmittance[0]).tolist()
    sun = Sun(
        elevation,
        azimuth,
        weather.sun_irradiance * float(transmittance[0]),
        (red, green, blue),
        weather.sun_angle,
    )
    cover = Texture(
        _generate_cloud_cover,
        (sample_integer(rng, 1, CLOUD_PATTERN_COUNT), sample_choice(rng, weather.cloud_covers)),
    )
    clouds = Clouds(cover, weather.cloud_color)
    return sun, PhysicalSky(
        elevation, azimuth, rng.uniform(0.0, 0.4), SKY_STRENGTH, clouds, weather.visible_sky_fraction
    )


def _generate_cloud_cover(pattern: int, cover: float) -> Array:
    """A horizontal cloud layer seen from below, as an equirectangular mask."""
    columns, rows = 1024, 256
    bearing = np.linspace(0, 2 * np.pi, columns, endpoint=False)
    height = np.linspace(0, np.pi / 2, rows)[:, None]
    radius = 62 * np.cos(height) / (np.sin(height) + 0.14)
    coordinates = [radius * np.cos(bearing), radius * np.sin(bearing)]
    density = map_coordinates(
        generate_noise(50 + pattern, 512, 1.65, 1.0, 7.0), coordinates, order=1, mode="grid-wrap"
    )
    haze = np.exp(-height / 0.06)
    mask = (
        0.9 * apply_soft_step(density + cover - 0.3, 1.5) * (1 - haze)
        + 0.45 * haze
        + 0.05 * density * (cover > 0)
    )
    return np.concatenate([np.full((rows, columns), 0.45), mask])
