"""The source that a job renders: a user's file, or one seed of a built-in world or family."""

from dataclasses import dataclass

from assets_manifest.asset import Asset


@dataclass(frozen=True)
class BuiltinScene:
    kind: str  # a world
    seed: int
    furniture: tuple[Asset, ...] = ()
    scene_type: str | None = None  # if None, it is sampled from `seed`


@dataclass(frozen=True)
class BuiltinObject:
    kind: str  # a family
    seed: int


SceneSource = Asset | BuiltinScene
ObjectSource = Asset | BuiltinObject


def get_origin_id(source: SceneSource | ObjectSource) -> str:
    """Returns the id of a source before import. `geometry_origins` has the id that determines the split."""
    if isinstance(source, Asset):
        return f"file-{source.content_hash[:16]}"
    return f"{source.kind.replace(' ', '_')}-{source.seed:016x}"


def get_source_label(source: SceneSource | ObjectSource) -> str:
    """Returns the name under which the report shows `source`."""
    return source.path.name if isinstance(source, Asset) else get_origin_id(source)
