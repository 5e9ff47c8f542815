"""The second phase of a compose job: places some reference objects in a background as the target."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from pydantic import BaseModel

from assets_manifest.asset import Asset
from assets_manifest.backgrounds import Background
from assets_manifest.builtin.scene_types import OUTDOOR_SCENE_TYPES
from engine.checks.arrangements import (
    NO_PARTNER,
    RENDERED_GROUP_CHECKS,
    ColorConfusionCheck,
    OutlineClarityCheck,
    RenderedGroup,
    measure_outline_clarity,
)
from engine.checks.images import BrightnessCheck, MaskedImage, ObjectSeparationCheck, OverexposureCheck
from engine.core.records import Reject, View
from engine.core.scene_state import ObjectModel, SceneState
from engine.credits import Credit
from engine.errors import AssetError
from engine.geometry.relations import Relation, RenderedInstance, find_relations
from engine.imaging.encoding import encode_image
from engine.imaging.sizes import Size
from engine.instructions.compose import format_setting_phrase
from engine.planning.groups import compute_layout_shape, place_layout, try_group_placement
from engine.planning.layouts import LayoutObject, LayoutSlot, sample_layout
from engine.planning.placement_plans import Framing, PlacementPlan, PlacementRequest
from pipelines.render.views import Rendering
from pipelines.tasks.compose.candidates import may_depict
from pipelines.tasks.compose.references import ReferenceObject
from pipelines.tasks.shared.backgrounds import SCENE_FRAMING, BackgroundScene
from pipelines.tasks.shared.job_context import JobContext

MAX_SELECTED_COUNT = 5
SUPPORT_ANCHOR_PROBABILITY = 0.3  # of anchoring on an object with a top surface, since few objects have one
MAX_LAYOUT_ATTEMPTS = 6  # per background; later attempts use fewer objects
FILL_FRACTION_RANGE = (0.8, 0.98)
FILL_STEP = 0.04  # subtracted per attempt, because a small room forces the camera closer than requested
# Higher than for a single object, so that rear objects are visible.
GROUP_SCENE_FRAMING = Framing(tilt=(13, 26), rows=(0.66, 0.72))


class PlacedInstance(BaseModel):
    """One copy of a selected object. Its value in `instances` is its 1-based index in `placed`."""

    reference: int
    support: int | None
    position: list[float]
    turn: float


class TargetDetails(BaseModel):
    """References are indices into the record's views. `placed[0]` is the subject."""

    references: list[int]
    placed: list[PlacedInstance]
    relations: list[Relation]
    instances: bytes  # a PNG
    setting: str
    foreground: bool
    credits: list[Credit]  # of the background


@dataclass(frozen=True, eq=False)
class TargetPlan:
    state: SceneState  # its last objects are those of `slots`
    background_scene: BackgroundScene
    slots: list[LayoutSlot]
    references: list[int]


