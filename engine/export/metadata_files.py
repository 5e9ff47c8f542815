"""Writes the files that every export format includes: the README, the credits and the pair list."""

import hashlib
from collections import Counter
from collections.abc import Iterable

import yaml

from engine.core.splits import SPLITS
from engine.credits import UNKNOWN_LICENSE
from engine.export.format import ExportFormat
from engine.export.identity import compute_fingerprint
from engine.export.sample import ExportSample
from engine.export.selection import PairSelection
from engine.text import format_count

EXPORT_RECORD_FILE = "export.json"
PAIR_LIST_FILE = "pairs.jsonl"
README_TEMPLATE = """\
# Image-editing pairs

Exported by datagen. {summary}

| Task | Train | Test |
|---|---:|---:|
{table}

**Turn random flips and crops off in training.** A flip inverts yaw, left and right, and a crop can cut
the red box. No origin (the scene, object or video) is in both splits. Furniture and backgrounds may be.

`CREDITS.txt` has the licences and credits, and `pairs.jsonl` says which apply to each pair. Share both with
the pictures. `export.json` has the settings.
"""


def write_pair_entry(writer: ExportFormat, sample: ExportSample) -> None:
    row = {"id": sample.id, "task": sample.task, "split": sample.split}
    inputs = [image.content for image in sample.inputs]
    fingerprint = compute_fingerprint(sample.instruction, inputs, sample.target.content)
    writer.append_json_line(PAIR_LIST_FILE, row | sample.provenance | {"fingerprint": fingerprint})


def compute_content_digest(selection: PairSelection, settings: str) -> str:
    digest = hashlib.sha256(settings.encode())
    for source, selected_pairs in selection.iter_pairs_by_source():
        digest.update(source.sha256.encode())
        for pair in selected_pairs:
            digest.update(f"{pair.id} {pair.split}".encode())
    return digest.hexdigest()[:32]


def write_readme(writer: ExportFormat, counts: dict[str, Counter[str]], digest: str) -> None:
    file = writer.get_text_file("README.md")
    splits = [split for split in SPLITS if any(split_counts[split] for split_counts in counts.values())]
    if patterns := writer.get_data_file_patterns(splits):
        config = {
            "config_name": "default",
            # `datasets` caches by this text and the directory name, so it must change with the content.
            "description": f"content {digest}",
            "data_files": [{"split": split, "path": path} for split, path in patterns.items()],
        }
        file.write(f"---\n{yaml.safe_dump({'configs': [config]}, sort_keys=False)}---\n\n")
    rows = [
        f"| `{task}` | {split_counts['train']:,} | {split_counts['test']:,} |"
        for task, split_counts in counts.items()
    ]
    file.write(README_TEMPLATE.format(summary=writer.summary, table="\n".join(rows)))


def write_credits(writer: ExportFormat, credits: Iterable[tuple[str | None, str | None, int]]) -> int:
    """Returns the count of pairs that show an asset with an unknown license."""
    file, unknown_license_count = writer.get_text_file("CREDITS.txt"), 0
    file.write("The licences of what the pictures show, and whom to credit.\n\n")
    for license, attribution, pair_count in credits:
        license = license or UNKNOWN_LICENSE
        unknown_license_count += pair_count * (UNKNOWN_LICENSE in license.split(" AND "))
        line = f"{license} ({format_count(pair_count, 'pair')})" + (f": {attribution}" if attribution else "")
        file.write(" ".join(line.split()) + "\n")
    if unknown_license_count:
        file.write("\nSome assets stated no licence. Find out their terms before you share these pairs.\n")
    return unknown_license_count
