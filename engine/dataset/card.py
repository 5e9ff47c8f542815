"""The dataset card: one Hugging Face config per task, and the credits."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from jinja2 import StrictUndefined, Template

from engine.atomic_files import write_atomically
from engine.core.catalog import Catalog
from engine.core.splits import SPLITS
from engine.credits import Credit
from engine.dataset.card_merge import (
    Card,
    build_legacy_baseline,
    build_next_baseline,
    merge_cards,
    parse_card,
    read_card_text,
)
from engine.dataset.run_directory import RunDirectory
from engine.dataset.run_info import RunInfo
from engine.dataset.shards import ShardRecord
from engine.errors import UsageError

MAX_CREDIT_COUNT = 300


def is_card_current(run_directory: RunDirectory) -> bool:
    """Whether the card has the digests of the current shards. Its prose is not compared."""
    text = run_directory.card_path.read_bytes() if run_directory.card_path.is_file() else b""
    return bool(text) and all(
        digest.encode() in text
        for digest in _compute_task_digests(run_directory.shard_store.iter_intact_records()).values()
    )


def _compute_task_digests(shards: Iterable[ShardRecord]) -> dict[str, str]:
    """Returns a digest of each task's pair files, by task name."""
    digests: dict[str, Any] = defaultdict(hashlib.sha256)
    for shard in shards:
        for file in shard.files:
            if file.split:
                digests[shard.task].update(file.sha256.encode())
    return {task: digest.hexdigest()[:32] for task, digest in digests.items()}


@contextmanager
def lock_and_update_card(
    run_directory: RunDirectory,
    info: RunInfo | None = None,
    source: RunDirectory | None = None,
    *,
    catalog: Catalog,
) -> Iterator[None]:
    """Holds the run's lock, and updates the card on exit, even after an error or an interruption.

    A run without a card inherits the user's edits to the card of `source`.
    """
    # Load the baseline before locking changes run.json, from which a legacy baseline is inferred.
    original = source if source and not run_directory.card_path.exists() else run_directory
    text = read_card_text(original.card_path)
    baseline = _load_baseline(original, parse_card(text, original.card_path), catalog) if text else None
    with run_directory.acquire_lock(info):
        if baseline and (original is source or not run_directory.generated_card_path.exists()):
            write_atomically(run_directory.generated_card_path, baseline.format_text().encode())
        if text and original is source:
            write_atomically(run_directory.card_path, text.encode())
        try:
            yield
        finally:
            write_card(run_directory, catalog)


def write_card(run_directory: RunDirectory, catalog: Catalog) -> None:
    """Updates the generated parts, and preserves the user's edits."""
    merged = next_baseline = generated = parse_card(
        _render_card(run_directory, catalog), run_directory.card_path
    )
    if edited_text := read_card_text(run_directory.card_path):
        edited = parse_card(edited_text, run_directory.card_path)
        if edited != (baseline := _load_baseline(run_directory, edited, catalog)):
            merged = merge_cards(baseline, edited, generated)
            next_baseline = build_next_baseline(baseline, edited, generated)
    write_atomically(run_directory.card_path, merged.format_text().encode())
    write_atomically(run_directory.generated_card_path, next_baseline.format_text().encode())


def _load_baseline(run_directory: RunDirectory, edited: Card, catalog: Catalog) -> Card:
    """The card as it was last generated. Every difference in README.md is a user edit."""
    with suppress(UsageError):
        if text := read_card_text(run_directory.generated_card_path):
            return parse_card(text, run_directory.generated_card_path)
    generated = parse_card(_render_card(run_directory, catalog), run_directory.card_path)
    return build_legacy_baseline(edited, generated, is_card_current(run_directory))


def _render_card(run_directory: RunDirectory, catalog: Catalog) -> str:
    info = run_directory.read_info()
    # Skip damaged records, so that the card is still updated for the repaired shards.
    shards = list(run_directory.shard_store.iter_intact_records())
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    credits: set[Credit] = set()
    for shard in shards:
        credits.update(shard.credits)
        for file in shard.files:
            if file.split:
                rows[shard.task][file.split] += file.rows
    digests = _compute_task_digests(shards)
    licenses = sorted({credit.license for credit in credits})
    header = {
        "license": "cc0-1.0" if licenses == ["CC0-1.0"] else "other",
        "task_categories": ["image-to-image"],
        "tags": ["image-editing"] if info.command == "mine" else ["synthetic", "image-editing"],
        "configs": [
            {
                "config_name": task,
                # `datasets` caches by this text, not by the files, so it must change when they do.
                "description": f"{task} pairs, content {digests[task]}",
                "data_files": [
                    {"split": split, "path": f"data/{task}/{split}-*.parquet"}
                    for split in SPLITS
                    if counts[split]
                ],
            }
            for task, counts in rows.items()
        ],
    }
    attributed_credits = sorted(credit for credit in credits if credit.attribution)
    source = Path(__file__).with_name("card.md.jinja").read_text(encoding="utf-8")
    return Template(source, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True).render(
        header=yaml.safe_dump(header, sort_keys=False),
        info=info,
        rows=rows,
        tasks=list(map(catalog.merge(info.plugins).get_task, rows)),
        is_finished=run_directory.list_expected_shards() is not None,
        label_models=sorted(
            {
                result.model
                for _, label in run_directory.label_store.iter_labels()
                for result in label.verdicts
                if result.score and result.model
            }
        ),
        licenses=licenses,
        credits=attributed_credits[:MAX_CREDIT_COUNT],
        omitted_credit_count=max(0, len(attributed_credits) - MAX_CREDIT_COUNT),
        escape_markdown=_escape_markdown,
    )


def _escape_markdown(text: str) -> str:
    """Joins `text` into one line, and escapes the Markdown syntax for links, images and tags."""
    return re.sub(r"([\\`*_\[\]<>|&~!#$])", r"\\\1", " ".join(text.split()))
