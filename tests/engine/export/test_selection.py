"""Merging runs, and selecting and sampling their pairs."""

import tracemalloc
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.core.splits import assign_split
from engine.errors import UsageError
from pipelines.runs.export import ExportSettings, export_runs
from tests.support.written_runs import (
    build_label_row,
    build_noise_cell,
    build_pair_row,
    read_json_lines,
    write_run,
)

IMAGE_CELLS = {
    "source_image": build_noise_cell("source", "png"),
    "target_image": build_noise_cell("target", "png"),
}


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Returns a function that exports runs and returns (lines by id, notices). Each line has its split."""

    def export_lines(*runs, **options):
        output_directory = tmp_path_factory.mktemp("out")
        notices = export_runs(runs, output_directory, ExportSettings("motionedit", **options)).notices
        lines = [
            line | {"split": split}
            for split in ("train", "test")
            for line in read_json_lines(output_directory / f"{split}_metadata.jsonl")
        ]
        assert len({line["id"] for line in lines}) == len(lines)
        return {line["id"]: line for line in lines}, notices

    return export_lines


def build_camera_row(index, yaw=0.0, pitch=0.0, distance=0.0):
    move = {"delta_yaw": yaw, "delta_pitch": pitch, "delta_distance": distance}
    return build_label_row("camera", index) | IMAGE_CELLS | move


@pytest.fixture(scope="module")
def imbalanced_run(tmp_path_factory):
    """Most camera pairs have the same yaw change, and most rotate pairs the same `target_view`."""
    moves = [(45, 0, 0)] * 150 + [(-90, 0, 0)] * 10 + [(0, 15, 0), (45, 15, 0)] * 10
    moves += [(0, 0, -1 - index) for index in range(18)] + [(0, 0, 2)] * 3
    rows = [build_camera_row(index, *move) for index, move in enumerate(moves)]
    views = ["rear"] * 40 + ["front"] * 15
    rows += [
        build_label_row("rotate", index) | IMAGE_CELLS | {"target_view": view}
        for index, view in enumerate(views)
    ]
    return write_run(tmp_path_factory.mktemp("run"), rows, 0, 150), {row["id"]: row for row in rows}


@pytest.mark.slow
@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(st.sampled_from(["move", "rotate"]), st.integers(0, 20), st.sampled_from([0, 0.3, 0.7, 1])),
        min_size=2,
        max_size=3,
    )
)
def test_merged_runs_have_unique_ids_and_no_test_origin_in_train(export, tmp_path_factory, run_specs):
    runs, origins, held_out = [], {}, set()
    for task, first_index, fraction in run_specs:
        rows = [build_pair_row(task, index) for index in range(first_index, first_index + 12)]
        runs.append(write_run(tmp_path_factory.mktemp("run"), rows, fraction))
        origins |= {row["id"]: row["origin"] for row in rows}
        held_out |= {row["origin"] for row in rows if assign_split(row["origin"], fraction) == "test"}
    expected = {id: "test" if origin in held_out else "train" for id, origin in origins.items()}
    assert {id: line["split"] for id, line in export(*runs)[0].items()} == expected


def test_test_origin_of_another_task_is_excluded_from_train(export, tmp_path):
    train_run = write_run(tmp_path / "a", [build_pair_row("move", index) for index in range(8)], 0)
    test_run = write_run(tmp_path / "b", [build_pair_row("rotate", 0)], 1)
    lines, notices = export(train_run, test_run, tasks=("move",), split="train")
    assert sorted(lines) == [build_label_row("move", index)["id"] for index in range(4, 8)]
    assert notices == ["Moved 4 pairs to test, where another run has their origin."]


def test_pairs_without_instruction_and_duplicates_are_skipped(export, tmp_path):
    runs = [
        write_run(tmp_path / str(index), [build_pair_row("motion", 0, instruction=instruction)])
        for index, instruction in enumerate((None, "first", "first"))
    ]
    lines, notices = export(*runs)
    assert [line["prompt"] for line in lines.values()] == ["first"]
    assert "1 pair without an instruction" in notices[0]
    assert "1 pair whose id and content an earlier run has" in notices[1]
    with pytest.raises(UsageError, match=r"No pair has an instruction.*--candidates-only"):
        export(runs[0])


def test_runs_of_both_format_versions_merge(export, tmp_path):
    old = write_run(tmp_path / "old", [build_pair_row("camera", 0)], version=1)
    new = write_run(tmp_path / "new", [build_pair_row("motion", 0, video="clip")])
    assert len(export(old, new, sample=2)[0]) == 2


def test_sample_is_balanced_over_tasks_then_kinds_then_edits(export, imbalanced_run):
    run, rows = imbalanced_run
    sampled_rows = [rows[id] for id in export(run, sample=48)[0]]
    assert Counter(row["target_view"] for row in sampled_rows if row["task"] == "rotate") == {
        "rear": 12,
        "front": 12,
    }
    moves = Counter(
        (row["delta_yaw"], row["delta_pitch"], max(row["delta_distance"], -1))
        for row in sampled_rows
        if row["task"] == "camera"
    )
    assert moves == {
        (45, 0, 0): 3,
        (-90, 0, 0): 3,
        (0, 15, 0): 6,
        (45, 15, 0): 6,
        (0, 0, -1): 3,
        (0, 0, 2): 3,
    }


def test_sample_is_deterministic_and_contains_smaller_samples(export, imbalanced_run):
    run, rows = imbalanced_run
    small, repeated, other, large = (
        set(export(run, sample=size, seed=seed)[0]) for size, seed in ((21, 1), (21, 1), (21, 2), (200, 1))
    )
    assert small == repeated != other
    assert small < large
    assert (len(small), len(large)) == (21, 200)
    lines, notices = export(run, sample=1000)
    assert (set(lines), notices[-1]) == (set(rows), "--sample asks for 1,000, and there are only 256.")


@pytest.mark.parametrize(("size", "train_count", "test_count"), [(1, 1, 0), (2, 1, 1), (20, 18, 2)])
def test_sample_preserves_split_ratio(export, tmp_path, size, train_count, test_count):
    train_run = write_run(tmp_path / "a", [build_pair_row("move", index) for index in range(36)], 0)
    test_run = write_run(tmp_path / "b", [build_pair_row("move", index) for index in range(36, 40)], 1)
    splits = Counter(line["split"] for line in export(train_run, test_run, sample=size)[0].values())
    assert splits == Counter(train=train_count, test=test_count)


def test_instruction_style_selects_prompt(export, tmp_path):
    rows = [build_pair_row(task, index) for task in ("move", "motion") for index in range(20)]
    run = write_run(tmp_path, rows)
    template, natural, mixed = (export(run, wording=style)[0] for style in ("template", "natural", "mixed"))
    style_counts = Counter()
    for row in rows:
        assert template[row["id"]]["prompt"] == row["instruction"]
        assert natural[row["id"]]["prompt"] == (row["instruction_human"] or row["instruction"])
        style_counts[
            row["task"], (row["instruction"], row["instruction_human"]).index(mixed[row["id"]]["prompt"])
        ] += 1
    assert style_counts["motion", 0] == 20
    assert 5 <= style_counts["move", 1] <= 15


def test_unknown_license_is_reported(export, tmp_path):
    run = write_run(
        tmp_path, [build_pair_row("move", 0, license="CC0-1.0 AND unknown"), build_pair_row("move", 1)]
    )
    assert export(run)[1][-1] == "The licence is unknown for 1 pair: see CREDITS.txt."


@pytest.mark.slow
def test_peak_memory_is_independent_of_pair_count(tmp_path, monkeypatch):
    # Each hashing thread holds a fixed buffer, and how many overlap depends on timing.
    monkeypatch.setattr("engine.export.integrity.LOOKAHEAD_FILE_COUNT", 1)
    peaks = []
    for pair_count in (300, 3000):
        run = write_run(tmp_path / str(pair_count), map(build_camera_row, range(pair_count)), 0, 300, 100)
        tracemalloc.start()
        export_runs([run], run / "out", ExportSettings("webdataset", sample=pair_count - 1))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]
