"""Reads image files of any common format, mode and EXIF orientation as sRGB."""

import contextlib
import io
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

from engine.imaging.encoding import decode_image, encode_image
from engine.imaging.sizes import Size

# The format is detected from the content, not from the suffix.
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".avif", ".tif", ".tiff", ".bmp", ".gif")
# Some Pillow builds lack some of these formats.
FORMATS = tuple({name for suffix, name in Image.registered_extensions().items() if suffix in SUFFIXES})
MAX_PIXEL_COUNT = 80_000_000


class UnreadableImageError(Exception):
    """The message completes the sentence "The file ..."."""


def read_rgb_image(
    source: Path | bytes, size: Size | None = None, max_side: int | None = None
) -> tuple[bytes, Size]:
    """Returns the encoded RGB image, resized to `size` or limited to `max_side`, and its original size."""
    try:
        if isinstance(source, Path) and not source.is_file():
            raise UnreadableImageError("is missing, or is not a file")
        content = source if isinstance(source, bytes) else source.read_bytes()
        with Image.open(io.BytesIO(content), formats=FORMATS) as file:
            if file.width * file.height > MAX_PIXEL_COUNT:
                raise Image.DecompressionBombError
            file.load()
            is_plain_rgb = _is_plain_rgb(file)
            image = file.copy() if is_plain_rgb else _convert_to_srgb(ImageOps.exif_transpose(file))
        original_size = image.size
        if size:
            image = image.resize(size, Image.Resampling.LANCZOS)
        elif max_side:
            image.thumbnail((max_side, max_side), Image.Resampling.LANCZOS)
        is_unchanged = is_plain_rgb and image.size == original_size
        return content if is_unchanged else encode_image(np.asarray(image), "png"), original_size
    except Image.DecompressionBombError:
        raise UnreadableImageError(f"has more than {MAX_PIXEL_COUNT // 10**6} megapixels") from None
    except Image.UnidentifiedImageError:
        raise UnreadableImageError("is not an image" if content else "is empty") from None
    except PermissionError:
        raise UnreadableImageError("cannot be read (permission denied)") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise UnreadableImageError("is corrupt or truncated") from None


def get_image_size(image: bytes) -> Size:
    return decode_image(image).size


def _is_plain_rgb(file: Image.Image) -> bool:
    return (
        file.format in ("PNG", "JPEG")
        and file.mode == "RGB"
        and file.getexif().get(ExifTags.Base.Orientation, 1) == 1
        and not {"icc_profile", "transparency"} & file.info.keys()
    )


def _convert_to_srgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip these at 255.
        levels = np.nan_to_num(np.asarray(image, np.float64))
        white_level = 1 if image.mode == "F" and levels.max() < 2 else 65535 if levels.max() > 255 else 255
        return Image.fromarray((levels / white_level * 255).clip(0, 255).round().astype(np.uint8)).convert(
            "RGB"
        )
    profile = image.info.get("icc_profile")
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA")).convert("RGB")
    if profile:
        # Like image viewers, ignore an ICC profile that is corrupt or is for another color mode.
        with contextlib.suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")
