"""Builds a card for each row that the report shows, reading each row group once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from engine.core.catalog import Catalog
from engine.dataset.reading import read_group
from engine.dataset.run_directory import RunDirectory
from engine.dataset.schema import list_custom_labels
from engine.dataset.shards import ShardRecord
from engine.imaging.encoding import THUMBNAIL_SIDE_PIXELS, decode_image
from engine.private_paths import redact_paths
from engine.report.images import EmbeddedImage, ThumbnailCache, create_mask_overlay
from engine.report.plan_view import build_plan_view
from engine.report.run_statistics import RunStatistics
from engine.report.shard_files import (
    UnreadableShardError,
    decode_row_address,
    encode_row_address,
    open_shard_files,
)
from engine.seeds import create_rng

PAIRS_PER_TASK = 60
PAIRS_PER_WINDOW = 3  # from nearby rows, because reading one row reads its whole row group
WINDOW_ROW_COUNT = 48
PAIR_IMAGE_PIXELS = 512
SMALL_IMAGE_PIXELS = 256
SIDES = ("source", "target")
TEXT_COLUMNS = [
    *(
        "id",
        "origin",
        "subject",
        "instruction",
        "instruction_human",
        "target_caption",
        "license",
        "attribution",
    ),
    *(
        "delta_yaw",
        "delta_pitch",
        "delta_distance",
        "covisibility",
        "source_view",
        "target_view",
        "scale_ratio",
    ),
    *("question", "answer", "checklist", "checks"),
    *("video", "source_time", "target_time", "motion_category", "motion_size", "motion_summary"),
]
IMAGE_COLUMNS = [
    *(f"{side}_{name}" for side in SIDES for name in ("image", "mask", "box")),
    *("instance_mask", "flow", "reference_images"),
]

CardData = dict[str, Any]


class CardRequest(NamedTuple):
    kind: str  # "pair", "reject", or "view" for the image of a kept pair that a score refers to
    address: int
    side: str = ""


def sample_pairs(shards: list[ShardRecord], task: str) -> list[CardRequest]:
    """Returns a stratified sample of the run, ordered so that every prefix is also evenly spread."""
    files = [
        (encode_row_address(shard.index, index), file.rows)
        for shard in shards
        for index, file in enumerate(shard.files)
        if shard.task == task and file.split
    ]
    starts = np.cumsum([0, *(rows for _, rows in files)])
    rng, windows = create_rng(task), []
    edges = np.linspace(0, starts[-1], PAIRS_PER_TASK // PAIRS_PER_WINDOW + 1).astype(int)
    for low, high in pairwise(edges):
        span = min(high - low, WINDOW_ROW_COUNT)
        windows.append(rng.integers(low, high - span + 1) + rng.permutation(span)[:PAIRS_PER_WINDOW])
    windows = [windows[index] for index in rng.permutation(len(windows))]
    rows = [
        window_rows[round_index]
        for round_index in range(PAIRS_PER_WINDOW)
        for window_rows in windows
        if round_index < len(window_rows)
    ]
    file_indices = np.searchsorted(starts, rows, side="right") - 1
    return [
        CardRequest("pair", files[file_index][0] + int(row - starts[file_index]))
        for row, file_index in zip(rows, file_indices, strict=True)
    ]


def read_cards(
    run_directory: RunDirectory, catalog: Catalog, statistics: RunStatistics, requests: Iterable[CardRequest]
) -> dict[CardRequest, CardData]:
    """Omits the cards of shards that were replaced after `statistics` was collected."""
    shards, thumbnail_cache, cards = {shard.index: shard for shard in statistics.shards}, ThumbnailCache(), {}
    sorted_requests = sorted(set(requests), key=lambda request: (request.address, request))
    for shard_index, shard_requests in groupby(
        sorted_requests, lambda request: decode_row_address(request.address)[0]
    ):
        shard = shards[shard_index]
        custom_columns = list_custom_labels(catalog.get_task(shard.task).columns)
        try:
            with open_shard_files(run_directory, shard) as files:
                for request, row, group in _read_requested_rows(files, list(shard_requests), custom_columns):
                    _, file_index, row_index = decode_row_address(request.address)
                    location = {"task": shard.task, "file": shard.files[file_index].path, "row": row_index}
                    if request.kind == "reject":
                        cards[request] = (
                            location
                            | {"key": f"reject-{shard_index}-{row_index}"}
                            | _build_reject_card(row, group)
                        )
                    elif request.kind == "pair":
                        cards[request] = location | _build_pair_card(row, thumbnail_cache)
                        cards[request]["custom"] = {name: row[name] for name in custom_columns}
                    else:
                        cards[request] = location | _build_view_card(row, request.side, thumbnail_cache)
        except UnreadableShardError:
            statistics.record_unreadable_shard(run_directory, shard)
    return cards


def _read_requested_rows(
    files: list[pq.ParquetFile], requests: list[CardRequest], custom_columns: list[str]
) -> Iterator[tuple[CardRequest, CardData, pa.Table]]:
    """Yields (request, row, row group)."""
    starts = [
        np.cumsum(
            [
                0,
                *(
                    file.metadata.row_group(group_index).num_rows
                    for group_index in range(file.num_row_groups)
                ),
            ]
        )
        for file in files
    ]
    groups = defaultdict(list)
    for request in requests:
        _, file_index, row = decode_row_address(request.address)
        group_index = int(np.searchsorted(starts[file_index], row, side="right")) - 1
        groups[file_index, group_index].append((request, row - starts[file_index][group_index]))
    for (file_index, group_index), group_requests in groups.items():
        if group_requests[0][0].kind == "reject":
            table = files[file_index].read_row_group(group_index, use_threads=False)
        else:
            columns = {column for request, _ in group_requests for column in _list_required_columns(request)}
            table = read_group(files[file_index], group_index, [*sorted(columns), *custom_columns])
        for request, index in group_requests:
            yield request, table.slice(index, 1).to_pylist()[0], table


def _list_required_columns(request: CardRequest) -> list[str]:
    if request.kind == "pair":
        return TEXT_COLUMNS + IMAGE_COLUMNS
    return [
        "id",
        "origin",
        "video",
        "subject",
        "checks",
        *(f"{side}_image" for side in _expand_side(request.side)),
    ]


def _expand_side(side: str) -> tuple[str, ...]:
    return (side,) if side in SIDES else SIDES


def _build_reject_card(row: CardData, group: pa.Table) -> CardData:
    card = {name: row[name] for name in ("job", "label", "subject", "stage", "reason", "figures")}
    card["detail"] = redact_paths(row["detail"] or "")  # earlier releases stored absolute paths
    group_rejects = group.select(["job", "subject", "stage", "reason", "pose"])
    return card | {
        "pictures": [EmbeddedImage.create_from_bytes(row["thumbnail"]["bytes"])] if row["thumbnail"] else [],
        "plan": build_plan_view(row, group_rejects)
        if not row["thumbnail"] or (row["pose"] or {}).get("distance")
        else None,
    }


def _build_view_card(row: CardData, side: str, thumbnail_cache: ThumbnailCache) -> CardData:
    images = filter(None, (row[f"{image_side}_image"] for image_side in _expand_side(side)))
    return {
        "key": f"{row['id']}-{side or 'both'}",
        "id": row["id"],
        "label": row["video"] or row["origin"],
        "subject": row["subject"],
        "figures": [check_result for check_result in row["checks"] if (check_result["image"] or "") == side],
        "pictures": [thumbnail_cache.get_thumbnail(image["bytes"], SMALL_IMAGE_PIXELS) for image in images],
    }


def _build_pair_card(row: CardData, thumbnail_cache: ThumbnailCache) -> CardData:
    card = {name: row[name] for name in TEXT_COLUMNS if row[name] is not None} | {"key": row["id"]}
    # `instance_mask` belongs to the source image, or to the target if the row has no source.
    instances = {"source" if row["source_image"] else "target": row["instance_mask"]}
    for side in SIDES:
        if image := row[f"{side}_image"]:
            mask = instances.get(side) or row[f"{side}_mask"]
            card[side] = {
                "picture": thumbnail_cache.get_thumbnail(image["bytes"], PAIR_IMAGE_PIXELS),
                "size": decode_image(image["bytes"]).size,
                "mask": mask and create_mask_overlay(mask["bytes"], PAIR_IMAGE_PIXELS),
                "box": row[f"{side}_box"],
            }
    card["flow"] = row["flow"] and thumbnail_cache.get_thumbnail(row["flow"]["bytes"], SMALL_IMAGE_PIXELS)
    references = row["reference_images"] or []
    card["references"] = [
        thumbnail_cache.get_thumbnail(reference["bytes"], THUMBNAIL_SIDE_PIXELS) for reference in references
    ]
    return card
