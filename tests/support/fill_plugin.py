"""A plugin whose task renders nothing: each view is a square of one gray level."""

from dataclasses import dataclass

import numpy as np

from engine.core.check import Check
from engine.core.job import JobRef
from engine.core.records import JobRecord, Pair, View
from engine.core.task import Task
from engine.credits import Credit
from engine.imaging.encoding import encode_image, encode_mask

LEVELS = (40, 90, 150, 220)


class GrayLevelCheck(Check[int]):
    name, limit, reason = "gray_level", 0.2, "fill_too_dark"
    meaning = "The fill was too dark."
    advice = "Use lighter fills."

    def measure(self, level):
        return level / 255


@dataclass(frozen=True)
class FillJob:
    ref: JobRef
    limits: dict

    def create_empty_record(self):
        return JobRecord(origin=f"fill-{self.ref.seed}", label="fill", credits=[Credit("CC0-1.0", "")])

    def perform(self, context):
        record = self.create_empty_record()
        record.views = [
            View(
                image=encode_image(np.full((16, 16, 3), level, np.uint8), "png"),
                mask=encode_mask(np.ones((16, 16), bool)),
                box=(0, 0, 16, 16),
                subject="square",
                verdicts=[GrayLevelCheck().evaluate_candidate(level, self.limits)],
                details={"level": level},
            )
            for level in LEVELS
        ]
        return record


class FillTask(Task):
    name = "fill"
    columns = {"level": int, "levels": list[float], "swatch": bytes, "remark": str | None}
    checks = (GrayLevelCheck(),)
    pairs_per_job, views_per_job = 2, len(LEVELS)

    def plan_job(self, ref):
        return FillJob(ref, self.config.limits)

    def build_job_pairs(self, ref, record):
        *sources, target = (view for view in record.views if view.is_kept)
        level = target.details["level"]
        instruction = f"Fill it with level {level}."
        columns = {"level": level, "swatch": target.image, "source_camera": None, "target_camera": None}
        return [
            Pair(
                source,
                target,
                instruction,
                instruction,
                "",
                columns | {"levels": [source.details["level"], level]},
            )
            for source in sources[-self.pairs_per_job :]
        ]

    @classmethod
    def audit_row(cls, row):
        if str(row["level"]) not in row["instruction"]:
            yield "its instruction does not name its level"
