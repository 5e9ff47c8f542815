"""Decodes KTX2 textures, which Blender renders pink, with the libktx that bpy ships."""

import ctypes
import io
from collections.abc import Iterable

import bpy
from PIL import Image

from assets_manifest.formats.header import is_file
from assets_manifest.limits import TextureBudget
from assets_manifest.textures import KTX_MAGIC, create_corrupt_texture_error, read_ktx2_header
from blender_scripts.bundled import load_bundled_library
from blender_scripts.importing.relinking import get_file_path, is_external

LOAD_IMAGE_DATA = 1  # KTX_TEXTURE_CREATE_LOAD_IMAGE_DATA_BIT
RGBA32 = 13  # KTX_TTF_RGBA32


def decode_ktx2_images(images: Iterable[bpy.types.Image]) -> None:
    """Packs a PNG into each KTX2 image, and keeps the color space that the importer set."""
    budget = TextureBudget()
    for image in images:
        if image.users and (content := _read_if_ktx(image)):
            budget.add_texture(image.name, *read_ktx2_header(image.name, content)[1])
            png = io.BytesIO()
            decode_ktx2(image.name, content).save(png, "PNG", compress_level=0)
            image.pack(data=png.getvalue(), data_len=png.tell())
            image.buffers_free()


def decode_ktx2(name: str, content: bytes) -> Image.Image:
    """Returns the largest mip level."""
    mode, size = read_ktx2_header(name, content)
    library, texture, offset = load_bundled_library("ktx"), ctypes.c_void_p(), ctypes.c_size_t()
    library.ktxTexture2_NeedsTranscoding.restype = ctypes.c_bool
    library.ktxTexture_GetData.restype = ctypes.c_void_p
    library.ktxTexture_GetDataSize.restype = ctypes.c_size_t
    length = ctypes.c_size_t(len(content))
    if library.ktxTexture2_CreateFromMemory(content, length, LOAD_IMAGE_DATA, ctypes.byref(texture)):
        raise create_corrupt_texture_error(name)
    try:
        byte_count = size[0] * size[1] * len(mode)
        if (
            (
                library.ktxTexture2_NeedsTranscoding(texture)
                and library.ktxTexture2_TranscodeBasis(texture, RGBA32, 0)
            )
            or library.ktxTexture2_GetImageOffset(texture, 0, 0, 0, ctypes.byref(offset))
            or not 0 < byte_count <= library.ktxTexture_GetDataSize(texture) - offset.value
        ):
            raise create_corrupt_texture_error(name)
        pixels = ctypes.string_at(library.ktxTexture_GetData(texture) + offset.value, byte_count)
        return Image.frombytes(mode, size, pixels)
    finally:
        library.ktxTexture2_Destroy(texture)


def _read_if_ktx(image: bpy.types.Image) -> bytes | None:
    if image.packed_file:
        content = image.packed_file.data
        return content if content.startswith(KTX_MAGIC) else None
    if is_external(image) and is_file(path := get_file_path(image)):
        with path.open("rb") as file:
            if file.read(len(KTX_MAGIC)) == KTX_MAGIC:
                return KTX_MAGIC + file.read()
    return None
