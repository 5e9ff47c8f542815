"""Calls the OpenImageDenoise that Blender ships, on arrays."""

import ctypes
from functools import cache
from pathlib import Path

import bpy
import numpy as np

from blender_scripts import session
from engine.arrays import Array

CPU_DEVICE, FLOAT3, HIGH_QUALITY = 1, 3, 6
MAX_MEMORY_MEGABYTES = 900  # enough for a megapixel; past that it works in tiles, at half the speed


def denoise_image(color: Array, albedo: Array, normal: Array) -> Array:
    """All are (H, W, 3). The albedo and the normals must be free of noise."""
    library, device, network = _load_denoiser()
    images = {"color": color, "albedo": albedo, "normal": normal, "output": np.empty_like(color)}
    images = {name: np.ascontiguousarray(image, np.float32) for name, image in images.items()}
    height, width = color.shape[:2]
    for name, image in images.items():
        shape = map(ctypes.c_size_t, (width, height, 0, 0, 0))
        library.oidnSetSharedFilterImage(network, name.encode(), image.ctypes, FLOAT3, *shape)
    library.oidnCommitFilter(network)
    library.oidnExecuteFilter(network)
    message = ctypes.c_char_p()
    if library.oidnGetDeviceError(device, ctypes.byref(message)):
        raise RuntimeError(f"OpenImageDenoise failed: {message.value!r}")
    return images["output"]


@cache
def _load_denoiser() -> tuple[ctypes.CDLL, ctypes.c_void_p, ctypes.c_void_p]:
    package = Path(bpy.utils.resource_path("LOCAL")).parent
    library = ctypes.CDLL(str(min(package.rglob("*OpenImageDenoise.*"))))
    library.oidnNewDevice.restype = library.oidnNewFilter.restype = ctypes.c_void_p
    device = ctypes.c_void_p(library.oidnNewDevice(CPU_DEVICE))
    library.oidnSetDeviceInt(device, b"numThreads", session.current.threads)
    library.oidnSetDeviceBool(device, b"setAffinity", False)
    library.oidnCommitDevice(device)
    network = ctypes.c_void_p(library.oidnNewFilter(device, b"RT"))
    library.oidnSetFilterBool(network, b"hdr", True)
    library.oidnSetFilterBool(network, b"cleanAux", True)
    library.oidnSetFilterInt(network, b"quality", HIGH_QUALITY)
    library.oidnSetFilterInt(network, b"maxMemoryMB", MAX_MEMORY_MEGABYTES)
    return library, device, network
