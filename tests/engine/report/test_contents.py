"""Compares the report's data with counts computed row by row."""

import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from engine.report import card_collection, contents, run_statistics, scanning
from engine.report.page import write_report
from tests.support.catalog import CATALOG
from tests.support.reported_runs import (
    build_failure_row,
    build_orbit_camera,
    build_reject_row,
    create_empty_run,
    remove_shard_record,
    write_shard,
)
from tests.support.written_runs import build_noise_cell, build_pair_row

THUMBNAIL = build_noise_cell("reject", "jpeg")


def read_report_data(run_directory):
    page = run_directory.report_path.read_text(encoding="utf-8")
    return json.loads(re.search(r'id="contents"[^>]*>(.*?)</script>', page)[1])


def write_and_read_report(run_directory):
    write_report(run_directory, CATALOG)
    return read_report_data(run_directory)


def build_scored_pair(index, score=0.5, **changes):
    checks = [{"image": "source", "check": "brightness", "score": score}]
    return build_pair_row("camera", index, checks=checks) | changes


@pytest.fixture(scope="module")
def scored_report(tmp_path_factory):
    """(data, pairs, rejects) of a format 1 run, scanned in many batches and merged in several steps."""
    run_directory = create_empty_run(tmp_path_factory.mktemp("scored"), format_version=1)
    rng, pairs, rejects = np.random.default_rng(0), [], []
    for shard in range(4):
        new_pairs = [
            build_scored_pair(
                100 * shard + index,
                round(rng.uniform(0.16, 0.9), 4),
                delta_yaw=float(rng.choice([-45, 0, 180])),
                delta_pitch=float(rng.choice([0, 15])),
                target_camera=build_orbit_camera(rng.uniform(-180, 180)),
                target_box=[28, 0, 32, 2],
            )
            for index in range(30)
        ]
        new_rejects = [
            build_reject_row(
                "brightness", round(score, 4), "picture", f"origin-{origin}", thumbnail=THUMBNAIL
            )
            for score, origin in zip(rng.uniform(0, 0.159, 50), rng.integers(9, size=50), strict=True)
        ]
        write_shard(run_directory, shard, "camera", new_pairs, new_rejects, group_rows=2)
        pairs, rejects = pairs + new_pairs, rejects + new_rejects
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanning, "BATCH_ROW_COUNT", 17)
        patch.setattr(run_statistics, "MAX_UNMERGED_SUMMARIES", 2)
        return write_and_read_report(run_directory), pairs, rejects


def test_histogram_counts_every_score_and_shows_nearest_to_limit(scored_report):
    data, pairs, rejects = scored_report
    [threshold] = data["tasks"][0]["thresholds"]
    scores = {
        "kept": [row["checks"][0]["score"] for row in pairs],
        "rejected": [row["figures"][0]["score"] for row in rejects],
    }
    for kind, values in scores.items():
        for bar in threshold["bars"]:
            low, high = bar["edges"]
            assert bar[kind] == sum((low or 0) <= score < (high or 9) for score in values)
        shown = [data["cards"][key]["figures"][0]["score"] for key in threshold[kind]]
        assert shown == sorted(values, key=lambda score: abs(score - 0.16))[:3]


def test_coverage_counts_every_pair(scored_report):
    data, pairs, _ = scored_report
    charts = {chart["title"]: chart for chart in data["tasks"][0]["coverage"]}
    move_counts = Counter((row["delta_yaw"], row["delta_pitch"]) for row in pairs)
    chart = charts["Change of yaw by change of pitch"]
    assert (chart["x"]["labels"], chart["y"]["labels"]) == (["-45°", "0°", "180°"], ["15°", "0°"])
    assert chart["counts"] == [[move_counts[yaw, pitch] for yaw in (-45, 0, 180)] for pitch in (15, 0)]
    assert charts["Zoom"]["counts"] == [[0, len(pairs), 0]]
    assert charts["Centre of the target box"]["counts"][0][-1] == len(pairs)
    assert len(charts["Where the target camera stands"]["x"]["labels"]) == 8


