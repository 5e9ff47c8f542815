"""Derives origin ids from geometry, so that copies of a model in different files get the same split.

Only Blender reads every format, so a worker records each fingerprint as it imports the file.
"""

from typing import Literal

from assets_manifest.asset import Asset
from assets_manifest.origins import ObjectSource, SceneSource, get_origin_id
from engine.arrays import Array
from engine.core.records import JobRecord
from engine.geometry.fingerprint import compute_shape_fingerprint

OriginBasis = Literal["geometry", "file"]

_fingerprints: dict[str, str] = {}  # by content hash, of the latest import in this process


def record_geometry(asset: Asset, vertices: Array, triangles: Array) -> None:
    _fingerprints[asset.content_hash] = compute_shape_fingerprint(vertices, triangles)


def get_imported_origin(source: SceneSource | ObjectSource, basis: OriginBasis) -> str:
    """Returns the origin id of a source that this process has just imported."""
    if isinstance(source, Asset) and basis == "geometry":
        return f"model-{_fingerprints[source.content_hash]}"
    return get_origin_id(source)


def assign_origin(record: JobRecord, source: SceneSource | ObjectSource, basis: OriginBasis) -> None:
    record.file_origin = record.input_id
    record.origin = get_imported_origin(source, basis)
