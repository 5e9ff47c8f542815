"""The export formats, by `--format` name."""

from engine.export.format import ExportFormat
from engine.export.formats.diffsynth import DiffSynth, DiffSynthMulti
from engine.export.formats.folders import Folders
from engine.export.formats.imagefolder import ImageFolder
from engine.export.formats.motionedit import MotionEdit
from engine.export.formats.spatialedit_bench import SpatialEditBench
from engine.export.formats.webdataset import WebDataset

FORMATS: dict[str, type[ExportFormat]] = {
    "webdataset": WebDataset,
    "spatialedit-bench": SpatialEditBench,
    "motionedit": MotionEdit,
    "diffsynth": DiffSynth,
    "diffsynth-multi": DiffSynthMulti,
    "folders": Folders,
    "imagefolder": ImageFolder,
}
