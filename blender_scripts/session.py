"""The Blender session of this process: its thread count, its device, and scene reset."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy

GPU_BACKENDS = ("OPTIX", "CUDA", "HIP", "ONEAPI", "METAL")
CPU = "CPU"
MIN_NVIDIA_DRIVER_VERSION = 580


@dataclass
class BlenderSession:
    threads: int = 0  # 0 is every core
    device: str = CPU
    outdated_gpus: set[str] = field(default_factory=set)  # names of those whose driver Cycles refuses


current = BlenderSession()


def select_render_device(use_gpu: bool) -> str:
    """Selects and returns the first device that passes a test render: OPTIX, CUDA and so on, or CPU."""
    for device in [*(GPU_BACKENDS if use_gpu else ()), CPU]:
        current.device = device
        if _can_render():
            break
    clear_scene()
    return current.device


def clear_scene() -> None:
    """Leaves an empty scene, and frees everything that the last one held."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


@contextmanager
def override_settings(settings: Any, **values: Any) -> Iterator[None]:
    """Sets attributes of `settings`, and restores them when the block exits."""
    previous_values = {name: getattr(settings, name) for name in values}
    try:
        for name, value in values.items():
            setattr(settings, name, value)
        yield
    finally:
        for name, value in previous_values.items():
            setattr(settings, name, value)


def configure_cycles(scene: bpy.types.Scene) -> None:
    scene.render.engine = "CYCLES"
    scene.render.threads_mode = "FIXED" if current.threads else "AUTO"
    scene.render.threads = max(current.threads, 1)
    scene.cycles.device = CPU if current.device == CPU else "GPU"
    scene.cycles.denoising_use_gpu = current.device != CPU


def _can_render() -> bool:
    """Renders a few pixels on the current device, which also compiles its kernels."""
    clear_scene()
    if current.device != CPU and not _enable_gpu(current.device):
        return False
    scene = bpy.context.scene
    configure_cycles(scene)
    scene.camera = bpy.data.objects.new("camera", bpy.data.cameras.new("camera"))
    scene.collection.objects.link(scene.camera)
    scene.render.resolution_x = scene.render.resolution_y = 8
    scene.cycles.samples = 1
    scene.cycles.denoising_quality = "FAST"
    try:
        bpy.ops.render.render()
    except RuntimeError:
        if current.device == CPU:
            raise
        return False
    return True


def _enable_gpu(backend: str) -> bool:
    preferences = bpy.context.preferences.addons["cycles"].preferences
    if backend not in {kind[0] for kind in preferences.get_device_types(bpy.context)}:
        return False
    preferences.compute_device_type = backend
    return select_devices(preferences.get_devices_for_type(backend), backend)


def select_devices(devices: Sequence[Any], backend: str) -> bool:
    """Whether any is usable. Cycles lists a GPU with an old driver, but then silently uses the CPU."""
    for device in devices:
        device.use = device.type == backend and device.meets_driver_requirement
        if device.type == backend and not device.use:
            current.outdated_gpus.add(device.name)
    return any(device.use for device in devices)


def describe_outdated_gpus() -> list[str]:
    return [
        f"Cycles cannot use {name}, because its driver is too old (NVIDIA needs version "
        f"{MIN_NVIDIA_DRIVER_VERSION} or newer). Rendering on the CPU instead."
        for name in sorted(current.outdated_gpus)
        if current.device == CPU
    ]
