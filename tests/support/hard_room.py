"""A white room with difficult cases for shared lighting. Each patch is a world-space box."""

import numpy as np

from engine.geometry.camera import Camera

PATCHES = {
    "wall": ((-1.9, 1.99, 1.0), (1.9, 2.01, 2.0)),
    "shade behind the thin screen": ((1.21, -0.6, -0.01), (1.5, 0.6, 0.01)),
    "contact shadow": ((-0.32, -0.32, -0.01), (0.32, 0.32, 0.01)),
    "mirror": ((-0.8, 1.89, 0.2), (0.8, 1.91, 1.0)),
    "glass": ((-1.15, -0.25, 0.1), (-0.65, 0.25, 0.55)),
    "cut-out": ((-1.6, 0.99, 0.05), (-0.9, 1.01, 0.75)),
    "normal map": ((-0.3, -1.2, 0.015), (0.3, -0.6, 0.025)),
    "saturated": ((-0.3, -0.3, 0.05), (0.3, 0.3, 0.7)),
}


def create_cameras(size=(64, 48)):
    positions = [(x, -1.9, z) for x in (-0.9, -0.3, 0.6, 1.7) for z in (1.0, 1.5)]
    return [
        Camera.create_look_at(np.array(position), np.array([0, 0, 0.3]), 65, size) for position in positions
    ]


def build_room(bpy):
    def add_primitive(shape, color=(0.85,) * 3, scale=(1, 1, 1), inputs=None, **transform):
        getattr(bpy.ops.mesh, f"primitive_{shape}_add")(**transform)
        bpy.context.object.scale = scale
        material = bpy.data.materials.new(shape)
        bpy.context.object.data.materials.append(material)
        shader = material.node_tree.nodes["Principled BSDF"]
        for name, value in {"Base Color": (*color, 1), "Roughness": 0.6, **(inputs or {})}.items():
            shader.inputs[name].default_value = value
        return material.node_tree, shader

    def add_checker_node(tree, checker_scale):
        node = tree.nodes.new("ShaderNodeTexChecker")
        node.inputs["Scale"].default_value = checker_scale
        tree.links.new(tree.nodes.new("ShaderNodeTexCoord").outputs["UV"], node.inputs["Vector"])
        return node

    upright = (np.pi / 2, 0, 0)
    add_primitive("cube", scale=(2, 2, 1.25), location=(0, 0, 1.25))
    add_primitive("cube", scale=(0.002, 0.9, 0.6), location=(1.2, 0, 0.6))
    add_primitive("cube", (0.8, 0, 0), (0.25,) * 3, location=(0, 0, 0.29))
    mirror, glass = {"Metallic": 1, "Roughness": 0.04}, {"Transmission Weight": 1, "Roughness": 0}
    add_primitive("plane", scale=(0.8, 0.4, 1), inputs=mirror, location=(0, 1.9, 0.6), rotation=upright)
    add_primitive("ico_sphere", (1, 1, 1), (0.25,) * 3, glass, location=(-0.9, 0, 0.3))

    tree, shader = add_primitive(
        "plane", (0.1, 0.5, 0.1), (0.35,) * 3, location=(-1.25, 1, 0.4), rotation=upright
    )
    tree.links.new(add_checker_node(tree, 2).outputs[1], shader.inputs["Alpha"])

    tree, shader = add_primitive("plane", scale=(0.3,) * 3, location=(0, -0.9, 0.02))
    tilts, normals = add_checker_node(tree, 2), tree.nodes.new("ShaderNodeNormalMap")
    tilts.inputs[1].default_value, tilts.inputs[2].default_value = (0.15, 0.5, 0.85, 1), (0.85, 0.5, 0.85, 1)
    tree.links.new(tilts.outputs[0], normals.inputs["Color"])
    tree.links.new(normals.outputs[0], shader.inputs["Normal"])

    bpy.ops.object.light_add(type="AREA", location=(-1.5, -0.5, 2.0), rotation=(0, -0.9, 0))
    bpy.context.object.data.energy = 40


def compute_patch_masks(camera, depth):
    points = camera.position + camera.directions(camera.pixel_grid()) * depth[..., None]
    return {name: ((points >= low) & (points <= high)).all(axis=-1) for name, (low, high) in PATCHES.items()}