def test_pairs_are_sampled_from_every_shard_with_file_and_row(scored_report):
    data, _, _ = scored_report
    cards = [data["cards"][key] for key in data["tasks"][0]["sample"]]
    assert len({card["id"] for card in cards}) == 60
    locations = [(int(card["file"][-13:-8]), card["row"]) for card in cards]
    assert Counter(shard for shard, _ in locations) == dict.fromkeys(range(4), 15)
    assert [card["id"] for card in cards] == [f"camera-{100 * shard + row:016x}" for shard, row in locations]


def test_reason_lists_most_frequent_origins(scored_report):
    data, _, rejects = scored_report
    counts = Counter(row["label"] for row in rejects)
    most_frequent = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:4]
    assert data["tasks"][0]["reasons"][0]["labels"] == list(map(list, most_frequent))


def test_ranking_orders_by_faults_then_zero_pairs_then_reject_rate(tmp_path):
    run_directory = create_empty_run(tmp_path)
    pairs = [
        build_scored_pair(index, origin=origin)
        for index, origin in enumerate(["fine", "gated", "wasteful"] * 2)
    ]
    rejects = [
        build_reject_row("clearance", 0.1, origin="fine") | {"stage": "selection", "reason": "not_needed"},
        *[build_reject_row("clearance", 0.1, origin="gated")] * 9,
        build_reject_row("brightness", 0.1, "picture", "wasteful", thumbnail=THUMBNAIL),
        build_reject_row("clearance", 0.1, origin="barren"),
        *[build_failure_row("corrupt_file", "it is cut short", "broken")] * 3,
    ]
    write_shard(run_directory, 0, "camera", pairs, rejects)
    [task] = write_and_read_report(run_directory)["tasks"]
    rows = task["worst"]["origin"]["rows"]
    assert [[row[name] for name in ("label", "pairs", "failed", "late", "early")] for row in rows] == [
        ["broken", 0, 3, 0, 0],
        ["barren", 0, 0, 0, 1],
        ["wasteful", 2, 0, 1, 0],
        ["gated", 2, 0, 0, 9],
    ]
    assert [len(entry["examples"]) for entry in task["reasons"] if entry["stage"] == "load"] == [1]


def test_plan_view_has_correct_camera_positions(tmp_path):
    run_directory = create_empty_run(tmp_path)
    rejects = [
        build_reject_row("clearance", 0.1, pose=build_orbit_camera(90, pitch=60)),
        build_reject_row("wall_share", 0.9, pose=build_orbit_camera(0, pitch=0)),
        build_reject_row("wall_share", 0.9, pose=build_orbit_camera(180, pitch=0), job=1),
        build_reject_row("clearance", 0.19),
    ]
    write_shard(run_directory, 0, "camera", [], rejects)
    data = write_and_read_report(run_directory)
    plan = data["cards"]["reject-0-0"]["plan"]
    assert (plan["camera"], abs(plan["heading"]), plan["pitch"]) == ([33, 0], 180, 60)
    assert plan["dots"] == {"alike": [[33, 0]], "other": [[0, -67]], "passed": []}
    assert "reject-0-3" not in data["cards"], "a reject without a preview is omitted if another has one"


def test_only_changed_shards_are_rescanned(tmp_path, monkeypatch):
    run_directory, scanned = create_empty_run(tmp_path), []
    for shard in range(3):
        write_shard(
            run_directory, shard, "camera", [build_scored_pair(shard)], [build_reject_row("clearance", 0.1)]
        )
    first = write_and_read_report(run_directory)
    monkeypatch.setattr(
        run_statistics,
        "scan_shard",
        lambda shard, *rest: scanned.append(shard.index) or scanning.scan_shard(shard, *rest),
    )
    assert write_and_read_report(run_directory) == first and scanned == []

    write_shard(run_directory, 1, "camera", [build_scored_pair(7, subject="vase")])
    summary = tmp_path / "report/.summaries/00002"
    summary.write_bytes(summary.read_bytes()[:-9])
    second = write_and_read_report(run_directory)
    assert (
        scanned == [1, 2]
        and build_scored_pair(7)["id"] in second["cards"]
        and build_scored_pair(1)["id"] not in second["cards"]
    )


