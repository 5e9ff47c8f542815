"""Notices about the state of a run, which commands print when they finish."""

from engine.core.splits import TEST, TRAIN
from engine.dataset.run_directory import RunDirectory
from engine.text import format_list


def describe_missing_train_split(run: RunDirectory) -> list[str]:
    splits = {
        (shard.task, file.split) for shard in run.shard_store.iter_intact_records() for file in shard.files
    }
    tasks = sorted(task for task, split in splits if split == TEST and (task, TRAIN) not in splits)
    if not tasks:
        return []
    return [
        f"The run has no train rows for {format_list(tasks)}: the "
        f"split follows a hash of each origin, and all "
        f"of these fell in test. To train on them, run `datagen {run.read_info().command}` with "
        "--test-fraction 0 and a new --out."
    ]


def describe_pending_shards(run: RunDirectory) -> list[str]:
    if not (shard_indices := sorted(run.read_info().pending_shard_seeds)):
        return []
    return [
        f"An interrupted regeneration is unfinished. To finish it, "
        f"run: {run.format_repair_command(*shard_indices)}"
    ]
