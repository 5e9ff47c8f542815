"""Text on signs."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from assets_manifest.builtin.kit.material import WHITE, Color, Material, Texture
from assets_manifest.builtin.kit.mesh import ORIGIN, Mesh, Point
from assets_manifest.builtin.kit.sheets import create_panel
from assets_manifest.builtin.kit.textures import mix_colors
from engine.arrays import Array

LINE_HEIGHT_PIXELS = 48


def create_sign(
    text: str, background: Color, foreground: Color, width: float, height: float, position: Point = ORIGIN
) -> Mesh:
    """A panel with centered lines of `text`, at the largest font size that fits."""
    rows = LINE_HEIGHT_PIXELS * (text.count("\n") + 1)
    texture = Texture(
        _render_text, (text, background, foreground, round(rows * width / height / 8) * 8, rows)
    )
    return create_panel(Material(WHITE, 0.5, texture=texture), width, height, position)


def _render_text(text: str, background: Color, foreground: Color, columns: int, rows: int) -> Array:
    size = min(0.72 * LINE_HEIGHT_PIXELS, 1.3 * columns / max(map(len, text.split("\n"))))
    image = Image.new("L", (columns, rows))
    font = ImageFont.load_default(size)
    ImageDraw.Draw(image).text(
        (columns / 2, rows / 2), text, 255, font, "mm", align="center", stroke_width=round(size / 45)
    )
    return mix_colors(background, foreground, np.asarray(image, np.float32)[::-1] / 255)
