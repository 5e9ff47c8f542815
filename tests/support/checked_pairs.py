"""Runs a job's model checks with in-process mock models."""

import json

from engine.dataset.rows import apply_rewrites
from engine.models.vlm import retry_until_parsed
from engine.runtime.model_check_evaluator import ViewEvaluator
from tests.support.mock_vlm import NO_FAULT


def build_checked_pairs(record, build_pairs, rewrite_text):
    """The pairs after all model checks and `rewrite_text`. Only the VLM responds, and it accepts all."""

    def create_response(query):
        if not query.response_schema:
            assert query.box or query.prompt
            return None
        response = (
            NO_FAULT if query.images else {"text": rewrite_text(json.loads(query.prompt.splitlines()[-2]))}
        )
        return retry_until_parsed(query, lambda temperature: json.dumps(response))

    evaluator = ViewEvaluator(dict.fromkeys(("yolo", "sam2", "sam3", "vlm"), "model"), {}, rewrite=True)
    record = evaluator.evaluate_job(
        record, build_pairs, lambda role, queries: list(map(create_response, queries))
    ).apply_to_job(record)
    return [apply_rewrites(record, pair) for pair in build_pairs(record)]
