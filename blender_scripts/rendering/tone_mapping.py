"""Converts linear light to display pixels with Blender's AgX, once the exposure is known."""

from functools import cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from blender_scripts.bundled import PyOpenColorIO
from engine.arrays import Array

# Plain AgX is flatter than any camera's JPEG.
LOOK = "AgX - Medium High Contrast"


def apply_tone_mapping(color: Array, exposure: float) -> Array:
    """(H, W, 3) uint8 sRGB from (H, W, 3) linear light and an exposure in stops."""
    pixels = np.ascontiguousarray(color * 2.0**exposure, np.float32)
    _load_agx_processor().applyRGB(pixels)
    return (pixels.clip(0, 1) * 255 + 0.5).astype(np.uint8)


@cache
def _load_agx_processor() -> Any:
    directory = Path(bpy.utils.system_resource("DATAFILES", path="colormanagement"))
    config = PyOpenColorIO.Config.CreateFromFile(str(directory / "config.ocio"))
    view = PyOpenColorIO.LegacyViewingPipeline()
    view.setDisplayViewTransform(PyOpenColorIO.DisplayViewTransform("scene_linear", "sRGB", "AgX"))
    view.setLooksOverrideEnabled(True)
    view.setLooksOverride(LOOK)
    return view.getProcessor(config).getDefaultCPUProcessor()
