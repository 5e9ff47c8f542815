"""A .blend file is measured with its render settings, and none of its scripts run."""

import numpy as np
import pytest

from assets_manifest import limits
from engine.errors import AssetError
from engine.geometry.camera import Camera
from engine.geometry.rays import MISS, RayCaster
from engine.geometry.visibility import find_visible_triangles
from tests.model_files import load_single_asset


@pytest.fixture(params=["scene", "object"])
def reload(request, blender, blender_session, tmp_path):
    """Saves the scene, imports it into an empty one, and returns its surfaces."""
    from blender_scripts.importing import importer as importing

    def save_and_import(before_import=lambda: None):
        blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
        blender_session.clear_scene()
        before_import()
        getattr(importing, f"import_{request.param}")(load_single_asset(tmp_path / "a.blend"))
        return importing.read_surfaces()

    return save_and_import


def add_cube(bpy, name, collection=None, x=0):
    bpy.ops.mesh.primitive_cube_add(size=1, location=(x, 0, 0))
    scene_object = bpy.context.object
    scene_object.name = name
    if collection:
        bpy.context.scene.collection.objects.unlink(scene_object)
        collection.objects.link(scene_object)
    return scene_object


def add_layer_collection(bpy, name):
    bpy.context.scene.collection.children.link(bpy.data.collections.new(name))
    return bpy.context.view_layer.layer_collection.children[name]


def test_visibility_uses_render_settings(blender, reload):
    add_cube(blender, "shown 1", x=2).hide_viewport = True
    add_cube(blender, "shown 2", x=4).hide_set(True)
    add_cube(blender, "hidden 1").hide_render = True
    for x, name in enumerate(("shown 3", "shown 4", "hidden 2", "hidden 3")):
        add_cube(blender, name, add_layer_collection(blender, name).collection, x=6 + 2 * x)
    layers = blender.context.view_layer.layer_collection.children
    layers["shown 3"].hide_viewport = layers["shown 4"].collection.hide_viewport = True
    layers["hidden 2"].exclude = layers["hidden 3"].collection.hide_render = True
    assert sorted(part.object_path[-1] for part in reload().parts) == [f"shown {n}" for n in (1, 2, 3, 4)]


def test_modifiers_use_render_settings(blender, reload):
    scene_object = add_cube(blender, "cube")
    smooth = scene_object.modifiers.new("smooth", "SUBSURF")
    smooth.levels, smooth.render_levels = 0, 2
    scene_object.modifiers.new("twice", "ARRAY").show_viewport = False
    scene_object.modifiers.new("preview only", "DECIMATE").show_render = False
    scene_object.modifiers["preview only"].ratio = 0.1
    assert len(reload().triangles) == 12 * 4**2 * 2


