"""The directory layout that MotionEdit's trainer reads."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from engine.core.catalog import Catalog, TaskDescription
from engine.core.splits import SPLITS, TEST
from engine.export.format import ExportFormat
from engine.export.letterbox import letterbox_sample
from engine.export.sample import ExportSample


def get_metadata_file_name(split: str) -> str:
    return f"{split}_metadata.jsonl"


class MotionEdit(ExportFormat):
    summary = (
        "For MotionEdit's trainer: `SPLIT_metadata.jsonl` lists `prompt`, and `image` as [source, target]. "
        "Images that the trainer would crop are padded to a square, and have a corner marker."
    )
    columns = ("origin", "motion_category")
    empty_test_split_notice = (
        f"{get_metadata_file_name(TEST)} is empty, and `datagen score` "
        f"accepts this export only with --split train"
    )

    def __init__(self, root: Path, catalog: Catalog) -> None:
        super().__init__(root, catalog)
        # The trainer opens both metadata files, even if one is empty.
        for split in SPLITS:
            self.get_text_file(get_metadata_file_name(split))

    @classmethod
    def supports_task(cls, task: TaskDescription) -> bool:
        return task.has_source_image

    def add_batch(self, samples: Sequence[ExportSample]) -> None:
        with ThreadPoolExecutor(os.process_cpu_count()) as executor:
            super().add_batch(list(executor.map(letterbox_sample, samples)))

    def add_sample(self, sample: ExportSample) -> None:
        paths = [
            self.write_image(f"images/{sample.id}_source", sample.inputs[0]),
            self.write_image(f"images/{sample.id}_target", sample.target),
        ]
        row = {"id": sample.id, "prompt": sample.prompt, "image": paths}
        self.append_json_line(get_metadata_file_name(sample.split), row | sample.labels)