def plan_target(
    context: JobContext,
    references_by_index: dict[int, ReferenceObject],
    background: Background,
    reference_count: int,
    size: Size,
    rng: np.random.Generator,
) -> TargetPlan | None:
    """Uses at most `reference_count` references. If no layout fits, records rejects and returns None."""
    anchor = _sample_anchor(references_by_index, context.record.views, rng)
    background_scene = context.load_background(background, references_by_index[anchor].metadata, size, rng)
    usable = _filter_usable(background_scene, references_by_index)
    placed_group = _place_group(
        context, background_scene, usable, anchor, min(MAX_SELECTED_COUNT, reference_count // 2), size, rng
    )
    if placed_group is None:
        return None
    plan, slots = placed_group
    references = _sample_references(usable, slots, reference_count, rng)
    reference_metadata = [references_by_index[index].metadata for index in references]
    # A mirror would show an object twice.
    plan.remove_obstacles(
        {
            index
            for index, scene_object in enumerate(background_scene.scene.objects)
            if scene_object.category == "mirror"
            or any(
                may_depict(metadata, scene_object.name, scene_object.category)
                for metadata in reference_metadata
            )
        }
    )
    state = background_scene.build_state(
        plan, min(slot.layout_object.shape.radius for slot in slots), int(rng.integers(2**31))
    )
    context.set_background_states([] if background_scene.photograph is None else [state])
    first_id = len(state.objects)
    object_ids = {slot.reference: first_id + index for index, slot in enumerate(slots)}
    models: dict[int, ObjectModel] = {}
    for slot in slots:
        reference = references_by_index[slot.reference]
        if slot.reference not in models:
            models[slot.reference] = context.import_model(reference.candidate.source)
        metadata, support_id = (
            reference.metadata,
            plan.ground.table_index if slot.support is None else object_ids[slot.support],
        )
        placement = replace(slot.placement, scale=metadata.scale)
        state = state.add_object(
            models[slot.reference], placement, metadata.name, metadata.category, support_id
        )
        state = state.replace_base_color(state.objects[-1].id, reference.candidate.tint)
    state = state.replace_subject(first_id).add_check_results(*plan.selected[0].check_results)
    return TargetPlan(state, background_scene, slots, references)


def _filter_selectable(references_by_index: dict[int, ReferenceObject]) -> dict[int, ReferenceObject]:
    """Keeps objects with a hard negative, except mirrors, which would show another object twice."""
    kinds = Counter(reference.layout_object.kind for reference in references_by_index.values())
    return {
        index: reference
        for index, reference in references_by_index.items()
        if kinds[reference.layout_object.kind] > 1 and reference.metadata.category != "mirror"
    }


def _sample_anchor(
    references_by_index: dict[int, ReferenceObject], views: list[View], rng: np.random.Generator
) -> int:
    """Returns one of the least used objects, restricted to the user's assets if the job has any."""
    selectable = _filter_selectable(references_by_index)
    user_indices = {
        index
        for index, reference in references_by_index.items()
        if isinstance(reference.candidate.source, Asset)
    }
    anchors = [
        index
        for index, reference in selectable.items()
        if (index in user_indices or not user_indices)
        and any(reference.layout_object.is_peer_of(other.layout_object) for other in selectable.values())
    ]
    if not anchors:
        raise AssetError(NO_PARTNER, "no object had both a hard negative and another kind of about its size")
    layout_objects = [reference.layout_object for reference in selectable.values()]
    supports = [
        index
        for index in anchors
        if any(entry.can_stand_on(selectable[index].layout_object) for entry in layout_objects)
    ]
    if supports and rng.random() < SUPPORT_ANCHOR_PROBABILITY:
        anchors = supports
    placed = (entry for view in views for entry in view.details.get("placed", ()))
    uses = Counter(entry["reference"] for entry in placed)
    return min(rng.permutation(anchors).tolist(), key=lambda index: uses[index])


def _filter_usable(
    background_scene: BackgroundScene, references_by_index: dict[int, ReferenceObject]
) -> dict[int, ReferenceObject]:
    """Excludes objects that may resemble a part of a built-in scene that cannot be removed."""
    scene_objects = background_scene.scene.objects
    if not scene_objects:
        return references_by_index
    tables = [scene_objects[index] for index in background_scene.tables or ()]
    return {
        index: reference
        for index, reference in references_by_index.items()
        if not reference.metadata.needs_empty_scene
        and not any(may_depict(reference.metadata, table.name, table.category) for table in tables)
    }


def _filter_by_scene_type(
    selectable: dict[int, ReferenceObject], anchor: int, scene_type: str | None
) -> dict[int, LayoutObject]:
    """Keeps indoor or outdoor objects to match `scene_type`, unless that leaves the anchor no peer."""
    layout_objects = {index: reference.layout_object for index, reference in selectable.items()}
    suitable = {
        index: layout_objects[index]
        for index, reference in selectable.items()
        if any(
            (entry in OUTDOOR_SCENE_TYPES) == (scene_type in OUTDOOR_SCENE_TYPES)
            for entry in reference.metadata.scene_types
        )
    }
    return (
        suitable
        if scene_type and any(map(layout_objects[anchor].is_peer_of, suitable.values()))
        else layout_objects
    )


def _place_group(
    context: JobContext,
    background_scene: BackgroundScene,
    usable: dict[int, ReferenceObject],
    anchor: int,
    max_count: int,
    size: Size,
    rng: np.random.Generator,
) -> tuple[PlacementPlan, list[LayoutSlot]] | None:
    selectable = _filter_selectable(usable)
    if anchor not in selectable:
        raise AssetError(NO_PARTNER, "its hard negatives could be taken for parts of the scene")
    layout_objects = _filter_by_scene_type(selectable, anchor, background_scene.scene.scene_type)
    low, high = background_scene.framing.rows
    is_scene = background_scene.framing == SCENE_FRAMING
    framing = (
        GROUP_SCENE_FRAMING if is_scene else replace(background_scene.framing, rows=(low, (low + high) / 2))
    )
    widening = (size[0] / min(size)) ** 0.5  # a group is mostly wider than it is tall
    for attempt in range(MAX_LAYOUT_ATTEMPTS):
        layout = sample_layout(layout_objects, anchor, max(2, max_count - (attempt + 1) // 2), rng)
        if len({slot.reference for slot in layout}) < 2:
            raise AssetError(NO_PARTNER, "nothing of about its size could stand beside it in this background")
        fill = (
            widening * FILL_FRACTION_RANGE[0] - FILL_STEP * attempt,
            widening * FILL_FRACTION_RANGE[1] - FILL_STEP * attempt,
        )
        arrange_variants = partial(try_group_placement, layout)
        request = PlacementRequest(
            compute_layout_shape(layout),
            [],
            background_scene.tables,
            set(),
            size,
            fill,
            framing,
            1,
            arrange_variants,
        )
        try:
            plan = context.select_placement_plan(
                background_scene, request, selectable[anchor].metadata.name, rng
            )
        except AssetError as error:
            context.add_rejects(Reject(stage="gate", reason=error.reason, detail=error.detail))
            continue
        if plan.selected:
            return plan, place_layout(layout, plan)
    return None


def _sample_references(
    usable: dict[int, ReferenceObject], slots: list[LayoutSlot], count: int, rng: np.random.Generator
) -> list[int]:
    """Returns the selected objects, one hard negative of each, and then whole kinds at random."""
    selected = list(dict.fromkeys(slot.reference for slot in slots))
    kinds: dict[str, list[int]] = {
        usable[reference_index].layout_object.kind: [reference_index] for reference_index in selected
    }
    for reference_index in rng.permutation(
        [reference_index for reference_index in usable if reference_index not in selected]
    ).tolist():
        kinds.setdefault(usable[reference_index].layout_object.kind, []).append(reference_index)
    required = [
        reference_index
        for indices in list(kinds.values())[: len(selected)]
        for reference_index in indices[:2]
    ]
    groups = list(kinds.values())
    optional = [
        reference_index
        for group_index in rng.permutation(len(groups))
        for reference_index in groups[group_index]
        if reference_index not in required
    ]
    return sorted([*required, *optional][:count])


def _find_hard_negatives(
    references_by_index: dict[int, ReferenceObject], slots: list[LayoutSlot], references: list[int]
) -> dict[int, list[int]]:
    return {
        slot.reference: [
            other
            for other in references
            if other != slot.reference
            and references_by_index[other].layout_object.kind == slot.layout_object.kind
        ]
        for slot in slots
    }


def check_target(
    context: JobContext,
    references_by_index: dict[int, ReferenceObject],
    plan: TargetPlan,
    rendering: Rendering,
) -> None:
    """Adds the target's view, with the results of the checks on its objects and their relations."""
    state, frame, pixels, limits = rendering.state, rendering.frame, rendering.pixels, context.limits
    background_scene, slots, references, camera = (
        plan.background_scene,
        plan.slots,
        plan.references,
        state.get_camera(),
    )
    instances = [
        RenderedInstance(
            slot.reference, slot.support, slot.hull, *state.compute_masks(instance.id, frame.depth)
        )
        for slot, instance in zip(slots, state.objects[-len(slots) :], strict=True)
    ]
    instance_id_map = np.zeros(frame.depth.shape, np.uint8)
    for index, instance in enumerate(instances, start=1):
        instance_id_map[instance.mask] = index
    group = RenderedGroup(
        pixels,
        instances,
        find_relations(instances, camera),
        _find_hard_negatives(references_by_index, slots, references),
        {index: references_by_index[index].color for index in references},
    )
    references = sorted(set(references) - ColorConfusionCheck().find_confusable_negatives(group, limits))
    group = replace(group, hard_negatives=_find_hard_negatives(references_by_index, slots, references))
    min_clarity = min(measure_outline_clarity(pixels, instance.mask) for instance in instances)
    check_results = [
        OutlineClarityCheck().apply_threshold(min_clarity, limits),
        *(check.evaluate_candidate(group, limits) for check in RENDERED_GROUP_CHECKS),
    ]
    is_image = background_scene.is_image
    if is_image:
        masked_images = (MaskedImage(pixels, instance.mask, instance.hidden) for instance in instances)
        check_results.append(
            ObjectSeparationCheck().apply_threshold(
                min(map(ObjectSeparationCheck().measure, masked_images)), limits
            )
        )
    details = TargetDetails(
        references=references,
        placed=[
            PlacedInstance(
                reference=slot.reference,
                support=slot.support,
                position=slot.placement.position.tolist(),
                turn=slot.placement.yaw_degrees,
            )
            for slot in slots
        ],
        relations=group.relations,
        instances=encode_image(instance_id_map, "png"),
        setting=format_setting_phrase(
            background_scene.scene.scene_type, background_scene.tables is not None, is_image
        ),
        foreground=is_image,
        credits=list(background_scene.credits),
    )
    rendering = replace(
        rendering, state=state.add_check_results(*check_results), foreground_mask=instance_id_map > 0
    )
    masked_image = MaskedImage(pixels, instances[0].mask, instances[0].hidden)
    context.add_view(rendering, (BrightnessCheck(), OverexposureCheck()), details, masked_image=masked_image)
    context.add_credits(
        *background_scene.credits, *(references_by_index[index].candidate.credit for index in references)
    )
