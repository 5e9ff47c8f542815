"""Opens a user's scene file: imports it, surveys it, and lights it if it is dark."""

from dataclasses import replace

import bpy
import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.geometry_origins import record_geometry
from assets_manifest.names import infer_category, infer_name_from_label
from blender_scripts.importing.coincident_faces import separate_scene_faces
from blender_scripts.importing.importer import import_scene
from blender_scripts.importing.unlit_materials import (
    convert_unlit_materials,
    expose_unlit_materials,
    find_emitters,
)
from blender_scripts.scene.relighting import add_lighting_if_dark
from blender_scripts.scene.surfaces import read_surfaces
from engine.geometry.additions import extend_scene_map
from engine.geometry.camera import UP
from engine.geometry.rays import MISS
from engine.geometry.scene_map import STRUCTURE, SceneMap, SceneObject
from engine.geometry.support import find_supports
from engine.scene_analysis.survey.scene_survey import SceneSurvey, survey_scene


def open_scene_file(asset: Asset) -> SceneMap:
    """Replaces the current scene. A pure function of the asset; raises AssetError if it cannot be used."""
    import_scene(asset)
    surfaces = read_surfaces()
    survey = survey_scene(surfaces, infer_name_from_label, asset.focus)
    record_geometry(asset, surfaces.vertices, surfaces.triangles)
    scene = SceneMap(
        surfaces,
        survey.triangle_object_indices,
        _describe_objects(survey),
        survey.camera_region,
        indoors=survey.space.kind == "room",
        # A name with a category is an object's: a file called barn.glb may hold a whole farm.
        scene_type=None if infer_category(asset.name) else asset.name,
        credits=(asset.credit,),
        units_per_meter=surfaces.compute_bounds().diagonal / float(np.linalg.norm(asset.size))
        if asset.size
        else survey.units_per_meter,
    )
    scene = separate_scene_faces(scene, survey.space)
    _convert_unlit_objects(scene, survey)
    expose_unlit_materials()
    if ground := add_lighting_if_dark(scene, survey):
        bpy.context.view_layer.update()
        return extend_scene_map(scene, [(read_surfaces(ground), None)])
    return scene


def _describe_objects(survey: SceneSurvey) -> tuple[SceneObject, ...]:
    """Infers supports and attached lights from bounding boxes, since a file declares neither."""
    boxes = [scene_object.bounds for scene_object in survey.objects]
    lights: list[tuple[str, ...]] = [() for _ in boxes]
    for light in bpy.context.scene.objects:
        if light.type == "LIGHT" and light.data.type in ("POINT", "SPOT"):
            position = np.array(light.matrix_world.translation)
            if enclosing := [index for index, box in enumerate(boxes) if box.contains_points(position)]:
                lights[min(enclosing, key=lambda index: boxes[index].diagonal)] += (light.name,)
    return tuple(
        replace(scene_object, category=infer_category(scene_object.name), support=support, lights=names)
        for scene_object, support, names in zip(
            survey.objects, find_supports(boxes, survey.units_per_meter), lights, strict=True
        )
    )


def _convert_unlit_objects(scene: SceneMap, survey: SceneSurvey) -> None:
    """Converts the unlit objects of a lit scene. An unlit floor means baked light, which is kept."""
    surfaces = scene.surfaces
    unlit_names = {name for name in {part.material for part in surfaces.parts} if find_emitters(name)}
    if not unlit_names:
        return
    is_unlit = np.array([part.material in unlit_names for part in surfaces.parts])[surfaces.part]
    floor = scene.rays.cast_rays(survey.space.probes, -UP).triangle
    floor = floor[(floor != MISS) & (scene.triangle_object_indices[floor] == STRUCTURE)]
    if not len(floor) or is_unlit[floor].mean() > 0.5:
        return
    for object_index in np.unique(
        scene.triangle_object_indices[is_unlit & (scene.triangle_object_indices != STRUCTURE)]
    ):
        convert_unlit_materials(surfaces, scene.triangle_object_indices == object_index, is_in_scene=True)
