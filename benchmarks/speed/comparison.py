"""Scores a run's images and plain Cycles' against converged renders, and times plain Cycles.

A converged frame costs minutes, so the scores come from windows spread evenly over the run's views.
"""

import io
from collections import defaultdict
from pathlib import Path

import flip_evaluator
import numpy as np
from PIL import Image
from scipy.stats import qmc
from skimage.metrics import structural_similarity

from benchmarks.speed import plain_cycles
from benchmarks.speed.cases import BenchmarkCase
from benchmarks.speed.plain_cycles import (
    BALANCED_DENOISING,
    BLENDERPROC,
    HIGH_DENOISING,
    REFERENCE,
    CyclesSettings,
)
from benchmarks.speed.replay import replay_run
from benchmarks.speed.results import QualityMeasurement
from blender_scripts.rendering.renderer import Renderer
from blender_scripts.rendering.tone_mapping import apply_tone_mapping
from engine.arrays import Array
from engine.core.records import View
from engine.imaging.frame import SAMPLES, Window

WINDOW_PIXELS = 80
TIMED_PIXELS = 5 * 512**2  # whole frames of plain Cycles are timed until they add up to this
MIN_TIMED_FRAME_COUNT = 2
SAMPLE_SWEEPS = {
    "standard": {BALANCED_DENOISING: (8, 16), HIGH_DENOISING: (4, 8, 16)},
    "high": {BALANCED_DENOISING: (16, 32), HIGH_DENOISING: (16, 32)},
}


class Comparison:
    def __init__(self, case: BenchmarkCase, view_count: int, window_count: int, is_timed: bool) -> None:
        self._case = case
        self._sweeps = [
            [kind.replace_samples(count) for count in counts]
            for kind, counts in SAMPLE_SWEEPS[case.quality].items()
        ]
        self._includes_blenderproc = case.quality == "standard" and case.size == 512 and case.task == "camera"
        self._baseline_settings = [
            *(settings for sweep in self._sweeps for settings in sweep),
            *[BLENDERPROC] * self._includes_blenderproc,
        ]
        self._window_positions = iter(qmc.Halton(2, scramble=False).random(window_count + 1)[1:])
        self._scored_views = _select_view_indices(window_count, view_count)
        frames = max(MIN_TIMED_FRAME_COUNT, TIMED_PIXELS // case.size**2)
        self._timed_views = _select_view_indices(frames, view_count) if is_timed else []
        self._view_index = 0
        self._scores: dict[CyclesSettings | None, list[tuple[float, float]]] = defaultdict(list)
        self._seconds: dict[CyclesSettings, list[float]] = defaultdict(list)
        self.crops: list[Array] = []

    def measure_run(self, run: Path) -> "Comparison":
        replay_run(run, self._measure_view)
        return self

    def get_datagen_measurement(self, seconds: float) -> QualityMeasurement:
        return QualityMeasurement.create_from_scores(0, seconds, self._scores[None])

    def get_sweeps(self) -> list[list[QualityMeasurement]]:
        return [[self._get_measurement(settings) for settings in sweep] for sweep in self._sweeps]

    def get_blenderproc_measurement(self) -> QualityMeasurement | None:
        return self._get_measurement(BLENDERPROC) if self._includes_blenderproc else None

    def _measure_view(self, renderer: Renderer, view: View, exposure: float) -> None:
        camera = view.camera.build_camera()
        for _ in range(self._scored_views.count(self._view_index)):
            window = self._select_next_window(view)
            linear = plain_cycles.render_windows(
                renderer, camera, window, [REFERENCE, *self._baseline_settings]
            )
            reference, *plain = (apply_tone_mapping(color, exposure) for color in linear)
            images = dict(zip(self._baseline_settings, plain, strict=True))
            images[None] = np.asarray(Image.open(io.BytesIO(view.image)))[window]
            for settings, image in images.items():
                self._scores[settings].append(_score_image(reference, image))
            level = BALANCED_DENOISING.replace_samples(SAMPLES[self._case.quality])
            self.crops.append(np.vstack([reference, images[None], images[level]]))
        if self._view_index in self._timed_views:
            once = [
                BALANCED_DENOISING.replace_samples(1),
                HIGH_DENOISING.replace_samples(1),
                *[BLENDERPROC] * self._includes_blenderproc,
            ]
            for settings in [BALANCED_DENOISING, *([] if self._seconds else once)]:
                self._seconds[settings].append(plain_cycles.time_frame(renderer, camera, settings))
        self._view_index += 1

    def _select_next_window(self, view: View) -> Window:
        """Anywhere in the frame. An object covers little of it, so every second window is at its foot."""
        max_offset = self._case.size - WINDOW_PIXELS - 2 * BALANCED_DENOISING.margin
        corner = next(self._window_positions) * max_offset
        if self._case.task != "camera" and len(self.crops) % 2 and view.box:
            left, _, right, bottom = view.box
            foot = np.array([bottom - WINDOW_PIXELS / 4, (left + right) / 2])
            corner = (foot - WINDOW_PIXELS / 2 - BALANCED_DENOISING.margin).clip(0, max_offset)
        top, left = corner.astype(int) + BALANCED_DENOISING.margin
        return slice(top, top + WINDOW_PIXELS), slice(left, left + WINDOW_PIXELS)

    def _get_measurement(self, settings: CyclesSettings) -> QualityMeasurement:
        return QualityMeasurement.create_from_scores(
            settings.samples, self._estimate_frame_seconds(settings), self._scores[settings]
        )

    def _estimate_frame_seconds(self, settings: CyclesSettings) -> float:
        """Frame time is linear in the sample count. The first timed view gives the intercept."""
        if not self._seconds:
            return np.nan
        first, mean = self._seconds[BALANCED_DENOISING][0], np.mean(self._seconds[BALANCED_DENOISING])
        if settings == BLENDERPROC:
            return self._seconds[settings][0] * mean / first
        single = self._seconds[BALANCED_DENOISING.replace_samples(1)][0]
        fixed = single - (first - single) / (BALANCED_DENOISING.samples - 1)
        denoiser = self._seconds[settings.replace_samples(1)][0] - single
        return fixed + denoiser + (mean - fixed) * settings.samples / BALANCED_DENOISING.samples


def _select_view_indices(count: int, view_count: int) -> list[int]:
    """Evenly spaced view indices, jittered to avoid aliasing with an orbit's four poses per yaw."""
    return (
        ((np.arange(count) + np.random.default_rng(0).random(count)) * view_count // count)
        .astype(int)
        .tolist()
    )


def _score_image(reference: Array, image: Array) -> tuple[float, float]:
    flip = flip_evaluator.evaluate(np.float32(reference / 255), np.float32(image / 255), "LDR")[1]
    return flip, structural_similarity(reference, image, channel_axis=-1)
