"""Skips the jobs of an origin that keeps crashing or hanging its worker while it loads.

The state advances in job order and is stored with each shard, so the same jobs are skipped for any worker
count and any interruption.
"""

from collections.abc import Mapping

from engine.core.records import JobRecord, Reject
from engine.dataset.shards import FailureStreak

# One job may have failed because of its background, not its origin.
CONSECUTIVE_FAILURE_LIMIT = 3
# A streak expires after this many jobs of its task, so an origin that was not at fault is tried again.
EXPIRY_JOB_COUNT = 1000


class AssetCircuitBreaker:
    def __init__(self, streaks: Mapping[str, FailureStreak]) -> None:
        self._streaks = dict(streaks)  # by origin

    def record_outcome(self, ordinal: int, origin: str, load_failure: Reject | None) -> None:
        """Takes the jobs that are not banned, in job order."""
        previous = self._get_streak(ordinal, origin)
        self._streaks.pop(origin, None)
        if load_failure:
            self._streaks[origin] = FailureStreak(
                count=previous.count + 1 if previous else 1,
                last_ordinal=ordinal,
                reason=load_failure.reason,
                detail=load_failure.detail,
            )

    def build_ban_record(self, ordinal: int, origin: str, label: str) -> JobRecord | None:
        """The record that replaces the job's own outcome, or None if the job is not banned."""
        streak = self._get_streak(ordinal, origin)
        if streak is None or streak.count < CONSECUTIVE_FAILURE_LIMIT:
            return None
        detail = f"Skipped after {streak.count} consecutive jobs failed to load: {streak.detail}"
        reject = Reject(stage="load", reason=streak.reason, detail=detail)
        return JobRecord(origin=origin, label=label, rejects=[reject])

    def get_active_streaks(self, ordinal: int) -> dict[str, FailureStreak]:
        return {origin: streak for origin in self._streaks if (streak := self._get_streak(ordinal, origin))}

    def _get_streak(self, ordinal: int, origin: str) -> FailureStreak | None:
        streak = self._streaks.get(origin)
        return streak if streak and ordinal <= streak.last_ordinal + EXPIRY_JOB_COUNT else None
