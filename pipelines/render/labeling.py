"""Labels missing object names and fronts with the VLM, once, before any job is planned.

A model can repeat an error consistently, so it is first validated on objects with known labels.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from assets_manifest.asset import Asset
from assets_manifest.names import MODIFIERS, infer_category, infer_name_from_label
from assets_manifest.origins import BuiltinObject, ObjectSource, get_origin_id, get_source_label
from engine.arrays import Array
from engine.checks.asset_labels import (
    build_front_queries,
    build_name_queries,
    find_agreed_front,
    find_agreed_name,
)
from engine.core.check import CheckResult
from engine.core.name_similarity import is_name_ambiguous
from engine.core.records import AssetLabel, LabelerValidation
from engine.core.render_backend import RenderBackend
from engine.dataset.run_directory import RunDirectory
from engine.errors import DatagenError
from engine.geometry.placement import VIEWS
from engine.imaging.encoding import encode_thumbnail
from engine.models.client import CachedModelClient, QueryFunction
from engine.models.response_cache import ResponseCache
from engine.runtime.progress import show_progress
from engine.runtime.workers.worker import JobFailure
from engine.seeds import derive_seed
from engine.text import format_count
from pipelines.render.inputs import Inputs, list_group_assets
from pipelines.tasks.shared.previews import render_canonical_views

if TYPE_CHECKING:
    from engine.runtime.workers.pool import WorkerPool

TURNTABLE_PIXELS = 256
BATCH_SIZE = 16
NAME_ATTRIBUTE, FRONT_ATTRIBUTE = "name", "front"
FRONT_VIEW_INDEX = VIEWS.index("front")
# The glTF axis that points at the camera in each view of an unrotated object.
AXES_BY_VIEW = {"right side": "-X", "front": "+Z", "left side": "+X", "rear": "-Z"}
# Objects with an unambiguous front, and the correct nouns for each.
VALIDATION_OBJECTS: tuple[tuple[ObjectSource, tuple[str, ...]], ...] = tuple(
    (BuiltinObject(kind, 0), nouns)
    for kind, nouns in {
        "car": ("car",),
        "armchair": ("armchair", "chair"),
        "piano": ("piano",),
        "teddy bear": ("teddy bear", "toy"),
        "washing machine": ("washing machine",),
        "bicycle": ("bicycle",),
        "microwave": ("microwave", "oven"),
        "camera": ("camera",),
    }.items()
)
MIN_ANSWERED_FRACTION = 0.5


@dataclass(frozen=True)
class TurntableJob:
    source: ObjectSource

    def perform(self, backend: RenderBackend) -> list[Array]:
        isolated = backend.load_isolated_object(self.source)
        return render_canonical_views(backend, isolated, TURNTABLE_PIXELS).images


@dataclass(frozen=True)
class LabelPrediction:
    name: str | None = None
    front: int | None = None  # index into VIEWS


class AssetLabeler:
    def __init__(self, inputs: Inputs, run_directory: RunDirectory, model: str | None) -> None:
        """If `model` is None, the inputs are not changed."""
        self._inputs, self._run_directory, self._model = inputs, run_directory, model
        self._incomplete_assets = {
            _compute_label_key(asset): asset
            for asset in list_group_assets(inputs.objects)
            if model and _get_missing_attributes(asset)
        }
        self._labels = {
            key: (label.name, label.front)
            for key in self._incomplete_assets
            if (label := run_directory.label_store.read_label(key))
        }

    @property
    def pending_assets(self) -> list[Asset]:
        return [asset for key, asset in self._incomplete_assets.items() if key not in self._labels]

    def build_labeled_inputs(self) -> Inputs:
        def label_entry(entry: str | Asset) -> str | Asset:
            if isinstance(entry, str) or _compute_label_key(entry) not in self._incomplete_assets:
                return entry
            return _apply_label(entry, *self._labels.get(_compute_label_key(entry), (None, "+Z")))

        return replace(
            self._inputs, objects=tuple(tuple(map(label_entry, group)) for group in self._inputs.objects)
        )

    def list_notices(self) -> list[str]:
        validation = (
            self._run_directory.label_store.read_validation()
            if self._incomplete_assets and not self.pending_assets
            else None
        )
        failures = validation.failures if validation else {}
        return [
            f"No {attribute} is taken from {self._model}: {message}."
            for attribute, message in failures.items()
        ]

    def label_pending_assets(
        self, pool: "WorkerPool", client: CachedModelClient, log: Callable[[str], None]
    ) -> None:
        pending = self.pending_assets
        log(f"Asking {self._model} about {format_count(len(pending), 'object')} without a name or a front.")
        validation = self._run_directory.label_store.read_validation()
        if validation is None:
            attributes = {
                attribute
                for asset in self._incomplete_assets.values()
                for attribute in _get_missing_attributes(asset)
            }
            self._run_directory.label_store.write_validation(
                validation := validate_labeler(pool, _create_query_function(client), attributes)
            )
        with show_progress(len(pending), 0, "objects") as on_progress:
            for start in range(0, len(pending), BATCH_SIZE):
                self._label_batch(
                    pending[start : start + BATCH_SIZE], validation, pool, _create_query_function(client)
                )
                on_progress(min(start + BATCH_SIZE, len(pending)))

    def _label_batch(
        self,
        assets: list[Asset],
        validation: LabelerValidation,
        pool: "WorkerPool",
        query_model: QueryFunction,
    ) -> None:
        attributes = {asset: _get_missing_attributes(asset) - set(validation.failures) for asset in assets}
        outcomes = {
            job.source: views
            for job, views in pool.map(TurntableJob(asset) for asset in assets if attributes[asset])
        }
        views_by_asset = {asset: views for asset in assets if isinstance(views := outcomes.get(asset), list)}
        predictions = predict_labels(
            [(asset, views, attributes[asset]) for asset, views in views_by_asset.items()], query_model
        )
        predictions_by_asset = dict(zip(views_by_asset, predictions, strict=True))
        for asset in assets:
            label = self._build_label(
                asset, predictions_by_asset.get(asset, LabelPrediction()), outcomes.get(asset)
            )
            self._run_directory.label_store.write_label(_compute_label_key(asset), label)
            self._labels[_compute_label_key(asset)] = label.name, label.front

    def _build_label(
        self, asset: Asset, prediction: LabelPrediction, views: list[Array] | JobFailure | None
    ) -> AssetLabel:
        # An asset's front must be axis-aligned, so a diagonal prediction is discarded.
        front = None if prediction.front is None else AXES_BY_VIEW.get(VIEWS[prediction.front])
        values = {
            attribute: {NAME_ATTRIBUTE: prediction.name, FRONT_ATTRIBUTE: front}[attribute]
            for attribute in sorted(_get_missing_attributes(asset), reverse=True)
        }
        summary = ", ".join(f"{attribute}: {value or 'not settled'}" for attribute, value in values.items())
        preview_index = prediction.front if front and prediction.front is not None else FRONT_VIEW_INDEX
        return AssetLabel(
            origin=get_origin_id(asset),
            label=get_source_label(asset),
            name=prediction.name,
            front=front,
            verdicts=[
                CheckResult(check=f"asset_{attribute}", score=float(bool(value)), limit=0, model=self._model)
                for attribute, value in values.items()
            ],
            detail=views.detail if isinstance(views, JobFailure) else summary,
            thumbnail=encode_thumbnail(views[preview_index]) if isinstance(views, list) else None,
        )


def predict_labels(
    objects: Sequence[tuple[ObjectSource, list[Array], Collection[str]]], query_model: QueryFunction
) -> list[LabelPrediction]:
    """Each item of `objects` is a source, its eight views, and the attributes to predict."""
    query_groups = [
        (
            build_name_queries(views) if NAME_ATTRIBUTE in attributes else [],
            build_front_queries(views, get_origin_id(source)) if FRONT_ATTRIBUTE in attributes else [],
        )
        for source, views, attributes in objects
    ]
    answers = iter(query_model("vlm", [query for names, fronts in query_groups for query in names + fronts]))
    return [
        LabelPrediction(
            find_agreed_name([next(answers) for _ in names], parse_known_noun) if names else None,
            find_agreed_front([next(answers) for _ in fronts], get_origin_id(source)) if fronts else None,
        )
        for (source, _, _), (names, fronts) in zip(objects, query_groups, strict=True)
    ]


def validate_labeler(
    pool: "WorkerPool", query_model: QueryFunction, attributes: set[str]
) -> LabelerValidation:
    """An attribute fails on one wrong answer, or if under MIN_ANSWERED_FRACTION of objects get one."""
    failures: dict[str, str] = {}
    unanswered_counts = dict.fromkeys(attributes, 0)
    for source, nouns in VALIDATION_OBJECTS:
        if not (remaining_attributes := attributes - set(failures)):
            break
        [(_, views)] = pool.map([TurntableJob(source)])
        if isinstance(views, JobFailure):
            raise DatagenError(
                f"The VLM's validation object could not be rendered: {views.detail}. Run `datagen doctor`."
            )
        [prediction] = predict_labels([(source, views, remaining_attributes)], query_model)
        if prediction.name and not any(_is_correct_name(prediction.name, noun) for noun in nouns):
            failures[NAME_ATTRIBUTE] = f'in validation it named the {nouns[0]} "{prediction.name}"'
        if prediction.front not in (None, FRONT_VIEW_INDEX):
            failures[FRONT_ATTRIBUTE] = (
                f"in validation it chose the {nouns[0]}'s {VIEWS[prediction.front or 0]} as the front"
            )
        for attribute in sorted(remaining_attributes):
            unanswered_counts[attribute] += getattr(prediction, attribute) is None
            if unanswered_counts[attribute] > (1 - MIN_ANSWERED_FRACTION) * len(VALIDATION_OBJECTS):
                failures[attribute] = (
                    f"in validation it gave no consistent answer for {unanswered_counts[attribute]} "
                    f"of {len(VALIDATION_OBJECTS)} objects"
                )
    return LabelerValidation(failures=failures)


def parse_known_noun(answer: str) -> str | None:
    """Returns the known noun that ends `answer`, so that no other model output can reach a row."""
    # The prefix keeps name parsing from discarding "camera" or "box" as an exporter's default name.
    words = (infer_name_from_label("old " + re.sub(r"^(the|an?) ", "", answer.lower())) or "").split()
    while len(words) > 1 and words[0] in set(MODIFIERS) - {"toy", "stuffed"}:
        words.pop(0)
    return " ".join(words) or None


def read_label_check_results(run_directory: RunDirectory) -> dict[str, list[CheckResult]]:
    """Returns results by origin, so that rows can record which attributes are model-labelled."""
    return {label.origin: label.verdicts for _, label in run_directory.label_store.iter_labels()}


def _is_correct_name(name: str, noun: str) -> bool:
    return is_name_ambiguous(name, infer_category(name), noun, infer_category(noun))


def _create_query_function(client: CachedModelClient) -> QueryFunction:
    return partial(client.query_model, ResponseCache())


def _get_missing_attributes(asset: Asset) -> set[str]:
    return {attribute for attribute in (NAME_ATTRIBUTE, FRONT_ATTRIBUTE) if getattr(asset, attribute) is None}


def _compute_label_key(asset: Asset) -> str:
    """Hashes every field that affects the VLM's images and queries."""
    return (
        f"{derive_seed(repr((asset.content_hash, asset.name, asset.front, asset.size, asset.rotation))):016x}"
    )


def _apply_label(asset: Asset, name: str | None, front: str | None) -> Asset:
    size = asset.size
    if size and front in ("+X", "-X"):
        size = size[1], size[0], size[2]  # preserves the proportions that the VLM was shown
    return replace(
        asset,
        name=asset.name or name,
        category=asset.category or infer_category(name),
        front=asset.front or front,
        size=size,
    )
