from collections import Counter

import cv2
import numpy as np
import pytest

from engine.seeds import create_rng
from tests.support.clips import SECONDS, SyntheticShot, compute_ramp, remux_video
from tests.support.known_windows import INVALID_WINDOWS, VALID_WINDOWS
from tests.support.mining import get_intervals, get_reject_reasons, mine_clip

pytestmark = pytest.mark.slow

VALID_SAMPLE_COUNT, INVALID_SAMPLE_COUNT = 4, 2


@pytest.fixture(scope="module")
def mined_windows(tmp_path_factory):
    path = tmp_path_factory.mktemp("known") / "window.mp4"

    def mine_samples(name, sample_shot, count):
        for index in range(count):
            rng = create_rng("test", name, index)
            shot = sample_shot(rng)
            yield name, shot, mine_clip(shot.write_clip(path), phase=rng.random())

    valid_results = [
        result
        for name, sample_shot in VALID_WINDOWS.items()
        for result in mine_samples(name, sample_shot, VALID_SAMPLE_COUNT)
    ]
    return valid_results, [
        result
        for name, (sample_shot, _) in INVALID_WINDOWS.items()
        for result in mine_samples(name, sample_shot, INVALID_SAMPLE_COUNT)
    ]


def test_false_reject_rate_is_at_most_five_percent(mined_windows):
    false_rejects = [(name, get_reject_reasons(pool)) for name, _, pool in mined_windows[0] if not pool.views]
    assert len(false_rejects) <= 0.05 * len(mined_windows[0]), false_rejects


def test_invalid_windows_are_rejected_with_expected_reasons(mined_windows):
    false_accepts = [name for name, _, pool in mined_windows[1] if pool.views]
    assert len(false_accepts) <= 0.05 * len(mined_windows[1]), false_accepts
    misclassified = [
        (name, get_reject_reasons(pool))
        for name, _, pool in mined_windows[1]
        if not set(get_reject_reasons(pool)) & INVALID_WINDOWS[name][1]
    ]
    assert len(misclassified) <= 0.1 * len(mined_windows[1]), misclassified


def test_heading_and_size_match_subject_displacement(mined_windows):
    headings = Counter()
    for name, shot, pool in mined_windows[0]:
        for view, (start, end) in zip(pool.views, get_intervals(pool), strict=True):
            displacement = np.subtract(shot.position(end), shot.position(start)) * shot.size
            assert view.details["heading"] in (
                None,
                "right" if displacement[0] > 0 else "left" if displacement[0] else None,
            ), name
            headings[name, bool(view.details["heading"])] += 1
            if name == "walk":
                assert view.details["size"] == pytest.approx(
                    np.hypot(*displacement) / np.hypot(*shot.size), rel=0.2
                )
    assert headings["walk", True] >= VALID_SAMPLE_COUNT / 2


def create_shot_with_ball(position):
    def postprocess(pixels, time):
        center = np.multiply(position(time), (320, 180)).astype(int).tolist()
        return cv2.circle(cv2.circle(pixels, center, 9, (250, 250, 20), -1), center, 4, (20, 20, 20), -1)

    return SyntheticShot(
        subject_size=(0.25, 0.6), position=lambda time: (0.4 + 0.1 * time, 0.65), postprocess=postprocess
    )


@pytest.mark.parametrize(
    "position",
    [
        lambda time: (0.8 - 0.2 * time, 0.12),
        lambda time: (0.1, 0.1 + 0.25 * time),
        lambda time: (0.9 - 0.8 * compute_ramp(time, 1.4, 1.6), 0.12),
    ],
    ids=["opposite direction", "downward", "too fast to track"],
)
def test_heading_is_none_if_small_object_moves_in_another_direction(tmp_path, position):
    [view] = mine_clip(create_shot_with_ball(position).write_clip(tmp_path / "two.mp4"), frames="ends").views
    assert view.details["heading"] is None


