"""Renders cameras with Cycles, and returns linear light and raw depth."""

import bpy
import numpy as np
from mathutils import Matrix

from blender_scripts import session
from blender_scripts.rendering.capture import render_passes
from engine.arrays import Array
from engine.geometry.camera import Camera
from engine.imaging.frame import SAMPLES, Frame, Pass, Quality, Window

OPENCV_TO_BLENDER = np.diag([1.0, -1.0, -1.0, 1.0])
NEAR_CLIP_METERS, FAR_CLIP_METERS = 0.02, 20_000.0
# The light tree costs more than it saves until a scene has about this many lamps.
MIN_LIGHT_TREE_LIGHT_COUNT = 16
PROBE_SAMPLES = 6
MAX_TILE_PIXELS = 8192


class Renderer:
    """Renders the current scene. Create it after the scene is built; scene data persists between views."""

    def __init__(
        self,
        quality: Quality,
        units_per_meter: float = 1.0,
        passes: tuple[Pass, ...] = (),
        transparent: bool = False,
    ) -> None:
        """`transparent` leaves the sky out of the color and the alpha."""
        self._scene = scene = bpy.context.scene
        self.quality = quality
        self._window: Window | None = None
        self._has_normal_pass = "normal" in passes
        session.configure_cycles(scene)
        _set_sampling(scene, quality)
        _set_output(scene)
        scene.render.film_transparent = transparent
        bpy.context.view_layer.use_pass_normal = self._has_normal_pass
        camera_data = bpy.data.cameras.new("datagen camera")
        camera_data.sensor_fit = "HORIZONTAL"
        camera_data.clip_start, camera_data.clip_end = (
            NEAR_CLIP_METERS * units_per_meter,
            FAR_CLIP_METERS * units_per_meter,
        )
        scene.camera = bpy.data.objects.new("datagen camera", camera_data)
        scene.collection.objects.link(scene.camera)
        self.reset_persistent_data()

    def reset_persistent_data(self) -> None:
        """Frees Cycles' persistent data.

        Cycles generates its blue noise for the highest sample count requested so far. A render with
        fewer samples is then noisier than necessary, and depends on earlier jobs.
        """
        self._scene.render.use_persistent_data = False
        self._scene.render.use_persistent_data = True

    def render(self, camera: Camera, seed: int = 0, window: Window | None = None) -> Frame:
        """With a `window`, the frame has its full size, and only the pixels in the window are valid."""
        self.set_camera(camera, seed, window)
        return _create_frame(
            self.render_raw_passes(SAMPLES[self.quality], denoise=True), self.render_normals()
        )

    def render_normals(self) -> Array | None:
        """None without the normal pass. Only the first sample goes through the pixel center."""
        return self.render_raw_passes(1)["Normal"] if self._has_normal_pass else None

    def render_probe(self, camera: Camera, seed: int) -> Frame:
        """A raw render. Two with one seed are equal wherever the scene's light has not changed."""
        self.set_camera(camera, seed)
        return _create_frame(self.render_raw_passes(PROBE_SAMPLES))

    def render_panorama(self, camera: Camera, rows: int, seed: int) -> dict[str, Array]:
        """Raw equirectangular passes at one sample per pixel."""
        self.set_camera(camera, seed)
        with (
            session.override_settings(self._scene.camera.data, type="PANO", panorama_type="EQUIRECTANGULAR"),
            session.override_settings(self._scene.render, resolution_x=2 * rows, resolution_y=rows),
        ):
            return self.render_raw_passes(1)

    def set_camera(self, camera: Camera, seed: int = 0, window: Window | None = None) -> None:
        scene, render = self._scene, self._scene.render
        render.resolution_x, render.resolution_y = camera.size
        scene.camera.matrix_world = Matrix(np.linalg.inv(camera.world_to_camera) @ OPENCV_TO_BLENDER)
        scene.camera.data.lens = camera.focal / camera.width * scene.camera.data.sensor_width
        scene.cycles.seed = seed % 2**31
        self._window, render.use_border = window, window is not None
        if window:
            rows, columns = window
            # Blender counts rows upwards, and rounds down; the quarter pixel keeps float32 from losing one.
            render.border_min_x, render.border_max_x = (
                np.array([columns.start, columns.stop]) + 0.25
            ) / camera.width
            render.border_max_y, render.border_min_y = (
                1 - (np.array([rows.start, rows.stop]) - 0.25) / camera.height
            )

    def render_raw_passes(self, samples: int, denoise: bool = False) -> dict[str, Array]:
        """Renders the view from `set_camera`, padded to the full frame size."""
        passes = self.render_window_passes(samples, denoise)
        return (
            {name: self._pad_to_full_frame(pixels) for name, pixels in passes.items()}
            if self._window
            else passes
        )

    def render_window_passes(self, samples: int, denoise: bool = False) -> dict[str, Array]:
        """Renders only the window from `set_camera`. Depth is (H, W), inf for sky; color is (H, W, 3)."""
        self._scene.cycles.samples, self._scene.cycles.use_denoising = samples, denoise
        passes = render_passes()
        depth, far = passes["Depth"][..., 0], self._scene.camera.data.clip_end
        return {name: pixels[..., :3] for name, pixels in passes.items()} | {
            "Depth": np.where((depth > 0) & (depth < far), depth, np.inf),
            "Alpha": passes["Combined"][..., 3],
        }

    def _pad_to_full_frame(self, pixels: Array) -> Array:
        render = self._scene.render
        frame = np.zeros((render.resolution_y, render.resolution_x, *pixels.shape[2:]), np.float32)
        frame[self._window] = pixels
        return frame


