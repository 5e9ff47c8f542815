"""Selects the rejects that explain why a job produced no pair."""

from typing import get_args

from engine.checks.arrangements import AppearanceDistanceCheck
from engine.checks.poses import POSE_CHECKS
from engine.checks.view_similarity import ViewDifferenceCheck
from engine.core.check import CheckResult, find_first_rejection
from engine.core.reasons import NOT_NEEDED
from engine.core.records import JobRecord, Reject, Stage
from engine.dataset.rows import iter_rejects

STAGES = get_args(Stage)
# A job samples poses or turntable views first. It proposes questions or placements only if some pass.
SAMPLING_CHECKS = {ViewDifferenceCheck.name, *(check.name for check in POSE_CHECKS)}


def find_decisive_rejects(record: JobRecord) -> list[Reject]:
    """The rejects of the latest stage reached. Empty if no reject explains why the job has no pair."""
    rejects = [reject for reject in iter_rejects(record) if reject.reason != NOT_NEEDED]
    kept_views = [view for view in record.views if view.is_kept]
    if any(not _is_reference(view.verdicts) for view in kept_views):
        rejects = [reject for reject in rejects if reject.stage in ("picture", "model")]
    elif kept_views:
        rejects = [reject for reject in rejects if not _is_reference(reject.figures)] or rejects
    last_stage = max((reject.stage for reject in rejects), key=STAGES.index, default=None)
    rejects = [reject for reject in rejects if reject.stage == last_stage]
    rejects = [reject for reject in rejects if _get_failed_check(reject) not in SAMPLING_CHECKS] or rejects
    # A check that some candidate passed is not the cause, however many others it rejected.
    passed_checks = {result.check for reject in rejects for result in reject.figures if not result.reason}
    return [reject for reject in rejects if _get_failed_check(reject) not in passed_checks] or rejects


def _is_reference(check_results: list[CheckResult]) -> bool:
    """Whether the results belong to a reference image. A job attempts its cases once it has kept one."""
    return any(result.check == AppearanceDistanceCheck.name for result in check_results)


def _get_failed_check(reject: Reject) -> str | None:
    result = find_first_rejection(reject.figures)
    return result.check if result else None