def test_geometry_nodes_take_their_render_branch(blender, reload):
    tree = blender.data.node_groups.new("proxy", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    kinds = ("GeometryNodeIsViewport", "GeometryNodeMeshCube", "GeometryNodeSwitch", "NodeGroupOutput")
    is_viewport, box, switch, output = map(tree.nodes.new, kinds)
    switch.input_type = "GEOMETRY"
    tree.links.new(is_viewport.outputs[0], switch.inputs["Switch"])
    tree.links.new(box.outputs["Mesh"], switch.inputs["False"])
    tree.links.new(switch.outputs[0], output.inputs[0])
    add_cube(blender, "cube").modifiers.new("proxy", "NODES").node_group = tree
    assert len(reload().triangles) == 12


def test_instances_and_curves_count_once_each(blender, reload):
    source = add_layer_collection(blender, "source")
    add_cube(blender, "cube", source.collection)
    source.exclude = True
    for x in (0, 9):
        blender.ops.object.collection_instance_add(collection="source", location=(x, 0, 0))
    blender.ops.curve.primitive_bezier_circle_add(radius=0.3, location=(4, 0, 0))
    blender.context.object.data.extrude = 0.1
    surfaces = reload()
    assert len(surfaces.parts) == 3
    assert surfaces.compute_bounds().size == pytest.approx([10, 1, 1])


def test_excessive_subdivision_is_rejected_before_evaluation(blender, reload):
    blender.ops.mesh.primitive_monkey_add()
    blender.context.object.modifiers.new("smooth", "SUBSURF").render_levels = 11
    with pytest.raises(AssetError) as raised:
        reload()
    assert raised.value.reason == "too_many_triangles"


def test_scripts_and_python_drivers_never_run(blender, reload, tmp_path):
    statement = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    script = blender.data.texts.new("startup.py")
    script.write(statement)
    script.use_module = True
    add_cube(blender, "cube").driver_add("location", 0).driver.expression = f"{statement} or 0"

    def allow_scripts():
        (tmp_path / "ran").unlink(missing_ok=True)
        blender.context.preferences.filepaths.use_scripts_auto_execute = True

    assert len(reload(allow_scripts).triangles) == 12
    assert not (tmp_path / "ran").exists()


def test_missing_library_error_names_file(blender, blender_session, reload, tmp_path):
    library = tmp_path / "props.blend"
    blender.data.libraries.write(str(library), {add_cube(blender, "prop")})
    blender_session.clear_scene()
    with blender.data.libraries.load(str(library), link=True) as (_, linked):
        linked.objects = ["prop"]
    blender.context.scene.collection.objects.link(linked.objects[0])
    add_cube(blender, "own", x=3)
    with pytest.raises(AssetError, match=r"props\.blend is missing"):
        reload(library.unlink)


def test_unconnected_missing_texture_is_ignored(blender, reload):
    material = blender.data.materials.new("paint")
    material.node_tree.nodes.new("ShaderNodeTexImage").image = image = blender.data.images.new("old", 1, 1)
    image.source, image.filepath = "FILE", "//gone.png"
    add_cube(blender, "cube").data.materials.append(material)
    assert [part.material for part in reload().parts] == ["paint"]


def test_scene_keeps_world_and_units_and_object_is_converted_to_meters(blender, tmp_path):
    from blender_scripts.importing import importer as importing

    add_cube(blender, "cube")
    blender.context.scene.unit_settings.scale_length = 0.01
    blender.context.scene.world = blender.data.worlds.new("dusk")
    blender.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    importing.import_scene(load_single_asset(tmp_path / "a.blend"))
    assert blender.context.scene.world.name == "dusk"
    assert importing.read_surfaces().compute_bounds().size == pytest.approx([1, 1, 1])
    with pytest.raises(AssetError, match="current blend file"):
        importing.import_object(load_single_asset(tmp_path / "a.blend"))
    (tmp_path / "b.blend").write_bytes((tmp_path / "a.blend").read_bytes())
    root = importing.import_object(load_single_asset(tmp_path / "b.blend"))
    assert importing.read_surfaces(root).compute_bounds().size == pytest.approx([0.01] * 3)


@pytest.mark.parametrize("effect", ["displacement", "holdout", "held-out layer", "catcher"])
def test_rendered_image_matches_triangles(blender, reload, effect):
    from blender_scripts.rendering.renderer import Renderer
    from blender_scripts.scene.backdrops import set_uniform_light

    props = add_layer_collection(blender, "props")
    scene_object = add_cube(blender, "box", props.collection)
    scene_object.is_holdout, scene_object.is_shadow_catcher = effect == "holdout", effect == "catcher"
    props.holdout = effect == "held-out layer"
    if effect == "displacement":
        material = blender.data.materials.new("swollen")
        scene_object.data.materials.append(material)
        material.displacement_method, tree = "BOTH", material.node_tree
        displacement = tree.nodes.new("ShaderNodeDisplacement")
        displacement.inputs["Height"].default_value, displacement.inputs["Scale"].default_value = 1, 0.5
        tree.links.new(displacement.outputs[0], tree.get_output_node("CYCLES").inputs["Displacement"])
    box = reload().compute_bounds()
    set_uniform_light((1, 1, 1))
    camera = Camera.create_look_at(box.center - np.array([0, 4, 0]), box.center, 40, (32, 32))
    frame = Renderer("draft").render(camera)
    is_hit = np.isfinite(frame.depth)
    np.testing.assert_allclose(frame.depth[is_hit], 3.5, atol=1e-3)
    assert is_hit.sum() == 12**2 and frame.color[16, 16].mean() > 0.2 and frame.alpha[16, 16] == 1


def make_red_material(bpy, shader="ShaderNodeBsdfDiffuse"):
    material = bpy.data.materials.new("red")
    tree = material.node_tree
    node = tree.nodes.new(shader)
    node.inputs["Color"].default_value = (0.9, 0, 0, 1)
    tree.links.new(node.outputs[0], tree.get_output_node("CYCLES").inputs["Surface"])
    return material


def add_node_geometry(bpy, owner, kind, material):
    """Geometry Nodes that add a hair object or a point to `owner`, or a point at each of its vertices."""
    tree = bpy.data.node_groups.new("fur", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    source, join, output = map(
        tree.nodes.new, ("NodeGroupInput", "GeometryNodeJoinGeometry", "NodeGroupOutput")
    )
    if "hair" in kind:
        bpy.ops.object.curves_random_add()
        hair = bpy.context.object
        hair.data.materials.append(material)
        hair.hide_render = "hidden" in kind
        added = tree.nodes.new("GeometryNodeObjectInfo")
        added.inputs["Object"].default_value, added.inputs["As Instance"].default_value = hair, True
        if not hair.hide_render:
            bpy.context.scene.collection.objects.unlink(hair)
    else:
        points, added = map(tree.nodes.new, ("GeometryNodePoints", "GeometryNodeSetMaterial"))
        points.inputs["Position"].default_value, points.inputs["Radius"].default_value = (0, 0, 0.7), 0.2
        added.inputs["Material"].default_value = material
        tree.links.new(points.outputs[0], added.inputs[0])
    if "instanced" in kind:
        instances = tree.nodes.new("GeometryNodeInstanceOnPoints")
        tree.links.new(source.outputs[0], instances.inputs["Points"])
        tree.links.new(added.outputs[0], instances.inputs["Instance"])
        added = instances
    tree.links.new(next(socket for socket in added.outputs if socket.type == "GEOMETRY"), join.inputs[0])
    for start, end in ((source, join), (join, output)):
        tree.links.new(start.outputs[0], end.inputs[0])
    owner.modifiers.new("fur", "NODES").node_group = tree


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    [
        "node hair",
        "hidden node hair",
        "node points",
        "instanced points",
        "curves",
        "point cloud",
        "particles",
    ],
)
def test_hair_and_points_keep_color_and_are_in_mask(blender, reload, kind):
    from blender_scripts.rendering.renderer import Renderer
    from blender_scripts.scene.backdrops import set_uniform_light

    box = add_cube(blender, "box")
    box.data.materials.append(blender.data.materials.new("grey"))
    red = make_red_material(
        blender, "ShaderNodeBsdfHairPrincipled" if kind == "curves" else "ShaderNodeBsdfDiffuse"
    )
    if kind == "particles":
        box.data.materials.append(red)
        settings = box.modifiers.new("fur", "PARTICLE_SYSTEM").particle_system.settings
        settings.type, settings.count, settings.material = "HAIR", 60, 2
        settings.hair_length, settings.radius_scale = 0.6, 0.3
    elif kind in {"curves", "point cloud"}:
        (
            blender.ops.object.curves_random_add
            if kind == "curves"
            else blender.ops.object.pointcloud_random_add
        )()
        blender.context.object.data.materials.append(red)
    else:
        add_node_geometry(blender, box, kind, red)
    surfaces = reload()
    set_uniform_light((1, 1, 1))
    center = surfaces.compute_bounds().center
    camera = Camera.create_look_at(center - np.array([0.3, 4, 0]), center, 40, (48, 48))
    frame = Renderer("draft").render(camera)
    is_hit = np.isfinite(frame.depth)
    triangles = find_visible_triangles(
        RayCaster(surfaces), camera, camera.pixel_grid()[is_hit], frame.depth[is_hit]
    )
    assert np.mean(triangles == MISS) < 0.01, "more than the rays that graze a strand"
    is_red = np.array([part.material == "red" for part in surfaces.parts])[surfaces.part]
    assert np.count_nonzero(~is_red) == 12
    assert is_red[triangles].sum() > 20
    color = frame.color[is_hit][is_red[triangles]].mean(axis=0)
    assert color[0] > 1.5 * color[1]


def test_hair_above_triangle_limit_is_rejected_before_conversion(blender, reload, monkeypatch):
    add_cube(blender, "box")
    blender.ops.object.curves_random_add()
    monkeypatch.setattr(limits, "MAX_TRIANGLE_COUNT", 1000)
    monkeypatch.setattr("blender_scripts.importing.hair_and_points._build_conversion", None)
    with pytest.raises(AssetError) as raised:
        reload()
    assert raised.value.reason == "too_many_triangles"


def test_instanced_particle_hair_keeps_children_and_root_color(blender, reload):
    from blender_scripts.rendering.renderer import Renderer
    from blender_scripts.scene.backdrops import set_uniform_light

    source = add_layer_collection(blender, "source")
    box = add_cube(blender, "box", source.collection)
    box.data.materials.append(blender.data.materials.new("grey"))
    box.data.materials.append(material := blender.data.materials.new("fur"))
    coordinates = material.node_tree.nodes.new("ShaderNodeTexCoord")
    material.node_tree.links.new(
        coordinates.outputs["UV"], material.node_tree.nodes["Principled BSDF"].inputs[0]
    )
    settings = box.modifiers.new("fur", "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.material, settings.hair_length = "HAIR", 20, 2, 0.6
    settings.child_type, settings.child_percent, settings.rendered_child_count = "INTERPOLATED", 1, 5
    settings.radius_scale, settings.render_step = 0.3, 2
    source.exclude = True
    blender.ops.object.collection_instance_add(collection="source", location=(5, 0, 0))
    surfaces = reload()
    assert len(surfaces.triangles) >= 12 + 20 * 5 * 4 * 6
    assert surfaces.compute_bounds().size == pytest.approx([2.2] * 3, abs=0.3)
    set_uniform_light((1, 1, 1))
    center = surfaces.compute_bounds().center
    frame = Renderer("draft").render(
        Camera.create_look_at(center - np.array([0, 4, 0]), center, 30, (32, 32))
    )
    red, _, blue = frame.color[frame.depth < 3.4].mean(axis=0)
    assert red > 2 * blue