def _create_frame(passes: dict[str, Array], normal: Array | None = None) -> Frame:
    color = np.nan_to_num(passes["Combined"], posinf=0).clip(min=0)
    return Frame(color, passes["Depth"], passes["Alpha"], normal)


def _set_sampling(scene: bpy.types.Scene, quality: Quality) -> None:
    cycles = scene.cycles
    # Reset the settings of a .blend file, which must not affect a quality level.
    for setting in cycles.bl_rna.properties.keys():  # noqa: SIM118
        if setting not in {"rna_type", "name", "device", "denoising_use_gpu"}:
            cycles.property_unset(setting)
    cycles.use_adaptive_sampling = False
    cycles.tile_size = (
        MAX_TILE_PIXELS  # tiles go through a file, and are not in memory when the passes are read
    )
    cycles.use_light_tree = (
        sum(blender_object.type == "LIGHT" for blender_object in scene.objects) >= MIN_LIGHT_TREE_LIGHT_COUNT
    )
    # With Blender's defaults, thick glass and hollow metal have black bands. Few paths get this far.
    cycles.max_bounces = cycles.glossy_bounces = cycles.transmission_bounces = (
        cycles.transparent_max_bounces
    ) = 32
    cycles.denoiser = "OPENIMAGEDENOISE"
    cycles.denoising_quality = "FAST" if quality == "draft" else "HIGH"
    cycles.denoising_prefilter = "NONE"  # costs as much as two more samples, and gains less


def _set_output(scene: bpy.types.Scene) -> None:
    render = scene.render
    render.resolution_percentage = 100
    render.pixel_aspect_x = render.pixel_aspect_y = 1
    render.use_crop_to_border = render.use_motion_blur = render.use_multiview = render.use_freestyle = False
    render.use_compositing = render.use_sequencer = render.use_stamp = False
    scene.timeline_markers.clear()  # markers can switch cameras
    layer = bpy.context.view_layer
    for other in scene.view_layers:
        other.use = other == layer
    layer.samples = 0
    layer.use_pass_combined = layer.use_pass_z = layer.cycles.use_denoising = True
    # Whatever tints a pixel has a depth there; only the holes of cut-outs have none.
    layer.pass_alpha_threshold = 0.1
