"""Writes synthetic runs with scores and rejects directly from rows, for the report tests."""

import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq

from engine.atomic_files import compute_checksum, open_atomic_file, write_atomically
from engine.core.records import CameraRecord
from engine.dataset.run_directory import RunDirectory
from engine.dataset.schema import FORMAT_VERSION, REJECTS, build_pairs_schema
from engine.dataset.shards import JobStatistics, ShardFile, ShardRecord
from engine.geometry.orbit import OrbitPose
from tests.support.catalog import load_builtin_checks

FOCUS_POINT = (4.0, -2.0, 1.0)


def create_empty_run(root, **info):
    defaults = {"format_version": FORMAT_VERSION, "config": {}, "inputs": {}, "versions": {}}
    write_atomically(root / "run.json", json.dumps(defaults | info).encode())
    return RunDirectory(root)


def build_orbit_camera(yaw, pitch=20.0, distance=2.0, size=(32, 16)):
    pose = OrbitPose(yaw, pitch, distance)
    return CameraRecord.create_from_camera(pose.create_camera(FOCUS_POINT, 60, size), pose).model_dump()


def build_reject_row(check, score, stage="gate", origin="origin-0", **changes):
    check_result = load_builtin_checks()[check].apply_threshold(score, {}).model_dump()
    assert check_result["reason"]
    row = {"job": 0, "origin": origin, "label": origin, "stage": stage, "reason": check_result["reason"]}
    return row | {"detail": f"{check} was {score}", "figures": [check_result]} | changes


def build_failure_row(reason, detail, origin="origin-0", **changes):
    row = {"job": 0, "origin": origin, "label": origin, "stage": "load", "figures": []}
    return row | {"reason": reason, "detail": detail} | changes


def write_shard(run_directory, shard_index, task, pairs, rejects=(), group_rows=100):
    """Adds or replaces a shard. `pairs` and `rejects` are lists or tables. Each pair is one kept view."""
    schema = build_pairs_schema(run_directory.read_info().format_version)
    pairs, rejects = (
        rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(list(rows), entry)
        for rows, entry in ((pairs, schema), (rejects, REJECTS))
    )
    remove_shard_record(run_directory, shard_index)
    files = [
        write_shard_file(
            run_directory, run_directory.get_data_path(task, "train", shard_index), "train", pairs, group_rows
        ),
        write_shard_file(
            run_directory, run_directory.get_rejects_path(shard_index), None, rejects, 20 * group_rows
        ),
    ]
    statistics = JobStatistics(
        jobs=1, pairs=len(pairs), kept_views=len(pairs), seconds={"load": 1.0, "render": 3.0}
    )
    for entry in rejects.group_by(["stage", "reason"]).aggregate([([], "count_all")]).to_pylist():
        statistics.rejects.setdefault(entry["stage"], Counter())[entry["reason"]] = entry["count_all"]
    record = ShardRecord(
        index=shard_index,
        task=task,
        seed=0,
        first_ordinal=0,
        max_pair_count=None,
        test_fraction=0,
        statistics=statistics,
        files=list(filter(None, files)),
        credits=[],
    )
    write_shard_record(run_directory, record)
    return record


def write_shard_file(run_directory, path, split, table, group_rows):
    if not table:
        return None
    with open_atomic_file(path) as file:
        pq.write_table(table, file, group_rows, compression="zstd", dictionary_pagesize_limit=2**28)
    name = path.relative_to(run_directory.root).as_posix()
    return ShardFile(path=name, split=split, rows=len(table), sha256=compute_checksum(path))


def write_shard_record(run_directory, record):
    write_atomically(
        run_directory.root / f"shards/{record.index:05d}.json", record.model_dump_json().encode()
    )


def remove_shard_record(run_directory, shard_index):
    (run_directory.root / f"shards/{shard_index:05d}.json").unlink(missing_ok=True)
