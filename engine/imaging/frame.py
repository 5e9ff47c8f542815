"""The result of a render, and the quality levels."""

from dataclasses import dataclass
from typing import Literal

from engine.arrays import Array

Quality = Literal["draft", "standard", "high", "reference"]
Pass = Literal["depth", "normal"]
Window = tuple[slice, slice]  # rows and columns
SAMPLES: dict[Quality, int] = {"draft": 2, "standard": 8, "high": 32, "reference": 512}


@dataclass(frozen=True, eq=False)
class Frame:
    color: Array  # (H, W, 3) float32 linear Rec. 709 light, before exposure
    depth: Array  # (H, W) float32 planar depth at the pixel's center; inf where nothing was hit
    alpha: Array  # (H, W) float32; `color` is premultiplied by it
    normal: Array | None = None  # (H, W, 3) in the world, at the pixel's center
    edit_mask: Array | None = None  # (H, W) bool, of a local edit: where it may differ from the first frame
