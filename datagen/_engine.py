"""The internal names that the public interface imports."""

from datagen._shadowing import prefer_bundled_packages

with prefer_bundled_packages():
    from engine.arrays import Array
    from engine.core.records import CameraRecord
    from engine.core.splits import SPLITS
    from engine.dataset.reading import PairFile, iter_pair_files, list_columns, read_labels, read_positions
    from engine.dataset.run_directory import RunDirectory
    from engine.errors import DatagenError
    from engine.geometry.camera import Camera
    from engine.imaging.encoding import decode_image
    from engine.scoring.metrics.flow import optical_flow
    from engine.scoring.metrics.motion import motion_reward
    from engine.text import format_suggestion

__all__ = [
    "SPLITS",
    "Array",
    "Camera",
    "CameraRecord",
    "DatagenError",
    "PairFile",
    "RunDirectory",
    "decode_image",
    "format_suggestion",
    "iter_pair_files",
    "list_columns",
    "motion_reward",
    "optical_flow",
    "read_labels",
    "read_positions",
]
