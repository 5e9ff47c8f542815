"""Converts decoded frames to upright sRGB images with square pixels."""

import math
from typing import Any

import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter

from engine.arrays import Array
from engine.errors import AssetError
from engine.imaging.sizes import Size, parse_sizes
from engine.video.color import HDR_TRANSFERS, UNSPECIFIED, convert_to_sdr, needs_conversion

PREVIEW_SIDE_PIXELS = 320  # the longer side of the images that the checks evaluate
MIN_SIDE_PIXELS, MAX_PIXEL_COUNT = 64, 8192 * 4320
MIN_HD_SIDE_PIXELS = 720
IPT_MATRICES = (14, 15)  # ICtCp and IPT-C2, by ITU-T H.273
MEGAPIXEL = 1024 * 1024


class FrameConverter:
    """Converts the frames of one stream that have the size of `first_frame`."""

    def __init__(self, first_frame: Any, pixel_aspect_ratio: float) -> None:
        _validate_frame(first_frame)
        # The size before rotation. The compressed side is upscaled, so that no detail is lost.
        self._size = (
            round(first_frame.width * max(pixel_aspect_ratio, 1)),
            round(first_frame.height / min(pixel_aspect_ratio, 1)),
        )
        if self._size[0] * self._size[1] > MAX_PIXEL_COUNT:
            raise AssetError("unusable_frames", "its frames are larger than 8K; scale it down")
        scale = min(1, PREVIEW_SIDE_PIXELS / max(self._size))
        preview_width, preview_height = (
            max(MIN_SIDE_PIXELS, round(side * scale / 4) * 4) for side in self._size
        )
        self._preview_size = preview_width, preview_height
        matrix = first_frame.side_data.get("DISPLAYMATRIX")
        self._orientation_matrix = (
            np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2] if matrix else np.eye(2)
        )
        self._yuv_matrix = _infer_yuv_matrix(first_frame)
        self._transfer_and_primaries = first_frame.color_trc, first_frame.color_primaries
        self._preview_reformatter = VideoReformatter()

    def convert_to_preview(self, decoded: Any) -> Array:
        """(H, W, 3) uint8. H and W are multiples of 4."""
        return self._apply_orientation(
            self._convert_to_rgb(self._preview_reformatter, decoded, *self._preview_size, "AREA")
        )

    def convert_to_image(self, decoded: Any, size: str | None) -> Array:
        """(H, W, 3) uint8. `size` is the value of --size, and preserves the aspect ratio."""
        if decoded.interlaced_frame:
            decoded = _extract_top_field(decoded)
        pixels = self._convert_to_rgb(VideoReformatter(), decoded, decoded.width, decoded.height, "BICUBIC")
        pixels = self._apply_orientation(_resize_pixels(pixels, self._size))
        return (
            _resize_pixels(pixels, fit_to_size((pixels.shape[1], pixels.shape[0]), size)) if size else pixels
        )

    def _convert_to_rgb(
        self, reformatter: Any, decoded: Any, width: int, height: int, interpolation: str
    ) -> Array:
        def convert_to_format(pixel_format: str) -> Array:
            return reformatter.reformat(
                decoded, width, height, pixel_format, self._yuv_matrix, interpolation=interpolation, threads=1
            ).to_ndarray()

        if needs_conversion(*self._transfer_and_primaries):
            return convert_to_sdr(convert_to_format("rgb48le"), *self._transfer_and_primaries)
        if decoded.format.has_palette or any(component.is_alpha for component in decoded.format.components):
            return _composite_on_white(convert_to_format("rgba"))
        return convert_to_format("rgb24")

    def _apply_orientation(self, pixels: Array) -> Array:
        """Applies the display matrix, including any reflection, which swaps left and right."""
        (x_from_x, y_from_x), (x_from_y, y_from_y) = self._orientation_matrix.astype(float)
        if abs(y_from_x) > abs(x_from_x):
            pixels, x_from_x, y_from_y = cv2.transpose(pixels), x_from_y, y_from_x
        if x_from_x < 0:
            pixels = cv2.flip(pixels, 1)
        return cv2.flip(pixels, 0) if y_from_y < 0 else np.ascontiguousarray(pixels)


def fit_to_size(original_size: Size, size: str) -> Size:
    """Scales `original_size` to fit within `size`. Cropping could cut off the subject."""
    width, height = original_size
    if size == "1mp":
        scale = math.sqrt(MEGAPIXEL / (width * height))
    else:
        max_size = parse_sizes(size)[0]
        scale = min(max_size[0] / width, max_size[1] / height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def _infer_yuv_matrix(first_frame: Any) -> str | None:
    """The YUV matrix that players assume if the stream specifies none."""
    if first_frame.colorspace != UNSPECIFIED:
        return None
    if first_frame.color_trc in HDR_TRANSFERS:
        return "BT2020"
    return "ITU709" if min(first_frame.width, first_frame.height) >= MIN_HD_SIDE_PIXELS else None


def _composite_on_white(rgba: Array) -> Array:
    """The color of a transparent pixel is arbitrary."""
    alpha = cv2.cvtColor(rgba[..., 3], cv2.COLOR_GRAY2RGB)
    return 255 - cv2.multiply(255 - rgba[..., :3], alpha, scale=1 / 255)


def _extract_top_field(decoded: Any) -> Any:
    """The two fields of an interlaced frame have different capture times."""
    graph = Graph()
    source = graph.add_buffer(
        width=decoded.width, height=decoded.height, format=decoded.format, time_base=decoded.time_base
    )
    graph.link_nodes(source, graph.add("field"), graph.add("buffersink")).configure()
    graph.push(decoded)
    return graph.pull()


def _resize_pixels(pixels: Array, size: Size) -> Array:
    if size == (pixels.shape[1], pixels.shape[0]):
        return pixels
    is_downscale = size[0] < pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if is_downscale else cv2.INTER_CUBIC)


def _validate_frame(first_frame: Any) -> None:
    is_dolby_only = (
        "DOVI_METADATA" in {side_data.name for side_data in first_frame.side_data}
        and first_frame.color_trc == UNSPECIFIED
    )
    if is_dolby_only or first_frame.colorspace in IPT_MATRICES:
        raise AssetError(
            "hdr_video",
            "it is Dolby Vision profile 5 or ICtCp, which is not supported; export it as HLG or SDR",
        )
    if min(first_frame.width, first_frame.height) < MIN_SIDE_PIXELS:
        raise AssetError(
            "unusable_frames",
            f"its frames are {first_frame.width}x{first_frame.height}, under {MIN_SIDE_PIXELS} a side",
        )
