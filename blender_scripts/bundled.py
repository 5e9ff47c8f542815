"""Libraries that ship inside bpy, and so match its files and its colors exactly."""

import ctypes
from functools import cache
from pathlib import Path

import bpy

bpy.utils.expose_bundled_modules()

import OpenImageIO  # noqa: E402
import PyOpenColorIO  # noqa: E402

__all__ = ["OpenImageIO", "PyOpenColorIO", "load_bundled_library"]


@cache
def load_bundled_library(name: str) -> ctypes.CDLL:
    """The shared library `libNAME` of the bpy wheel."""
    directory = Path(bpy.utils.resource_path("LOCAL")).parent / "lib"
    return ctypes.CDLL(str(min(directory.glob(f"lib{name}.*"))))
