"""Checks that can run only after a file is imported into Blender."""

import io
from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np

from assets_manifest import limits
from assets_manifest.formats.header import create_missing_file_error, is_file, list_udim_tiles
from assets_manifest.textures import check_texture_header, create_corrupt_texture_error
from blender_scripts.scene.surfaces import create_no_geometry_error, is_rendered
from engine.errors import AssetError

OUTPUT_NODES = {"OUTPUT_MATERIAL", "OUTPUT_WORLD", "GROUP_OUTPUT"}
# Loose vertices below this count, or this fraction of all vertices, are modeling artifacts.
MIN_POINT_COUNT, MIN_POINT_FRACTION = 100, 0.1


def check_scene() -> None:
    """Raises AssetError if the current scene is incomplete, empty, too large, or has an invalid texture."""
    for library in bpy.data.libraries:
        if any(data_block.is_missing for data_block in library.users_id):
            raise create_missing_file_error(library.filepath, is_texture=False)
    triangle_count = 0
    shader_owners = {bpy.context.scene.world}
    checked_meshes = set()
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        scene_object = instance.object
        if scene_object.type == "MESH" and is_rendered(instance):
            triangle_count += len(scene_object.data.loops) - 2 * len(scene_object.data.polygons)
            limits.check_triangles(triangle_count)
            shader_owners.update(
                slot.material.original for slot in scene_object.material_slots if slot.material
            )
            if scene_object.data.as_pointer() not in checked_meshes:
                checked_meshes.add(scene_object.data.as_pointer())
                _check_finite_coordinates(scene_object)
    if not triangle_count:
        raise create_no_geometry_error()
    images = {
        image
        for data_block in shader_owners
        if data_block and data_block.node_tree
        for image in _iter_connected_images(data_block.node_tree)
    }
    _check_images(sorted(images, key=lambda image: image.name))


def check_loose_points(path: Path) -> None:
    """Raises AssetError for a point cloud imported as bare vertices, which Cycles does not render."""
    if path.suffix.lower() == ".blend":
        return  # Blender did not render them for the author either
    vertex_count = point_count = 0
    for mesh in {
        scene_object.data
        for scene_object in bpy.context.scene.objects
        if scene_object.type == "MESH" and not scene_object.hide_render
    }:
        vertex_count += len(mesh.vertices)
        # Outside glTF, a vertex that no face uses is not a point.
        if not mesh.polygons or path.suffix.lower() in {".glb", ".gltf"}:
            edges = np.empty(2 * len(mesh.edges), np.int32)
            mesh.edges.foreach_get("vertices", edges)
            point_count += len(mesh.vertices) - len(np.unique(edges))
    if point_count >= max(MIN_POINT_COUNT, MIN_POINT_FRACTION * vertex_count):
        raise AssetError(
            "unsupported_geometry",
            f"it holds a cloud of {point_count:,} points without a radius; convert it to a mesh or remove it",
        )


def _check_finite_coordinates(scene_object: bpy.types.Object) -> None:
    coordinates = np.empty(len(scene_object.data.vertices) * 3, np.float32)
    scene_object.data.vertices.foreach_get("co", coordinates)
    if not (np.isfinite(coordinates).all() and np.isfinite(scene_object.matrix_world).all()):
        raise AssetError(
            "invalid_geometry",
            f"its mesh {scene_object.name} has coordinates that are not numbers; repair or remove it",
        )


def _iter_connected_images(tree: bpy.types.NodeTree) -> Iterator[bpy.types.Image]:
    """Yields the images connected to an output. An unconnected node may reference a missing file."""
    sources: dict[bpy.types.Node, list[bpy.types.Node]] = {}
    for link in tree.links:
        if not link.is_muted:
            sources.setdefault(link.to_node, []).append(link.from_node)
    connected_nodes = [node for node in tree.nodes if node.type in OUTPUT_NODES]
    for node in connected_nodes:
        connected_nodes += [
            source for source in dict.fromkeys(sources.get(node, ())) if source not in connected_nodes
        ]
        if node.mute:
            continue
        if getattr(node, "image", None):
            yield node.image
        elif node.type == "GROUP" and node.node_tree:
            yield from _iter_connected_images(node.node_tree)


def _check_images(images: list[bpy.types.Image]) -> None:
    file_images = [image for image in images if image.source in {"FILE", "TILED"}]
    # Check headers first, so that no image above the limits is decoded.
    budget = limits.TextureBudget()
    for image in file_images:
        for packed in image.packed_files:
            check_texture_header(image.name, io.BytesIO(packed.packed_file.data), budget)
        for path in (
            ()
            if image.packed_files
            else list_udim_tiles(Path(bpy.path.abspath(image.filepath, library=image.library)))
        ):
            if not is_file(path):
                raise create_missing_file_error(image.filepath or image.name, is_texture=True)
            with path.open("rb") as file:
                check_texture_header(image.name, file, budget)
    budget = limits.TextureBudget()
    for image in file_images:
        if not all(image.size):
            raise create_corrupt_texture_error(image.name)
        budget.add_texture(image.name, *image.size)
        if not image.packed_files:
            image.buffers_free()  # Cycles reads the file itself
