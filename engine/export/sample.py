"""The input of an export format: a pair's encoded images, and its prompt in the selected style."""

from dataclasses import dataclass
from typing import Any, Literal

from engine.seeds import derive_seed

InstructionStyle = Literal["template", "natural", "mixed"]
SUFFIX_BY_MAGIC_BYTES = {b"\xff\xd8": ".jpg", b"\x89P": ".png", b"RI": ".webp"}


@dataclass(frozen=True, slots=True)
class ExportImage:
    content: memoryview
    suffix: str


@dataclass(frozen=True, slots=True)
class ExportSample:
    id: str  # valid in a file name, and contains no dot
    task: str
    split: str
    prompt: str
    inputs: list[ExportImage]  # the source, or the references in the order that the prompt numbers them
    target: ExportImage
    labels: dict[str, Any]  # the non-null values of the format's `columns`
    provenance: dict[str, str | None]  # origin, license and attribution
    instruction: str  # the stored template, regardless of the instruction style


def select_prompt(row: dict[str, Any], instruction_style: InstructionStyle, seed: int) -> str:
    """Falls back to `instruction` if `row` has no `instruction_human`."""
    use_natural = (
        derive_seed("wording", seed, row["id"]) % 2
        if instruction_style == "mixed"
        else instruction_style == "natural"
    )
    return (use_natural and row.get("instruction_human")) or row["instruction"]
