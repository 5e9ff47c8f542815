"""Helpers for building instruction text."""

from collections.abc import Sequence

import numpy as np


def sample_phrase(options: Sequence[str], rng: np.random.Generator) -> str:
    return options[int(rng.integers(len(options)))]


def format_sentence(text: str) -> str:
    """Capitalizes `text` and appends a period. The rest keeps its case, since names may have capitals."""
    return text[0].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")
