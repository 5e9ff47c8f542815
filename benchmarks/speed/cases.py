"""Benchmark case definitions."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from engine.imaging.frame import Quality

PAIRS_PER_JOB = {"camera": 24, "move": 8, "rotate": 8}


@dataclass(frozen=True)
class BenchmarkCase:
    workload: str
    task: str
    source: str
    size: int = 512
    quality: Quality = "standard"
    job_count: int = 3
    window_count: int = 12  # that are scored

    @property
    def name(self) -> str:
        return f"{self.workload}, {self.size}, {self.quality}"

    def get_render_options(self) -> dict[str, object]:
        return {
            "scenes" if self.task == "camera" else "objects": self.source,
            "tasks": self.task,
            "pairs": self.job_count * PAIRS_PER_JOB[self.task],
            "size": self.size,
            "quality": self.quality,
            # JPEG error would hide part of the difference. PNG is slower to write.
            "image_format": "png",
        }


def list_cases(scene_directory: Path) -> list[BenchmarkCase]:
    def create_scene_case(name: str, **settings: Any) -> BenchmarkCase:
        source = name if name in ("indoor", "outdoor") else str(scene_directory / f"{name}.glb")
        return BenchmarkCase(name, "camera", source, **settings)

    rooms = ("indoor", "white_room", "furnished_living_room")
    held_out = [create_scene_case(name, jobs=2, windows=8) for name in ("breakfast_room", "grey_white_room")]
    return [
        *map(create_scene_case, (*rooms, "outdoor")),
        *(BenchmarkCase(task, task, "builtin", job_count=4) for task in ("move", "rotate")),
        *(replace(case, workload=f"{case.workload} (held out)") for case in held_out),
        *(create_scene_case(name, quality="high", jobs=1, windows=8) for name in rooms[:2]),
        *(create_scene_case(name, size=1024, jobs=1, windows=8) for name in (*rooms, "outdoor")),
        *(
            BenchmarkCase(task, task, "builtin", size=1024, job_count=1, window_count=8)
            for task in ("move", "rotate")
        ),
    ]
