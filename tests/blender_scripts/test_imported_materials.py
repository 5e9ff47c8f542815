"""Renders imported materials and overlapping faces under a uniform white sky."""

import numpy as np
import pytest
from PIL import Image

from engine.geometry.camera import Camera
from tests.model_files import encode_png, load_single_asset, write_obj

WALL = {"vertices": [(-1, 0, 0), (1, 0, 0), (1, 2, 0), (-1, 2, 0)], "faces": [(0, 1, 2, 3)]}


@pytest.fixture
def import_and_render(blender):
    from blender_scripts.importing.importer import import_object, read_surfaces
    from blender_scripts.rendering.renderer import Renderer

    def render_file(path):
        """Returns the surfaces, and a frame that the object fills."""
        surfaces = read_surfaces(import_object(load_single_asset(path)))
        blender.context.scene.world = blender.data.worlds.new("white")
        blender.context.scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (1, 1, 1, 1)
        camera = Camera.create_look_at(np.array([0.0, -5, 1]), np.array([0, 0, 1]), 10, (16, 16))
        return surfaces, Renderer("standard").render(camera)

    return render_file


@pytest.mark.parametrize("setting", ["Metallic", "Transmission Weight"])
def test_metal_and_glass_are_not_black(blender, blender_session, import_and_render, tmp_path, setting):
    blender.ops.mesh.primitive_uv_sphere_add()
    material = blender.data.materials.new("shiny")
    shader = material.node_tree.nodes["Principled BSDF"]
    shader.inputs[setting].default_value, shader.inputs["Roughness"].default_value = 1, 0
    blender.context.object.data.materials.append(material)
    blender.ops.export_scene.gltf(filepath=str(tmp_path / "ball.glb"))
    blender_session.clear_scene()
    assert import_and_render(tmp_path / "ball.glb")[1].color.min() > 0.5


@pytest.mark.parametrize("material", ["map_Kd clear.png", "Kd 1 0 0\nmap_d black.jpg"])
def test_cutout_holes_have_no_color_or_depth(import_and_render, tmp_path, material):
    (tmp_path / "clear.png").write_bytes(encode_png((255, 0, 0, 0)))
    Image.new("L", (4, 4)).save(tmp_path / "black.jpg")
    surfaces, frame = import_and_render(write_obj(tmp_path / "leaf.obj", material, **WALL))
    assert surfaces.see_through.all()
    assert np.isinf(frame.depth).all()
    assert frame.color.mean(axis=(0, 1)) == pytest.approx([1, 1, 1], abs=0.05)


def test_unused_alpha_channel_leaves_surface_opaque(import_and_render, tmp_path):
    (tmp_path / "red.png").write_bytes(encode_png((255, 0, 0, 255)))
    surfaces, frame = import_and_render(write_obj(tmp_path / "wall.obj", "map_Kd red.png", **WALL))
    assert not surfaces.see_through.any()
    assert frame.color[..., 0].mean() > 0.8 > 0.2 > frame.color[..., 1].mean()


def test_translucent_surface_has_depth(import_and_render, tmp_path):
    _, frame = import_and_render(write_obj(tmp_path / "veil.obj", "Kd 1 0 0\nd 0.3", **WALL))
    assert frame.color[..., 1].mean() == pytest.approx(0.7, abs=0.1)
    assert frame.depth == pytest.approx(np.full((16, 16), 5), abs=1e-3)


def test_coplanar_label_is_visible_and_not_black(import_and_render, tmp_path):
    label = "v -.7 .3 0\nv .7 .3 0\nv .7 1.7 0\nv -.7 1.7 0\nusemtl label\nf 5 6 7 8\n"
    path = write_obj(tmp_path / "sign.obj", "Kd 1 0 0\nnewmtl label\nKd 0 1 0", **WALL)
    path.write_text(path.read_text() + label)
    surfaces, frame = import_and_render(path)
    assert frame.color[..., 1].mean() > 0.7 > 0.1 > frame.color[..., 0].mean()
    assert surfaces.compute_bounds().size == pytest.approx([2, 0, 2], abs=1e-3)
