"""The base class of export formats, which write samples into an empty directory."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, ClassVar

from engine.core.catalog import Catalog, TaskDescription
from engine.core.splits import SPLITS
from engine.export.sample import ExportImage, ExportSample


class ExportFormat(ExitStack, ABC):
    """A context manager that writes one sample at a time. Paths are relative, with forward slashes."""

    summary: ClassVar[str]  # for the export's README
    columns: ClassVar[tuple[str, ...]] = ()  # the columns to load into `ExportSample.labels`
    has_custom_labels: ClassVar[bool] = False  # whether `labels` also holds a task's custom columns
    default_splits: ClassVar[tuple[str, ...]] = SPLITS
    requires_template: ClassVar[bool] = False  # whether the consumer parses the prompt
    empty_test_split_notice: ClassVar[str] = ""  # the consequence of an empty test split, if any

    def __init__(self, root: Path, catalog: Catalog) -> None:
        super().__init__()
        self.root, self.catalog = root, catalog
        self._created_directories: set[str] = set()
        self._text_files: dict[str, IO[str]] = {}

    @classmethod
    def supports_task(cls, task: TaskDescription) -> bool:
        return True

    @classmethod
    def get_data_file_patterns(cls, splits: Collection[str]) -> dict[str, str]:
        """Returns a glob pattern per split, for formats that `datasets.load_dataset` can open."""
        return {}

    @abstractmethod
    def add_sample(self, sample: ExportSample) -> None: ...

    def add_batch(self, samples: Sequence[ExportSample]) -> None:
        for sample in samples:
            self.add_sample(sample)

    def prepare_path(self, path: str) -> str:
        """Creates the parent directory of `path`. Returns the full path: a `str` is faster than `Path`."""
        directory = path.rpartition("/")[0]
        if directory not in self._created_directories:
            (self.root / directory).mkdir(parents=True, exist_ok=True)
            self._created_directories.add(directory)
        return f"{self.root}/{path}"

    def write_file(self, path: str, content: bytes | memoryview) -> None:
        with open(self.prepare_path(path), "xb") as file:  # noqa: PTH123
            file.write(content)

    def write_image(self, stem: str, image: ExportImage) -> str:
        """Returns the relative path of the written file."""
        self.write_file(stem + image.suffix, image.content)
        return stem + image.suffix

    def get_text_file(self, path: str) -> IO[str]:
        """Creates the file on first use, and keeps it open until the context exits."""
        if path not in self._text_files:
            file = Path(self.prepare_path(path)).open("x", encoding="utf-8", newline="")  # noqa: SIM115
            self._text_files[path] = self.enter_context(file)
        return self._text_files[path]

    def append_json_line(self, path: str, row: dict[str, Any]) -> None:
        # ASCII with escapes, since some trainers open these in the locale's encoding.
        self.get_text_file(path).write(json.dumps(row) + "\n")
