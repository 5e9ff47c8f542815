"""Hugging Face's ImageFolder layout, with a run's column names, for the diffusers training scripts."""

from collections.abc import Collection

from engine.core.catalog import TaskDescription
from engine.export.format import ExportFormat
from engine.export.sample import ExportSample


class ImageFolder(ExportFormat):
    summary = (
        "`datasets.load_dataset` opens this folder, with `source_image`, `target_image` and `instruction`."
    )

    @classmethod
    def supports_task(cls, task: TaskDescription) -> bool:
        return task.has_source_image

    @classmethod
    def get_data_file_patterns(cls, splits: Collection[str]) -> dict[str, str]:
        return {split: f"{split}/*" for split in splits}

    def add_sample(self, sample: ExportSample) -> None:
        row = {"id": sample.id, "task": sample.task, "instruction": sample.prompt}
        for side, image in (("source", sample.inputs[0]), ("target", sample.target)):
            path = self.write_image(f"{sample.split}/{sample.id}_{side}", image)
            row[f"{side}_image_file_name"] = path.removeprefix(f"{sample.split}/")
        self.append_json_line(f"{sample.split}/metadata.jsonl", row)
