"""The candidates of a compose job: object kinds, each with several similar objects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from assets_manifest.asset import Asset
from assets_manifest.builtin.kit.finishes import BRIGHT_SWATCHES
from assets_manifest.builtin.kit.material import Color, parse_hex_color
from assets_manifest.object_metadata import (
    ObjectMetadata,
    build_model,
    infer_object_metadata,
    list_movable_families,
)
from assets_manifest.origins import BuiltinObject, ObjectSource, get_origin_id
from engine.arrays import Array
from engine.credits import BUILTIN_CREDIT, Credit

MAX_OBJECTS_PER_KIND = 4
MAX_ASSET_KIND_COUNT = 20  # enough for MAX_REFERENCE_COUNT references, even if some fail
BUILTIN_CANDIDATE_COUNT = 6
SIDE_RANGE_METERS = (0.08, 6.0)  # outside this range, no built-in object has a comparable size
MAX_SUPPORT_SIDE_METERS, MIN_STACKED_SIDE_METERS = (
    1.15,
    0.25,
)  # so that a stacked object is large enough to see
MAX_FILLER_SIDE_METERS = 1.4  # larger ones leave no space for a group, unless the primary object is as large
# By built-in category: the categories that its models contain or closely resemble.
DEPICTED_CATEGORIES = {
    **dict.fromkeys(("bookcase", "shelf"), ("vase", "box")),
    **dict.fromkeys(("monitor", "television"), ("monitor", "television")),
    **dict.fromkeys(
        ("sideboard", "tv stand", "chest of drawers"), ("sideboard", "tv stand", "chest of drawers")
    ),
    "plant": ("vase",),
    "coffee machine": ("cup",),
    "desk": ("table",),
}


@dataclass(frozen=True)
class ReferenceCandidate:
    source: ObjectSource
    tint: Color | None = None

    @property
    def credit(self) -> Credit:
        return self.source.credit if isinstance(self.source, Asset) else BUILTIN_CREDIT

    def infer_metadata(self, size: Array) -> ObjectMetadata:
        metadata = infer_object_metadata(self.source, size)
        scale = float(np.clip(metadata.scale, *np.divide(SIDE_RANGE_METERS, size.max())))
        # A tint invalidates a name such as "oak chair", so the category is used.
        return replace(metadata, name=metadata.category if self.tint else metadata.name, scale=scale)


KindCandidates = tuple[
    str, tuple[ReferenceCandidate, ...]
]  # its name, and its candidates in the order to try them


class AssetPool:
    """Users' assets by kind."""

    def __init__(self, assets: Sequence[Asset]) -> None:
        self._kinds: dict[str, list[Asset]] = defaultdict(list)
        for asset in {get_origin_id(asset): asset for asset in assets}.values():
            self._kinds[_get_kind_name(asset)].append(asset)

    def sample_kinds(self, primary: Asset, rng: np.random.Generator) -> tuple[KindCandidates, ...]:
        """The kind of `primary` is first, and `primary` is its first candidate."""
        primary_kind = _get_kind_name(primary)
        names = [
            name
            for name in _sample_items(list(self._kinds), MAX_ASSET_KIND_COUNT, rng)
            if name != primary_kind
        ]
        siblings = _sample_items(self._kinds[primary_kind], MAX_OBJECTS_PER_KIND + 1, rng)
        groups = {
            primary_kind: [
                primary,
                *(sibling for sibling in siblings if sibling.content_hash != primary.content_hash),
            ]
        }
        groups |= {name: _sample_items(self._kinds[name], MAX_OBJECTS_PER_KIND + 1, rng) for name in names}
        return tuple((name, _build_candidates(assets, rng)) for name, assets in groups.items())


def sample_builtin_kind(primary: BuiltinObject, rng: np.random.Generator) -> KindCandidates:
    others = (
        BuiltinObject(primary.kind, int(seed))
        for seed in rng.integers(2**63, size=BUILTIN_CANDIDATE_COUNT - 1)
    )
    return primary.kind, tuple(map(ReferenceCandidate, (primary, *others)))


def sample_filler_kinds(
    primary: ObjectMetadata, side: float, present: Sequence[ObjectMetadata], rng: np.random.Generator
) -> Iterator[KindCandidates]:
    """Yields built-in kinds for a `primary` of length `side`, mostly from one of its scene types.

    Kinds of a similar size come first, then kinds that can be stacked.
    """
    scene_type = str(rng.choice(primary.scene_types))
    sampled = [
        _FillerObject(BuiltinObject(str(name), int(rng.integers(2**63))))
        for name in rng.permutation(list_movable_families())
    ]
    usable = [
        filler
        for filler in sampled
        if not filler.metadata.needs_empty_scene
        and filler.longest_side < max(MAX_FILLER_SIDE_METERS, 1.3 * side)
    ]
    local = [filler for filler in usable if scene_type in filler.metadata.scene_types]
    ranked = [*local, *(filler for filler in usable if filler not in local)]
    peers = [filler for filler in ranked if 0.5 < filler.longest_side / side < 2]
    peers.sort(key=lambda filler: filler.metadata.on_table != primary.on_table)
    supports = [
        filler
        for filler in local
        if filler.model.support_surfaces and filler.longest_side < MAX_SUPPORT_SIDE_METERS
    ]
    stackable = [
        filler
        for filler in local
        if filler.metadata.on_table and filler.longest_side > MIN_STACKED_SIDE_METERS
    ]
    used_metadata = list(present)
    for filler in (*peers[:3], *supports[:2], *stackable[:2], *ranked):
        if not any(_are_confusable(filler.metadata, other) for other in used_metadata):
            used_metadata.append(filler.metadata)
            yield sample_builtin_kind(filler.source, rng)


class _FillerObject:
    def __init__(self, source: BuiltinObject) -> None:
        self.source, self.model = source, build_model(source)
        self.metadata, self.longest_side = (
            infer_object_metadata(source, self.model.size),
            self.model.size.max(),
        )


def _are_confusable(one: ObjectMetadata, other: ObjectMetadata) -> bool:
    return may_depict(one, other.name, other.category) or may_depict(other, one.name, one.category)


def may_depict(metadata: ObjectMetadata, name: str | None, category: str | None) -> bool:
    """Returns whether an object with `name` and `category` resembles or contains that of `metadata`."""
    return metadata.could_refer_to(name, category) or any(
        metadata.could_refer_to(depicted, depicted)
        for depicted in DEPICTED_CATEGORIES.get(category or "", ())
    )


def _get_kind_name(asset: Asset) -> str:
    # A toy car and a teddy bear are both toys, but neither is a hard negative of the other.
    return (asset.name if asset.category == "toy" else asset.category) or get_origin_id(asset)


def _build_candidates(assets: list[Asset], rng: np.random.Generator) -> tuple[ReferenceCandidate, ...]:
    """Tinted copies come last, as a fallback for a kind with only one accepted object."""
    tints = [
        parse_hex_color(code) for _, code in _sample_items(list(BRIGHT_SWATCHES), len(BRIGHT_SWATCHES), rng)
    ]
    return *map(ReferenceCandidate, assets), *(
        ReferenceCandidate(asset, tint) for asset in assets for tint in tints
    )


def _sample_items[Item](items: list[Item], max_count: int, rng: np.random.Generator) -> list[Item]:
    return [items[index] for index in rng.choice(len(items), min(max_count, len(items)), replace=False)]
