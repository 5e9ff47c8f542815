"""Rotated, anamorphic, variable-rate, damaged and non-video input files."""

import os
import re
import socket
import struct

import av
import cv2
import numpy as np
import pytest

from engine.errors import AssetError, UsageError
from engine.imaging.encoding import decode_image
from engine.video.decoding import Discontinuity, read_frames
from engine.video.opening import open_video
from engine.video.sources import find_videos
from tests.support.clips import SyntheticShot, remux_video, write_video
from tests.support.mining import get_intervals, get_reject_reasons, mine_clip, read_first_frame

WALK = SyntheticShot()
# The subject is always moving, and never repeats a position.
WANDER = SyntheticShot(
    position=lambda time: (0.5 + 0.3 * np.sin(time), 0.35 + 0.025 * time), subject_size=(0.15, 0.4)
)
KEYFRAME_EACH_SECOND = {"g": "12", "sc_threshold": "0"}


def measure_error(image, expected):
    return np.abs(np.asarray(decode_image(image)).astype(int) - expected).mean()


def assert_view_matches_shot(view, shot):
    """Each image equals the shot's frame at the image's recorded time."""
    assert measure_error(view.image, shot.render_frame(view.details["source_time"])) < 4
    assert measure_error(view.later_image, shot.render_frame(view.details["target_time"])) < 4


def capture_load_error(path):
    with pytest.raises(AssetError) as caught:
        mine_clip(path)
    return caught.value


@pytest.fixture(scope="module")
def walk_frames():
    return list(WALK.generate_frames())


@pytest.fixture(scope="module")
def long_clip(tmp_path_factory):
    return WANDER.write_clip(tmp_path_factory.mktemp("long") / "long.mp4", 12, options=KEYFRAME_EACH_SECOND)


@pytest.mark.parametrize(
    ("matrix", "transform_frame"),
    [
        ((0, 1, -1, 0), lambda frame: np.rot90(frame)),
        ((0, -1, 1, 0), lambda frame: np.rot90(frame, -1)),
        ((-1, 0, 0, -1), lambda frame: np.rot90(frame, 2)),
        ((-1, 0, 0, 1), np.fliplr),
        ((0, 1, 1, 0), lambda frame: frame.transpose(1, 0, 2)),
    ],
)
def test_display_matrix_is_applied(tmp_path, walk_frames, matrix, transform_frame):
    path = write_video(tmp_path / "phone.mp4", map(transform_frame, walk_frames))
    content = bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(content)
    [view] = mine_clip(path).views
    assert_view_matches_shot(view, WALK)
    assert view.details["heading"] == "right"


def test_anamorphic_pixels_are_made_square(tmp_path, walk_frames):
    anamorphic_frames = (cv2.resize(frame, (240, 180), interpolation=cv2.INTER_AREA) for frame in walk_frames)
    [view] = mine_clip(
        write_video(tmp_path / "dv.mp4", anamorphic_frames, options={"x264-params": "sar=4/3"})
    ).views
    assert_view_matches_shot(view, WALK)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_timestamps_are_correct_at_variable_frame_rate(tmp_path, suffix):
    times = np.r_[np.arange(0, 1.5, 1 / 30), np.arange(1.5, 6.1, 1 / 6)]
    pool = mine_clip(write_video(tmp_path / f"uneven.{suffix}", map(WANDER.render_frame, times), 30, times))
    assert len(pool.views) >= 2 and "broken_timeline" not in get_reject_reasons(pool)
    for view in pool.views:
        assert_view_matches_shot(view, WANDER)


@pytest.mark.parametrize(
    ("red_weight", "blue_weight", "is_full", "tags", "size"),
    [
        (0.299, 0.114, False, "colormatrix=smpte170m", (64, 64)),
        (0.2126, 0.0722, False, "colormatrix=bt709", (64, 64)),
        (0.2126, 0.0722, True, "colormatrix=bt709:fullrange=on", (64, 64)),
        (0.299, 0.114, False, "", (64, 64)),
        (0.2126, 0.0722, False, "", (1280, 720)),
    ],
)
def test_colors_follow_range_and_matrix(tmp_path, red_weight, blue_weight, is_full, tags, size):
    color = red, _, blue = np.array([230, 40, 20])
    luma = color @ [red_weight, 1 - red_weight - blue_weight, blue_weight]
    chroma = np.array([(blue - luma) / (1 - blue_weight), (red - luma) / (1 - red_weight)]) / 2
    levels = [luma, *chroma + 128] if is_full else [16 + luma * 219 / 255, *chroma * 224 / 255 + 128]
    planes = np.round(levels).astype(np.uint8)[:, None, None] * np.ones(size[::-1], np.uint8)
    frame = av.VideoFrame.from_ndarray(planes, "yuv444p")
    path = write_video(
        tmp_path / "red.mp4", [frame], options={"x264-params": tags, "qp": "0"}, pixel_format="yuv444p"
    )
    assert np.abs(read_first_frame(path)[30, 30] - color).max() <= 2


