"""Counts the candidates that pass each stage."""

from typing import Any

from engine.core.catalog import Catalog
from engine.dataset.shards import JobStatistics

DEFAULT_LABELS = {
    "": "Views proposed",
    "gate": "Past the ray gate",
    "selection": "Chosen, rendered",
    "picture": "Past picture checks",
    "model": "Past model checks",
}


def build_funnel(
    catalog: Catalog, task_name: str, job_statistics: JobStatistics, has_models: bool
) -> list[dict[str, Any]]:
    task = catalog.get_task(task_name)
    has_image_checks = any(catalog.checks[name].stage == "picture" for name in task.check_names)
    reject_counts = {stage: sum(job_statistics.rejects.get(stage, {}).values()) for stage in DEFAULT_LABELS}
    remaining_count, steps = job_statistics.kept_views + sum(reject_counts.values()), []
    for stage, default_label in DEFAULT_LABELS.items():
        remaining_count -= reject_counts[stage]
        if reject_counts[stage] or {"model": has_models, "picture": has_image_checks}.get(stage, True):
            label = task.funnel_labels.get(stage, default_label)
            steps.append(
                {"stage": stage, "name": label, "left": remaining_count, "lost": reject_counts[stage]}
            )
    return steps
