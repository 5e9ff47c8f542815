"""HDR videos, animations and image sequences give the same pair as an SDR video."""

import av
import numpy as np
import pytest
from PIL import Image

from engine.errors import UsageError
from engine.imaging.encoding import decode_image
from engine.video.color import BT2020_PRIMARIES, HLG, PQ, convert_to_sdr
from engine.video.sources import find_videos
from tests.support.clips import FRAME_RATE, SyntheticShot, write_frames, write_video
from tests.support.mining import get_intervals, get_reject_reasons, mine_clip, read_first_frame

WALK = SyntheticShot()
BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


@pytest.fixture(scope="module")
def frames():
    return list(WALK.generate_frames())


def measure_error(image, expected):
    return np.abs(np.asarray(decode_image(image)).astype(int) - expected).mean()


def assert_is_walk(pool, tolerance=4):
    [view], [(start, end)] = pool.views, get_intervals(pool)
    assert end - start > 1.4 and view.details["heading"] == "right"
    assert measure_error(view.image, WALK.render_frame(start)) < tolerance
    assert measure_error(view.later_image, WALK.render_frame(end)) < tolerance


def apply_hlg_oetf(linear):
    scene = 0.265 * linear
    logarithmic = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithmic)


def apply_pq_oetf(linear):
    power = (linear * 203 / 10_000) ** (2610 / 16384)
    return ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)


def encode_bt2020(pixels, oetf):
    signal = oetf((pixels / 255) ** 2.2 @ BT709_TO_BT2020.T)
    luma = signal @ [0.2627, 0.6780, 0.0593]
    chroma = (signal[..., 2] - luma) / 1.8814, (signal[..., 0] - luma) / 1.4746
    frame = av.VideoFrame(*pixels.shape[1::-1], "yuv444p10le")
    for plane, values in zip(
        frame.planes, [64 + 876 * luma, *(512 + 896 * channel for channel in chroma)], strict=True
    ):
        np.frombuffer(plane, "<u2").reshape(plane.height, -1)[:, : plane.width] = values.round()
    return frame