def test_ten_bit_sdr_is_not_tone_mapped(tmp_path, walk_frames):
    path = write_video(tmp_path / "deep.mp4", walk_frames[:2], pixel_format="yuv420p10le")
    assert np.abs(read_first_frame(path).astype(int) - WALK.render_frame(0)).mean() < 4


def test_interlaced_frame_uses_one_field(tmp_path):
    interlaced, later = (
        av.VideoFrame.from_ndarray(WALK.render_frame(time)).reformat(format="yuv420p") for time in (0, 2)
    )
    for plane, later_plane in zip(interlaced.planes, later.planes, strict=True):
        lines, later_lines = (
            np.frombuffer(source_plane, np.uint8).reshape(source_plane.height, -1)
            for source_plane in (plane, later_plane)
        )
        lines[1::2] = later_lines[1::2]
    path = write_video(tmp_path / "tv.mp4", [interlaced], options={"flags": "+ildct+ilme", "crf": "10"})
    subject_region = np.s_[70:130, 80:110]
    assert np.abs(read_first_frame(path).astype(int) - WALK.render_frame(0))[subject_region].mean() < 10


@pytest.mark.parametrize(
    ("size", "expected"), [(None, (320, 180)), ("160", (160, 90)), ("640x180", (320, 180))]
)
def test_resizing_preserves_aspect_ratio(long_clip, size, expected):
    view = mine_clip(long_clip, size=size, max_count=1).views[0]
    assert decode_image(view.image).size == decode_image(view.later_image).size == expected


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_corruption_discards_only_damaged_interval(tmp_path, long_clip, suffix):
    path = remux_video(long_clip, tmp_path / f"damaged.{suffix}")
    with av.open(str(path)) as container:
        start = container.start_time / 1e6
        packets = (packet for packet in container.demux(video=0) if packet.size)
        damaged_packet = next(
            packet for packet in packets if packet.is_keyframe and packet.pts * packet.time_base - start > 4.9
        )
        offset = damaged_packet.pos + 400
    content = bytearray(path.read_bytes())
    content[offset : offset + 1500] = np.random.default_rng(0).bytes(1500)
    path.write_bytes(content)
    pool = mine_clip(path)
    [error] = [reject for reject in pool.rejects if reject.stage == "load"]
    assert error.reason == "damaged_video" and 4.5 < float(re.search(r"at ([\d.]+) s", error.detail)[1]) <= 5
    before, after = (
        [end <= 5 for _, end in get_intervals(pool)],
        [start >= 6 for start, _ in get_intervals(pool)],
    )
    assert any(before) and any(after) and all(np.logical_or(before, after))
    for view in pool.views:
        assert_view_matches_shot(view, WANDER)


def test_open_gop_decoding_resumes_after_corruption(tmp_path):
    path = WANDER.write_clip(tmp_path / "tv.ts", 8, options={"x264-params": "open-gop=1:keyint=12:b-adapt=0"})
    content = bytearray(path.read_bytes())
    for fraction in 0.1, 0.2, 0.3, 0.4:
        offset = int(fraction * len(content))
        path.write_bytes(content[:offset] + bytes(1000) + content[offset + 1000 :])
        pool = mine_clip(path)
        assert get_reject_reasons(pool).count("damaged_video") == 1 and get_intervals(pool)[-1][0] > 4
        for view in pool.views:
            assert_view_matches_shot(view, WANDER)


def test_no_pair_spans_missing_frames(tmp_path, long_clip):
    pool = mine_clip(
        remux_video(long_clip, tmp_path / "gap.mkv", should_keep=lambda seconds: not 4 <= seconds < 5)
    )
    assert [reject.detail for reject in pool.rejects if reject.stage == "load"] == [
        "it has no frames from 4.00 to 5.00 s"
    ]
    assert pool.views and all(end < 4 or start >= 5 for start, end in get_intervals(pool))