@pytest.mark.parametrize("period", [9, 10, 12])
def test_stripes_do_not_reverse_the_heading(tmp_path, period):
    def postprocess(pixels, time):
        left = round(20 + 45 * time)
        pixels[30:150, left : left + 140] = (np.arange(140) % period < period / 2)[:, None] * 200 + 20
        return pixels

    path = SyntheticShot(position=lambda time: None, postprocess=postprocess).write_clip(
        tmp_path / "zebra.mp4"
    )
    [view] = mine_clip(
        path, frames="ends", limits={"motion_size": 0, "explained_change": 0, "border_crossing": 1}
    ).views
    assert view.details["heading"] != "left"


@pytest.mark.parametrize("level", [0, 130, 255])
def test_large_subject_on_uniform_backdrop_is_accepted(tmp_path, level):
    subject_image = SyntheticShot().render_frame(0)[10:170, 40:160]

    def postprocess(pixels, time):
        pixels[:], left = level, round(40 + 20 * time)
        pixels[10:170, left : left + 120] = subject_image
        return pixels

    assert mine_clip(SyntheticShot(postprocess=postprocess).write_clip(tmp_path / "studio.mp4")).views


def test_round_trip_motion_is_found_only_in_best_mode(tmp_path):
    path = SyntheticShot(
        position=lambda time: (0.4 + 0.2 * np.sin(np.pi * compute_ramp(time, 0.5, 2.5)), 0.5)
    ).write_clip(tmp_path / "wave.mp4")
    [interval] = get_intervals(mine_clip(path))
    assert min(abs(time - 1.5) for time in interval) < 0.35
    assert get_reject_reasons(mine_clip(path, frames="ends")) == ["too_little_motion"]


def test_ends_mode_selects_first_and_last_frame(tmp_path):
    assert get_intervals(mine_clip(SyntheticShot().write_clip(tmp_path / "walk.mp4"), frames="ends")) == [
        (0, round(SECONDS - 1 / 12, 4))
    ]


def test_motion_blurred_frames_are_not_selected(tmp_path):
    shot = SyntheticShot(subject_size=(0.25, 0.6))

    def add_motion_blur(pixels, time):
        exposure_times = time + np.linspace(-0.15, 0.15, 15)
        return (
            pixels
            if 0.5 < time < 2.4
            else np.mean([*map(shot.render_frame, exposure_times)], axis=0).astype(np.uint8)
        )

    path = shot.replace_fields(postprocess=add_motion_blur).write_clip(tmp_path / "smear.mp4")
    [(start, end)] = get_intervals(mine_clip(path))
    assert 0.5 < start < end < 2.4


def test_entering_subject_is_paired_only_after_it_is_visible(tmp_path):
    shot = SyntheticShot(position=lambda time: (-0.2 + 0.25 * time, 0.5))
    path = shot.write_clip(tmp_path / "enters.mp4")
    [(start, _)] = get_intervals(mine_clip(path))
    assert shot.position(start)[0] > 0.3 * shot.subject_size[0]
    assert get_reject_reasons(mine_clip(path, frames="ends")) == ["subject_enters_or_leaves"]


def test_repeated_motion_is_deduplicated_and_reject_thumbnails_are_capped(tmp_path):
    period_path = SyntheticShot(
        position=lambda time: (0.5 + 0.2 * np.cos(2 * np.pi * time / 3), 0.5)
    ).write_clip(tmp_path / "one.mp4")
    pool = mine_clip(remux_video(period_path, tmp_path / "many.mp4", repeats=7), phase=0)
    assert len(pool.views) == 1 and get_reject_reasons(pool) == ["near_duplicate"] * 6
    assert [bool(reject.thumbnail) for reject in pool.rejects] == [True] * 4 + [False] * 2


def test_the_cap_keeps_the_largest_motions(tmp_path):
    positions = [0.15, 0.2, 0.5, 0.6, 0.88]
    shot = SyntheticShot(position=lambda time: (np.interp(time, [0, 3, 6, 9, 12], positions), 0.5))
    pool = mine_clip(shot.write_clip(tmp_path / "legs.mp4", 12), phase=0, max_count=2)
    assert [start // 3 for start, _ in get_intervals(pool)] == [1, 3]
    assert get_reject_reasons(pool) == ["over_the_cap"] * 2
