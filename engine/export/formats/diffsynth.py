"""DiffSynth-Studio's metadata format. Aphanta uses the same rows."""

from engine.export.format import ExportFormat
from engine.export.sample import ExportSample


class DiffSynth(ExportFormat):
    summary = (
        "For DiffSynth-Studio: `SPLIT.jsonl` lists `edit_image`, `image` (the target) and `prompt`. "
        "Train with `--extra_inputs edit_image,edit_image_auto_resize` to keep source and target at one size."
    )
    columns = ("question", "answer")
    always_lists_inputs = False

    def add_sample(self, sample: ExportSample) -> None:
        stem = f"images/{sample.id}"
        inputs = [self.write_image(f"{stem}_{index}", image) for index, image in enumerate(sample.inputs)]
        row = {
            "id": sample.id,
            "prompt": sample.prompt,
            "edit_image": inputs if self.always_lists_inputs or len(inputs) > 1 else inputs[0],
            "image": self.write_image(f"{stem}_target", sample.target),
            # The trainer's default enlarges the source, and not the target, to one megapixel.
            "edit_image_auto_resize": False,
        }
        self.append_json_line(f"{sample.split}.jsonl", row | sample.labels)


class DiffSynthMulti(DiffSynth):
    """DiffSynth picks its prompt template by `edit_image`'s type; multi-image models require a list."""

    always_lists_inputs = True