def test_concatenated_recordings_are_both_decoded(tmp_path):
    parts = [SyntheticShot(seed).write_clip(tmp_path / f"{seed}.ts").read_bytes() for seed in (1, 2)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    with open_video(tmp_path / "joined.ts") as stream:
        items = list(read_frames(stream))
    times = [item.time for item in items if not isinstance(item, Discontinuity)]
    assert any(isinstance(item, Discontinuity) for item in items)
    assert times == sorted(set(times)) and times[-1] > 5


@pytest.mark.parametrize(
    ("suffix", "open_options"), [("mp4", {"options": {"movflags": "faststart"}}), ("mkv", {})]
)
def test_truncated_file_is_mined_up_to_truncation(tmp_path, long_clip, suffix, open_options):
    path = remux_video(long_clip, tmp_path / f"part.{suffix}", **open_options)
    os.truncate(path, path.stat().st_size // 2)
    pool = mine_clip(path)
    assert pool.views and get_reject_reasons(pool).count("damaged_video") == 1


def write_audio_file(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])


@pytest.mark.parametrize(
    ("write_file", "reason", "expected_detail"),
    [
        (lambda path: path.touch(), "empty_video", "empty"),
        (lambda path: path.write_bytes(np.random.default_rng(0).bytes(9000)), "unreadable_video", "corrupt"),
        (lambda path: path.write_text("version https://git-lfs.github.com"), "unreadable_video", "lfs pull"),
        (lambda path: path.symlink_to("nowhere"), "unreadable_video", "link"),
        (os.mkfifo, "unreadable_video", "not a file"),
        (write_audio_file, "no_pictures", "only sound"),
        (lambda path: write_video(path, [np.zeros((32, 32, 3), np.uint8)]), "unusable_frames", "32x32"),
    ],
)
def test_invalid_file_error_names_cause(tmp_path, write_file, reason, expected_detail):
    write_file(tmp_path / "bad.mp4")
    [video] = find_videos([tmp_path]).videos
    error = capture_load_error(video.source)
    assert error.reason == reason and expected_detail in error.detail


@pytest.mark.parametrize("seconds", [1, 2, 2.9])
@pytest.mark.parametrize("phase", [0, 0.9])
def test_clip_shorter_than_window_is_one_window(tmp_path, seconds, phase):
    pool = mine_clip(WALK.write_clip(tmp_path / "short.mp4", seconds), phase=phase)
    [view] = pool.views
    assert_view_matches_shot(view, WALK)
    assert not pool.rejects and np.ptp(get_intervals(pool)) > 0.5 * seconds


def test_too_short_reject_reports_duration(tmp_path):
    [reject] = mine_clip(WALK.write_clip(tmp_path / "short.mp4", 0.25)).rejects
    assert (reject.reason, reject.detail) == ("too_short", "it lasts 0.25 s, and the minimum is 0.5 s")


PLAYLISTS = {
    "m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:9,\n{}\n#EXT-X-ENDLIST\n",
    "ffconcat": "ffconcat version 1.0\nfile {}\n",
    "mpd": '<?xml version="1.0"?><MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static">'
    '<Period><AdaptationSet contentType="video"><Representation><BaseURL>{}</BaseURL></Representation>'
    "</AdaptationSet></Period></MPD>",
}


@pytest.mark.parametrize("playlist_format", PLAYLISTS)
def test_playlist_references_are_not_opened(tmp_path, long_clip, playlist_format):
    remux_video(long_clip, tmp_path / "beside.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for target in f"http://127.0.0.1:{server.getsockname()[1]}/clip.ts", "beside.ts":
            for name in f"list.{playlist_format}", "disguised.mp4":
                (tmp_path / name).write_text(PLAYLISTS[playlist_format].format(target))
                assert capture_load_error(tmp_path / name).reason == "playlist"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_directories_are_scanned_and_identical_files_are_deduplicated(tmp_path):
    (tmp_path / "trip").mkdir()
    non_utf8_name = os.fsdecode(b"caf\xe9 100%d:.mp4")
    content = WALK.write_clip(tmp_path / "b.MOV").read_bytes()
    for name in "trip/copy.mp4", "._b.MOV", "notes.txt":
        (tmp_path / name).write_bytes(content)
    SyntheticShot(1).write_clip(tmp_path / "other.mp4").rename(tmp_path / non_utf8_name)
    inventory = find_videos([tmp_path])
    videos = inventory.videos
    assert inventory.skipped == ["'trip/copy.mp4': the same content as 'b.MOV'"]
    assert [video.name for video in videos] == ["b.MOV", "caf\ufffd 100%d:.mp4"]
    assert mine_clip(videos[1].source).views
    assert find_videos([tmp_path / "trip"]).videos[0].content_hash == videos[0].content_hash
    with pytest.raises(UsageError, match="does not exist"):
        find_videos([tmp_path / "absent"])
