"""Renders, and takes the raw passes straight from Cycles' memory.

Python can read a render result only inside the engine. The alternative, an EXR file, costs as much as
a third of an unlit render.
"""

from typing import Any
from unittest.mock import patch

import bpy
import cycles.engine
import numpy as np

from engine.arrays import Array


def render_passes() -> dict[str, Array]:
    """Each pass of the current scene by its name: (H, W, channels), with the top row first.

    With a border set, they hold the border's pixels alone.
    """
    passes: dict[str, Array] = {}
    render = cycles.engine.render

    def render_and_capture(engine: Any, depsgraph: bpy.types.Depsgraph) -> None:
        render(engine, depsgraph)
        result = engine.get_result()
        for render_pass in result.layers[depsgraph.view_layer.name].passes:
            pixels = np.empty((result.resolution_y, result.resolution_x, render_pass.channels), np.float32)
            render_pass.rect.foreach_get(pixels.ravel())
            passes[render_pass.name] = pixels[::-1]

    # Changing Cycles settings does not tag the scene, so persistent data would keep the old values.
    bpy.context.scene.update_tag()
    with patch.object(cycles.engine, "render", render_and_capture):
        bpy.ops.render.render()
    if not passes:
        raise RuntimeError("Cycles returned no render passes")
    return passes
