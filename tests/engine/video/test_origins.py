"""Copies of the same footage share an origin, and different footage has different origins."""

import functools

import cv2
import numpy as np
import pytest

from engine.core.splits import assign_split
from engine.video import origins
from engine.video.fingerprints import FootageFingerprint, compute_fingerprint
from engine.video.origins import assign_origins
from engine.video.sources import find_videos
from tests.support.clips import FRAME_RATE, SyntheticShot, write_frames, write_video

ORIGINAL = SyntheticShot(5, position=lambda time: (0.3 + 0.13 * time, 0.5 + 0.08 * np.sin(2 * time)))
FRACTIONS = np.linspace(0.01, 0.99, 99)
EDITS = {
    "rescaled": lambda frames: [
        cv2.resize(frame, (192, 108), interpolation=cv2.INTER_AREA) for frame in frames
    ],
    "rotated": lambda frames: [np.rot90(frame) for frame in frames],
    "mirrored": lambda frames: [np.fliplr(frame) for frame in frames],
    "cropped": lambda frames: [frame[10:-10, 40:-50] for frame in frames],
    "letterboxed": lambda frames: [np.pad(frame, ((70, 70), (0, 0), (0, 0))) for frame in frames],
    "trimmed": lambda frames: frames[7:-5],
    "trimmed, cropped and rotated": lambda frames: [np.rot90(frame[10:-10, 40:-50]) for frame in frames[9:]],
}


@functools.cache
def load_fingerprint(video):
    progress = compute_fingerprint(video.source)
    while True:
        try:
            next(progress)
        except StopIteration as stop:
            return stop.value


def assign_origins_by_name(*paths, test_fraction=0.0):
    videos = find_videos(paths).videos
    return {
        video.name: assignment
        for video, assignment in assign_origins(videos, load_fingerprint, test_fraction)
    }


def count_disagreements(first_origin, second_origin):
    return sum(
        assign_split(first_origin, fraction) != assign_split(second_origin, fraction)
        for fraction in FRACTIONS
    )


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory, frames = tmp_path_factory.mktemp("copies"), list(ORIGINAL.generate_frames())
    write_video(directory / "original.mp4", frames)
    for name, edit in EDITS.items():
        write_video(directory / f"{name}.mp4", edit(frames), options={"crf": "28"})
    write_frames(directory / "frames", frames)  # decoded at a frame rate other than FRAME_RATE
    SyntheticShot(6).write_clip(directory / "unrelated.mp4")
    ORIGINAL.replace_fields(position=lambda time: (0.75 - 0.15 * time, 0.7 - 0.12 * time)).write_clip(
        directory / "same camera.mp4"
    )
    return directory


@pytest.mark.slow
@pytest.mark.parametrize("exhaustive_count", [0, 100], ids=["indexed", "exhaustive"])
def test_copies_share_origin_and_other_footage_is_unaffected(directory, monkeypatch, exhaustive_count):
    monkeypatch.setattr(origins, "EXHAUSTIVE_VIDEO_COUNT", exhaustive_count)
    assignments = assign_origins_by_name(directory)
    for name in "unrelated.mp4", "same camera.mp4":
        assert assignments.pop(name) == assign_origins_by_name(directory / name)[name]
    assert (
        len(assignments) == len(EDITS) + 2
        and len({assignment.origin for assignment in assignments.values()}) == 1
    )


@pytest.mark.parametrize("name", ["rescaled.mp4", "rotated.mp4", "mirrored.mp4", "cropped.mp4"])
def test_separately_mined_copy_nearly_always_has_split_of_original(directory, name):
    original, copy = (
        assign_origins_by_name(directory / file_name)[file_name].origin
        for file_name in ("original.mp4", name)
    )
    assert count_disagreements(original, copy) <= 8


def test_copy_is_excluded_instead_of_moved_to_another_split(directory):
    names = "original.mp4", "trimmed.mp4"
    separate_origins = {name: assign_origins_by_name(directory / name)[name].origin for name in names}
    fraction = next(
        candidate
        for candidate in FRACTIONS
        if len({assign_split(origin, candidate) for origin in separate_origins.values()}) == 2
    )
    for order in names, names[::-1]:
        assignments = assign_origins_by_name(*(directory / name for name in order), test_fraction=fraction)
        assert assignments["original.mp4"].origin == separate_origins["original.mp4"]
        assert [assignments[name].is_excluded for name in names] == [False, True]


def test_compilation_does_not_merge_origins_of_its_parts(directory, tmp_path):
    names = "original.mp4", "unrelated.mp4"
    parts = [
        *list(ORIGINAL.generate_frames())[: 2 * FRAME_RATE],
        *list(SyntheticShot(6).generate_frames())[: 2 * FRAME_RATE],
    ]
    paths = [write_video(tmp_path / "both.mp4", parts), *(directory / name for name in names)]
    separate_origins = [assign_origins_by_name(directory / name)[name].origin for name in names]
    fraction = next(
        candidate
        for candidate in FRACTIONS
        if assign_split(separate_origins[0], candidate) != assign_split(separate_origins[1], candidate)
    )
    assignments = assign_origins_by_name(*paths, test_fraction=fraction)
    assert [assignments[name].origin for name in names] == separate_origins
    assert assignments["both.mp4"].is_excluded and set(assignments["both.mp4"].shares_footage_with) == set(
        names
    )


def test_a_saved_fingerprint_gives_the_same_origins(directory, tmp_path):
    def reload_fingerprint(video):
        with (tmp_path / "fingerprint.npz").open("wb") as file:
            load_fingerprint(video).save(file)
        return FootageFingerprint.load(tmp_path / "fingerprint.npz")

    videos = find_videos([directory / "original.mp4", directory / "cropped.mp4"]).videos
    assert list(assign_origins(videos, reload_fingerprint, 0)) == list(
        assign_origins(videos, load_fingerprint, 0)
    )


@pytest.mark.slow
@pytest.mark.parametrize("exhaustive_count", [0, 100], ids=["indexed", "exhaustive"])
def test_real_video_copies_have_one_origin_and_one_split(shared_data, monkeypatch, exhaustive_count):
    monkeypatch.setattr(origins, "EXHAUSTIVE_VIDEO_COUNT", exhaustive_count)
    names = "sign_book.mkv", "sign_portrait_rotated.mp4", "head_pose.mp4", "store_aisle.mp4"
    paths = [shared_data / "videos" / name for name in names]
    assignments = assign_origins_by_name(*paths, test_fraction=0.1)
    assert assignments[names[0]].origin == assignments[names[1]].origin
    assert len({assignment.origin for assignment in assignments.values()}) == 3
    assert count_disagreements(*(assign_origins_by_name(path)[path.name].origin for path in paths[:2])) <= 2
