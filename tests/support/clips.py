"""Synthetic video clips with known content: a textured subject on a textured background."""

import functools
from dataclasses import dataclass, replace
from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import Image

SIZE, FRAME_RATE, SECONDS = (320, 180), 12, 3.0
BACKGROUND_SCALE = 2  # leaves a margin for panning and zooming


def write_video(
    path, frames, rate=FRAME_RATE, times=None, options=None, pixel_format="yuv420p", **open_options
):
    """`frames` are RGB arrays or av frames. `times` are in seconds, for a variable frame rate."""
    with av.open(str(path), "w", **open_options) as container:
        stream = container.add_stream("libx264", rate, options={"preset": "veryfast", **(options or {})})
        encoder = stream.cctx
        encoder.pix_fmt, encoder.thread_count = pixel_format, 1
        stream.time_base = encoder.time_base = Fraction(1, 600)
        for index, frame in enumerate(frames):
            if isinstance(frame, np.ndarray):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")
            if index == 0:
                encoder.width, encoder.height = frame.width, frame.height
            frame.time_base = Fraction(1, 600)
            frame.pts = round(600 * (index / rate if times is None else times[index]))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_frames(directory, frames, get_name="{}.jpg".format):
    """One image file for each array, named by its index."""
    directory.mkdir(parents=True, exist_ok=True)
    paths = []
    for index, frame in enumerate(frames):
        paths.append(directory / get_name(index))
        Image.fromarray(frame).save(paths[-1], quality=92)
    return paths


def _generate_texture(rng, width, height, shape_count, contrast=1.0):
    shading = cv2.resize(rng.uniform(70, 190, (3, 4, 3)), (width, height), interpolation=cv2.INTER_CUBIC)
    texture = shading.clip(0, 255).astype(np.uint8)
    for _ in range(shape_count):
        x, y = rng.integers(width), rng.integers(height)
        shape_width, shape_height = rng.uniform(0.01, 0.09, 2) * max(width, height)
        color = (shading[y, x] + contrast * rng.uniform(-70, 70) + rng.uniform(-20, 20, 3)).tolist()
        if rng.random() < 0.5:
            cv2.rectangle(texture, (x, y), (int(x + shape_width), int(y + shape_height)), color, -1)
        else:
            cv2.ellipse(
                texture,
                (x, y),
                (int(shape_width / 2), int(shape_height / 2)),
                rng.uniform(0, 180),
                0,
                360,
                color,
                -1,
            )
    return texture


@functools.lru_cache(4)
def _generate_layers(seed, size, subject_size):
    rng = np.random.default_rng(seed)
    width, height = size
    background = _generate_texture(
        rng, BACKGROUND_SCALE * width, BACKGROUND_SCALE * height, rng.integers(120, 500), rng.uniform(0.4, 1)
    )
    shape = round(subject_size[0] * width), round(subject_size[1] * height)
    hue = rng.permutation([1.3, 0.6, 0.3])
    subject = (_generate_texture(rng, *shape, 90) * hue).clip(0, 255).astype(np.uint8)
    subject_mask = np.zeros(shape[::-1], np.uint8)
    center = shape[0] // 2, shape[1] // 2
    cv2.ellipse(subject_mask, center, center, 0, 0, 360, 1, -1)
    return background, subject, subject_mask


@functools.lru_cache(1)
def _generate_noise(size):
    rng = np.random.default_rng(0)
    return [rng.normal(0, 2, (*size[::-1], 3)).round().astype(np.int8) for _ in range(5)]


def remux_video(source, target, should_keep=lambda seconds: True, repeats=1, **open_options):
    """Copies the packets whose time satisfies `should_keep` to `target`, `repeats` times."""
    with av.open(str(target), "w", **open_options) as output_container:
        for repeat_index in range(repeats):
            with av.open(str(source)) as input_container:
                stream = (
                    output_container.streams[0]
                    if repeat_index
                    else output_container.add_stream_from_template(input_container.streams.video[0])
                )
                pts_offset = repeat_index * input_container.streams.video[0].duration
                for packet in input_container.demux(video=0):
                    if packet.size and should_keep(packet.pts * packet.time_base):
                        packet.pts, packet.dts, packet.stream = (
                            packet.pts + pts_offset,
                            packet.dts + pts_offset,
                            stream,
                        )
                        output_container.mux(packet)
    return target


def compute_ramp(time, start, end):
    return float(np.clip((time - start) / (end - start), 0, 1))


@dataclass(frozen=True)
class SyntheticShot:
    """Each function takes a time in seconds. Positions and sizes are fractions of the frame's size."""

    seed: int = 0
    size: tuple = SIZE
    subject_size: tuple = (0.2, 0.55)
    position: object = lambda time: (0.3 + 0.4 * time / SECONDS, 0.55)  # the subject's center, or None
    tilt: object = lambda time: 0.0  # the subject's rotation, in degrees
    pan: object = lambda time: (0.0, 0.0)
    zoom: object = lambda time: 1.0
    postprocess: object = lambda pixels, time: pixels

    def replace_fields(self, **changes):
        return replace(self, **changes)

    def render_frame(self, time):
        background, subject, subject_mask = _generate_layers(self.seed, self.size, self.subject_size)
        size = np.array(self.size)
        zoom, pan = self.zoom(time), np.multiply(self.pan(time), size)
        view = np.c_[np.eye(2) * zoom, size / 2 - zoom * (BACKGROUND_SCALE * size / 2 + pan)]
        pixels = cv2.warpAffine(background, view, self.size, borderMode=cv2.BORDER_REFLECT)
        if (position := self.position(time)) is not None:
            center = np.array(subject_mask.shape[::-1]) / 2
            pose = cv2.getRotationMatrix2D(tuple(center), self.tilt(time), zoom)
            pose[:, 2] += size / 2 + zoom * ((np.array(position) - 0.5) * size - pan) - center
            visible_mask = cv2.warpAffine(subject_mask, pose, self.size, flags=cv2.INTER_NEAREST)
            cv2.copyTo(
                cv2.warpAffine(subject, pose, self.size, borderMode=cv2.BORDER_REPLICATE),
                visible_mask,
                pixels,
            )
        return self.postprocess(pixels, time)

    def generate_frames(self, seconds=SECONDS, rate=FRAME_RATE):
        """Adds sensor noise."""
        noise_frames = _generate_noise(self.size)
        for index in range(round(seconds * rate)):
            yield cv2.add(
                self.render_frame(index / rate), noise_frames[index % len(noise_frames)], dtype=cv2.CV_8U
            )

    def write_clip(self, path, seconds=SECONDS, rate=FRAME_RATE, **options):
        return write_video(path, self.generate_frames(seconds, rate), rate, **options)


def add_marker(shot):
    """Adds a white dot at the subject's center, so that a test can locate it."""

    def postprocess(pixels, time):
        center = np.multiply(shot.position(time), shot.size).round().astype(int).tolist()
        return cv2.circle(np.minimum(pixels, 210), center, 5, (255, 255, 255), -1)

    return shot.replace_fields(postprocess=postprocess)
