"""The results of a job, as stored under views/. These models are part of the run format."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, Field

from engine.core.check import CheckResult, find_first_rejection
from engine.credits import Credit
from engine.geometry.camera import Camera
from engine.geometry.orbit import OrbitPose
from engine.imaging.encoding import THUMBNAIL_SIDE_PIXELS, decode_image, encode_thumbnail
from engine.imaging.masks import PixelBox
from engine.private_paths import redact_paths

# In pipeline order.
Stage = Literal["load", "gate", "selection", "picture", "model"]
REJECT_PREFIX_KEY = "about"  # the key in a view's details of the text that starts its reject's detail
RedactedText = Annotated[str, AfterValidator(redact_paths)]  # written to rejects/ and the report
# Ids of version 1, up to release 0.2.0, hash only a pair's position. Those of version 2 hash its content too.
LEGACY_ID_VERSION, ID_VERSION = 1, 2


class CameraRecord(BaseModel, frozen=True):
    intrinsics: list[float]
    world_to_camera: list[float]
    yaw: float | None = None
    pitch: float | None = None
    distance: float | None = None

    @classmethod
    def create_from_camera(cls, camera: Camera, pose: OrbitPose | None = None) -> "CameraRecord":
        return cls(
            intrinsics=camera.intrinsics.ravel().tolist(),
            world_to_camera=camera.world_to_camera.ravel().tolist(),
            **(vars(pose) if pose else {}),
        )

    def build_camera(self) -> Camera:
        intrinsics = np.reshape(self.intrinsics, (3, 3))
        width, height = (2 * intrinsics[:2, 2]).round().astype(int).tolist()
        return Camera(intrinsics, np.reshape(self.world_to_camera, (4, 4)), width, height)


NO_CAMERA = CameraRecord(intrinsics=[], world_to_camera=[])  # for video frames; stored as null in rows


class Reject(BaseModel, frozen=True):
    stage: Stage
    reason: str
    detail: RedactedText
    figures: list[CheckResult] = []
    subject: str | None = None
    pose: CameraRecord | None = None
    thumbnail: bytes | None = None

    @classmethod
    def create_from_check_results(
        cls, stage: Stage, check_results: Iterable[CheckResult], **context: Any
    ) -> "Reject":
        results = list(check_results)
        rejection = find_first_rejection(results)
        assert rejection and rejection.reason and rejection.score is not None
        comparison = "over" if rejection.score > rejection.limit else "under"
        detail = f"{rejection.check} was {rejection.score:.3g}, {comparison} the limit of {rejection.limit:g}"
        return cls(stage=stage, reason=rejection.reason, detail=detail, figures=results, **context)


class View(BaseModel, frozen=True, serialize_by_alias=True):
    """One rendered image, or two video frames, with its check results. It may be rejected."""

    image: bytes
    later_image: bytes | None = None  # if set, the view is a complete pair
    mask: bytes = b""
    box: PixelBox | None
    camera: CameraRecord = NO_CAMERA
    subject: str | None
    verdicts: list[CheckResult]
    passes: dict[str, bytes] = {}
    # Additional encoded images, by task-defined key. The stored key is "marked".
    attachments: dict[str, bytes] = Field(default={}, alias="marked")
    details: dict[str, Any] = {}  # a dumped task-specific model

    @property
    def is_kept(self) -> bool:
        return find_first_rejection(self.verdicts) is None

    @property
    def known_camera(self) -> CameraRecord | None:
        return self.camera if self.camera.intrinsics else None

    def create_thumbnail(self) -> bytes:
        """Two frames are concatenated horizontally."""
        if self.later_image is None:
            return encode_thumbnail(self.image)
        frames = [np.asarray(decode_image(image)) for image in (self.image, self.later_image)]
        return encode_thumbnail(np.hstack(frames), 2 * THUMBNAIL_SIDE_PIXELS)


class Rewrite(BaseModel, frozen=True):
    text: str  # the original text, if the check rejected the model's
    verdict: CheckResult


class JobRecord(BaseModel):
    origin: str
    label: str  # the human-readable form of the origin
    credits: list[Credit] = []
    views: list[View] = []
    rejects: list[Reject] = []  # candidates that were never rendered
    seconds: dict[str, float] = {}
    rewrites: dict[str, Rewrite] = {}  # by the original text; added by the model checks
    id_version: int = ID_VERSION  # of its pairs; stored per job, so that existing runs keep their ids
    failed_while_loading: bool = False  # its worker crashed or timed out before reporting progress
    file_origin: str | None = None  # the planned origin, if importing the file replaced it

    @property
    def input_id(self) -> str:
        """Identifies the input file, where `origin` may be shared by copies of its content."""
        return self.file_origin or self.origin


class ModelCheckRecord(BaseModel):
    """The results of a job's model checks. Stored separately, so that the job file is never modified."""

    verdicts: list[list[CheckResult]]  # for each view
    details: dict[str, dict[str, Any]] = {}  # additions to each view's details, by view index
    rewrites: dict[str, Rewrite] = {}
    seconds: float = 0.0

    def apply_to_job(self, job: JobRecord) -> JobRecord:
        views = [
            view.model_copy(
                update={
                    "verdicts": view.verdicts + check_results,
                    "details": view.details | self.details.get(str(index), {}),
                }
            )
            for index, (view, check_results) in enumerate(zip(job.views, self.verdicts, strict=True))
        ]
        seconds = job.seconds | {"models": self.seconds}
        return job.model_copy(update={"views": views, "rewrites": self.rewrites, "seconds": seconds})


class AssetLabel(BaseModel, frozen=True):
    """The VLM's labels for an object that had no name or no front."""

    origin: str
    label: str
    name: str | None
    front: str | None
    verdicts: list[CheckResult]  # one per missing attribute: score 1 if it was labelled, else 0
    detail: RedactedText
    thumbnail: bytes | None


class LabelerValidation(BaseModel, frozen=True):
    """The result of validating the VLM's names and fronts on objects with known labels."""

    failures: dict[str, str]  # the failure message, by attribute ("name" or "front")


@dataclass(frozen=True)
class Pair:
    source: View
    target: View
    instruction: str
    instruction_human: str
    target_caption: str
    columns: dict[str, Any] = field(default_factory=dict)  # task-specific values, by column name
    check_results: tuple[CheckResult, ...] = ()  # on the pair as a whole
    credits: tuple[Credit, ...] = ()  # set if the pair uses only some of its job's credits
    names: tuple[str, ...] = ()  # words that a rewrite must preserve, besides the subject's name
