"""Directories of targets and controls with matching stems, for ai-toolkit and musubi-tuner."""

from engine.export.format import ExportFormat
from engine.export.sample import ExportSample


class Folders(ExportFormat):
    summary = (
        "For ai-toolkit and musubi-tuner: `SPLIT/target` holds targets and prompts, and `SPLIT/control` the "
        "sources. Pairs with references are in `SPLIT/TASK`, with reference N in `control_NN`. "
        "Each `musubi.jsonl` lists the pairs beside it, by paths relative to this directory."
    )

    def add_sample(self, sample: ExportSample) -> None:
        if len(sample.inputs) == 1:
            directory, controls = sample.split, {"control_path": "control"}
        else:
            directory = f"{sample.split}/{sample.task}"
            controls = {
                f"control_path_{index}": f"control_{index + 1:02d}" for index in range(len(sample.inputs))
            }
        row = {"image_path": self.write_image(f"{directory}/target/{sample.id}", sample.target)}
        for (key, subdirectory), image in zip(controls.items(), sample.inputs, strict=True):
            row[key] = self.write_image(f"{directory}/{subdirectory}/{sample.id}", image)
        self.write_file(f"{directory}/target/{sample.id}.txt", sample.prompt.encode())
        self.append_json_line(f"{directory}/musubi.jsonl", row | {"caption": sample.prompt})
