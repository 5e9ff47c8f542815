"""The names and fronts that a VLM assigned to input objects, and the result of validating that VLM."""

from collections.abc import Iterator

from engine.atomic_files import read_record, write_record
from engine.core.records import AssetLabel, LabelerValidation
from engine.dataset.run_layout import RunLayout


class LabelStore:
    def __init__(self, layout: RunLayout) -> None:
        self._directory = layout.root / "views" / "assets"
        self._validation_path = self._directory / "exam"

    def write_label(self, key: str, label: AssetLabel) -> None:
        write_record(self._directory / f"{key}.msgpack", label)

    def read_label(self, key: str) -> AssetLabel | None:
        return read_record(self._directory / f"{key}.msgpack", AssetLabel)

    def iter_labels(self) -> Iterator[tuple[str, AssetLabel]]:
        keys = sorted(path.stem for path in self._directory.glob("*.msgpack"))
        return ((key, label) for key in keys if (label := self.read_label(key)))

    def write_validation(self, validation: LabelerValidation) -> None:
        write_record(self._validation_path, validation)

    def read_validation(self) -> LabelerValidation | None:
        return read_record(self._validation_path, LabelerValidation)
