"""The system libraries that bpy links against and slim images lack.

The Makefile runs this file before anything is installed, so it imports only the standard library at first.
"""

import ctypes
import sys

DEBIAN_PACKAGES = {
    "libGL.so.1": "libgl1",
    "libICE.so.6": "libice6",
    "libSM.so.6": "libsm6",
    "libX11.so.6": "libx11-6",
    "libXext.so.6": "libxext6",
    "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6",
    "libXrender.so.1": "libxrender1",
    "libxkbcommon.so.0": "libxkbcommon0",
}


def list_missing_packages() -> list[str]:
    if sys.platform != "linux":
        return []
    return [package for library, package in DEBIAN_PACKAGES.items() if not _can_load_library(library)]


def require_system_libraries() -> None:
    from engine.errors import DatagenError

    if missing := list_missing_packages():
        raise DatagenError(f"Blender needs system libraries. Run: sudo apt install {' '.join(missing)}")


def _can_load_library(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    print(*list_missing_packages())
