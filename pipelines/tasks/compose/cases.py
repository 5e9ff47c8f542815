"""Builds a case from a stored target and its references: their order, numbers and instructions."""

from collections import Counter

import numpy as np

from engine.core.records import Pair, View
from engine.dataset import schema
from engine.dataset.schema import COPY_ID_OFFSET
from engine.imaging.encoding import decode_image, encode_image
from engine.instructions.compose import ComposeRequest, choose_statements
from pipelines.tasks.compose.references import ReferenceDetails
from pipelines.tasks.compose.targets import TargetDetails

MIN_REFERENCE_COUNT, MAX_REFERENCE_COUNT = 4, 32

NULL_SOURCE_COLUMNS = {name: None for name in schema.PAIRS.names if name.startswith("source_")}


def build_case(views: list[View], target: View, rng: np.random.Generator) -> Pair | None:
    """Omits rejected references. Returns None if one of them is in the target, or too few remain."""
    details = TargetDetails.model_validate(target.details)
    reference_indices = [
        index for index in rng.permutation(details.references).tolist() if views[index].is_kept
    ]
    image_numbers = {index: image_number for image_number, index in enumerate(reference_indices, start=1)}
    reference_details = {
        index: ReferenceDetails.model_validate(views[index].details) for index in reference_indices
    }
    copies = Counter(entry.reference for entry in details.placed)
    if len(reference_indices) < MIN_REFERENCE_COUNT or not set(copies) <= set(reference_indices):
        return None
    selected_by_kind = {reference_details[index].kind: index for index in copies}
    negatives = [
        index
        for index in reference_indices
        if index not in copies and reference_details[index].kind in selected_by_kind
    ]
    if not negatives:
        return None

    request = ComposeRequest(
        image_count=len(reference_indices),
        copy_counts={image_numbers[index]: count for index, count in copies.items()},
        negatives={
            image_numbers[index]: image_numbers[selected_by_kind[reference_details[index].kind]]
            for index in negatives
        },
        statements=[
            (image_numbers[a], word, image_numbers[b])
            for a, word, b in choose_statements(details.relations, rng)
        ],
        setting=details.setting,
        foreground=details.foreground,
    )
    placed = [entry.reference for entry in details.placed]
    values = [
        0,
        *(
            image_numbers[index] + COPY_ID_OFFSET * placed[:position].count(index)
            for position, index in enumerate(placed)
        ),
    ]
    names = {image_numbers[index]: views[index].subject for index in copies}
    return Pair(
        views[placed[0]],
        target,
        request.format_instruction(),
        request.sample_natural_instruction(rng),
        request.format_caption(names),
        {
            **NULL_SOURCE_COLUMNS,
            "reference_images": [views[index].image for index in reference_indices],
            "checklist": request.sample_checklist(rng),
            "instance_mask": encode_image(
                np.array(values, np.uint8)[np.asarray(decode_image(details.instances))], "png"
            ),
        },
        credits=(*details.credits, *(entry.credit for entry in reference_details.values())),
        names=(*filter(None, names.values()), *(f"image {entry}" for entry in names)),
    )
