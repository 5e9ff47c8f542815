"""The base of move and rotate: one object in several placements, with one background and camera."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from assets_manifest.object_metadata import (
    ObjectMetadata,
    build_model,
    find_facing_part,
    sample_companion_objects,
)
from engine.core.records import View
from engine.core.scene_state import ObjectModel, SceneState
from engine.credits import BUILTIN_CREDIT
from engine.geometry.placement import ObjectHull
from engine.instructions.objects import format_caption
from engine.planning.placement_plans import PlacementPlan, PlacementRequest, Range
from pipelines.tasks.shared.job_context import JobContext
from pipelines.tasks.shared.props import build_builtin_model
from pipelines.tasks.shared.render_task import RenderTask

COMPANION_PROBABILITY = 0.5


class ObjectDetails(BaseModel):
    """The stored data of a view that pairing needs, in addition to its camera."""

    phrase: str  # the noun phrase that identifies the object, with its article
    place: str | None
    view: str | None
    scale: float
    box_3d: list[list[float]]  # the pixels of the eight corners
    companions: list[str]
    category: str | None = None


class ObjectTask(RenderTask):
    required_inputs = ("objects",)
    rng_name = "shoot"

    def plan_placements(
        self,
        context: JobContext,
        model: ObjectModel,
        metadata: ObjectMetadata,
        fill_range: Range,
        variant_count: int,
        arrange_variants: Callable[[PlacementPlan, ObjectHull], None],
    ) -> list[SceneState]:
        """Loads a background, and returns a state for each placement that `arrange_variants` selects."""
        rng, size, shape = (
            context.rng,
            context.sample_image_size(),
            ObjectHull(model.shape.hull * metadata.scale),
        )
        background_scene = context.load_background(context.job.backgrounds[0], metadata, size, rng)
        has_companions = metadata.name is not None and rng.random() < COMPANION_PROBABILITY
        sources = (
            sample_companion_objects(metadata, background_scene.scene_type, shape.box.size.max(), rng)
            if has_companions
            else []
        )
        companions = list(map(build_builtin_model, sources))
        shapes = [ObjectHull.create_from_vertices(companion.surfaces.vertices) for companion in companions]
        lookalikes = background_scene.find_lookalikes(metadata)
        request = PlacementRequest(
            shape,
            shapes,
            background_scene.tables,
            lookalikes,
            size,
            fill_range,
            background_scene.framing,
            variant_count,
            arrange_variants,
        )
        plan = context.select_placement_plan(background_scene, request, metadata.name, rng)
        context.add_object_credits(background_scene)
        context.add_credits(*([BUILTIN_CREDIT] if plan.companions else []))
        if not plan.selected:
            return []

        support_id = plan.ground.table_index
        backgrounds = [
            background_scene.build_state(plan, model.shape.radius * metadata.scale, context.job.ref.seed)
        ]
        for index, variant in plan.companions.items():
            companion = build_model(sources[index])
            backgrounds.append(
                backgrounds[-1].add_object(
                    companions[index], variant.placements[0], companion.name, companion.category, support_id
                )
            )
        # Compositing over a photograph needs a render without objects, so companions are added as edits.
        context.set_background_states(
            backgrounds[-1:] if background_scene.photograph is None else backgrounds
        )

        states, camera = [], plan.camera
        # A background image may contain another object of that name, but never in the foreground.
        qualifier = " in the foreground" if background_scene.is_image else ""
        for trial in plan.selected:
            for relative in trial.variant.placements:
                placement = replace(relative, scale=relative.scale * metadata.scale)
                details = ObjectDetails(
                    phrase=f"the {metadata.name or 'object'}{qualifier}",
                    place=background_scene.scene.scene_type,
                    view=placement.get_view_name(camera.position) if metadata.has_front else None,
                    scale=placement.scale,
                    box_3d=camera.project(placement.transform_to_world(model.shape.box.corners))[0]
                    .round(2)
                    .tolist(),
                    companions=[build_model(sources[index]).name for index in plan.companions],
                    category=metadata.category,
                )
                state = backgrounds[-1].add_object(
                    model, placement, metadata.name, metadata.category, support_id
                )
                state = state.replace_subject(state.objects[-1].id).add_check_results(*trial.check_results)
                states.append(state.add_details(**details.model_dump()))
        return states


def build_object_columns(source: View, target: View) -> dict[str, Any]:
    before, after = (ObjectDetails.model_validate(view.details) for view in (source, target))
    return {
        "source_view": before.view,
        "target_view": after.view,
        "scale_ratio": after.scale / before.scale,
        "source_box_3d": before.box_3d,
        "target_box_3d": after.box_3d,
    }


def build_object_caption(view: View) -> str:
    details = ObjectDetails.model_validate(view.details)
    assert view.box
    part = find_facing_part(view.subject, details.category)
    return format_caption(
        view.subject, details.place, view.box, view.camera.build_camera().width, details.view, part
    )
