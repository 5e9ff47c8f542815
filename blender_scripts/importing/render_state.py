"""Freezes imported data at one frame, and makes the viewport depsgraph match the render depsgraph.

Python can read only the viewport's depsgraph, and a .blend may hide, simplify or subdivide differently there.
"""

from collections.abc import Iterable

import bpy

from assets_manifest import limits

# For each data type, maps viewport settings to the render settings that overwrite them.
VIEWPORT_FROM_RENDER = {
    "Object": {"hide_viewport": "hide_render", "show_instancer_for_viewport": "show_instancer_for_render"},
    "Collection": {"hide_viewport": "hide_render"},
    "MetaBall": {"resolution": "render_resolution"},
    "ParticleSettings": {"child_percent": "rendered_child_count"},
    "SubsurfModifier": {"levels": "render_levels"},
    "MultiresModifier": {"levels": "render_levels"},
    "ScrewModifier": {"steps": "render_steps"},
    "OceanModifier": {"viewport_resolution": "resolution"},
    "RenderSettings": {
        "simplify_subdivision": "simplify_subdivision_render",
        "simplify_child_particles": "simplify_child_particles_render",
    },
}


def freeze_render_state(imported: Iterable[bpy.types.ID]) -> None:
    """The frame is the scene's current one: the saved frame of a .blend, and frame 1 of any other file."""
    scene = bpy.context.scene
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    scene.frame_set(scene.frame_current)
    _copy_render_settings(scene.render)
    _unhide_layer(bpy.context.view_layer.layer_collection)
    for data in imported:
        if getattr(data, "animation_data", None):
            data.animation_data_clear()
        _disable_silhouette_effects(data)
        _copy_render_settings(data)
        if isinstance(data, bpy.types.Object):
            _copy_modifier_render_settings(data)
        elif isinstance(data, bpy.types.Curve):
            data.resolution_u = data.render_resolution_u or data.resolution_u
        elif isinstance(data, bpy.types.ParticleSettings):
            data.display_percentage, data.display_method = 100, "RENDER"
        elif isinstance(data, bpy.types.GeometryNodeTree):
            _set_is_viewport_false(data)
    # Check before the next depsgraph evaluation, which would build the subdivided meshes.
    limits.check_triangles(sum(map(_estimate_subdivided_triangles, bpy.context.view_layer.objects)))


def _disable_silhouette_effects(data: bpy.types.ID) -> None:
    """Disables holdouts, shadow catchers and displacement, since masks and ray casts use only triangles."""
    if isinstance(data, bpy.types.Object):
        data.is_holdout = data.is_shadow_catcher = False
    elif isinstance(data, bpy.types.Material):
        data.displacement_method = "BUMP"


def _copy_render_settings(data: bpy.types.bpy_struct) -> None:
    for viewport, render in VIEWPORT_FROM_RENDER.get(type(data).__name__, {}).items():
        if getattr(data, viewport) != getattr(data, render):
            setattr(data, viewport, getattr(data, render))


def _copy_modifier_render_settings(scene_object: bpy.types.Object) -> None:
    for modifier in scene_object.modifiers:
        modifier.show_viewport = modifier.show_render
        _copy_render_settings(modifier)


def _unhide_layer(layer: bpy.types.LayerCollection) -> None:
    """Clears viewport hiding, which a render ignores, and the flags that require compositing."""
    for flag in ("hide_viewport", "holdout", "indirect_only"):
        if getattr(layer, flag):
            setattr(layer, flag, False)
    for scene_object in layer.collection.objects:
        if scene_object.hide_get():
            scene_object.hide_set(False)
    for child in layer.children:
        if not child.exclude:
            _unhide_layer(child)


def _set_is_viewport_false(tree: bpy.types.GeometryNodeTree) -> None:
    for link in [link for link in tree.links if link.from_node.type == "IS_VIEWPORT"]:
        false_node = tree.nodes.new("FunctionNodeInputBool")
        tree.links.new(false_node.outputs[0], link.to_socket)


def _estimate_subdivided_triangles(scene_object: bpy.types.Object) -> int:
    if scene_object.type != "MESH" or scene_object.hide_render:
        return 0
    levels = sum(
        modifier.levels
        for modifier in scene_object.modifiers
        if modifier.type in {"SUBSURF", "MULTIRES"} and modifier.show_render
    )
    render = bpy.context.scene.render
    if render.use_simplify:
        levels = min(levels, render.simplify_subdivision)
    return len(scene_object.data.polygons) * 4**levels