@pytest.mark.parametrize(
    ("tags", "oetf"),
    [
        ("transfer=arib-std-b67:colorprim=bt2020:colormatrix=bt2020nc", apply_hlg_oetf),
        ("transfer=smpte2084:colorprim=bt2020:colormatrix=bt2020nc", apply_pq_oetf),
        ("transfer=smpte2084", apply_pq_oetf),
        ("transfer=bt2020-10:colorprim=bt2020:colormatrix=bt2020nc", lambda linear: linear ** (1 / 2.2)),
    ],
    ids=["HLG", "PQ", "PQ without other tags", "wide-gamut SDR"],
)
def test_hdr_and_wide_gamut_match_sdr_original(tmp_path, frames, tags, oetf):
    encoded = (encode_bt2020(frame, oetf) for frame in frames[::2])
    options = {"x264-params": tags, "crf": "10"}
    assert_is_walk(
        mine_clip(write_video(tmp_path / "hdr.mp4", encoded, FRAME_RATE // 2, None, options, "yuv444p10le"))
    )


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_highlights_above_reference_white_stay_monotonic_and_neutral(transfer):
    ramp = np.linspace(0, 65535, 41).astype(np.uint16)[None, :, None].repeat(3, axis=2)
    [levels] = convert_to_sdr(ramp, transfer, BT2020_PRIMARIES).astype(int)
    assert levels[0, 0] == 0 and levels[-1, 0] > 250 and np.ptp(levels, axis=1).max() <= 1
    assert np.diff(levels[:, 0]).min() >= 0 and len(set(levels[levels[:, 0] > 235, 0])) >= 5


@pytest.mark.parametrize(
    ("name", "options", "tolerance"),
    [
        ("1.webp", {"method": 0}, 5),
        ("lossless.WEBP", {"lossless": True, "method": 0, "quality": 0}, 4),
        ("walk.gif", {}, 6),
        ("walk.png", {"compress_level": 1}, 4),
        ("walk.apng", {"compress_level": 1}, 4),
        ("walk.avif", {"speed": 10}, 5),
    ],
)
def test_animation_is_mined_as_video(tmp_path, name, options, tolerance):
    first, *later_images = (Image.fromarray(WALK.render_frame(index / 5)) for index in range(15))
    first.save(tmp_path / name, save_all=True, append_images=later_images, duration=200, **options)
    inventory = find_videos([tmp_path])
    [video] = inventory.videos
    assert video.name == name and not inventory.skipped
    assert_is_walk(mine_clip(video.source), tolerance)


@pytest.mark.parametrize("name", ["sticker.webp", "sticker.png"])
def test_transparent_pixels_are_white(tmp_path, frames, name):
    images = [
        Image.fromarray(np.dstack([frame, np.tile(np.arange(320) > 99, (180, 1)) * np.uint8(255)]))
        for frame in frames[:2]
    ]
    images[0].save(tmp_path / name, save_all=True, append_images=images[1:], duration=100)
    pixels = read_first_frame(tmp_path / name).astype(int)
    assert pixels[:, :96].min() == 255 and np.abs(pixels - frames[0])[:, 104:].mean() < 5


@pytest.mark.parametrize(
    ("get_name", "pattern"),
    [
        (lambda index: f"{index + 1}.jpg", "#.jpg"),
        (lambda index: f"frame_{5 * index:05d}.JPG", "frame_#.jpg"),
        (lambda index: f"clip7_{index}_leftImg8bit.bmp", "clip7_#_leftImg8bit.bmp"),
        (lambda index: f"{1305031102.5 + index / FRAME_RATE:.6f}.jpg", "#.jpg"),
        (lambda index: f"frame_{index:04d}_{index / FRAME_RATE:.3f}s.jpg", "frame_#_#.#s.jpg"),
        (lambda index: f"frame_{index:02d}_delay-0.0{3 + index % 2}s.jpg", "frame_#_delay-0.#s.jpg"),
    ],
    ids=["unpadded", "every fifth", "other numbers", "timestamps", "number and time", "GIF delays"],
)
def test_image_sequence_is_mined_as_video(tmp_path, frames, get_name, pattern):
    paths = write_frames(tmp_path / "walk", frames, get_name)
    for inputs in [tmp_path], sorted(paths):
        inventory = find_videos(inputs, FRAME_RATE)
        [video] = inventory.videos
        assert video.name == f"walk/{pattern}" and list(video.paths) == paths and not inventory.skipped
    assert_is_walk(mine_clip(video.source))


def test_missing_frames_preserve_remaining_timestamps(tmp_path, frames):
    paths = write_frames(tmp_path, frames)
    for index in 3, 4, 20:
        paths[index].unlink()
    assert_is_walk(mine_clip(find_videos([tmp_path], FRAME_RATE).videos[0].source))


@pytest.mark.parametrize("reason", ["broken_timeline", "damaged_video"])
def test_no_pair_spans_a_long_gap_or_a_damaged_frame(tmp_path, frames, reason):
    paths = write_frames(tmp_path, frames)
    if reason == "damaged_video":
        paths[17].write_bytes(paths[17].read_bytes()[:2000])
    else:
        for path in paths[14:22]:
            path.unlink()
    pool = mine_clip(find_videos([tmp_path], FRAME_RATE).videos[0].source)
    assert get_reject_reasons(pool) == [reason]
    assert [(start < 1.4, end < 1.4) for start, end in get_intervals(pool)] == [(True, True), (False, False)]


def test_dataset_is_grouped_into_sequences_and_skipped_files_are_reported(tmp_path, frames):
    write_frames(tmp_path / "images/a", frames[:6])
    for clip in 1, 2:
        write_frames(tmp_path / "images/b", frames[6 * clip :][:6], f"clip{clip}_{{}}.jpg".format)
    write_frames(
        tmp_path / "masks/a", [(frame[..., 0] > 128) * np.uint8(255) for frame in frames[:6]], "{}.png".format
    )
    write_frames(
        tmp_path / "photos",
        [SyntheticShot(seed).render_frame(seed % 4) for seed in range(6)],
        "IMG_{:04d}.jpg".format,
    )
    write_frames(tmp_path / "run/report", frames[20:26])
    write_frames(tmp_path, frames[:1], lambda index: "poster.webp")
    for name in "clip.rmvb", "more.zip", "list.m3u8", "walk.mp4.part", "download", "0001.exr":
        (tmp_path / name).write_bytes(bytes(8))
    for name in "LICENSE", "walk.mp4.json":
        (tmp_path / name).write_text("text")
    inventory = find_videos([tmp_path], output_directory=tmp_path / "run")
    names = [video.name for video in inventory.videos]
    assert names == ["images/a/#.jpg", "images/b/clip1_#.jpg", "images/b/clip2_#.jpg"]
    notice = inventory.describe_skipped()
    assert notice.startswith("Leaving out 19 files") and "LICENSE" not in notice and "json" not in notice
    for name in "clip.rmvb", "more.zip", "list.m3u8", "walk.mp4.part", "download", "0001.exr", "poster.webp":
        assert f"'{name}'" in notice
    assert "masks/a/2.png and 3 more': masks" in notice
    with pytest.raises(UsageError, match=r"(?s)holds no video.*IMG_0000\.jpg.*unrelated images"):
        find_videos([tmp_path / "photos"])


@pytest.mark.parametrize("phase", [0.27, 0.69])
@pytest.mark.parametrize("variant", ["phone_hdr", "animated_webp", "two_seconds"])
def test_format_variants_give_same_pair_as_reference_clip(shared_data, variant, phase):
    [expected], [actual] = (
        mine_clip(
            find_videos([shared_data.parent / "field/videos" / name]).videos[0].source, phase=phase
        ).views
        for name in ("clean", variant)
    )
    assert actual.details["heading"] == expected.details["heading"] == "right"
    # The short clip shows the same motion faster. The encodings differ in sharpness, which can move the
    # selection by two samples.
    speed = 1.5 if variant == "two_seconds" else 1
    times = [round(speed * actual.details[name], 2) for name in ("source_time", "target_time")]
    assert times == pytest.approx(
        [expected.details["source_time"], expected.details["target_time"]], abs=speed / 3
    )
    with av.open(str(shared_data.parent / "field/videos/clean/walk.mp4")) as container:
        clean = {round(frame.time, 2): frame for frame in container.decode(video=0)}
    for image, time in zip((actual.image, actual.later_image), times, strict=True):
        assert measure_error(image, clean[time].to_ndarray(format="rgb24")) < 6
