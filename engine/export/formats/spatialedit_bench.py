"""The directory layout that SpatialEdit-Bench's inference and scoring scripts read."""

import json
from pathlib import Path

from engine.core.catalog import BenchmarkRole, Catalog, TaskDescription
from engine.core.splits import TEST
from engine.export.format import ExportFormat
from engine.export.sample import ExportSample
from engine.export.spatialedit_buckets import map_box_to_bucket
from engine.imaging.encoding import decode_image

META_FILE = "SpatialEdit_Bench_Meta_File.json"
BENCHMARK_ROLES: tuple[BenchmarkRole, ...] = ("orbit", "translation", "rotation")


class SpatialEditBench(ExportFormat):
    summary = (
        f"In the layout of SpatialEdit-Bench: `{META_FILE}` lists the cases. Infer with `--basesize 1024`."
    )
    columns = (
        *("origin", "instruction_human", "subject", "target_box"),
        *("delta_yaw", "delta_pitch", "delta_distance"),
    )
    default_splits = (TEST,)
    requires_template = True

    def __init__(self, root: Path, catalog: Catalog) -> None:
        super().__init__(root, catalog)
        self._meta_file = self.get_text_file(META_FILE)
        self._meta_file.write("[")
        self._separator = "\n"
        self.callback(self._meta_file.write, "\n]\n")

    @classmethod
    def supports_task(cls, task: TaskDescription) -> bool:
        return task.benchmark_role in BENCHMARK_ROLES

    def add_sample(self, sample: ExportSample) -> None:
        labels, stem = sample.labels, f"{sample.task}/{sample.id}"
        # The scripts find sidecar files by replacing ".jpg", and detect an image's format from its content.
        self.write_file(f"{stem}.jpg", sample.inputs[0].content)
        self.write_file(f"{stem}_gt.jpg", sample.target.content)
        case = {
            "type": sample.task,
            "image_id": sample.id,
            "edit_id": sample.id,
            "image_path": f"{stem}.jpg",
            "prompt": sample.prompt,
            "prompt_human": labels.get("instruction_human", sample.prompt),
            "object": labels.get("subject", "object"),
            "origin": labels.get("origin"),
        }
        if self.catalog.get_task(sample.task).benchmark_role == "orbit":
            move = {name: labels[f"delta_{name}"] for name in ("yaw", "pitch", "distance")}
            self.write_file(f"{stem}.json", json.dumps({"metadata": {"edit_ypd": move}}).encode())
        else:
            source_size = decode_image(bytes(sample.inputs[0].content)).size
            case["bbox_gt"] = json.dumps(map_box_to_bucket(labels["target_box"], source_size))
            case["target_box"] = labels["target_box"]
        self._meta_file.write(self._separator + json.dumps(case))
        self._separator = ",\n"
