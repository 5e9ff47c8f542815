"""The detector base class, and the mapping from subject names to detector classes."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from PIL import Image

from engine.models.query import Query

MIN_CONFIDENCE = 0.05
ALL_CLASSES_PROMPT = ""
# Synonyms of COCO classes, with every spelling that COCO models use.
CLASS_SYNONYMS = {
    noun: classes.split(", ")
    for classes, nouns in {
        "couch, sofa": "sofa, couch, settee, loveseat",
        "chair, couch, sofa": "armchair, recliner",
        "dining table, diningtable": "dining table, dinner table, kitchen table",
        "tv, tvmonitor": "television, tv, monitor",
        "potted plant, pottedplant": "potted plant, houseplant, pot plant",
        "motorcycle, motorbike": "motorcycle, motorbike",
        "airplane, aeroplane": "airplane, aeroplane",
        "car, truck": "van, pickup truck, suv",
        "car": "sedan, hatchback, taxi",
        "truck": "lorry",
        "refrigerator": "fridge",
        "microwave": "microwave oven",
        "cup": "mug, teacup",
        "person": "man, woman, boy, girl",
        "dog": "bulldog, puppy",
        "cat": "kitten",
        "cell phone": "smartphone, mobile phone",
    }.items()
    for noun in nouns.split(", ")
}
# Names whose last noun is not the object's class: a toy car, a bowl of fruit, a sea horse.
DIFFERENT_CLASS_PATTERN = re.compile(
    r"\b(toy|stuffed|model|of|with|and|on|in|for|(sea|saw|rocking|clothes) horse|(flower|raised|dog|pet) bed"
    r"|work bench|toilet bowl|gas bottle|(piano|midi|music) keyboard)\b"
)


class Detection(NamedTuple):
    label: str
    confidence: float
    box: list[float]  # x0, y0, x1, y1 in image pixels


def match_classes(subject: str, known_classes: Collection[str]) -> set[str]:
    """The classes in `known_classes` that match the longest suffix of `subject`."""
    name = subject.lower()
    if name not in known_classes and DIFFERENT_CLASS_PATTERN.search(name):
        return set()
    words = name.split()
    for suffix in (" ".join(words[start:]) for start in range(len(words))):
        if matches := {suffix, *CLASS_SYNONYMS.get(suffix, ())}.intersection(known_classes):
            return matches
    return set()


class Detector(ABC):
    """A response lists [confidence, x0, y0, x1, y1] for each detection of the subject's class.

    For the prompt `ALL_CLASSES_PROMPT` it lists every detection, with its label appended.
    """

    has_fixed_classes = True

    @abstractmethod
    def select_classes(self, subject: str) -> set[str]:
        """Configures the model for `subject`. Empty if the model has no matching class."""

    @abstractmethod
    def detect_objects(self, images: list[Image.Image]) -> list[list[Detection]]: ...

    def answer_queries(self, queries: Sequence[Query]) -> list[list[list[Any]] | None]:
        answers: list[list[list[Any]] | None] = [None] * len(queries)
        for subject in dict.fromkeys(query.prompt for query in queries):
            classes = None if subject == ALL_CLASSES_PROMPT else self.select_classes(subject)
            if not (self.has_fixed_classes if classes is None else classes):
                continue
            indices = [index for index, query in enumerate(queries) if query.prompt == subject]
            matches = self.detect_objects([queries[index].decode_images()[0] for index in indices])
            for index, detections in zip(indices, matches, strict=True):
                answers[index] = [
                    [detection.confidence, *detection.box, *([detection.label] if classes is None else [])]
                    for detection in detections
                    if classes is None or detection.label.lower() in classes
                ]
        return answers
