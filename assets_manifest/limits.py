"""Size limits for an asset. Above them, a worker would run out of memory or time out."""

from engine.errors import AssetError

MAX_BYTES = 8 * 2**30  # a file and its sidecar files
MAX_TRIANGLE_COUNT = 50_000_000  # counting every instance
MAX_TEXTURE_PIXELS = 16_384**2  # one texture
MAX_TOTAL_TEXTURE_PIXELS = 4_000_000_000


def check_bytes(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise AssetError(
            "file_too_large",
            f"it takes {byte_count / 2**30:.1f} GiB and the limit is {MAX_BYTES / 2**30:g} GiB; "
            "split it, or shrink its textures",
        )


def check_triangles(triangle_count: int) -> None:
    if triangle_count > MAX_TRIANGLE_COUNT:
        raise AssetError(
            "too_many_triangles",
            f"it has at least {triangle_count:,} triangles and the limit is {MAX_TRIANGLE_COUNT:,}; "
            "decimate it, or lower its subdivision",
        )


class TextureBudget:
    """Sums the pixels of an asset's textures, and raises AssetError when they exceed a limit."""

    def __init__(self) -> None:
        self._pixel_count = 0

    def add_texture(self, name: str, width: int, height: int) -> None:
        self._pixel_count += width * height
        if width * height > MAX_TEXTURE_PIXELS:
            raise AssetError(
                "texture_too_large",
                f"its texture {name} is {width} x {height} and the limit is {MAX_TEXTURE_PIXELS:,} pixels; "
                "shrink it",
            )
        if self._pixel_count > MAX_TOTAL_TEXTURE_PIXELS:
            raise AssetError(
                "texture_too_large",
                f"its textures hold more than the limit of {MAX_TOTAL_TEXTURE_PIXELS:,} pixels; shrink them",
            )
