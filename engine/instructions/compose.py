"""Instructions for compose cases. They refer to objects by image number, and describe no appearance."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.geometry.relations import Relation
from engine.instructions.phrases import format_sentence, sample_phrase
from engine.text import format_list

CONTENT, BINDING, GLOBAL = "Content Fidelity", "Relational Binding", "Global Constraint Satisfaction"
PREPOSITIONS = {"left": "to the left of", "right": "to the right of", "on": "on", "behind": "behind"}
COUNT_WORDS = {1: "one", 2: "two", 3: "three"}
QUANTIFIERS = {2: "both", 3: "all three"}
MAX_UNRELATED_ABSENCE_COUNT = 2  # more would let an empty image pass most of the checklist
OPENING_PHRASES = (
    "make one picture of",
    "create a scene with",
    "bring together",
    "I need a picture with",
    "show",
)
PLACEMENT_TEMPLATES = (
    "{first} {be} {where}",
    "put {first} {where}",
    "{first} should be {where}",
    "place {first} {where}",
)
CLOSING_PHRASES = (
    "don't use the other images",
    "ignore the rest of the images",
    "the objects in the other images must not appear",
    "leave the other images out",
)

Statement = tuple[int, str, int]  # a relation, whose preposition may also be "right"
type Item = tuple[str, str, list[int]]  # text, dimension, and the image numbers that it cites


def choose_statements(relations: Sequence[Relation], rng: np.random.Generator) -> list[Statement]:
    """Every "on" and "behind", and enough "left" relations to connect all objects, half as "right"."""
    shuffled = [relations[index] for index in rng.permutation(len(relations))]
    connected = {
        image_number: {image_number} for first, _, second in relations for image_number in (first, second)
    }
    statements: list[Statement] = []
    for first, preposition, second in sorted(shuffled, key=lambda relation: relation.word == "left"):
        if preposition == "left" and second in connected[first]:
            continue
        merged = connected[first] | connected[second]
        connected |= dict.fromkeys(merged, merged)
        is_swapped = preposition == "left" and rng.random() < 0.5
        statements.append((second, "right", first) if is_swapped else (first, preposition, second))
    return [statements[index] for index in rng.permutation(len(statements))]


@dataclass(frozen=True)
class ComposeRequest:
    """A compose case, in terms of 1-based image numbers."""

    image_count: int
    copy_counts: Mapping[int, int]  # of each chosen object
    negatives: Mapping[int, int]  # for each hard negative, the chosen object of its kind
    statements: Sequence[Statement]
    setting: str  # "in a bedroom"
    foreground: bool  # the background is an image, which may show anything

    def format_instruction(self) -> str:
        placements = [
            f"Put {self._format_all_copies(first)} {PREPOSITIONS[preposition]} "
            f"{self._format_all_copies(second)}."
            for first, preposition, second in self.statements
        ]
        opening = f"Compose one picture that shows, {self.setting}: {self._format_object_list()}."
        closing = "Directions are the viewer's. Leave out the objects in all the other images."
        return " ".join([opening, *placements, closing])

    def sample_natural_instruction(self, rng: np.random.Generator) -> str:
        placements = [
            sample_phrase(PLACEMENT_TEMPLATES, rng).format(
                first=self._format_all_copies(first, "from"),
                be=self._get_copula(first),
                where=f"{PREPOSITIONS[preposition]} {self._format_all_copies(second, 'from')}",
            )
            for first, preposition, second in self.statements
        ]
        opening = f"{sample_phrase(OPENING_PHRASES, rng)} {self._format_object_list('from')}, {self.setting}"
        return " ".join(map(format_sentence, [opening, *placements, sample_phrase(CLOSING_PHRASES, rng)]))

    def sample_checklist(self, rng: np.random.Generator) -> list[dict[str, Any]]:
        """Statements that the instruction makes true, and as many of each template that it makes false.

        The false ones differ only in their image numbers, and are interleaved at random, so neither
        wording nor position predicts `expected_answer`.
        """
        location = "in the foreground" if self.foreground else "in the picture"
        chosen = sorted(self.copy_counts)
        absent = sorted(set(range(1, self.image_count + 1)) - set(chosen))
        unrelated = _sample_sorted(
            sorted(set(absent) - set(self.negatives)), MAX_UNRELATED_ABSENCE_COUNT, rng
        )

        def format_presence(image_number: int) -> Item:
            return f"{_format_reference(image_number)} is {location}", CONTENT, [image_number]

        def format_distinction(image_numbers: tuple[int, int]) -> Item:
            first, second = map(_format_reference, image_numbers)
            return f"{first}, as distinct from {second}, is not {location}", CONTENT, list(image_numbers)

        def format_absence(image_number: int) -> Item:
            return f"{_format_reference(image_number)} is not {location}", CONTENT, [image_number]

        def format_relation(statement: Statement) -> Item:
            first, preposition, second = statement
            return (
                f"{self._format_all_copies(first)} {self._get_copula(first)} "
                f"{PREPOSITIONS[preposition]} {self._format_all_copies(second)}",
                BINDING,
                [first, second],
            )

        def format_copy_count(claim: tuple[int, int]) -> Item:
            image_number, count = claim
            verb = "is" if count == 1 else "are"
            return f"exactly {_format_copies(image_number, count)} {verb} {location}", GLOBAL, [image_number]

        # Every relation is antisymmetric, so it is false with its arguments swapped.
        swapped = [self.statements[index][::-1] for index in rng.permutation(len(self.statements))]
        negatives = sorted(self.negatives.items())
        return [
            *_interleave_items(format_presence, chosen, _sample_sorted(absent, len(chosen), rng), rng),
            *_interleave_items(format_distinction, negatives, sorted(pair[::-1] for pair in negatives), rng),
            *_interleave_items(format_absence, unrelated, _sample_sorted(chosen, len(unrelated), rng), rng),
            *_interleave_items(format_relation, self.statements, swapped, rng),
            *_interleave_items(
                format_copy_count, sorted(self.copy_counts.items()), self._sample_false_counts(rng), rng
            ),
        ]

    def _sample_false_counts(self, rng: np.random.Generator) -> list[tuple[int, int]]:
        """(image number, count): each true count, claimed of a reference that has another count.

        Most true counts are 1, so a false count for the same reference would mark "two" as false.
        """
        claims: list[tuple[int, int]] = []
        for count, frequency in sorted(Counter(self.copy_counts.values()).items()):
            shuffled = (rng.permutation(self.image_count) + 1).tolist()
            image_numbers = [
                image_number for image_number in shuffled if self.copy_counts.get(image_number) != count
            ]
            image_numbers.sort(key=lambda image_number: image_number not in self.copy_counts)
            claims += [(image_number, count) for image_number in image_numbers[:frequency]]
        return sorted(claims)

    def format_caption(self, names: Mapping[int, str | None]) -> str:
        def format_name(image_number: int) -> str:
            name, copy_count = f"the {names[image_number] or 'object'}", self.copy_counts[image_number]
            return name if copy_count == 1 else f"{name} ({COUNT_WORDS[copy_count]} of them)"

        return format_sentence(
            f"{format_list(list(map(format_name, sorted(self.copy_counts))))}, {self.setting}"
        )

    def _format_object_list(self, preposition: str = "in") -> str:
        # Each has its count, since "two copies of A and B" could mean two of each.
        return format_list(
            [
                _format_copies(image_number, count, preposition)
                for image_number, count in sorted(self.copy_counts.items())
            ]
        )

    def _format_all_copies(self, image_number: int, preposition: str = "in") -> str:
        copy_count = self.copy_counts[image_number]
        return (
            _format_reference(image_number, preposition)
            if copy_count == 1
            else f"{QUANTIFIERS[copy_count]} copies of {_format_reference(image_number, preposition)}"
        )

    def _get_copula(self, image_number: int) -> str:
        return "is" if self.copy_counts[image_number] == 1 else "are"


def format_setting_phrase(scene_type: str | None, on_table: bool, is_image: bool) -> str:
    if scene_type is None:
        return "in a real place" if is_image else "on a plain studio floor"
    location = (
        f"{'on' if scene_type == 'street' else 'in'} {'an' if scene_type[0] in 'aeiou' else 'a'} {scene_type}"
    )
    return f"on a table or counter {location}" if on_table else location


def _sample_sorted(image_numbers: Sequence[int], max_count: int, rng: np.random.Generator) -> list[int]:
    return sorted(rng.permutation(image_numbers)[:max_count].tolist())


def _interleave_items[Claim](
    format_claim: Callable[[Claim], Item],
    true_claims: Sequence[Claim],
    false_claims: Sequence[Claim],
    rng: np.random.Generator,
) -> list[dict[str, Any]]:
    """Keeps the order of `true_claims`, since runs of format 2 store those alone, in that order."""
    claims = {True: iter(true_claims), False: iter(false_claims)}
    answers = rng.permutation([True] * len(true_claims) + [False] * len(false_claims)).tolist()
    items = [(*format_claim(next(claims[answer])), answer) for answer in answers]
    return [
        {
            "item": format_sentence(text),
            "dimension": dimension,
            "references": sorted(references),
            "expected_answer": answer,
        }
        for text, dimension, references, answer in items
    ]


def _format_copies(image_number: int, count: int, preposition: str = "in") -> str:
    return (
        f"{COUNT_WORDS[count]} {'copy' if count == 1 else 'copies'} of "
        f"{_format_reference(image_number, preposition)}"
    )


def _format_reference(image_number: int, preposition: str = "in") -> str:
    return f"the object {preposition} image {image_number}"
