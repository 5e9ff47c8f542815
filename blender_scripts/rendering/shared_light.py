"""Renders several views of one unchanging scene with few samples each, and shares their light."""

from dataclasses import dataclass

import bpy
import numpy as np

from blender_scripts import session
from blender_scripts.rendering import albedo, bounce_cache
from blender_scripts.rendering.denoiser import denoise_image
from blender_scripts.rendering.renderer import MAX_TILE_PIXELS, Renderer
from engine.core.render_backend import ProgressCallback
from engine.geometry.camera import Camera
from engine.imaging.frame import SAMPLES, Frame, Quality
from engine.imaging.masks import compute_bounding_box
from engine.lighting.samples import FineSamples, LitSamples, SpecularSamples
from engine.seeds import derive_seed


@dataclass(frozen=True)
class SharedLightSettings:
    lit_samples: int  # per pixel
    supersampling_factor: int  # albedo samples per pixel along each axis


SAMPLING_BY_QUALITY: dict[Quality, SharedLightSettings] = {
    "standard": SharedLightSettings(2, 2),
    "high": SharedLightSettings(8, 3),
}
MIN_VIEW_COUNT = 8
# Under open sky, paths are short and the error is in distant detail, so plain sampling is more efficient.
MAX_SKY_FRACTION, SKY_PROBE_ROW_COUNT = 0.2, 32
MAX_JOB_PIXELS = 18e6  # per job, which holds the samples of all views in memory
BAND_PIXELS = 2**19
CACHE_SAMPLE_FRACTION = 1 / 16  # of the lit samples
MIN_SPECULAR_FRACTION = 0.06  # of a view; the fine samples suffice for handles and taps
LIT_PASSES = (
    "use_pass_normal",
    "use_pass_diffuse_direct",
    "use_pass_diffuse_indirect",
    "use_pass_diffuse_color",
)


def render_views(
    renderer: Renderer,
    cameras: list[Camera],
    seed: int,
    on_progress: ProgressCallback = lambda fraction: None,
) -> list[Frame]:
    """Falls back to plain Cycles where light sharing would be incorrect or no faster."""
    sampling = SAMPLING_BY_QUALITY.get(renderer.quality)
    if sampling and _can_share_light(sampling, cameras):
        albedo.add_albedo_aov()
        renderer.reset_persistent_data()
        panorama_depth = renderer.render_panorama(cameras[0], SKY_PROBE_ROW_COUNT, seed)["Depth"]
        if np.isinf(panorama_depth).mean() < MAX_SKY_FRACTION:
            distance = float(np.median(panorama_depth[np.isfinite(panorama_depth)]))
            return _render_with_shared_light(renderer, sampling, cameras, distance, seed, on_progress)
    frames = []
    for index, camera in enumerate(cameras):
        on_progress(index / len(cameras))
        frames.append(renderer.render(camera, derive_seed(seed, index)))
    return frames


def _can_share_light(sampling: SharedLightSettings, cameras: list[Camera]) -> bool:
    return (
        # A GPU would stand idle while the CPU pooled its samples.
        session.current.device == session.CPU
        and len(cameras) >= MIN_VIEW_COUNT
        and _count_pixels(cameras) <= MAX_JOB_PIXELS
        and cameras[0].width * sampling.supersampling_factor <= MAX_TILE_PIXELS
        and not albedo.has_volumes()
    )


def _count_pixels(cameras: list[Camera]) -> int:
    return sum(camera.width * camera.height for camera in cameras)


def _render_with_shared_light(
    renderer: Renderer,
    sampling: SharedLightSettings,
    cameras: list[Camera],
    distance: float,
    seed: int,
    on_progress: ProgressCallback,
) -> list[Frame]:
    # Imported lazily, because importing numba is slow.
    from engine.lighting.albedo_modulation import modulate_albedo
    from engine.lighting.pooling import pool_diffuse_light

    lit_samples = sampling.lit_samples * _count_pixels(cameras)
    cache_samples, cache_seed = int(lit_samples * CACHE_SAMPLE_FRACTION), derive_seed(seed, "cache")
    views, normals, frames = [], [], []
    with (
        # Every sample through its pixel's center, so that all of them lie at the depth that is stored.
        session.override_settings(bpy.context.scene.cycles, filter_width=0.01),
        bounce_cache.populate_cache(
            renderer, cameras, distance, cache_samples, cache_seed, albedo.ALBEDO_PASS
        ),
    ):
        with bounce_cache.enable_for_glossy_rays():
            for index, camera in enumerate(cameras):
                on_progress(index / len(cameras) / 2)
                views.append(
                    _render_lit_samples(renderer, camera, sampling.lit_samples, derive_seed(seed, index))
                )
                normals.append(renderer.render_normals())
        with albedo.disable_matte_lighting():
            for index, view in enumerate(views):
                on_progress(0.5 + index / len(cameras) / 2)
                fine = _render_fine_samples(
                    renderer,
                    view.camera.scale_resolution(sampling.supersampling_factor),
                    derive_seed(seed, index, "fine"),
                )
                remaining_samples = SAMPLES[renderer.quality] - sampling.supersampling_factor**2
                specular = _render_specular_samples(
                    renderer, view, remaining_samples, derive_seed(seed, index, "shiny")
                )
                light, is_known = pool_diffuse_light(view, (other for other in views if other is not view))
                color = modulate_albedo(light, is_known, view, specular, fine, denoise_image)
                frames.append(Frame(color, view.depth, np.ones_like(view.depth), normals[index]))
    return frames


def _render_lit_samples(renderer: Renderer, camera: Camera, samples: int, seed: int) -> LitSamples:
    renderer.set_camera(camera, seed)
    with session.override_settings(bpy.context.view_layer, **dict.fromkeys(LIT_PASSES, True)):
        passes = renderer.render_raw_passes(samples)
    names = ("Combined", "Depth", "Normal", albedo.ALBEDO_PASS, "Diffuse Color")
    color, depth, normal, albedo_aov, diffuse = (passes[name] for name in names)
    light = passes["Diffuse Direct"] + passes["Diffuse Indirect"]
    return LitSamples.create_from_passes(camera, color, depth, normal, albedo_aov, diffuse, light)


def _render_fine_samples(renderer: Renderer, camera: Camera, seed: int) -> FineSamples:
    """In bands, since Blender holds three copies of every pass."""
    names = ("Combined", "Depth", albedo.ALBEDO_PASS, "Denoising Albedo", "Denoising Normal")
    rows, bands = BAND_PIXELS // camera.width, []
    with session.override_settings(bpy.context.view_layer.cycles, denoising_store_passes=True):
        for top in range(0, camera.height, rows):
            renderer.set_camera(
                camera, seed, (slice(top, min(top + rows, camera.height)), slice(0, camera.width))
            )
            passes = renderer.render_window_passes(1)
            bands.append(FineSamples.create_from_passes(*(passes[name] for name in names)))
    return FineSamples.create_from_bands(bands)


def _render_specular_samples(
    renderer: Renderer, view: LitSamples, samples: int, seed: int
) -> SpecularSamples:
    """Brings mirrors, metal and glass up to the samples that plain Cycles would give them."""
    box = compute_bounding_box(view.is_specular)
    if box is None or view.is_specular.mean() < MIN_SPECULAR_FRACTION:
        return SpecularSamples(view.gloss, 0)
    left, top, right, bottom = box
    renderer.set_camera(view.camera, seed, (slice(top, bottom), slice(left, right)))
    return SpecularSamples(renderer.render_raw_passes(samples)["Combined"], samples)