@pytest.mark.parametrize("is_rewritten", [False, True])
@pytest.mark.parametrize(
    ("module", "function_name"), [(run_statistics, "open_shard_files"), (contents, "read_cards")]
)
def test_report_tolerates_concurrent_shard_replacement(
    tmp_path, monkeypatch, module, function_name, is_rewritten
):
    run_directory, original_function = create_empty_run(tmp_path), getattr(module, function_name)
    write_shard(run_directory, 0, "camera", [build_scored_pair(index) for index in range(5)])
    write_shard(run_directory, 1, "camera", [build_scored_pair(10)])

    def replace_shard_then_call(*arguments):
        monkeypatch.undo()
        write_shard(run_directory, 0, "camera", [build_scored_pair(index) for index in range(20, 25)])
        if not is_rewritten:
            remove_shard_record(run_directory, 0)
        return original_function(*arguments)

    monkeypatch.setattr(module, function_name, replace_shard_then_call)
    data = write_and_read_report(run_directory)
    [task] = data["tasks"]
    assert task["pairs"] == (6 if is_rewritten or function_name == "read_cards" else 1)
    assert task["pairs"] == sum(bar["kept"] for bar in task["thresholds"][0]["bars"])
    assert len(task["sample"]) == (6 if is_rewritten and function_name == "open_shard_files" else 1)
    assert data["run"]["damaged"]["count"] == 0


def test_damaged_shards_are_listed_and_excluded(tmp_path):
    run_directory = create_empty_run(tmp_path, finished_shards=list(range(5)))
    for shard in range(5):
        write_shard(run_directory, shard, "camera", [build_scored_pair(shard)])
    write_report(run_directory, CATALOG)
    remove_shard_record(run_directory, 3)
    (tmp_path / "shards/00004.json").write_text("{")
    run_directory.get_data_path("camera", "train", 0).unlink()
    run_directory.get_data_path("camera", "train", 2).write_bytes(b"cut short")
    data = write_and_read_report(run_directory)
    assert data["run"]["damaged"]["first"] == [0, 2, 3, 4] and data["tasks"][0]["pairs"] == 1


def test_concurrent_writers_produce_valid_report(tmp_path):
    run_directory = create_empty_run(tmp_path)
    write_shard(run_directory, 0, "camera", [build_scored_pair(index) for index in range(4)])
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write_report, [run_directory] * 4, [CATALOG] * 4))
    assert len(read_report_data(run_directory)["tasks"][0]["sample"]) == 4


def test_size_limit_truncates_every_gallery_and_preserves_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(card_collection, "MAX_PAGE_BYTES", 50_000)
    run_directory = create_empty_run(tmp_path)
    for index, task in enumerate(["camera", "compose"]):
        rows = [build_pair_row(task, index, target_caption="word " * 10_000) for index in range(40)]
        write_shard(run_directory, index, task, rows)
    tasks = write_and_read_report(run_directory)["tasks"]
    assert all(task["pairs"] == 40 and 1 < len(task["sample"]) < 10 for task in tasks)
    assert run_directory.report_path.stat().st_size < 150_000


def test_non_finite_scores_produce_valid_json(tmp_path):
    run_directory = create_empty_run(tmp_path)
    scores = [np.nan, np.inf, None, 0.5]
    write_shard(
        run_directory,
        0,
        "camera",
        [build_scored_pair(index, score, delta_yaw=score) for index, score in enumerate(scores)],
    )
    data = write_and_read_report(run_directory)
    json.dumps(data, allow_nan=False)
    assert sum(bar["kept"] for bar in data["tasks"][0]["thresholds"][0]["bars"]) == 2
