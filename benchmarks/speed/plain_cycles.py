"""The baseline: plain Cycles with persistent data and its built-in denoiser."""

import hashlib
import time
from dataclasses import dataclass, replace
from pathlib import Path

import bpy
import numpy as np

from blender_scripts.rendering.renderer import Renderer
from blender_scripts.session import override_settings
from engine.arrays import Array
from engine.geometry.camera import Camera
from engine.imaging.frame import Window
from engine.seeds import derive_seed

CACHE_DIRECTORY = Path.home() / ".cache" / "datagen-benchmarks"


@dataclass(frozen=True)
class CyclesSettings:
    samples: int
    denoiser: str = "BALANCED"
    prefilter: str = "NONE"
    overrides: tuple[tuple[str, object], ...] = ()
    margin: int = 16  # pixels rendered around a window, so that the denoiser works as in a whole frame

    def replace_samples(self, samples: int) -> "CyclesSettings":
        return replace(self, samples=samples)


REFERENCE = CyclesSettings(256, "HIGH", "ACCURATE", margin=4)
# A prefilter costs as much as two more samples, and gains less.
BALANCED_DENOISING, HIGH_DENOISING = CyclesSettings(8), CyclesSettings(8, "HIGH")
# From its DefaultConfig, with the 50 samples of its examples.
BLENDERPROC = CyclesSettings(
    50,
    "HIGH",
    "ACCURATE",
    (
        ("max_bounces", 3),
        ("diffuse_bounces", 3),
        ("glossy_bounces", 0),
        ("transmission_bounces", 0),
        ("transparent_max_bounces", 8),
        ("use_adaptive_sampling", True),
        ("adaptive_threshold", 0.01),
        ("use_light_tree", True),
    ),
)


def time_frame(renderer: Renderer, camera: Camera, settings: CyclesSettings) -> float:
    """Seconds. Bringing the scene up to date is not counted."""
    _render_window(renderer, camera, settings.replace_samples(1), (slice(0, 8), slice(0, 8)))
    shrink = 2 if settings == BLENDERPROC else 1  # a full frame takes a minute with these settings
    start = time.perf_counter()
    _render_window(renderer, camera.scale_resolution(1 / shrink), settings, None)
    return (time.perf_counter() - start) * shrink**2


def render_windows(
    renderer: Renderer, camera: Camera, window: Window, settings_list: list[CyclesSettings]
) -> list[Array]:
    """Returns linear light. The cache key hashes a one-sample render, so a scene change invalidates it."""
    renderer.reset_persistent_data()
    renderer.set_camera(camera, 0, window)
    sample = renderer.render_raw_passes(1)["Combined"][window].astype(np.float16).tobytes()
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    images = {}
    # Fewest samples first, so that each gets the blue noise that was made for it.
    for settings in sorted(settings_list, key=lambda settings: settings.samples):
        path = CACHE_DIRECTORY / f"{hashlib.sha256(sample + repr(settings).encode()).hexdigest()}.npy"
        if not path.exists():
            wider = tuple(slice(span.start - settings.margin, span.stop + settings.margin) for span in window)
            np.save(path, _render_window(renderer, camera, settings, wider)[window])
        images[settings] = np.load(path)
    return [images[settings] for settings in settings_list]


def _render_window(
    renderer: Renderer, camera: Camera, settings: CyclesSettings, window: Window | None
) -> Array:
    with override_settings(
        bpy.context.scene.cycles,
        denoising_quality=settings.denoiser,
        denoising_prefilter=settings.prefilter,
        **dict(settings.overrides),
    ):
        renderer.set_camera(camera, derive_seed(settings.samples, "plain"), window)
        return renderer.render_raw_passes(settings.samples, denoise=True)["Combined"]
