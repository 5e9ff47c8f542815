"""Writes synthetic runs directly from rows, for tests of the code that reads runs."""

import json
from functools import cache
from itertools import groupby, islice

import numpy as np

from engine.atomic_files import compute_checksum
from engine.core.splits import SPLITS, assign_split
from engine.dataset.parquet import RowWriter
from engine.dataset.run_directory import RunDirectory, RunInfo
from engine.dataset.schema import FORMAT_VERSION, build_pairs_schema
from engine.dataset.shards import JobStatistics, ShardFile, ShardRecord
from engine.imaging.encoding import encode_image
from engine.seeds import create_rng

TASKS = ("camera", "move", "rotate", "motion", "remove", "highlight", "compose")
CHECKLIST = [
    {
        "item": "The lamp of image 2 is shown.",
        "dimension": "Content Fidelity",
        "references": [2],
        "expected_answer": True,
    }
]
LABELS_BY_TASK = {
    "camera": {"delta_yaw": 45.0, "delta_pitch": -15.0, "delta_distance": 0.0},
    "move": {"scale_ratio": 1.0, "target_box": [1, 2, 5, 7], "subject": "chaise longue café"},
    "rotate": {
        "instruction": "Rotate the object to show the rear view.",
        "target_view": "rear",
        "target_box": [0, 0, 4, 4],
    },
    "motion": {"motion_category": "Pose / Posture", "instruction_human": None},
    "remove": {"question": "How many chairs would be left?", "answer": "2"},
    "highlight": {"question": "How many mugs are there?", "answer": "3"},
    "compose": {"checklist": CHECKLIST},
}


def build_image_cell(content):
    return {"bytes": content, "path": None}


@cache
def build_noise_cell(name, image_format):
    return build_image_cell(
        encode_image(create_rng(name).integers(256, size=(16, 32, 3), dtype=np.uint8), image_format)
    )


def build_label_row(task, index):
    """Returns a row without images. Every four consecutive indices share an origin."""
    return {
        "id": f"{task}-{index:016x}",
        "task": task,
        "origin": f"origin-{index // 4}",
        "instruction": f'Turn it {index}°.\n- Keep "the rest", as it is.',
        "instruction_human": f"Please do edit {index}.",
        "license": "CC0-1.0",
    } | LABELS_BY_TASK[task]


def build_pair_row(task, index, image_format="jpeg", **changes):
    row = build_label_row(task, index) | {
        "target_image": build_noise_cell(f"{task} {index} target", image_format)
    }
    if task == "compose":
        row["reference_images"] = [
            build_noise_cell(f"{index} {reference_index}", image_format)
            for reference_index in range(4 + index % 9)
        ]
    else:
        row["source_image"] = build_noise_cell(f"{task} {index}", image_format)
    return row | changes


def write_run(root, rows, test_fraction=0.3, shard_size=1000, job_size=4, version=FORMAT_VERSION):
    run_directory, shard_index = RunDirectory(root), 0
    info = RunInfo(format_version=version, config={"seed": 0}, inputs={}, versions={})
    with run_directory.acquire_lock(info):
        for task, task_rows in groupby(rows, key=lambda row: row["task"]):
            while shard := list(islice(task_rows, shard_size)):
                files = []
                for split in SPLITS:
                    split_rows = (row for row in shard if assign_split(row["origin"], test_fraction) == split)
                    with RowWriter(
                        run_directory.get_data_path(task, split, shard_index), build_pairs_schema(version)
                    ) as writer:
                        while job := list(islice(split_rows, job_size)):
                            writer.add_rows(job)
                    if writer.row_count:
                        path, digest = writer.path.relative_to(root).as_posix(), compute_checksum(writer.path)
                        files.append(ShardFile(path=path, split=split, rows=writer.row_count, sha256=digest))
                run_directory.staging.commit_shard(
                    ShardRecord(
                        index=shard_index,
                        task=task,
                        seed=info.get_shard_seed(shard_index),
                        first_ordinal=0,
                        max_pair_count=None,
                        test_fraction=test_fraction,
                        statistics=JobStatistics(pairs=len(shard)),
                        files=files,
                        credits=[],
                    )
                )
                shard_index += 1
        run_directory.mark_finished()
    return root


def read_json_lines(path):
    """Decodes as ASCII, as a trainer does in a locale that is not UTF-8."""
    return [json.loads(line) for line in path.read_text(encoding="ascii").splitlines()]
