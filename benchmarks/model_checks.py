"""Each check's catch rate, false-reject rate and CPU seconds a view, on the renders in planted_faults/.

OMP_NUM_THREADS=1 python benchmarks/model_checks.py sam2=facebook/sam2.1-hiera-tiny vlm=MODEL ...
"""

import argparse
import json
import pkgutil
import time
from functools import partial
from pathlib import Path
from typing import Any

from engine.checks.optional import MODEL_CHECKS
from engine.core.records import CameraRecord, View
from engine.models.client import CachedModelClient
from engine.models.registry import ModelSettings
from engine.models.response_cache import ResponseCache
from engine.runtime.model_check_evaluator import ViewEvaluator
from pipelines.render.config import RenderConfig

DATA_DIRECTORY = Path(__file__).with_name("planted_faults")
CHECKS = RenderConfig.load_checks()
FAULTS = ("hidden", "cut off", "intersecting", "too dark", "untextured", "clean")
NO_CAMERA = CameraRecord(intrinsics=[], world_to_camera=[])
BATCH_SIZE = 4

Entry = dict[str, Any]


def load_view(entry: Entry) -> View:
    image, mask = ((DATA_DIRECTORY / f"{entry['stem']}.{suffix}").read_bytes() for suffix in ("jpg", "png"))
    return View(
        image=image, mask=mask, box=entry["box"], camera=NO_CAMERA, subject=entry["subject"], verdicts=[]
    )


def measure_model(role: str, name: str, entries: list[Entry]) -> None:
    """Adds the model's scores to `entries`. The model runs in this process to measure its CPU time."""
    adapter = ModelSettings.model_validate({role: name}).get_backend(role).adapter
    client = CachedModelClient({role: name}, {role: pkgutil.resolve_name(adapter)(name)})
    evaluator, checks = (
        ViewEvaluator(client.names, {}),
        [check for check in MODEL_CHECKS if check.role == role],
    )
    for first in range(0, len(entries), BATCH_SIZE):
        batch, ask, start = (
            entries[first : first + BATCH_SIZE],
            partial(client.query_model, ResponseCache()),
            time.process_time(),
        )
        results = [
            result
            for check in checks
            for result in zip(
                batch, evaluator.evaluate_views(check, list(map(load_view, batch)), ask), strict=True
            )
        ]
        scored_stems = {entry["stem"] for entry, result in results if result.score is not None}
        seconds = (time.process_time() - start) / max(len(scored_stems), 1)
        for entry, result in results:
            entry["figures"][result.check], entry["seconds"][result.check] = result.score, seconds


def format_table_row(name: str, limit: float, entries: list[Entry]) -> str:
    evaluated = [entry for entry in entries if entry["figures"][name] is not None]
    cells = []
    for fault in FAULTS:
        scores = [entry["figures"][name] for entry in evaluated if entry["fault"] == fault]
        caught = sum(bool(CHECKS[name].apply_threshold(score, {name: limit}).reason) for score in scores)
        cells.append(f"{caught}/{len(scores)}")
    seconds = sum(entry["seconds"][name] for entry in evaluated) / max(len(evaluated), 1)
    return f"| `{name}` | {limit:g} | {' | '.join(cells)} | {seconds:.2g} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="CHECK=MODEL")
    parser.add_argument("--every", type=int, default=1, help="take only each Nth view")
    parser.add_argument("--figures", type=Path, help="write each view's figures to this JSONL file")
    arguments = parser.parse_args()
    entries = list(map(json.loads, (DATA_DIRECTORY / "index.jsonl").read_text().splitlines()))[
        :: arguments.every
    ]
    for choice in arguments.models:
        measure_model(*choice.split("=", 1), entries)
    if arguments.figures:
        arguments.figures.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    print(f"| Figure | Limit | {' | '.join(FAULTS)} | CPU s a view |\n{'|---' * (len(FAULTS) + 3)}|")
    for name in entries[0]["figures"]:
        check = CHECKS[name]
        extra_limits = (0.0,) if check.is_upper_bound else (0.05, 0.1, 0.25, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
        for limit in sorted({check.limit, *(extra_limits if check in MODEL_CHECKS else ())}):
            print(format_table_row(name, limit, entries))


if __name__ == "__main__":
    main()
