"""Validates a texture from its header."""

import struct
from collections.abc import Callable
from typing import IO

from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, WebPImagePlugin

from assets_manifest.limits import TextureBudget
from engine.errors import AssetError

SUFFIXES = ("png", "jpg", "jpeg", "webp", "tga", "tif", "tiff", "bmp", "exr", "hdr", "dds", "ktx2")
HDRI_SUFFIXES = (".hdr", ".exr")
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
KTX_MAGIC = b"\xabKTX"
KTX2_HEADER = struct.Struct("<12sI4xII")  # identifier, Vulkan format, width, height
KTX2_IDENTIFIER = b"\xabKTX 20\xbb\r\n\x1a\n"
# By Vulkan format: Basis Universal, then 8-bit RGB and RGBA, each linear and sRGB.
KTX2_IMAGE_MODES = {0: "RGBA", 23: "RGB", 29: "RGB", 37: "RGBA", 43: "RGBA"}
# Image.open refuses a 16K texture as a decompression bomb, so the readers are called directly.
HEADER_READERS: dict[bytes, Callable[[IO[bytes]], Image.Image]] = {
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"II*": TiffImagePlugin.TiffImageFile,
    b"MM\0": TiffImagePlugin.TiffImageFile,
}


def check_texture_header(name: str, stream: IO[bytes], budget: TextureBudget) -> None:
    """Formats without an entry in `HEADER_READERS`, except KTX, are checked only after import."""
    magic = stream.read(4)
    stream.seek(0)
    if magic == KTX_MAGIC:
        budget.add_texture(name, *read_ktx2_header(name, stream.read(KTX2_HEADER.size))[1])
    for prefix, read_header in HEADER_READERS.items():
        if magic.startswith(prefix):
            try:
                budget.add_texture(name, *read_header(stream).size)
            except (OSError, SyntaxError, ValueError) as error:
                raise create_corrupt_texture_error(name) from error


def read_ktx2_header(name: str, content: bytes) -> tuple[str, tuple[int, int]]:
    """Returns the Pillow mode and the size of the decoded texture."""
    if len(content) < KTX2_HEADER.size:
        raise create_corrupt_texture_error(name)
    identifier, vulkan_format, width, height = KTX2_HEADER.unpack_from(content)
    if identifier != KTX2_IDENTIFIER or vulkan_format not in KTX2_IMAGE_MODES:
        raise AssetError(
            "ktx2_texture",
            f"its texture {name} is KTX, but not KTX2 with Basis Universal or 8-bit RGB data; "
            "convert it to PNG",
        )
    return KTX2_IMAGE_MODES[vulkan_format], (width, height)


def create_corrupt_texture_error(name: str) -> AssetError:
    return AssetError(
        "corrupt_texture",
        f"its texture {name} is not an image that Blender can read; save it again as PNG or JPEG",
    )
