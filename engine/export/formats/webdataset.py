"""Tar shards in the layout of SpatialEdit-500k."""

import json
from collections import Counter
from pathlib import Path

from engine.core.catalog import Catalog
from engine.export.format import ExportFormat
from engine.export.sample import ExportSample
from engine.export.tar import TarWriter

TARGET_TAR_BYTES = 256 * 2**20
IMAGE_TOKEN = "<image>"


class WebDataset(ExportFormat):
    summary = (
        "WebDataset shards in the layout of SpatialEdit-500k: a sample is its numbered pictures, of which "
        "the last is the target, and `KEY.json`."
    )
    columns = (
        *("task", "origin", "license", "attribution", "instruction", "instruction_human", "target_caption"),
        *("subject", "source_box", "target_box", "delta_yaw", "delta_pitch", "delta_distance"),
        *("source_view", "target_view", "scale_ratio", "motion_category", "question", "answer", "checklist"),
    )
    has_custom_labels = True

    def __init__(self, root: Path, catalog: Catalog) -> None:
        super().__init__(root, catalog)
        self._open_tars: dict[str, TarWriter] = {}  # by path prefix
        self._tar_counts: Counter[str] = Counter()
        self._current_prefix = ""  # the path prefix of the previous sample

    def add_sample(self, sample: ExportSample) -> None:
        directory = self.catalog.get_task(sample.task).webdataset_directory or sample.task
        tar = self._get_tar_writer(f"{directory}/{sample.split}")
        for index, image in enumerate([*sample.inputs, sample.target]):
            tar.add_member(f"{sample.id}.{index}{image.suffix}", image.content)
        # Loaders count the tokens, so any token inside the prompt is escaped.
        prompt = sample.prompt.replace(IMAGE_TOKEN, "< image >")
        messages = [
            {"from": "human", "value": f"{IMAGE_TOKEN}\n" * len(sample.inputs) + prompt},
            {"from": "gpt", "value": IMAGE_TOKEN},
        ]
        metadata = {"instruction_human": sample.prompt} | sample.labels
        tar.add_member(
            f"{sample.id}.json", json.dumps({"conversations": messages, "metadata": metadata}).encode()
        )

    def _get_tar_writer(self, prefix: str) -> TarWriter:
        if prefix != self._current_prefix and self._current_prefix:
            self._open_tars[self._current_prefix].flush()  # otherwise each tar keeps a row group in memory
        self._current_prefix = prefix
        if prefix in self._open_tars and self._open_tars[prefix].byte_count >= TARGET_TAR_BYTES:
            self._open_tars.pop(prefix).close()
        if prefix not in self._open_tars:
            self._open_tars[prefix] = TarWriter(
                self.prepare_path(f"{prefix}-{self._tar_counts[prefix]:05d}.tar")
            )
            self.callback(self._open_tars[prefix].close)
            self._tar_counts[prefix] += 1
        return self._open_tars[prefix]
