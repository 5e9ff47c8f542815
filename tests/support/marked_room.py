"""A room file whose only object has four emissive markers at known positions."""

import numpy as np

# East, north, west and south of the table's center.
MARKERS = {
    "red": (0.3, 0.0, 0.56),
    "green": (0.0, 0.3, 0.56),
    "blue": (-0.3, 0.0, 0.56),
    "magenta": (0.0, -0.3, 0.56),
}
COLORS = {"red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1), "magenta": (1, 0, 1)}


def add_material(bpy, blender_object, color, glow=0.0):
    material = bpy.data.materials.new("paint")
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = (0, 0, 0, 1) if glow else (*color, 1)
    inputs["Specular IOR Level"].default_value = 0
    inputs["Emission Color"].default_value = (*color, 1)
    inputs["Emission Strength"].default_value = glow
    material.cycles.emission_sampling = "NONE"
    blender_object.data.materials.append(material)
    return blender_object


def write_marked_room(bpy, path):
    mesh_ops = bpy.ops.mesh
    mesh_ops.primitive_cube_add(location=(0, 0, 2), scale=(4.5, 4.5, 2))
    add_material(bpy, bpy.context.object, (0.6, 0.6, 0.6)).name = "walls"
    mesh_ops.primitive_cylinder_add(radius=0.45, depth=0.5, location=(0, 0, 0.25))
    table = add_material(bpy, bpy.context.object, (0.3, 0.3, 0.3))
    for name, point in MARKERS.items():
        mesh_ops.primitive_uv_sphere_add(radius=0.05, location=point)
        add_material(bpy, bpy.context.object, COLORS[name], glow=0.35)
    for blender_object in bpy.context.scene.objects:
        blender_object.select_set(blender_object.name != "walls")
    bpy.context.view_layer.objects.active = table
    bpy.ops.object.join()
    table.name = "Round_Table.001"
    lamp = bpy.data.objects.new("lamp", bpy.data.lights.new("lamp", "POINT"))
    lamp.data.energy, lamp.location = 250, (0.5, 0.3, 3.2)
    bpy.context.scene.collection.objects.link(lamp)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)


def compute_color_weights(image, name):
    """Returns each pixel's weight for the marker color `name`, from 0 to 1."""
    color, levels = np.array(COLORS[name], bool), image.astype(float)
    strength = levels[..., color].min(axis=-1) - levels[..., ~color].max(axis=-1)
    return ((strength - 15) / max(strength.max() - 15, 20)).clip(0, 1)


def compute_centroid(weights):
    rows, columns = np.indices(weights.shape) + 0.5
    return np.array([(weights * columns).sum(), (weights * rows).sum()]) / weights.sum()
