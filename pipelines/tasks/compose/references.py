"""The first phase of a compose job: renders one reference image of each accepted object."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from assets_manifest.asset import Asset
from assets_manifest.builtin.kit.material import Color
from assets_manifest.builtin.reference_backdrop import sample_reference_backdrop
from assets_manifest.geometry_origins import assign_origin, get_imported_origin
from assets_manifest.mounting import require_free_standing
from assets_manifest.object_metadata import ObjectMetadata
from assets_manifest.origins import ObjectSource, get_source_label
from engine.arrays import Array
from engine.checks.appearance import AppearanceDescriptor, convert_to_weighted_lab
from engine.checks.arrangements import (
    AppearanceDistanceCheck,
    DuplicateAppearanceCheck,
    OutlineClarityCheck,
    compute_mean_color,
)
from engine.checks.images import (
    BrightnessCheck,
    ObjectFractionCheck,
    ObjectVisibilityCheck,
    OverexposureCheck,
)
from engine.core.check import CheckResult, Limits, find_first_rejection
from engine.core.records import Reject
from engine.core.render_backend import EditScope, RenderSettings
from engine.core.splits import assign_split
from engine.credits import Credit
from engine.errors import AssetError
from engine.geometry.camera import Camera
from engine.geometry.orbit import OrbitPose
from engine.geometry.placement import ObjectHull, Placement
from engine.geometry.top_surfaces import find_top_surface
from engine.imaging.encoding import encode_thumbnail
from engine.imaging.sizes import Size
from engine.planning.layouts import LayoutObject
from pipelines.tasks.compose.candidates import (
    MAX_OBJECTS_PER_KIND,
    KindCandidates,
    ReferenceCandidate,
    may_depict,
)
from pipelines.tasks.shared.job_context import JobContext
from pipelines.tasks.shared.previews import render_appearance

REFERENCE_CHECKS = (
    ObjectFractionCheck(),
    ObjectVisibilityCheck(),
    OutlineClarityCheck(),
    BrightnessCheck(),
    OverexposureCheck(),
)
YAW_RANGE, PITCH_RANGE, FOV_RANGE = (22, 48), (10, 30), (26, 38)  # degrees
FILL_FRACTION_RANGE = (0.7, 0.86)  # of the image, along the axis that the object fills most
REFERENCE_RADIUS = 0.5
MIN_HUE_DISTANCE = 28  # in weighted CIELAB


class ReferenceDetails(BaseModel):
    origin: str
    kind: str
    turn: float  # degrees from facing the camera
    credit: Credit


@dataclass(frozen=True, eq=False)
class ReferenceObject:
    """An object with an accepted reference image. It holds no mesh, to limit memory use."""

    candidate: ReferenceCandidate
    metadata: ObjectMetadata
    layout_object: LayoutObject
    appearance: AppearanceDescriptor
    color: Array  # the mean color in its reference image


def render_references(
    context: JobContext,
    reference_objects: dict[int, ReferenceObject],
    kinds: Iterable[KindCandidates],
    max_count: int,
    size: Size,
) -> None:
    """Adds two to four objects of each kind to `reference_objects`, until it has `max_count`."""
    rng = context.rng
    for kind, candidates in kinds:
        remaining_count, first = max_count - len(reference_objects), len(reference_objects)
        target_count = (
            remaining_count
            if remaining_count <= MAX_OBJECTS_PER_KIND
            else min(int(rng.integers(2, MAX_OBJECTS_PER_KIND + 1)), remaining_count - 2)
        )
        for candidate in candidates:
            accepted = list(reference_objects.values())[first:]
            if len(accepted) >= target_count:
                break
            if candidate.tint and not _needs_tint(accepted, candidate.source, candidate.tint):
                continue
            context.begin_step(len(reference_objects), 2 * max_count)
            try:
                _render_reference(context, reference_objects, kind, candidate, size)
            except AssetError as error:
                detail = f"{get_source_label(candidate.source)}: {error.detail}"
                context.add_rejects(Reject(stage="load", reason=error.reason, detail=detail))
        if len(reference_objects) >= max_count:
            return


def _needs_tint(same_kind: list[ReferenceObject], source: ObjectSource, tint: Color) -> bool:
    """True if `source` is alone in its kind and its hue differs from `tint`, the copy's only change."""
    if [reference.candidate for reference in same_kind] != [ReferenceCandidate(source)]:
        return False
    tint_lab = convert_to_weighted_lab((255 * np.array([[tint]]) ** (1 / 2.2)).astype(np.uint8))[0, 0]
    return bool(np.linalg.norm((tint_lab - same_kind[0].color)[1:]) > MIN_HUE_DISTANCE)


