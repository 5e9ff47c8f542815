"""Benchmark measurements and their tables."""

from dataclasses import dataclass

import numpy as np

from benchmarks.speed.cases import BenchmarkCase
from benchmarks.speed.command import Timing
from engine.imaging.frame import SAMPLES

STAGES = ("load", "gate", "render", "check")


@dataclass(frozen=True)
class QualityMeasurement:
    samples: int
    seconds: float
    flip: float
    ssim: float
    worst_flip: float
    worst_ssim: float

    @classmethod
    def create_from_scores(
        cls, samples: int, seconds: float, scores: list[tuple[float, float]]
    ) -> "QualityMeasurement":
        flips, ssims = np.transpose(scores)
        return cls(samples, seconds, flips.mean(), ssims.mean(), flips.max(), ssims.min())

    def get_errors(self) -> tuple[float, float]:
        return self.flip, 1 - self.ssim

    def format_mean(self) -> str:
        return f"{self.flip:.4f} / {self.ssim:.4f}"

    def format_worst(self) -> str:
        return f"{self.worst_flip:.3f} / {self.worst_ssim:.3f}"


@dataclass(frozen=True)
class BenchmarkResult:
    case: BenchmarkCase
    timing: Timing
    datagen: QualityMeasurement
    sweeps: list[list[QualityMeasurement]]
    blenderproc: QualityMeasurement | None

    @property
    def quality_target(self) -> QualityMeasurement:
        """The plain Cycles measurement that the quality level must match."""
        return next(
            measurement for measurement in self.sweeps[0] if measurement.samples == SAMPLES[self.case.quality]
        )

    def estimate_baseline_seconds(self) -> list[float]:
        """Seconds that plain Cycles needs to match datagen's FLIP and SSIM, with the cheaper denoiser."""
        return [
            min(_interpolate_seconds(sweep, metric_index, error) for sweep in self.sweeps)
            for metric_index, error in enumerate(self.datagen.get_errors())
        ]


def _interpolate_seconds(sweep: list[QualityMeasurement], metric_index: int, error: float) -> float:
    """Interpolates or extrapolates, assuming that error is a power law of the sample count."""
    below = sum(measurement.get_errors()[metric_index] > error for measurement in sweep[1:-1])
    low, high = sweep[below : below + 2]
    fraction = np.log(error / low.get_errors()[metric_index]) / np.log(
        high.get_errors()[metric_index] / low.get_errors()[metric_index]
    )
    samples = low.samples * (high.samples / low.samples) ** fraction
    return low.seconds + (high.seconds - low.seconds) * (samples - low.samples) / (high.samples - low.samples)


def format_speed_table(results: list[BenchmarkResult]) -> str:
    return _format_table(
        [
            {
                "Work, size, quality": result.case.name,
                "Ours, core-s": f"{result.datagen.seconds:.2f}",
                "Views a core-hour": f"{3600 / result.datagen.seconds:,.0f}",
                "Plain at our FLIP / SSIM": " / ".join(
                    f"{cost:.1f}" for cost in result.estimate_baseline_seconds()
                ),
                "Gain": " / ".join(
                    f"{cost / result.datagen.seconds:.1f}" for cost in result.estimate_baseline_seconds()
                ),
                "Plain at 8 or 32": f"{result.quality_target.seconds:.1f}",
                "BlenderProc's settings": f"{result.blenderproc.seconds:.0f}" if result.blenderproc else "",
                "Gain over it": f"{result.blenderproc.seconds / result.datagen.seconds:.0f}"
                if result.blenderproc
                else "",
            }
            for result in results
        ]
    )


def format_quality_table(results: list[BenchmarkResult]) -> str:
    return _format_table(
        [
            {
                "FLIP / SSIM": result.case.name,
                "Ours": result.datagen.format_mean(),
                "Plain at 8 or 32": result.quality_target.format_mean(),
                "Ours, worst": result.datagen.format_worst(),
                "Plain, worst": result.quality_target.format_worst(),
                "BlenderProc's settings": result.blenderproc.format_mean() if result.blenderproc else "",
            }
            for result in results
        ]
    )


def format_stage_table(results: list[BenchmarkResult]) -> str:
    def format_row(name: str, timing: Timing) -> dict[str, str]:
        seconds = {stage: timing.statistics.seconds.get(stage, 0) for stage in STAGES}
        seconds["start and write"] = timing.seconds - sum(seconds.values())
        return {
            "Core-s a kept view": name,
            "Views": str(timing.statistics.kept_views),
            "Pairs": str(timing.statistics.pairs),
            **{stage: f"{value / timing.statistics.kept_views:.2f}" for stage, value in seconds.items()},
            "On rejects": f"{timing.rejected_time_fraction:.0%}",
            "Worker, MB": f"{timing.worker_megabytes:,}",
        }

    return _format_table([format_row(result.case.name, result.timing) for result in results])


def _format_table(rows: list[dict[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(format_row.values()) for format_row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
