"""The `id` column. Equal ids mean equal pairs, whatever settings, inputs or release produced them."""

import hashlib
from typing import Any

import msgpack

from engine.core.records import LEGACY_ID_VERSION, JobRecord, Pair, View

# Hashed besides the images. Scores and natural-language texts are excluded, because `filter` changes them.
LABEL_COLUMNS = frozenset(
    {"subject", "question", "answer", "checklist", "source_view", "target_view", "license", "attribution"}
)


def compute_pair_id(job_seed: int, job: JobRecord, pair: Pair, row: dict[str, Any]) -> str:
    """`row` holds the pair's other columns, with images as bytes."""
    # The position keeps ids unique within a run, even if two jobs produce the same images.
    position = f"{job.origin} {job_seed} {_find_index(job, pair.source)} {_find_index(job, pair.target)}"
    digest = hashlib.blake2b(position.encode(), digest_size=8)
    if job.id_version != LEGACY_ID_VERSION:
        # A mined pair has no instruction until a VLM writes one, which may happen in `filter`.
        labels = LABEL_COLUMNS if pair.source.later_image else LABEL_COLUMNS | {"instruction"}
        content = sorted(
            (name, value) for name, value in row.items() if value and (name in labels or _is_image(value))
        )
        digest.update(hashlib.sha256(msgpack.packb(content)).digest())
    return f"{row['task']}-{digest.hexdigest()}"


def _is_image(value: Any) -> bool:
    return isinstance(value[0] if isinstance(value, list) else value, bytes)


def _find_index(job: JobRecord, view: View) -> int:
    """Equality compares every field, so it is used only for a copy of one of the job's views."""
    indices = [index for index, job_view in enumerate(job.views) if job_view is view]
    return indices[0] if indices else job.views.index(view)
