"""Contact sheets: pages of captioned previews."""

import io
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

PREVIEW_PIXELS = 160
COLUMN_COUNT, ROW_COUNT = 10, 6
LINE_PIXELS, CAPTION_LINE_COUNT, GAP_PIXELS = 13, 2, 4
CELL_PIXELS = PREVIEW_PIXELS + GAP_PIXELS, PREVIEW_PIXELS + CAPTION_LINE_COUNT * LINE_PIXELS + 2 * GAP_PIXELS
MAX_LINE_CHARACTERS = 26


@dataclass(frozen=True)
class ContactSheetTile:
    file_name: str
    caption: str
    preview: bytes | None
    error_text: str = ""


def write_contact_sheets(tiles: Iterable[ContactSheetTile], output_directory: Path) -> list[Path]:
    """Replaces the contact sheets in `output_directory`, with one page in memory at a time."""
    for old_page in output_directory.glob("contact-sheet-*.jpg"):
        old_page.unlink()
    pages: list[Path] = []
    remaining = iter(tiles)
    while page_tiles := list(islice(remaining, COLUMN_COUNT * ROW_COUNT)):
        pages.append(output_directory / f"contact-sheet-{len(pages) + 1:03}.jpg")
        _draw_page(page_tiles).save(pages[-1], quality=88)
    return pages


def _draw_page(tiles: list[ContactSheetTile]) -> Image.Image:
    column_count, row_count = min(len(tiles), COLUMN_COUNT), -(-len(tiles) // COLUMN_COUNT)
    page = Image.new(
        "RGB", (column_count * CELL_PIXELS[0] + GAP_PIXELS, row_count * CELL_PIXELS[1] + GAP_PIXELS), "white"
    )
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(11)
    for index, tile in enumerate(tiles):
        x, y = (
            GAP_PIXELS + index % COLUMN_COUNT * CELL_PIXELS[0],
            GAP_PIXELS + index // COLUMN_COUNT * CELL_PIXELS[1],
        )
        if tile.preview:
            page.paste(Image.open(io.BytesIO(tile.preview)), (x, y))
        else:
            draw.rectangle((x, y, x + PREVIEW_PIXELS - 1, y + PREVIEW_PIXELS - 1), "mistyrose")
            error_text = textwrap.fill(tile.error_text, MAX_LINE_CHARACTERS, max_lines=10)
            draw.multiline_text((x + GAP_PIXELS, y + GAP_PIXELS), error_text, "darkred", font)
        lines = (
            (tile.file_name[-MAX_LINE_CHARACTERS:], "black"),
            (tile.caption[:MAX_LINE_CHARACTERS], "dimgray"),
        )
        for line_index, (text, color) in enumerate(lines):
            draw.text((x, y + PREVIEW_PIXELS + 2 + line_index * LINE_PIXELS), text, color, font)
    return page
