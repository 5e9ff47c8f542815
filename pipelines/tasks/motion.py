"""MotionEdit: two frames of a video, and the instruction that leads from the first to the second.

    decode → windows → window checks → select two frames → frame pair checks → deduplicate, limit
           → VLM checks → write the instruction → verify left/right against the flow → verify frame order

A job runs the first line on one video. engine/video/checks/triplet_evaluator.py runs the second.
"""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass

from assets_manifest.licenses import normalize_license
from engine.core.charts import CategoryAxis, Chart, RangeAxis
from engine.core.job import JobRef
from engine.core.records import JobRecord, Pair, View
from engine.core.task import Task
from engine.credits import Credit
from engine.errors import AssetError
from engine.seeds import create_rng
from engine.text import format_list
from engine.video.candidates import CandidatePool, MotionDetails
from engine.video.checks.duplicates import PairNoveltyCheck
from engine.video.checks.frame_pairs import FRAME_PAIR_CHECKS
from engine.video.checks.reasons import VIDEO_REASONS
from engine.video.checks.triplets import TRIPLET_CHECKS
from engine.video.checks.windows import WINDOW_CHECKS
from engine.video.mining import VideoMiner
from engine.video.origins import OriginAssignment, get_content_origin
from engine.video.sources import Video
from engine.video.windows import WindowSampler
from pipelines.mine.config import MineConfig


@dataclass(frozen=True)
class VideoJob:
    ref: JobRef
    video: Video
    assignment: OriginAssignment
    config: MineConfig

    def create_empty_record(self) -> JobRecord:
        credit = Credit(normalize_license(self.config.license), self.config.attribution)
        return JobRecord(origin=self.assignment.origin, label=self.video.name, credits=[credit])

    def perform(self, backend: object) -> Generator[float, None, JobRecord]:
        if self.assignment.is_excluded:
            names = format_list(self.assignment.shares_footage_with)
            raise AssetError(
                "duplicate_footage", f"it repeats footage of {names}, which would be in both splits"
            )
        config = self.config
        phase = create_rng(self.ref.seed, "phase").random()
        windowing = WindowSampler(config.window, config.stride or config.window, phase)
        candidate_pool = CandidatePool(
            config.pairs_per_video, config.size, config.image_format, config.limits
        )
        miner = VideoMiner(windowing, config.frames, config.limits, candidate_pool)
        yield from miner.mine_video(self.video.fetch_source())
        seconds = dict(candidate_pool.stopwatch.seconds)
        return self.create_empty_record().model_copy(
            update={"views": candidate_pool.views, "rejects": candidate_pool.rejects, "seconds": seconds}
        )


@dataclass(frozen=True)
class VideoInputs:
    videos: Sequence[Video]
    # By content hash. A video without one has the origin of its content.
    assignments: Mapping[str, OriginAssignment]


class MotionTask(Task):
    name = "motion"
    required_inputs = ("videos",)
    columns = {
        "video": str,
        "source_time": float,
        "target_time": float,
        "motion_size": float,
        "motion_category": str | None,
        "motion_summary": str | None,
        "flow": bytes,
    }
    checks = (*WINDOW_CHECKS, *FRAME_PAIR_CHECKS, PairNoveltyCheck(), *TRIPLET_CHECKS)
    reasons = VIDEO_REASONS
    audits = ("video_frames",)
    charts = (
        Chart("Categories", CategoryAxis("motion_category")),
        Chart(
            "Size of the motion", RangeAxis("motion_size", "over the diagonal", (0.02, 0.04, 0.06, 0.1, 0.2))
        ),
        Chart("Time between the frames", RangeAxis("frame_interval", "seconds", (0.5, 1, 1.5, 2, 2.5))),
    )
    funnel_labels = {"": "Windows of video", "gate": "Past the cheap gates", "selection": "Within the cap"}
    balance_column = "motion_category"
    benchmark_role = "video_motion"
    scorers = ("optical_flow", "vlm_ratings", "win_rate")

    def __init__(self, config: MineConfig, inputs: VideoInputs) -> None:
        super().__init__(config, inputs)
        self._assignments = [
            inputs.assignments.get(video.content_hash) or OriginAssignment(origin=get_content_origin(video))
            for video in inputs.videos
        ]
        self.pairs_per_job = self.views_per_job = config.pairs_per_video
        self.origins = frozenset(assignment.origin for assignment in self._assignments)

    def plan_job(self, ref: JobRef) -> VideoJob:
        return VideoJob(ref, self.inputs.videos[ref.ordinal], self._assignments[ref.ordinal], self.config)

    def build_job_pairs(self, ref: JobRef, record: JobRecord) -> list[Pair]:
        return [_create_pair(view, record.label) for view in record.views if view.is_kept]


def _create_pair(view: View, video: str) -> Pair:
    """A candidate that no VLM has evaluated has an empty instruction."""
    motion = MotionDetails.model_validate(view.details)
    columns = {
        "video": video,
        "source_time": motion.source_time,
        "target_time": motion.target_time,
        "motion_size": motion.size,
        "motion_category": motion.category,
        "motion_summary": motion.summary,
    }
    instruction = motion.instruction or ""
    return Pair(view, view, instruction, instruction, "", columns)
