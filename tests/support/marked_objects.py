"""Object files whose orientation can be measured from rendered pixels."""

import numpy as np
from PIL import Image

from tests.support.boxes import OUTWARD_TRIANGLES, make_box
from tests.support.marked_room import add_material

# The color of each face of the marked block. The nose is on the front face.
FACE_COLORS = {
    "front": (1, 0, 0),
    "rear": (0, 0, 1),
    "left": (0, 1, 0),
    "right": (1, 0, 1),
    "nose": (1, 1, 0),
}
BLOCK_HEIGHT = 0.8


def write_marked_block(bpy, path):
    """Writes a block that faces +X, so its left is +Y."""
    bpy.ops.mesh.primitive_cube_add(location=(0, 0, 0.4), scale=(0.3, 0.3, 0.4))
    block = add_material(bpy, bpy.context.object, (0.3, 0.3, 0.3))
    normals = {"front": (1, 0, 0), "rear": (-1, 0, 0), "left": (0, 1, 0), "right": (0, -1, 0)}
    for slot, (side, normal) in enumerate(normals.items(), start=1):
        add_material(bpy, block, FACE_COLORS[side], glow=0.4)
        next(face for face in block.data.polygons if face.normal.dot(normal) > 0.9).material_index = slot
    bpy.ops.mesh.primitive_cube_add(location=(0.36, 0, 0.5), scale=(0.06, 0.06, 0.08))
    add_material(bpy, bpy.context.object, FACE_COLORS["nose"], glow=0.4)
    return save_blend(bpy, path)


def segment_faces(image, mask):
    """Returns an (H, W) mask of each face's color."""
    levels = image.astype(int)
    masks = {}
    for side, color in FACE_COLORS.items():
        channels = np.array(color, bool)
        lit, unlit = levels[..., channels], levels[..., ~channels]
        masks[side] = mask & (lit.min(axis=-1) - unlit.max(axis=-1) > 40) & (np.ptp(lit, axis=-1) < 40)
    return masks


def write_cylinder(bpy, path, glow=0.0, color=(0.7, 0.1, 0.1)):
    """Writes a rotationally symmetric object."""
    bpy.ops.mesh.primitive_cylinder_add(vertices=64, radius=0.3, depth=0.7)
    add_material(bpy, bpy.context.object, color, glow)
    return save_blend(bpy, path)


def write_glass_block(bpy, path):
    """Writes a glass cube with negligible refraction."""
    bpy.ops.mesh.primitive_cube_add(size=0.6)
    inputs = (
        add_material(bpy, bpy.context.object, (1, 1, 1))
        .data.materials[0]
        .node_tree.nodes["Principled BSDF"]
        .inputs
    )
    for name, value in {"Transmission Weight": 1, "Roughness": 0, "IOR": 1.005}.items():
        inputs[name].default_value = value
    return save_blend(bpy, path)


def write_half_cut_block(path):
    """Writes a 1 m high block whose alpha texture makes the upper half transparent."""
    texture = np.full((64, 4, 4), (200, 30, 30, 255), np.uint8)
    texture[:32, :, 3] = 0
    Image.fromarray(texture).save(path.with_name("cut.png"))
    path.with_name("cut.mtl").write_text("newmtl cut\nmap_Kd cut.png\n")
    corners = make_box((0, 0, 0), (0.8, 1, 0.8)).corners
    lines = ["mtllib cut.mtl", "usemtl cut", *(f"v {x} {y} {z}" for x, y, z in corners)]
    lines += [f"vt 0.5 {0.05 + 0.9 * y}" for _, y, _ in corners]
    lines += ["f " + " ".join(f"{index}/{index}" for index in face + 1) for face in OUTWARD_TRIANGLES]
    path.write_text("\n".join(lines) + "\n")
    return path


def save_blend(bpy, path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path
