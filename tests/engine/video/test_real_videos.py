import numpy as np
import pytest

from engine.imaging.encoding import decode_image
from tests.support.mining import get_intervals, get_reject_reasons, mine_clip

pytestmark = pytest.mark.slow

PHASES = (0.1, 0.8)


@pytest.fixture(scope="module")
def videos(shared_data):
    return shared_data / "videos"


@pytest.mark.parametrize(
    ("name", "reason"),
    [("empty_room.mp4", "too_little_motion"), ("baseball.mp4", "camera_moved"), ("hard_cuts.mp4", "cut")],
)
def test_unusable_videos_give_no_pairs(videos, name, reason):
    pool = mine_clip(videos / name)
    assert not pool.views and set(get_reject_reasons(pool)) == {reason}


def test_short_windows_find_pairs_between_the_cuts_and_none_across(videos):
    pool = mine_clip(videos / "hard_cuts.mp4", window=1, stride=0.5)
    assert pool.views and all(start // 2 == end // 2 for start, end in get_intervals(pool))


@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("name", ["sign_book.mkv", "head_pose.mp4"])
def test_short_clips_give_pairs_at_any_phase(videos, name, phase):
    assert mine_clip(videos / name, phase=phase).views


def test_rotated_phone_clip_is_upright(videos):
    image = np.asarray(decode_image(mine_clip(videos / "sign_portrait_rotated.mp4").views[0].image)).astype(
        int
    )
    assert image.shape == (480, 360, 3)
    is_sweater = image[..., 0] - image[..., 2] > 90
    assert is_sweater[:120].mean() < 0.02 and is_sweater[300:].mean() > 0.4


def test_people_are_in_both_frames_of_their_pairs(videos):
    pool = mine_clip(videos / "people_one_by_one.mp4", phase=0.27)
    assert len(pool.views) >= 4
    # The frame cuts off the legs in these intervals. From 59 s and from 125.5 s, a person only sways.
    cut_off_intervals = [(5.5, 7.2), (23, 23.8), (50, 51.3), (74.5, 75.6), (92, 93.8), (123.5, 125)]
    assert not [
        time
        for interval in get_intervals(pool)
        for time in interval
        for start, end in cut_off_intervals
        if start <= time <= end
    ]
    assert not [
        interval for interval in get_intervals(pool) if 59 < interval[0] < 62 or 125.5 < interval[0] < 128
    ]
    assert {"moving_subject_cut_off", "only_a_sway"} <= set(get_reject_reasons(pool))
    # Until 23 s, no more than a head is in view.
    empty_intervals = [
        (0, 5.5),
        (19.9, 23),
        (45.3, 49.5),
        (69.9, 73.5),
        (87.5, 91.5),
        (120.5, 123),
        (136, 140),
    ]
    assert decode_image(pool.views[0].image).size == (768, 432)
    assert not [
        time
        for interval in get_intervals(pool)
        for time in interval
        for start, end in empty_intervals
        if start <= time <= end
    ]
