"""Times `datagen render` as a user runs it."""

import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from engine.dataset.run_directory import RunDirectory
from engine.dataset.shards import JobStatistics


@dataclass(frozen=True)
class Timing:
    seconds: float  # wall time of the whole process
    statistics: JobStatistics
    worker_megabytes: int

    @property
    def seconds_per_kept_view(self) -> float:
        return self.seconds / self.statistics.kept_views

    @property
    def rejected_time_fraction(self) -> float:
        """Fraction of time spent on the gate, and on rendering and checking rejected views."""
        statistics, stages = self.statistics, self.statistics.seconds
        rejected_count = statistics.rejects["picture"].total() if "picture" in statistics.rejects else 0
        rendering = (
            (stages["render"] + stages["check"]) * rejected_count / (rejected_count + statistics.kept_views)
        )
        return (stages["gate"] + rendering) / self.seconds


def time_render(options: dict[str, object], output_directory: Path) -> Timing:
    command = [Path(sys.executable).with_name("datagen"), "render", "--out", output_directory]
    command += [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if result.returncode:
        raise SystemExit(result.stderr)
    statistics = JobStatistics()
    for shard in RunDirectory(output_directory).iter_shards():
        statistics.add(shard.statistics)
    megabytes = re.findall(r"at most ([\d,]+) MB", result.stderr)[0]
    return Timing(seconds, statistics, int(megabytes.replace(",", "")))