def _render_reference(
    context: JobContext,
    reference_objects: dict[int, ReferenceObject],
    kind: str,
    candidate: ReferenceCandidate,
    size: Size,
) -> None:
    source, rng = candidate.source, context.rng
    isolated, model = context.load_isolated_object(source)
    require_free_standing(source, model.surfaces)
    origin = get_imported_origin(source, context.config.origins)
    if isinstance(source, Asset) and not _admit_to_split(context, source, origin):
        return
    metadata, subject_id = candidate.infer_metadata(model.shape.box.size), isolated.subject.id
    isolated = isolated.replace_base_color(subject_id, candidate.tint)
    appearance = render_appearance(context.backend, isolated)
    check_results = _evaluate_appearance(reference_objects, kind, metadata, appearance, context.limits)
    if find_first_rejection(check_results):
        preview = encode_thumbnail(appearance.preview)
        context.add_rejects(
            Reject.create_from_check_results("gate", check_results, subject=metadata.name, thumbnail=preview)
        )
        return
    yaw_degrees = rng.choice([-1, 1]) * rng.uniform(*YAW_RANGE)
    placement = Placement(np.zeros(3), yaw_degrees, REFERENCE_RADIUS / model.shape.radius)
    state = replace(
        isolated.replace_placement(subject_id, placement).replace_name(subject_id, metadata.name),
        camera=_sample_camera(placement.transform_to_world(model.shape.hull), size, rng),
        backdrop=sample_reference_backdrop(appearance.lightness, rng),
        seed=int(rng.integers(2**31)),
        clip_scale=1.0,
        check_results=tuple(check_results),
    )

    settings = RenderSettings(context.config.quality)
    [rendering] = context.render_states([state], EditScope.GLOBAL, settings, exposure=0)

    details = ReferenceDetails(origin=origin, kind=kind, turn=yaw_degrees, credit=candidate.credit)
    if context.add_view(rendering, REFERENCE_CHECKS, details).is_kept:
        top, shape = (
            find_top_surface(model.surfaces, model.rays),
            ObjectHull(model.shape.hull * metadata.scale),
        )
        layout_object = LayoutObject(
            kind, shape, top and top.apply_scale(metadata.scale), metadata.on_table, yaw_degrees
        )
        color = compute_mean_color(rendering.pixels, rendering.masked_image.mask)
        reference_objects[len(context.record.views) - 1] = ReferenceObject(
            candidate, metadata, layout_object, appearance, color
        )


def _admit_to_split(context: JobContext, asset: Asset, origin: str) -> bool:
    """The first file that imports decides the job's origin. Files of the other split stay out of the job."""
    record, test_fraction = context.record, context.config.test_fraction
    if record.file_origin is None:
        assign_origin(record, asset, context.config.origins)
        record.label = get_source_label(asset)
    return assign_split(origin, test_fraction) == assign_split(record.origin, test_fraction)


def _evaluate_appearance(
    reference_objects: dict[int, ReferenceObject],
    kind: str,
    metadata: ObjectMetadata,
    appearance: AppearanceDescriptor,
    limits: Limits,
) -> list[CheckResult]:
    """An object of no known category could be of any kind."""
    same_kind: list[AppearanceDescriptor] = []
    others: list[AppearanceDescriptor] = []
    for reference in reference_objects.values():
        other = reference.metadata
        is_same_kind = reference.layout_object.kind == kind or not (metadata.category and other.category)
        (same_kind if is_same_kind or may_depict(metadata, other.name, other.category) else others).append(
            reference.appearance
        )
    return [
        AppearanceDistanceCheck().evaluate_candidate((appearance, same_kind), limits),
        DuplicateAppearanceCheck().evaluate_candidate((appearance, others), limits),
    ]


def _sample_camera(hull: Array, size: Size, rng: np.random.Generator) -> Camera:
    """Returns a camera on the -Y side, at the distance where the object has the sampled fill fraction."""
    pitch, fov, fill = (
        rng.uniform(*value_range) for value_range in (PITCH_RANGE, FOV_RANGE, FILL_FRACTION_RANGE)
    )
    center = (hull.min(axis=0) + hull.max(axis=0)) / 2
    unit_camera = OrbitPose(0, pitch, 1.0).create_camera(center, fov, size)
    local = (hull - center) @ unit_camera.rotation.T
    min_distances = np.abs(local[:, :2]) * unit_camera.focal / (fill * np.array(size) / 2) - local[:, 2:]
    return OrbitPose(0, pitch, float(min_distances.max())).create_camera(center, fov, size)
