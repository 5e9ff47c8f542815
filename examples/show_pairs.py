"""Draws sample pairs of a run, with their masks, boxes and focus points: show_pairs.py RUN OUT.png"""

import sys

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import datagen

TILE_PIXELS, ROW_COUNT = 256, 6


def draw_annotations(pair: datagen.Pair, view: datagen.View) -> Image.Image:
    pixels = np.array(view.image)
    if (mask := view.mask) is not None:
        pixels[mask] = pixels[mask] // 2 + np.array([0, 64, 127], np.uint8)
    image = Image.fromarray(pixels)
    draw = ImageDraw.Draw(image)
    if view.box:
        x0, y0, x1, y1 = view.box
        draw.rectangle((x0, y0, x1 - 1, y1 - 1), outline="yellow")
    if view.camera and (focus := pair.row["focus_point"]):
        (x, y), _ = view.camera.project(np.array(focus))
        draw.circle((x, y), 3, fill="white")
    return image


def main(run_directory: str, output_path: str) -> None:
    run = datagen.open_run(run_directory)
    pairs = [run[index] for index in np.unique(np.linspace(0, len(run) - 1, ROW_COUNT, dtype=int))]
    contact_sheet = Image.new("RGB", (2 * TILE_PIXELS, len(pairs) * TILE_PIXELS))
    for row, pair in enumerate(pairs):
        print(pair.id, pair.instruction_human or pair.instruction)
        source_image = draw_annotations(pair, pair.source) if pair.source else pair.references[0]
        for column, image in enumerate([source_image, draw_annotations(pair, pair.target)]):
            contact_sheet.paste(
                ImageOps.contain(image, (TILE_PIXELS, TILE_PIXELS)), (column * TILE_PIXELS, row * TILE_PIXELS)
            )
    contact_sheet.save(output_path)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
