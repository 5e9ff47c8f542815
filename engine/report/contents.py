"""Builds the page's JSON data: exact counts, and a bounded sample of cards."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Any

import pyarrow.compute as pc

from engine.core.catalog import Catalog
from engine.dataset.run_directory import RunDirectory
from engine.dataset.run_info import RunInfo
from engine.dataset.shards import JobStatistics, sum_statistics_by_task
from engine.report.advice import explain_reason
from engine.report.card_collection import CardCollection
from engine.report.cards import CardRequest, read_cards, sample_pairs
from engine.report.coverage import build_chart_data, list_charts
from engine.report.funnel import build_funnel
from engine.report.images import EmbeddedImage
from engine.report.reject_ranking import find_most_frequent_by_reason, rank_by_rejects
from engine.report.run_statistics import RunStatistics, collect_run_statistics
from engine.report.summary import GalleryKey, RowSummary
from engine.report.thresholds import Threshold, resolve_thresholds

MAX_LABEL_COUNT = 48
MAX_LISTED_DAMAGED_SHARDS = 20


def build_report_data(
    run_directory: RunDirectory, info: RunInfo, catalog: Catalog
) -> tuple[dict[str, Any], list[str]]:
    """Returns the JSON data, and the URLs of the images that it references by index."""
    thresholds = resolve_thresholds(info.config, catalog)
    run_statistics = collect_run_statistics(run_directory, catalog, thresholds)
    galleries: list[list[CardRequest]] = []
    tasks = [
        _TaskSectionBuilder(task, catalog, run_statistics, galleries).build_section(
            job_statistics, info, thresholds
        )
        for task, job_statistics in sum_statistics_by_task(run_statistics.shards).items()
    ]
    card_collection = CardCollection()
    card_collection.add_galleries(
        read_cards(
            run_directory, catalog, run_statistics, (entry for gallery in galleries for entry in gallery)
        ),
        galleries,
    )
    reasons = {entry["reason"] for task in tasks for entry in task["reasons"]}
    validation = run_directory.label_store.read_validation()
    contents = {
        "run": _describe_run(run_directory, info, run_statistics),
        "tasks": tasks,
        "reasons": {reason: explain_reason(reason, info.command, catalog) for reason in sorted(reasons)},
        "checks": {
            name: vars(thresholds[name]) | {"reason": check.reason, "meaning": check.meaning}
            for name, check in catalog.checks.items()
        },
        "roles": {check.name: check.role for check in catalog.checks.values() if check.role},
        "exam": validation.failures if validation else {},
        "labels": [
            {
                "label": entry.label,
                "detail": entry.detail,
                "picture": entry.thumbnail and EmbeddedImage.create_from_bytes(entry.thumbnail),
            }
            for _, entry in islice(run_directory.label_store.iter_labels(), MAX_LABEL_COUNT)
        ],
    }
    return card_collection.convert_to_json(contents) | {"cards": card_collection.cards}, [
        image.url for image in card_collection.image_indices
    ]


def _describe_run(
    run_directory: RunDirectory, info: RunInfo, run_statistics: RunStatistics
) -> dict[str, Any]:
    settings = {
        name: str(info.config[name])
        for name in ("seed", "size", "quality")
        if info.config.get(name) is not None
    }
    return {
        "name": run_directory.root.name,
        "command": info.command,
        "is_filtered": bool(info.filtered_from),
        "asked": info.config.get("pairs") if info.command == "render" and not info.filtered_from else None,
        "settings": settings,
        "versions": info.versions,
        "models": info.models,
        "is_finished": run_statistics.is_finished,
        "shards": len(run_statistics.shards),
        "damaged": {
            "count": len(run_statistics.damaged_shard_indices),
            "first": sorted(run_statistics.damaged_shard_indices)[:MAX_LISTED_DAMAGED_SHARDS],
        },
    }


class _TaskSectionBuilder:
    """Builds one task's section, and appends each of its lists of card requests to `galleries`."""

    def __init__(
        self, task: str, catalog: Catalog, run_statistics: RunStatistics, galleries: list[list[CardRequest]]
    ) -> None:
        self._task, self._shards, self._galleries = task, run_statistics.shards, galleries
        self._catalog, self._description = catalog, catalog.get_task(task)
        self._summary: RowSummary = run_statistics.summaries[task]

    def build_section(
        self, job_statistics: JobStatistics, info: RunInfo, thresholds: Mapping[str, Threshold]
    ) -> dict[str, Any]:
        splits: Counter[str] = Counter()
        for shard in self._shards:
            splits.update(
                {file.split: file.rows for file in shard.files if file.split and shard.task == self._task}
            )
        return {
            "name": self._task,
            "is_video": "video" in self._description.columns,
            "jobs": job_statistics.jobs,
            "pairs": job_statistics.pairs,
            "splits": splits,
            "seconds": job_statistics.seconds,
            "judged": job_statistics.model_outcomes,
            "funnel": build_funnel(self._catalog, self._task, job_statistics, bool(info.models)),
            "sample": self._register_gallery(sample_pairs(self._shards, self._task)),
            "reasons": self._build_reasons(job_statistics),
            "thresholds": self._build_thresholds(thresholds),
            "worst": {key: self._build_ranking(key) for key in ("origin", "subject")},
            "coverage": self._build_coverage(),
        }

    def _register_gallery(self, requests: list[CardRequest]) -> list[CardRequest]:
        self._galleries.append(requests)
        return requests

    def _request_examples(self, kind: str, name: str) -> list[CardRequest]:
        examples = self._summary.examples.get(GalleryKey(kind, name), [])
        return self._register_gallery(
            [
                CardRequest("view" if kind == "kept" else "reject", example.address, example.side)
                for example in examples
            ]
        )

    def _build_reasons(self, job_statistics: JobStatistics) -> list[dict[str, Any]]:
        labels, subjects = (
            find_most_frequent_by_reason(self._summary.tables["outcomes"], key)
            for key in ("label", "subject")
        )
        return [
            {
                "stage": stage,
                "reason": reason,
                "count": count,
                "labels": labels.get(reason, []),
                "subjects": subjects.get(reason, []),
                "examples": self._request_examples("reason", reason),
            }
            for stage, counts in job_statistics.rejects.items()
            for reason, count in counts.items()
        ]

    def _build_thresholds(self, thresholds: Mapping[str, Threshold]) -> list[dict[str, Any]]:
        histograms = []
        for check, threshold in thresholds.items():
            if scores := self._summary.tables["scores"].filter(pc.field("check") == check):
                bars = threshold.build_bars(*(scores[name].to_numpy() for name in ("bin", "kept", "count")))
                near_misses = {kind: self._request_examples(kind, check) for kind in ("kept", "rejected")}
                histograms.append({"check": check, "bars": bars, **near_misses})
        return histograms

    def _build_ranking(self, key: str) -> dict[str, Any]:
        ranking = rank_by_rejects(self._summary.tables["outcomes"], key)
        rows_with_example = [row for row in ranking["rows"] if row["example"] is not None]
        for row in rows_with_example:
            row["example"] = CardRequest("reject", row["example"])
        self._register_gallery([row["example"] for row in rows_with_example])
        return ranking

    def _build_coverage(self) -> list[dict[str, Any]]:
        cells = self._summary.tables["cells"]
        chart_cells = (
            (chart, cells.filter(pc.field("chart") == chart.title))
            for chart in list_charts(self._description)
        )
        return [build_chart_data(chart, counts.to_pylist()) for chart, counts in chart_cells if counts]
